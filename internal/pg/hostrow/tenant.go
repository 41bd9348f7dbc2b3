package hostrow

import (
	"context"

	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/catalog"
	"github.com/sealdex/sealdex/internal/pg/guard"
	"github.com/sealdex/sealdex/internal/pg/plain"
)

// Tenant says whose a row is, as the table's guard does.
type Tenant struct {
	// Inputs are the columns that it may come from.
	Inputs []*catalog.Column
	// Column is set when the tenant, or the namespace that it comes from, is just that column.
	Column *catalog.Column

	table    *Table
	declared string // the table's name
}

func (s *Set) tenantOf(t *Table, declared string) *Tenant {
	if !pg.Tenanted(s.Declared, t.Spec) {
		return nil
	}
	value := t.Spec.Tenant
	if value == "" {
		value = t.Spec.Index.Namespace
	}
	n := &Tenant{Column: t.Column(value), table: t, declared: declared}
	for _, name := range t.ColumnsOf(value) {
		n.Inputs = append(n.Inputs, t.Column(name))
	}
	return n
}

// In gives the tenant of the row that a quoted alias names. It is empty for a row that has none.
func (n *Tenant) In(alias string) string {
	return guard.TenantSQL(n.table.Table, n.table.set.Declared, n.declared, alias)
}

// Of is In for rows in Go, given the values of their Inputs. Only an expression costs a query.
func (n *Tenant) Of(ctx context.Context, query Query, rows [][]any) ([]string, error) {
	tenants := make([]string, len(rows))
	if n.Column != nil && n.Column.HasText() {
		for i, row := range rows {
			text, _, err := plain.TypeOf(n.Column).KeyPart(row[0])
			if err != nil {
				return nil, errColumn(n.Column, err)
			}
			tenants[i] = text
			if n.table.Spec.Tenant == "" {
				tenants[i] = n.table.set.Declared.TenantOf(text)
			}
		}
		return tenants, nil
	}
	given, err := Given(n.Inputs, rows)
	if err != nil {
		return nil, err
	}
	texts, err := query(ctx, "SELECT "+n.In("given")+" FROM "+GivenSQL(n.Inputs)+" ORDER BY sealdex_n", given)
	for i, row := range texts {
		tenants[i] = *row[0]
	}
	return tenants, err
}

// TokensNeedTenant reports whether each tenant has its own tokens of a blind column.
func (c *Column) TokensNeedTenant() bool { return c.tenanted && !c.Blind.AcrossTenants }
