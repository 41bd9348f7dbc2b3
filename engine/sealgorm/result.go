package sealgorm

import (
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/internal/pg/hostrow"
	"github.com/sealdex/sealdex/internal/pg/plain"
)

// pageRows is how many rows are opened, and audited, at once. It bounds what Rows holds in memory.
const pageRows = 1000

// A result is the database's rows as GORM expects them: opened, and without the plugin's own columns.
// It is a driver.Rows.
type result struct {
	*call
	rows     *sql.Rows
	types    []*sql.ColumnType
	pageRows int

	names  []string // of each of the database's columns, or "" for one that is left out
	opens  []opening
	page   [][]any
	failed error
}

// An opening is an output, by its places in a row. A place that it lacks is -1.
type opening struct {
	output
	as                                plain.Type
	at, envelopeAt, plainAt, tenantAt int
	keyAt                             []int
}

// newResult closes the rows if it fails.
func (c *call) newResult(r *rewritten, rows *sql.Rows) (*result, error) {
	res := &result{call: c, rows: rows, pageRows: pageRows}
	err := res.arrange(r)
	if err != nil {
		return nil, errors.Join(err, rows.Close())
	}
	c.opened = len(res.opens) > 0
	return res, nil
}

func (res *result) arrange(r *rewritten) (err error) {
	res.types, err = res.rows.ColumnTypes()
	if err != nil {
		return err
	}
	var unclaimed []string
	for _, t := range res.types {
		unclaimed = append(unclaimed, t.Name())
	}
	res.names = slices.Clone(unclaimed)
	claim := func(at int) int {
		if at >= 0 {
			unclaimed[at] = ""
			// A model may have a field of its own for an envelope or a token.
			if res.stmt.Schema == nil || res.stmt.Schema.FieldsByDBName[res.names[at]] == nil {
				res.names[at] = ""
			}
		}
		return at
	}
	find := func(name string) int {
		return slices.IndexFunc(res.types, func(t *sql.ColumnType) bool { return t.Name() == name })
	}

	for _, out := range r.outputs {
		if out.star && out.column.Blind != nil {
			claim(slices.Index(unclaimed, out.column.Blind.Into))
		}
		if out.column.Seal == nil {
			continue
		}
		o := opening{output: out, as: res.typeOf(out.table, out.column), tenantAt: find(out.row.tenant), plainAt: find(out.plaintext)}
		for _, name := range out.row.key {
			o.keyAt = append(o.keyAt, find(name))
		}
		o.envelopeAt = find(out.envelope)
		if out.star {
			o.envelopeAt = claim(slices.Index(unclaimed, out.column.Seal.Into))
		}
		if o.envelopeAt < 0 {
			res.set.Forget()
			return out.table.ErrNoColumn(out.column.Seal.Into)
		}
		o.at = o.envelopeAt
		if out.star && (r.alone || out.column.HasPlaintext()) {
			o.plainAt = claim(nearest(unclaimed, out.name, o.envelopeAt))
		}
		switch {
		case out.star && o.plainAt >= 0:
			o.at = o.plainAt
		case out.star && res.names[o.at] != "":
			o.at, res.names = len(res.names), append(res.names, "")
		}
		res.names[o.at] = out.name
		res.opens = append(res.opens, o)
	}

	for at, name := range unclaimed {
		if column := r.unasked[name]; column != nil {
			return errIndirect(column)
		}
		if strings.HasPrefix(res.names[at], hiddenPrefix) {
			res.names[at] = ""
		}
	}
	return nil
}

// nearest finds a table's plaintext column among those of several tables. It comes before its
// envelope, unless revert has added it again.
func nearest(names []string, name string, envelopeAt int) int {
	for at := envelopeAt; at >= 0; at-- {
		if names[at] == name {
			return at
		}
	}
	return slices.Index(names, name)
}

// place returns where the nth column that GORM sees is in a row.
func (res *result) place(n int) int {
	for at, name := range res.names {
		if name == "" {
			continue
		}
		if n == 0 {
			return at
		}
		n--
	}
	return -1
}

func (res *result) Columns() []string {
	return slices.DeleteFunc(slices.Clone(res.names), func(name string) bool { return name == "" })
}

func (res *result) openingAt(at int) int {
	return slices.IndexFunc(res.opens, func(o opening) bool { return o.at == at })
}

func (res *result) ColumnTypeScanType(n int) reflect.Type {
	if res.openingAt(res.place(n)) >= 0 {
		return reflect.TypeFor[any]()
	}
	return res.types[res.place(n)].ScanType()
}

func (res *result) ColumnTypeDatabaseTypeName(n int) string {
	if i := res.openingAt(res.place(n)); i >= 0 {
		return strings.ToUpper(res.opens[i].as.String())
	}
	return res.types[res.place(n)].DatabaseTypeName()
}

func (res *result) Close() error { return res.rows.Close() }

func (res *result) Next(dest []driver.Value) error {
	if len(res.page) == 0 && res.failed == nil {
		res.page, res.failed = res.readPage()
	}
	if res.failed != nil {
		return res.failed
	}
	dest = dest[:0]
	for at, value := range res.page[0] {
		if res.names[at] != "" {
			dest = append(dest, value)
		}
	}
	res.page = res.page[1:]
	return nil
}

func (res *result) readPage() ([][]any, error) {
	var page [][]any
	targets := make([]any, len(res.types))
	for len(page) < res.pageRows && res.rows.Next() {
		row := make([]any, len(res.names))
		for i := range targets {
			targets[i] = &row[i]
		}
		if err := res.rows.Scan(targets...); err != nil {
			return nil, err
		}
		page = append(page, row)
	}
	if err := res.rows.Err(); err != nil {
		return nil, err
	}
	if len(page) == 0 {
		return nil, io.EOF
	}
	return page, res.open(page)
}

// open puts each value in its place.
func (res *result) open(page [][]any) error {
	type place struct {
		*opening
		row []any
	}
	var cells []engine.Cell
	var places []place
	for _, row := range page {
		for i := range res.opens {
			o := &res.opens[i]
			if row[o.envelopeAt] == nil && (o.plainAt < 0 || row[o.plainAt] == nil) {
				continue
			}
			cell, err := res.cell(o, row)
			if err != nil {
				return err
			}
			cells, places = append(cells, cell), append(places, place{o, row})
		}
	}
	values, err := engine.OpenCells(res.ctx, cells)
	if err != nil {
		return err
	}
	for i, p := range places {
		if cells[i].Sealed.IsNull() {
			p.row[p.at] = p.row[p.plainAt]
			continue
		}
		p.row[p.at], err = p.as.DriverValue(values[i])
		if err != nil {
			return p.column.Invalid(err)
		}
	}
	return nil
}

func (res *result) cell(o *opening, row []any) (engine.Cell, error) {
	var id hostrow.Identity
	for _, at := range o.keyAt {
		part, _ := row[at].(string)
		id.Key = append(id.Key, part)
	}
	if o.tenantAt >= 0 {
		id.Tenant, _ = row[o.tenantAt].(string)
	}
	var envelope engine.Ciphertext
	if err := envelope.Scan(row[o.envelopeAt]); err != nil {
		return engine.Cell{}, err
	}
	cell, err := o.column.Cell(res.by, id, envelope)
	if err != nil || !envelope.IsNull() {
		return cell, err
	}
	cell.Plain = []byte{} // so that the read is audited; the value stays in the driver's own form
	return cell, o.column.CheckPlaintext()
}
