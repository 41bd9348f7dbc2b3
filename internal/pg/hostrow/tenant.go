package hostrow

import (
	"context"
	"fmt"
	"strings"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/catalog"
)

// An Expression is a declared column, or declared SQL over a row.
type Expression struct {
	// Inputs are the visible columns that it may read.
	Inputs []*catalog.Column
	// Column is set when that is all that it is.
	Column *catalog.Column

	table *Table
	sql   string
}

// Expression resolves a value of the table's declaration.
func (t *Table) Expression(declared string) Expression {
	e := Expression{Column: t.Column(declared), table: t, sql: declared}
	if e.Column != nil {
		e.Inputs = []*catalog.Column{e.Column}
		return e
	}
	for i, c := range t.Columns {
		if pg.Mentions(declared, c.Name) && t.Treatment(c.Name) == nil {
			e.Inputs = append(e.Inputs, &t.Columns[i])
		}
	}
	return e
}

// TextSQL gives the expression as text, for a row whose columns are as input spells them.
func (e Expression) TextSQL(input func(*catalog.Column) string) string {
	value := "(" + e.sql + ")::text"
	if e.Column != nil {
		value = e.Column.TextSQL("")
	}
	list := make([]string, len(e.Inputs))
	for i, c := range e.Inputs {
		list[i] = input(c) + " AS " + c.SQL("")
	}
	// The expression names columns as a trigger would see them, whatever the statement calls its table.
	return fmt.Sprintf("(SELECT %s FROM (SELECT %s) AS %s)", value, strings.Join(list, ", "), pg.Quote(e.table.Name))
}

// In is TextSQL for the row that a quoted alias names.
func (e Expression) In(alias string) string {
	if e.Column != nil {
		return e.Column.TextSQL(alias)
	}
	return e.TextSQL(func(c *catalog.Column) string { return c.SQL(alias) })
}

// Tenant says whose a row is.
type Tenant struct{ Expression }

func (s *Set) tenantOf(t *Table) *Tenant {
	if !s.Declared.Tenanted(t.Spec) {
		return nil
	}
	if t.Spec.Tenant != "" {
		return &Tenant{t.Expression(t.Spec.Tenant)}
	}
	return &Tenant{t.Expression(t.Spec.Index.Namespace)}
}

// Name returns the tenant that the expression's text stands for.
func (e *Tenant) Name(text *string) (string, error) {
	if text == nil || *text == "" {
		return "", base.Errorf(base.ErrInvalid, "a row of %s belongs to no tenant, since %s is empty; set that first", e.table.Name, e.sql)
	}
	return e.table.set.Declared.TenantOf(*text), nil
}

// Of returns the tenant of each row, given the values of its Inputs.
func (e *Tenant) Of(ctx context.Context, query Query, rows [][]any) ([]string, error) {
	texts, err := e.evaluate(ctx, query, rows)
	if err != nil {
		return nil, err
	}
	tenants := make([]string, len(rows))
	for i := range rows {
		tenants[i], err = e.Name(texts[i][0])
		if err != nil {
			return nil, err
		}
	}
	return tenants, nil
}

func (e Expression) evaluate(ctx context.Context, query Query, rows [][]any) ([][]*string, error) {
	if e.Column == nil || !e.Column.HasText() {
		given, err := Given(e.Inputs, rows)
		if err != nil {
			return nil, err
		}
		return query(ctx, "SELECT "+e.In("given")+" FROM "+GivenSQL(e.Inputs)+" ORDER BY sealdex_n", given)
	}
	texts := make([][]*string, len(rows))
	for i, row := range rows {
		text, err := Spell(e.Column, row[0])
		if err != nil {
			return nil, err
		}
		texts[i] = []*string{&text}
	}
	return texts, nil
}

// TokensNeedTenant reports whether each tenant has its own tokens of a blind column.
func (t *Table) TokensNeedTenant(c *Column) bool { return t.Tenant != nil && !c.Blind.AcrossTenants }
