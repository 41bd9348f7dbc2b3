package catalog

import (
	"slices"
	"strings"

	"github.com/sealdex/sealdex/internal/pg"
)

// Expression returns the SQL of a declared value: a column's name, or an expression over the row,
// which may end in a comment.
func (t *Table) Expression(declared string) string {
	switch {
	case t.Has(declared):
		return pg.Quote(declared)
	case strings.Contains(declared, "--"):
		return "(" + declared + "\n)"
	}
	return "(" + declared + ")"
}

// ColumnsOf returns the columns that declared values read, and any that they only seem to, sorted.
func (t *Table) ColumnsOf(declared ...string) (names []string) {
	for _, c := range t.Columns {
		if slices.ContainsFunc(declared, func(value string) bool { return pg.Mentions(t.Expression(value), c.Name) }) {
			names = append(names, c.Name)
		}
	}
	return pg.Distinct(names)
}

// Over returns a subquery that evaluates sql, which is made from the declared values, for the row of
// an alias. Within it the row goes by the table's name, as the declaration expects.
func (t *Table) Over(alias, sql string, declared ...string) string {
	var columns []string
	for _, name := range t.ColumnsOf(declared...) {
		columns = append(columns, t.Column(name).SQL(alias))
	}
	return "(SELECT " + sql + " FROM (SELECT " + strings.Join(columns, ", ") + ") AS " + pg.Quote(t.Name) + ")"
}
