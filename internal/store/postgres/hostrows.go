package postgres

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/catalog"
	"github.com/sealdex/sealdex/internal/store"
)

// hostRows writes the statements that read a tracked table, and decodes their rows.
type hostRows struct {
	*layout
	marker      []byte
	converting  bool // plaintext stands in for a missing envelope
	convertible bool // the table has a plaintext column
}

func hostReader(l *layout, marker []byte, converting bool) *reader {
	h := &hostRows{layout: l, marker: marker, converting: converting, convertible: len(l.plaintext()) > 0}
	_, cells := h.selectList()
	return &reader{
		get: h.getSQL(), boundedGet: bounded(h.getSQL(), cells...),
		firstPage: bounded(h.pageSQL(false), cells...), nextPage: bounded(h.pageSQL(true), cells...),
		getArgs: h.getArgs, scanArgs: h.scanArgs, scanner: h.scanner, host: h,
	}
}

// versioned reports whether the ID is other than the record key. Should two live rows then share
// an ID, the one with the greater key is the record.
func (h *hostRows) versioned() bool { return !slices.Equal(h.index.ID, h.table.Key) }

// keyIsID reports whether the record key need not be read, since it is the same text as the ID.
func (h *hostRows) keyIsID() bool { return len(h.id) == 1 && !h.versioned() }

func (h *hostRows) readsPlain(column string) bool { return h.converting && h.Has(column) }

// selectList returns what is read of a row, in the order of scanner, and the names of its cells.
func (h *hostRows) selectList() (list string, cells []string) {
	var columns []string
	add := func(sql string) string {
		name := fmt.Sprintf("sealdex_%d", len(columns))
		columns = append(columns, sql+" AS "+name)
		return name
	}
	if len(h.id) == 1 && h.id[0].Base == "uuid" {
		add(h.id[0].SQL("") + "::uuid") // Go spells it sooner than the server does
	} else {
		add(idSQL(h.id, ""))
	}
	add(h.time)
	if !h.keyIsID() {
		add(h.recordKey.SQL(""))
	}
	if h.index.Model != "" {
		add("coalesce(" + h.model + ", '')")
	}
	for _, tag := range h.tagValues {
		add(tag.sql)
	}
	for _, column := range h.sealed() {
		into := pg.Quote(h.table.Seal[column].Into)
		cells = append(cells, add(into))
		if h.readsPlain(column) {
			cells = append(cells, add("CASE WHEN "+into+" IS NULL THEN "+h.Column(column).PlainSQL("")+" END"))
		}
	}
	return strings.Join(columns, ", "), cells
}

func (h *hostRows) scanner() ([]any, func() store.Row) {
	var (
		id, model string
		at        pgtype.Timestamptz
		recordKey []byte
		sealed    = h.sealed()
		single    = make([]pgtype.Text, len(h.tagValues))
		several   = make([][]pgtype.Text, len(h.tagValues))
		cells     = make([]store.Cell, len(sealed))
	)
	columns, keyIsID := []any{&id, &at}, h.keyIsID()
	if !keyIsID {
		columns = append(columns, &recordKey)
	}
	if h.index.Model != "" {
		columns = append(columns, &model)
	}
	for i, tag := range h.tagValues {
		if tag.several {
			columns = append(columns, &several[i])
		} else {
			columns = append(columns, &single[i])
		}
	}
	for i, column := range sealed {
		columns = append(columns, &cells[i].Envelope)
		if h.readsPlain(column) {
			columns = append(columns, &cells[i].Plain)
		}
	}
	return columns, func() store.Row {
		row := &store.HostRow{Key: id, Time: timeOf(at), Model: model, Tags: h.tagsOf(single, several)}
		if !keyIsID {
			row.Key = string(recordKey)
		}
		row.Text = slices.Clone(cells)
		for i, cell := range cells {
			if cell.Plain != nil {
				row.Text[i] = plainCell(h.Column(sealed[i]), cell.Plain)
			}
		}
		if n := len(h.index.Text); n < len(cells) {
			row.Text, row.Vector = row.Text[:n:n], row.Text[n]
		}
		return store.Row{ID: id, Host: row}
	}
}

// plainCell makes a value that could never be sealed an envelope that will not open, so that its
// row alone is reported.
func plainCell(c *catalog.Column, raw []byte) store.Cell {
	plain, err := c.Plain(raw)
	if err != nil {
		return store.Cell{Envelope: []byte{}}
	}
	return store.Cell{Plain: plain}
}

func (h *hostRows) tagsOf(single []pgtype.Text, several [][]pgtype.Text) (tags map[string][]string) {
	for i, tag := range h.tagValues {
		scanned := single[i : i+1]
		if tag.several {
			scanned = several[i]
		}
		var values []string
		for _, value := range scanned {
			if value.Valid {
				values = append(values, value.String)
			}
		}
		if values == nil {
			continue
		}
		if tags == nil {
			tags = make(map[string][]string, len(h.tagValues))
		}
		tags[tag.name] = values
	}
	return tags
}

// namespaceKey returns the namespace's column, if it is one that can be compared in its own type.
func (h *hostRows) namespaceKey() (*catalog.Column, keyType, bool) {
	if c := h.Column(h.index.Namespace); c != nil && c.HasText() {
		return c, keyTypeOf(c), true
	}
	return nil, textKey, false
}

func (h *hostRows) inNamespace() string {
	if c, t, ok := h.namespaceKey(); ok {
		return operand(c) + " = $1::text::" + t.cast
	}
	return h.namespace + " = $1::text"
}

// isRecord is the condition that a row is live and has an ID.
func (h *hostRows) isRecord() string {
	switch c := h.id[0]; {
	case len(h.id) > 1:
		return h.live + " AND " + h.id.Join(" AND ", func(c *catalog.Column) string { return c.SQL("") + " IS NOT NULL" })
	case c.NotNull && (c.Base == "uuid" || keyTypeOf(c).cast == "bigint"):
		return h.live
	default:
		return h.live + " AND " + c.TextSQL("") + " <> ''"
	}
}

func (h *hostRows) newestFirst() string {
	return h.recordKey.Join(", ", func(c *catalog.Column) string { return c.SQL("") + " DESC" })
}

// fetchedAsSet reports whether one scan of an index finds all the IDs, rather than one for each.
func (h *hostRows) fetchedAsSet() bool { return h.keyIsID() && h.LeadsIndex(h.id[0].Name) }

func (h *hostRows) getSQL() string {
	list, _ := h.selectList()
	within := h.inNamespace()
	if slices.ContainsFunc(h.id, func(c *catalog.Column) bool { return h.LeadsIndex(c.Name) && c.Name != h.index.Namespace }) {
		// Keep the planner off an index on the namespace, whose size it may badly underestimate.
		within = "(" + within + ") IS TRUE"
	}
	rows := fmt.Sprintf("SELECT %s FROM %s WHERE %s AND %s", list, h.SQL(), within, h.isRecord())
	var arrays, names []string
	for i, c := range h.id {
		arrays = append(arrays, arrayParameter(c, i+2))
		names = append(names, fmt.Sprintf("sealdex_part_%d", i))
	}
	if h.fetchedAsSet() {
		return fmt.Sprintf("%s AND %s = ANY (%s)", rows, operand(h.id[0]), arrays[0])
	}
	for i, c := range h.id {
		rows += " AND " + operand(c) + " = " + names[i]
	}
	return fmt.Sprintf("SELECT found.* FROM unnest(%s) AS sealdex_wanted (%s), LATERAL (%s ORDER BY %s LIMIT 1) found",
		strings.Join(arrays, ", "), strings.Join(names, ", "), rows, h.newestFirst())
}

func (h *hostRows) getArgs(ix store.Index, ids []string) []any {
	_, namespaceType, _ := h.namespaceKey()
	namespace, ok := namespaceType.input(ix.Namespace)
	if !ok {
		return nil
	}
	parts, arrays := make([]string, len(h.id)), make([][]string, len(h.id))
	for i := range arrays {
		arrays[i] = make([]string, 0, len(ids))
	}
	if !h.fetchedAsSet() {
		ids = distinct(ids)
	}
	for _, id := range ids {
		if splitID(h.id, id, parts) {
			for i, part := range parts {
				arrays[i] = append(arrays[i], part)
			}
		}
	}
	args := []any{namespace}
	for i, array := range arrays {
		args = append(args, arrayArgument(h.id[i], array))
	}
	return args
}

func (h *hostRows) pageSQL(after bool) string {
	list, _ := h.selectList()
	id := h.id.Join(", ", operand)
	order, where := id, h.inNamespace()+" AND "+h.isRecord()
	if h.versioned() {
		list, order = "DISTINCT ON ("+id+") "+list, id+", "+h.newestFirst()
	}
	if after {
		var last []string
		for i, c := range h.id {
			last = append(last, fmt.Sprintf("$%d::text::%s", i+3, keyTypeOf(c).cast))
		}
		where += " AND (" + id + ") > (" + strings.Join(last, ", ") + ")"
	}
	return fmt.Sprintf("SELECT %s FROM %s WHERE %s ORDER BY %s LIMIT $2", list, h.SQL(), where, order)
}

func (h *hostRows) scanArgs(ix store.Index, after string, limit int) []any {
	_, namespaceType, _ := h.namespaceKey()
	namespace, ok := namespaceType.input(ix.Namespace)
	parts := make([]string, len(h.id))
	if !ok || after != "" && !splitID(h.id, after, parts) {
		return nil
	}
	args := []any{namespace, limit}
	for i := 0; i < len(parts) && after != ""; i++ {
		args = append(args, parts[i])
	}
	return args
}

func (h *hostRows) listSQL() string {
	return fmt.Sprintf("SELECT namespace, $1::text FROM (SELECT DISTINCT %s AS namespace FROM %s WHERE %s) live WHERE %s",
		h.namespace, h.SQL(), h.isRecord(), nameable("namespace"))
}
