package hostrow

import (
	"context"
	"slices"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/catalog"
	"github.com/sealdex/sealdex/internal/pg/convert"
	"github.com/sealdex/sealdex/internal/pg/plain"
)

// Table is a declared table at one stage of its conversion. It does not change.
type Table struct {
	*catalog.Table
	Spec      schema.Table
	RecordKey catalog.Key
	Treated   []*Column
	// Tenant is nil unless each row belongs to one.
	Tenant *Tenant

	set *Set
	// generators has, by key column, the SQL that gives a new row its value.
	generators map[string]string
}

// Column is a plaintext column that is sealed, blinded or both. It need no longer exist.
type Column struct {
	Name  string
	Type  plain.Type
	Seal  *schema.Sealed
	Blind *schema.Blinded
	// Default is the SQL for the value of a row that leaves the column out, or "" for NULL.
	Default string

	table    catalog.Relation
	tenanted bool
	state    convert.State
	vouched  bool // the ledger, which only a holder of the keys can write, says that it is being converted
}

// Describe reads the catalogue now, and accepts a table that has yet to be expanded.
func (s *Set) Describe(ctx context.Context, declared string) (*Table, error) {
	found, err := catalog.Describe(ctx, s.store.Pool(), declared)
	if err != nil {
		return nil, err
	}
	ledger, err := s.converter.ReadLedger(ctx)
	if err != nil {
		return nil, err
	}
	t := &Table{Table: found, Spec: s.Declared.Tables[declared], set: s}
	t.RecordKey, err = found.Key(t.Spec.Key)
	if err != nil {
		return nil, err
	}
	target := convert.New(found, declared, s.Declared, "")
	record := ledger.Find(target)
	for _, c := range target.Treated {
		t.Treated = append(t.Treated, &Column{
			Name: c.Name, Type: typeOf(c, record.Originals), Seal: c.Seal, Blind: c.Blind, table: found.Relation,
			Default:  defaultOf(c, record.Originals),
			tenanted: pg.Tenanted(s.Declared, t.Spec),
			state:    c.State, vouched: record.Table != "" && (record.Rewritten.IsZero() || record.Reverting),
		})
	}
	t.Tenant = s.tenantOf(t, declared)
	t.generators, err = s.readGenerators(ctx, t)
	return t, err
}

// typeOf asks the ledger once the column has been dropped, so that a value's bytes stay the same.
func typeOf(c *convert.TreatedColumn, originals convert.Originals) plain.Type {
	if c.Old != nil {
		return plain.TypeOf(c.Old)
	}
	for _, saved := range originals.Columns {
		if saved.Name == c.Name {
			return plain.TypeOf(&catalog.Column{Type: saved.Type, Base: saved.Base, Array: saved.Array})
		}
	}
	return plain.Type{}
}

// defaultOf asks the ledger once enforce has taken the default off the column.
func defaultOf(c *convert.TreatedColumn, originals convert.Originals) string {
	var sql, sqlType string
	if c.Old != nil && c.State <= convert.Expanded {
		sql, sqlType = c.Old.Default, c.Old.Type
	} else if i := slices.IndexFunc(originals.Columns, func(saved convert.SavedColumn) bool { return saved.Name == c.Name }); i >= 0 {
		sql, sqlType = originals.Columns[i].Default, originals.Columns[i].Type
	}
	if sql == "" {
		return ""
	}
	return "(" + sql + ")::" + sqlType
}

func (t *Table) checkExpanded() error {
	for _, c := range t.Treated {
		if c.state == convert.Plain {
			return base.Errorf(base.ErrInvalid, "%s is declared, but its conversion has not begun; run sealdex migrate run", c)
		}
	}
	return nil
}

// Treatment returns the treated column of that name, or nil.
func (t *Table) Treatment(name string) *Column {
	if i := slices.IndexFunc(t.Treated, func(c *Column) bool { return c.Name == name }); i >= 0 {
		return t.Treated[i]
	}
	return nil
}

func (c *Column) String() string { return c.table.Name + "." + c.Name }

// Begun reports whether the column's conversion has begun, or it never needed one.
func (c *Column) Begun() bool { return c.state != convert.Plain }

// TakesPlaintext reports whether the conversion has yet to be enforced.
func (c *Column) TakesPlaintext() bool { return c.state == convert.Expanded }

// HasPlaintext reports whether the old column is still there. Even an empty one must be read, since
// revert may fill it again at any moment.
func (c *Column) HasPlaintext() bool { return c.state < convert.Sealed }

// CheckPlaintext is called for a row that has plaintext and no envelope. Outside a conversion,
// anyone who can write to the database could have put it there.
func (c *Column) CheckPlaintext() error {
	if !c.vouched {
		return base.Errorf(base.ErrCorrupt, "a row has plaintext in %s, which is not being converted; run sealdex migrate status", c)
	}
	return nil
}

// Invalid names the column in an error about one of its values.
func (c *Column) Invalid(cause error) error {
	return base.Errorf(base.ErrInvalid, "%s: %w; correct the value, or the type of its field", c, cause)
}
