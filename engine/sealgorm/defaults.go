package sealgorm

import (
	"slices"
	"strings"

	"gorm.io/gorm/clause"

	"github.com/sealdex/sealdex/internal/pg/hostrow"
)

// fillDefaults gives each treated column that a row leaves out the default of its plaintext column.
// Postgres cannot seal one, and would store NULL.
func (in *insert) fillDefaults() error {
	rows := in.Values.Values
	lacking := slices.DeleteFunc(slices.Clone(in.t.Treated), func(column *hostrow.Column) bool {
		return column.Default == "" || !in.leavesOut(column.Name)
	})
	if len(lacking) == 0 || in.db.DryRun {
		return nil
	}
	defaults, err := in.evaluateDefaults(lacking)
	if err != nil {
		return err
	}
	for n, column := range lacking {
		at := in.index(column.Name)
		if at < 0 {
			in.Columns = append(in.Columns, clause.Column{Name: column.Name})
		}
		for i, row := range rows {
			if at < 0 {
				rows[i] = append(row, defaults[i][n])
			} else if isDefault(row[at]) {
				row[at] = defaults[i][n]
			}
		}
	}
	return nil
}

// leavesOut reports whether any row leaves a column to its default.
func (in *insert) leavesOut(column string) bool {
	at := in.index(column)
	return at < 0 || slices.ContainsFunc(in.Values.Values, func(row []any) bool { return isDefault(row[at]) })
}

// evaluateDefaults has Postgres work out the columns' defaults once for each row, since one may be random.
func (in *insert) evaluateDefaults(columns []*hostrow.Column) ([][]any, error) {
	var list []string
	for _, column := range columns {
		list = append(list, column.Default)
	}
	query := "SELECT " + strings.Join(list, ", ") + " FROM pg_catalog.generate_series(1, $1::int)"
	rows, err := in.pool.QueryContext(in.ctx, query, len(in.Values.Values))
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all [][]any
	for rows.Next() {
		values, targets := make([]any, len(columns)), make([]any, len(columns))
		for i := range values {
			targets[i] = &values[i]
		}
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		all = append(all, values)
	}
	return all, rows.Err()
}

// checkDefaults refuses a row that leaves a treated column to a default which only the model knows of.
func (in *insert) checkDefaults() error {
	if in.stmt.Schema == nil {
		return nil
	}
	for _, field := range in.stmt.Schema.FieldsWithDefaultDBValue {
		column := in.t.Treatment(field.DBName)
		if column != nil && column.Default == "" && !strings.EqualFold(field.DefaultValue, "null") && in.leavesOut(field.DBName) {
			return refuse("%s has a default in SQL, which cannot be sealed; set the field in Go, as in a BeforeCreate hook", column)
		}
	}
	return nil
}
