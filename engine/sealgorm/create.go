package sealgorm

import (
	"slices"

	"gorm.io/gorm/callbacks"
	"gorm.io/gorm/clause"

	"github.com/sealdex/sealdex/internal/pg/catalog"
	"github.com/sealdex/sealdex/internal/pg/hostrow"
)

// An insert is the rows of one INSERT, on their way to being sealed.
type insert struct {
	*call
	t *hostrow.Table
	clause.Values
	ids []hostrow.Identity
	// drawn says that keys were taken from the database in advance.
	drawn bool
}

// buildCreate does what GORM's own callback does before it runs an INSERT, and seals the values.
func (c *call) buildCreate(t *hostrow.Table) (bool, error) {
	stmt := c.stmt
	c.addCreateClauses()
	stmt.AddClauseIfNotExists(clause.Insert{})
	in := &insert{call: c, t: t, Values: callbacks.ConvertToCreateValues(stmt)}
	if c.db.Error != nil {
		return false, nil //nolint:nilerr // GORM has the error already
	}
	if err := in.checkDefaults(); err != nil {
		return false, err
	}
	if err := in.fillDefaults(); err != nil {
		return false, err
	}
	conflict, upsert := stmt.Clauses["ON CONFLICT"].Expression.(clause.OnConflict)
	isTreated := func(column clause.Column) bool { return treated(t, column) != nil }
	if slices.ContainsFunc(in.Columns, isTreated) || slices.ContainsFunc(conflict.DoUpdates, func(a clause.Assignment) bool { return isTreated(a.Column) }) {
		if err := in.identify(); err != nil {
			return false, err
		}
	}
	var instead []clause.Interface
	if upsert {
		sealed, err := in.sealConflict(conflict)
		if err != nil {
			return false, err
		}
		instead = append(instead, sealed)
	}
	values, err := in.seal()
	if err != nil {
		return false, err
	}
	c.build(append(instead, values)...)
	return true, nil
}

func (c *call) addCreateClauses() {
	stmt := c.stmt
	if stmt.Schema == nil {
		return
	}
	if !stmt.Unscoped {
		for _, own := range stmt.Schema.CreateClauses {
			stmt.AddClause(own)
		}
	}
	var returning clause.Returning
	for _, field := range stmt.Schema.FieldsWithDefaultDBValue {
		if field.Readable {
			returning.Columns = append(returning.Columns, clause.Column{Name: field.DBName})
		}
	}
	if _, given := stmt.Clauses["RETURNING"]; !given && len(returning.Columns) > 0 {
		stmt.AddClause(returning)
	}
}

func (in *insert) index(column string) int {
	return slices.IndexFunc(in.Columns, func(c clause.Column) bool { return c.Name == column })
}

// identify works out each row's key and tenant.
func (in *insert) identify() error {
	in.ids = make([]hostrow.Identity, len(in.Values.Values))
	for _, key := range in.t.RecordKey {
		if err := in.drawKeys(key); err != nil {
			return err
		}
		at := in.index(key.Name)
		for i, row := range in.Values.Values {
			if isSQL(row[at]) {
				return refuse("the values of %s are bound to %q, so SQL cannot compute that; give it in Go, or make it the column's default", in.t.Name, key.Name)
			}
			text, err := hostrow.Spell(key, row[at])
			if err != nil {
				return err
			}
			in.ids[i].Key = append(in.ids[i].Key, text)
		}
	}
	if in.t.Tenant == nil {
		return nil
	}
	inputs, err := in.valuesOf(in.t.Tenant.Inputs, "its tenant")
	if err != nil {
		return err
	}
	tenants, err := in.t.Tenant.Of(in.ctx, in.query, inputs)
	for i, tenant := range tenants {
		in.ids[i].Tenant = tenant
	}
	return err
}

// drawKeys gives the rows that leave a key column to the database the values that they would have had.
// GORM then reads them back with RETURNING, as it always does.
func (in *insert) drawKeys(key *catalog.Column) error {
	rows, at := in.Values.Values, in.index(key.Name)
	if at < 0 {
		at, in.Columns = len(in.Columns), append(in.Columns, clause.Column{Name: key.Name})
		for i := range rows {
			rows[i] = append(rows[i], nil)
		}
	}
	lacking := slices.DeleteFunc(slices.Clone(rows), func(row []any) bool { return row[at] != nil && !isDefault(row[at]) })
	if len(lacking) == 0 {
		return nil
	}
	if in.db.DryRun {
		return refuse("a dry run draws no %q for %s to be sealed with; give the row one", key.Name, in.t.Name)
	}
	texts, err := in.t.Generate(in.ctx, in.query, key, len(lacking))
	for i, text := range texts {
		lacking[i][at] = hostrow.ValueOf(key, text)
	}
	in.drawn = true
	return err
}

// valuesOf returns each row's values of some visible columns, on which something depends.
func (in *insert) valuesOf(columns []*catalog.Column, dependent string) ([][]any, error) {
	values := make([][]any, len(in.Values.Values))
	for _, column := range columns {
		at := in.index(column.Name)
		for i, row := range in.Values.Values {
			if at < 0 || isSQL(row[at]) {
				return nil, refuse("a new row of %s needs %q from Go, since %s comes from that; set the field, and do not omit it", in.t.Name, column.Name, dependent)
			}
			values[i] = append(values[i], row[at])
		}
	}
	return values, nil
}

// seal replaces each treated column by its parts.
func (in *insert) seal() (clause.Interface, error) {
	sealed := clause.Values{Values: make([][]any, len(in.Values.Values))}
	for at, given := range in.Columns {
		column := treated(in.t, given)
		if column == nil {
			sealed.Columns = append(sealed.Columns, given)
			for i, row := range in.Values.Values {
				sealed.Values[i] = append(sealed.Values[i], row[at])
			}
			continue
		}
		parts := in.parts(column)
		for _, p := range parts {
			sealed.Columns = append(sealed.Columns, p.column)
		}
		for i, row := range in.Values.Values {
			value := row[at]
			if isDefault(value) {
				value = nil
			}
			stored, err := in.store(in.t, column, value, in.ids[i])
			if err != nil {
				return nil, err
			}
			for _, p := range parts {
				sealed.Values[i] = append(sealed.Values[i], in.valueOf(p, column, value, stored[0]))
			}
		}
	}
	if in.drawn {
		return overriding{sealed}, nil
	}
	return sealed, nil
}

// overriding is a VALUES clause that a column GENERATED ALWAYS AS IDENTITY accepts.
type overriding struct{ clause.Values }

func (o overriding) MergeClause(c *clause.Clause) { c.Name, c.Expression = "", o }

func (o overriding) Build(b clause.Builder) {
	b.WriteQuoted(o.Columns)
	_, _ = b.WriteString(" OVERRIDING SYSTEM VALUE VALUES ")
	for i, row := range o.Values.Values {
		if i > 0 {
			_ = b.WriteByte(',')
		}
		b.AddVar(b, row)
	}
}
