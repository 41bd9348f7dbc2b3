package sealgorm

import (
	"context"
	"errors"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/migrator"
	"gorm.io/gorm/schema"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/catalog"
	"github.com/sealdex/sealdex/internal/pg/hostrow"
)

// dialector is the host's own, but for its migrator.
type dialector struct {
	gorm.Dialector
	plugin *Plugin
}

func (d dialector) Migrator(db *gorm.DB) gorm.Migrator {
	// The migrator selects a row to learn a table's real columns, and must be shown those.
	db = db.WithContext(context.WithValue(db.Statement.Context, migratingKey{}, true))
	return sealedMigrator{d.Dialector.Migrator(db), db, d.plugin}
}

func (d dialector) SavePoint(tx *gorm.DB, name string) error {
	return d.Dialector.(gorm.SavePointerDialectorInterface).SavePoint(tx, name)
}

func (d dialector) RollbackTo(tx *gorm.DB, name string) error {
	return d.Dialector.(gorm.SavePointerDialectorInterface).RollbackTo(tx, name)
}

func (d dialector) Translate(err error) error {
	if translator, ok := d.Dialector.(gorm.ErrorTranslator); ok {
		return translator.Translate(err)
	}
	return err
}

// sealedMigrator keeps AutoMigrate from undoing a conversion. Until a column's conversion begins, it
// is GORM's to create and change. From then on it is left alone, and an index on a blind column is one
// on its tokens.
type sealedMigrator struct {
	gorm.Migrator
	db     *gorm.DB
	plugin *Plugin
}

func (m sealedMigrator) BuildIndexOptions(options []schema.IndexOption, stmt *gorm.Statement) []any {
	return m.Migrator.(migrator.BuildIndexOptionsInterface).BuildIndexOptions(options, stmt)
}

// A migrated is a model, and its table if that is declared and exists.
type migrated struct {
	*schema.Schema
	table *hostrow.Table
}

func (m sealedMigrator) describe(value any) (migrated, error) {
	stmt := &gorm.Statement{DB: m.db}
	if _, byName := value.(string); byName {
		return migrated{}, nil
	}
	if err := stmt.ParseWithSpecialTableName(value, m.db.Statement.Table); err != nil {
		return migrated{}, err
	}
	declared, err := m.plugin.set.Find(relation(stmt.Quote(stmt.Schema.Table)))
	if declared == "" {
		return migrated{}, err
	}
	t, err := m.plugin.set.Describe(m.db.Statement.Context, declared)
	if errors.Is(err, engine.ErrNotFound) {
		return migrated{}, nil // it is being created, in a transaction
	}
	return migrated{stmt.Schema, t}, err
}

// converted reports whether a column is no longer GORM's.
func (m migrated) converted(name string) bool {
	if m.table == nil {
		return false
	}
	column := m.table.Treatment(name)
	return column != nil && column.Begun() || slices.Contains(m.table.Spec.Drop, name) && slices.ContainsFunc(m.table.Treated, (*hostrow.Column).Begun)
}

// mentions reports whether SQL names a converted column.
func (m migrated) mentions(sql string) bool {
	return slices.ContainsFunc(m.DBNames, func(name string) bool { return m.converted(name) && pg.Mentions(sql, name) })
}

func (m sealedMigrator) AddColumn(value any, name string) error {
	model, err := m.describe(value)
	if err != nil {
		return err
	}
	if model.table != nil && model.LookUpField(name) != nil && model.converted(model.LookUpField(name).DBName) {
		return m.keepUnique(model, model.LookUpField(name))
	}
	defer m.plugin.set.Forget()
	return m.Migrator.AddColumn(value, name)
}

func (m sealedMigrator) MigrateColumn(value any, field *schema.Field, columnType gorm.ColumnType) error {
	if !m.plugin.declares(field.DBName) {
		return m.Migrator.MigrateColumn(value, field, columnType)
	}
	model, err := m.describe(value)
	switch {
	case err != nil:
		return err
	case model.converted(field.DBName):
		return m.keepUnique(model, field)
	}
	return m.Migrator.MigrateColumn(value, field, columnType)
}

// declares reports whether any table treats a column of that name. Most columns then cost no query.
func (p *Plugin) declares(column string) bool {
	for _, t := range p.set.Declared.Tables {
		_, sealed := t.Seal[column]
		_, blind := t.Blind[column]
		if sealed || blind || slices.Contains(t.Drop, column) {
			return true
		}
	}
	return false
}

func (m sealedMigrator) CreateConstraint(value any, name string) error {
	model, err := m.describe(value)
	if err != nil {
		return err
	}
	if model.table != nil && model.mentions(model.ParseCheckConstraints()[name].Constraint) {
		return nil // plan has warned that it will be lost
	}
	return m.Migrator.CreateConstraint(value, name)
}

func (m sealedMigrator) CreateIndex(value any, name string) error {
	model, err := m.describe(value)
	if err != nil {
		return err
	}
	if model.table != nil {
		index := model.LookIndex(name)
		if index != nil && (model.mentions(index.Where) || slices.ContainsFunc(index.Fields, func(f schema.IndexOption) bool {
			return model.converted(f.DBName) || model.mentions(f.Expression)
		})) {
			return m.indexTokens(model, index)
		}
	}
	return m.Migrator.CreateIndex(value, name)
}

func (m sealedMigrator) keepUnique(model migrated, field *schema.Field) error {
	if !field.Unique {
		return nil
	}
	name := m.db.NamingStrategy.UniqueName(model.Table, field.DBName)
	return m.indexTokens(model, &schema.Index{Name: name, Class: "UNIQUE", Fields: []schema.IndexOption{{Field: field}}})
}

// indexTokens makes sure that an index on converted columns has its like on their tokens. One that
// can have none is dropped, unless it was there to keep values unique.
func (m sealedMigrator) indexTokens(model migrated, index *schema.Index) error {
	unique := index.Class == "UNIQUE"
	var columns []string
	for _, f := range index.Fields {
		column := model.table.Treatment(f.DBName)
		switch {
		case f.Expression != "" || model.mentions(index.Where) || model.converted(f.DBName) && (column == nil || column.Blind == nil):
			if unique {
				return refuse("index %s cannot keep sealed values of %s unique; declare its column under blind too, or remove the index from the model", index.Name, model.table.Name)
			}
			return nil
		case model.converted(f.DBName):
			columns = append(columns, column.Blind.Into)
		default:
			columns = append(columns, f.DBName)
		}
	}
	if slices.ContainsFunc(model.table.Indexes, func(ix catalog.Index) bool { return slices.Equal(ix.KeyColumns, columns) && (ix.Unique || !unique) }) {
		return nil
	}
	create := "CREATE " + index.Class + " INDEX IF NOT EXISTS " + pg.Quote(index.Name+"_token") + " ON " + model.table.SQL() + " (" + pg.Each(columns, "%", ", ") + ")"
	if index.Where != "" {
		create += " WHERE " + index.Where
	}
	return m.db.Exec("?", clause.Expression(sqlOf(create))).Error
}
