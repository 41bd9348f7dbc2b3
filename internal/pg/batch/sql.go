package batch

import (
	"cmp"
	"fmt"
	"strings"
)

// batchBytes bounds a batch of large rows. One row may pass it alone.
const batchBytes = 8 << 20

// Value is the SQL for a row's Values[i], in a Job's Set.
func Value(i int) string { return fmt.Sprintf("sealdex_value%d", i) }

// SQL returns the statements of one batch in the middle of the table, for an operator to read.
func SQL(table Keyset, job Job) []string {
	s, somewhere := statements{table, job}, make([]string, len(table.Order))
	read, _ := s.read(window{after: somewhere, through: somewhere})
	if job.Set == "" {
		return []string{read}
	}
	return []string{read, s.write()}
}

type statements struct {
	table Keyset
	job   Job
}

func (s statements) order(format string) string {
	parts := make([]string, len(s.table.Order))
	for i, c := range s.table.Order {
		parts[i] = fmt.Sprintf(format, c.SQL(""), i)
	}
	return strings.Join(parts, ", ")
}

// between is the condition for the keys that follow after and do not pass through. Keys travel as
// text, which every type can be made from.
func (s statements) between(after, through []string) (condition string, args []any) {
	var bounds []string
	bound := func(operator string, key []string) {
		if key == nil {
			return
		}
		values := make([]string, len(key))
		for i, c := range s.table.Order {
			args = append(args, key[i])
			values[i] = fmt.Sprintf("$%d::text::%s", len(args), c.Type)
		}
		bounds = append(bounds, fmt.Sprintf("(%s) %s (%s)", s.order("%[1]s"), operator, strings.Join(values, ", ")))
	}
	bound(">", after)
	bound("<=", through)
	return cmp.Or(strings.Join(bounds, " AND "), "true"), args
}

func (s statements) window(after, limit []string, rows int) (string, []any) {
	between, args := s.between(after, limit)
	return fmt.Sprintf(`SELECT ARRAY[%s], n FROM (
		SELECT *, row_number() OVER earlier AS n, sum(size) OVER earlier - size AS bytes_before
		FROM (SELECT %s, %s AS size FROM %s sealdex_row WHERE %s ORDER BY %s LIMIT $%d) next
		WINDOW earlier AS (ORDER BY %s ROWS UNBOUNDED PRECEDING)
	) sized WHERE bytes_before < %d ORDER BY n DESC LIMIT 1`,
		s.order("k%[2]d::text"), s.order("%[1]s AS k%[2]d"), s.job.Size, s.table.Table.SQL(), between, s.order("sealdex_row.%[1]s"),
		len(args)+1, s.order("k%[2]d"), batchBytes), append(args, rows)
}

func (s statements) cells() string {
	return strings.Join(append([]string{s.table.Key.SQL(""), "convert_to(" + s.table.Tenant + ", 'UTF8')"}, s.job.Read...), ", ")
}

func (s statements) read(w window) (string, []any) {
	between, args := s.between(w.after, w.through)
	sql := fmt.Sprintf("SELECT tableoid, ctid, %s\nFROM %s sealdex_row\nWHERE %s AND (%s)", s.cells(), s.table.Table.SQL(), between, s.job.Where)
	if s.job.Set != "" {
		sql += "\nFOR NO KEY UPDATE SKIP LOCKED"
	}
	return sql, args
}

// write finds rows by their ctids, which cannot change while the batch holds their locks. $3 has
// every row's first value, then every row's second, and so on.
func (s statements) write() string {
	arrays, names := "$1::oid[], $2::tid[]", "sealdex_heap, sealdex_place"
	for i := range s.job.Values {
		arrays, names = fmt.Sprintf("%s, $3[%d * cardinality($1) + 1 : %d * cardinality($1)]", arrays, i, i+1), names+", "+Value(i)
	}
	return fmt.Sprintf("UPDATE %s sealdex_row SET %s\nFROM unnest(%s) WITH ORDINALITY sealdex_batch(%s, sealdex_ordinal)\n"+
		"WHERE sealdex_row.tableoid = sealdex_heap AND sealdex_row.ctid = sealdex_place\nRETURNING sealdex_ordinal, %s",
		s.table.Table.SQL(), s.job.Set, arrays, names, s.cells())
}

// writeQuietly runs write, which is its fourth argument, through a function that keeps the text of a
// row that Postgres refuses out of the server's log.
func (s statements) writeQuietly() string {
	columns := "ordinal bigint"
	for i := range 2 + len(s.job.Read) {
		columns += fmt.Sprintf(", cell%d bytea", i)
	}
	return fmt.Sprintf("SELECT * FROM %s($4, $1, $2, $3) written(%s)", s.table.Home.Object("write_batch"), columns)
}

func (s statements) lastKey(w window) (string, []any) {
	between, args := s.between(w.after, w.through)
	return fmt.Sprintf("SELECT (SELECT %s FROM %s sealdex_row WHERE %s ORDER BY %s LIMIT 1)",
		s.table.Key.SQL(""), s.table.Table.SQL(), between, s.order("sealdex_row.%[1]s DESC")), args
}

func (s statements) count() string {
	return fmt.Sprintf("SELECT count(*) FROM %s sealdex_row WHERE %s", s.table.Table.SQL(), s.job.Where)
}
