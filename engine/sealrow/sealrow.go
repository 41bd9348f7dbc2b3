// Package sealrow seals and opens the rows of a declared table as the host's own structs. It works
// beside pgx, database/sql and sqlc, and runs none of the host's statements. For GORM, see package
// sealgorm.
//
// Give each sealed field the type [Value], make a [Table] once with [For], and call [Table.Seal]
// before a write and [Table.Open] after a read.
//
// A field stands for the column in its sealdex or db tag, or else for the one that has its name,
// ignoring case and underscores. The struct needs the columns of the record key and any that the
// tenant comes from. A Value may be named for either the plaintext column or the envelope's.
package sealrow

import (
	"context"
	"reflect"
	"strings"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg/catalog"
	"github.com/sealdex/sealdex/internal/pg/hostrow"
)

// Table seals and opens structs of type T. It is safe for concurrent use.
type Table[T any] struct{ table }

// table is the part of a Table that does not depend on its type.
type table struct {
	set      *hostrow.Set
	declared string
	layout   *layout
	by       hostrow.Access
	tenant   string
}

// For matches T's fields with a table of the engine's declaration, such as "notes" or "crm.notes".
// T may hold only some of the columns, as the result of one query does.
func For[T any](ctx context.Context, eng *engine.Engine, name string) (*Table[T], error) {
	set, err := hostrow.NewSet(eng)
	if err != nil {
		return nil, err
	}
	relation := catalog.Relation{Name: name}
	if strings.Contains(name, ".") {
		relation = catalog.Named(name)
	}
	declared, err := set.Find(relation)
	if err != nil {
		return nil, err
	}
	if declared == "" {
		return nil, base.Errorf(base.ErrInvalid, "no table with sealed or blind columns is declared as %q; declare it, or choose among %q", name, set.Names())
	}
	described, err := set.Table(ctx, declared)
	if err != nil {
		return nil, err
	}
	layout, err := newLayout(reflect.TypeFor[T](), described)
	if err != nil {
		return nil, err
	}
	return &Table[T]{table{set: set, declared: declared, layout: layout, by: eng}}, nil
}

// As returns the table as one reader may use it: within its grants, and audited.
func (t *Table[T]) As(view *engine.View) *Table[T] {
	scoped := *t
	scoped.by = view
	return &scoped
}

// For returns the table for rows that are known to be one tenant's. The struct then needs none
// of the columns that the tenant comes from, and no query is made to work it out.
func (t *Table[T]) For(name string) *Table[T] {
	scoped := *t
	scoped.tenant = name
	return &scoped
}

// Seal makes a row ready to be written. It seals each [Value] for the row's key, and fills in the
// fields for tokens and clear keys. A key that is zero and that the database generates is drawn
// first, so the INSERT must name it. Seal may be called again after the row has been changed.
func (t *Table[T]) Seal(ctx context.Context, row *T) error {
	return t.seal(ctx, []reflect.Value{reflect.ValueOf(row).Elem()})
}

// SealAll is Seal for many rows, with at most one query for all their keys.
func (t *Table[T]) SealAll(ctx context.Context, rows []T) error { return t.seal(ctx, each(rows)) }

// Open opens each [Value] of a row that has been scanned. During a conversion, a row without an
// envelope takes its value from the struct's field for the plaintext column, which is then emptied.
func (t *Table[T]) Open(ctx context.Context, row *T) error {
	return t.open(ctx, []reflect.Value{reflect.ValueOf(row).Elem()})
}

// OpenAll is Open for many rows. It opens all of them or none, and a reader's call leaves one audit
// event for each tenant.
func (t *Table[T]) OpenAll(ctx context.Context, rows []T) error { return t.open(ctx, each(rows)) }

// Tokens returns what to look for in a blind column's tokens, as in WHERE email_token = ANY ($1).
// There are two while the table's rows are being moved to their tenants' keys.
func (t *Table[T]) Tokens(ctx context.Context, column string, value any) ([][]byte, error) {
	described, err := t.set.Table(ctx, t.declared)
	if err != nil {
		return nil, err
	}
	c := described.Treatment(column)
	if c == nil || c.Blind == nil {
		return nil, base.Errorf(base.ErrInvalid, "table %s has no blind column %q; declare it under blind", t.declared, column)
	}
	if c.TokensNeedTenant() && t.tenant == "" {
		return nil, base.Errorf(base.ErrInvalid, "each tenant has its own tokens of %s; name one with Table.For", c)
	}
	encoded, err := c.Type.Encode(value)
	if err != nil {
		return nil, c.Invalid(err)
	}
	return c.Tokens(ctx, t.by, t.tenant, encoded)
}

func each[T any](rows []T) []reflect.Value {
	values := make([]reflect.Value, len(rows))
	for i := range rows {
		values[i] = reflect.ValueOf(&rows[i]).Elem()
	}
	return values
}
