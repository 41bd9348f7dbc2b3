package sealgorm

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/sealdex/sealdex/engine/sealgorm/internal/statement"
	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/hostrow"
)

// An output is a treated column that a statement returns. Its strings name columns of the result.
type output struct {
	table  *hostrow.Table
	column *hostrow.Column
	row    *rowColumns
	name   string // that GORM expects
	// star says that the table's own columns are in the result, under their own names.
	star                bool
	envelope, plaintext string
}

// rowColumns are those that say which row of a source the values are from.
type rowColumns struct {
	key    []string
	tenant string
}

// hiddenPrefix begins the names of the columns that the plugin adds to a result.
const hiddenPrefix = "sealdex:"

func (r *rewriter) hiddenName() string {
	r.hidden++
	return hiddenPrefix + strconv.Itoa(r.hidden)
}

// rewriteOutput makes a statement return envelopes, and all that is needed to open them.
func (r *rewriter) rewriteOutput() error {
	list := r.Output()
	if len(list.Items) == 0 {
		return nil
	}
	end := list.Items[len(list.Items)-1].Last
	add := func(sql string) string {
		name := r.hiddenName()
		r.edits = append(r.edits, edit{first: end + 1, last: end, sql: ", " + sql + " AS " + pg.Quote(name)})
		return name
	}
	rows := map[*statement.Source]*rowColumns{}
	rowOf := func(source *statement.Source) *rowColumns {
		if rows[source] == nil {
			t, row := r.tables[source], &rowColumns{}
			for _, c := range t.RecordKey {
				row.key = append(row.key, add(c.TextSQL(pg.Quote(source.Alias))))
			}
			if t.Tenant != nil {
				row.tenant = add(t.Tenant.In(pg.Quote(source.Alias)))
			}
			rows[source] = row
		}
		return rows[source]
	}

	for n, item := range list.Items {
		for _, source := range item.Star {
			if t := r.tables[source]; t != nil {
				for _, column := range t.Treated {
					r.outputs = append(r.outputs, output{table: t, column: column, row: rowOf(source), name: column.Name, star: true})
				}
			}
		}
		if item.Column < 0 {
			continue
		}
		r.done[item.Last] = item.Last != item.Column // an alias without AS
		ref, ok := r.Resolve(item.Column, r.isTreated)
		if !ok {
			continue
		}
		column, err := r.column(ref)
		switch {
		case err != nil:
			return err
		case r.SortsBy(n+1, item), list.Distinct && !r.returnsKey(list, ref.Source):
			return r.errUnusable(ref, column)
		}
		r.done[item.Column] = true

		if column.Seal == nil {
			if len(list.Items) == 1 {
				return refuse("%s is only blind, so its values cannot be read; declare it under seal too", column)
			}
			if !column.HasPlaintext() {
				r.edits = append(r.edits, edit{first: item.First, last: item.Last, sql: "NULL AS " + pg.Quote(item.Name)})
			}
			continue
		}
		out := output{table: r.tables[ref.Source], column: column, row: rowOf(ref.Source), name: item.Name, envelope: r.hiddenName()}
		envelope := qualified(ref.Source, column.Seal.Into)
		r.edits = append(r.edits, edit{first: item.First, last: item.Last, sql: envelope + " AS " + pg.Quote(out.envelope)})
		if column.HasPlaintext() {
			out.plaintext = add(fmt.Sprintf("CASE WHEN %s IS NULL THEN %s END", envelope, qualified(ref.Source, column.Name)))
		}
		r.outputs = append(r.outputs, out)
	}
	return nil
}

// returnsKey reports whether a list has a source's whole key. DISTINCT then tells its rows apart as it
// did, though equal values have different envelopes.
func (r *rewriter) returnsKey(list statement.Output, source *statement.Source) bool {
	missing := slices.Clone(r.tables[source].Spec.Key)
	for _, item := range list.Items {
		if slices.Contains(item.Star, source) {
			return true
		}
		if item.Column < 0 {
			continue
		}
		isKey := func(s *statement.Source, name string) bool { return s == source && slices.Contains(missing, name) }
		if ref, ok := r.Resolve(item.Column, isKey); ok {
			missing = slices.DeleteFunc(missing, func(name string) bool { return name == ref.Column })
		}
	}
	return len(missing) == 0
}
