package sealgorm

import (
	"database/sql/driver"
	"reflect"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/schema"

	"github.com/sealdex/sealdex/internal/pg/hostrow"
	"github.com/sealdex/sealdex/internal/pg/plain"
)

type fieldName struct{ table, column string }

// learn notes the fields of a model, and of those that it is related to.
func (p *Plugin) learn(model *schema.Schema) {
	if _, known := p.models.Load(model); known || model == nil {
		return
	}
	// A model counts as known only once its fields are, since another call may be about to use them.
	related := []*schema.Schema{model}
	seen := map[*schema.Schema]bool{model: true}
	for i := 0; i < len(related); i++ {
		s := related[i]
		for column, field := range s.FieldsByDBName {
			p.fields.LoadOrStore(fieldName{s.Table[strings.LastIndex(s.Table, ".")+1:], column}, field)
		}
		s.Relationships.Mux.RLock()
		for _, relation := range s.Relationships.Relations {
			if !seen[relation.FieldSchema] {
				seen[relation.FieldSchema], related = true, append(related, relation.FieldSchema)
			}
		}
		s.Relationships.Mux.RUnlock()
	}
	p.models.Store(model, true)
}

// goType returns the type in which a model holds a column, or nil.
func (p *Plugin) goType(t *hostrow.Table, column *hostrow.Column) reflect.Type {
	found, ok := p.fields.Load(fieldName{t.Name, column.Name})
	switch {
	case !ok:
		return nil
	case found.(*schema.Field).Serializer != nil:
		return reflect.TypeFor[[]byte]()
	}
	return found.(*schema.Field).FieldType
}

func (p *Plugin) typeOf(t *hostrow.Table, column *hostrow.Column) plain.Type {
	return column.Type.Or(p.goType(t, column))
}

// encode returns the bytes to seal or blind for a value that GORM was given.
func (p *Plugin) encode(t *hostrow.Table, column *hostrow.Column, value any) ([]byte, error) {
	if isSQL(value) {
		return nil, refuse("SQL cannot compute a value for %s, which it never sees; read the row, and write the result from Go", column)
	}
	encoded, err := p.typeOf(t, column).Encode(value)
	if err != nil {
		return nil, column.Invalid(err)
	}
	return encoded, nil
}

// isSQL reports whether GORM would write a value as SQL, with no way to have it as a parameter.
func isSQL(value any) bool {
	switch value.(type) {
	case driver.Valuer:
		return false
	case clause.Expression, clause.Column, gorm.Valuer, *gorm.DB, []any:
		return true
	}
	return false
}

func isDefault(value any) bool {
	expr, ok := value.(clause.Expr)
	return ok && expr.SQL == "DEFAULT"
}

func isZero(value any) bool { return value == nil || reflect.ValueOf(value).IsZero() }
