package tracked

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/catalog"
	"github.com/sealdex/sealdex/internal/store"
)

// selectList returns what is read of a row, in the order of scanner, and the names of its cells.
func (r *Reader) selectList() (list string, cells []string) {
	var columns []string
	add := func(sql string) string {
		name := fmt.Sprintf("sealdex_%d", len(columns))
		columns = append(columns, sql+" AS "+name)
		return name
	}
	if len(r.id) == 1 && r.id[0].Base == "uuid" {
		add(r.id[0].SQL("") + "::uuid") // Go spells it sooner than the server does
	} else {
		add(idSQL(r.id, ""))
	}
	add(r.time)
	if !r.keyIsID() {
		add(r.recordKey.SQL(""))
	}
	if r.index.Model != "" {
		add("coalesce(" + r.model + ", '')")
	}
	for _, tag := range r.tagValues {
		add(tag.sql)
	}
	for _, column := range r.sealed() {
		into := pg.Quote(r.table.Seal[column].Into)
		cells = append(cells, add(into))
		if r.readsPlain(column) {
			cells = append(cells, add("CASE WHEN "+into+" IS NULL THEN "+r.Column(column).PlainSQL("")+" END"))
		}
	}
	return strings.Join(columns, ", "), cells
}

func (r *Reader) scanner() ([]any, func() store.Row) {
	var (
		id, model string
		at        pgtype.Timestamptz
		recordKey []byte
		sealed    = r.sealed()
		single    = make([]pgtype.Text, len(r.tagValues))
		several   = make([][]pgtype.Text, len(r.tagValues))
		cells     = make([]store.Cell, len(sealed))
	)
	columns, keyIsID := []any{&id, &at}, r.keyIsID()
	if !keyIsID {
		columns = append(columns, &recordKey)
	}
	if r.index.Model != "" {
		columns = append(columns, &model)
	}
	for i, tag := range r.tagValues {
		if tag.several {
			columns = append(columns, &several[i])
		} else {
			columns = append(columns, &single[i])
		}
	}
	for i, column := range sealed {
		columns = append(columns, &cells[i].Envelope)
		if r.readsPlain(column) {
			columns = append(columns, &cells[i].Plain)
		}
	}
	return columns, func() store.Row {
		row := &store.HostRow{Key: id, Time: pg.Time(at), Model: model, Tags: r.tagsOf(single, several)}
		if !keyIsID {
			row.Key = string(recordKey)
		}
		row.Text = slices.Clone(cells)
		for i, cell := range cells {
			if cell.Plain != nil {
				row.Text[i] = plainCell(r.Column(sealed[i]), cell.Plain)
			}
		}
		if n := len(r.index.Text); n < len(cells) {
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

func (r *Reader) tagsOf(single []pgtype.Text, several [][]pgtype.Text) (tags map[string][]string) {
	for i, tag := range r.tagValues {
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
			tags = make(map[string][]string, len(r.tagValues))
		}
		tags[tag.name] = values
	}
	return tags
}
