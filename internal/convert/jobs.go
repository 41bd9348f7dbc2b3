package convert

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sealdex/sealdex/internal/keyring"
	"github.com/sealdex/sealdex/internal/kind"
	"github.com/sealdex/sealdex/internal/limit"
	"github.com/sealdex/sealdex/internal/walk"
)

// cell is what a row holds for one treated column. Each part is nil for NULL.
type cell struct {
	*Column
	raw, envelope, token []byte
	staleClear           []byte // not NULL when the clear keys differ from the plaintext's
}

const cellParts = 4

func cellAt(columns []*Column, i int, cells [][]byte) cell {
	part := cells[i*cellParts:]
	return cell{columns[i], part[0], part[1], part[2], part[3]}
}

// newJob returns a job that reads a cell for each of the columns.
func newJob(columns []*Column) *walk.Job {
	job, sizes := &walk.Job{}, []string{"0::bigint"}
	for _, c := range columns {
		read := slices.Repeat([]string{"NULL::bytea"}, cellParts)
		if c.Old != nil {
			read[0], sizes = typed(c.Old).PlainSQL(""), append(sizes, sizeSQL(c))
		}
		if c.Seal != nil {
			read[1], sizes = quote(c.Seal.Into), append(sizes, "coalesce(octet_length("+quote(c.Seal.Into)+"), 0)")
		}
		if c.Blind != nil {
			read[2] = quote(c.Blind.Into)
		}
		if c.Old != nil && c.keepsClear() {
			read[3] = fmt.Sprintf("CASE WHEN %s IS NOT NULL AND %s IS DISTINCT FROM %s THEN ''::bytea END",
				quote(c.Name), quote(c.Seal.ClearInto), c.clearSQL(quote(c.Name)))
		}
		job.Read = append(job.Read, read...)
	}
	job.Size = strings.Join(sizes, " + ")
	return job
}

// sizeSQL avoids fetching a value. Postgres keeps the whole length only of strings, so the others
// are allowed for having been compressed.
func sizeSQL(c *Column) string {
	if !c.Old.Array && slices.Contains([]string{"text", "varchar", "bytea"}, c.Old.Base) {
		return "coalesce(octet_length(" + quote(c.Name) + "), 0)"
	}
	return "coalesce(8::bigint * pg_column_size(" + quote(c.Name) + "), 0)"
}

func (c *Column) purpose() string {
	if c.Seal != nil {
		return c.Seal.Purpose
	}
	return c.Blind.Purpose
}

func (c cell) fault(reason string) error { return &walk.Fault{Purpose: c.purpose(), Reason: reason} }

// plain returns the bytes that the plaintext's envelope and token are made from.
func (c cell) plain() ([]byte, error) {
	if c.raw == nil {
		return nil, nil
	}
	plain, err := typed(c.Old).Plain(c.raw)
	switch {
	case err != nil:
		return nil, c.fault("its vector has a NULL element or several dimensions")
	case len(plain) > limit.SealedValue:
		return nil, c.fault(fmt.Sprintf("its value is larger than the %d MiB that an envelope holds", limit.SealedValue>>20))
	}
	return plain, nil
}

func (v *Converter) open(ctx context.Context, key string, c cell) ([]byte, error) {
	opened, err := v.Ring.Open(ctx, c.Seal.Purpose, key, c.envelope)
	if errors.Is(err, kind.Corrupt) || errors.Is(err, kind.NewerFormat) {
		return nil, c.fault("its envelope does not open")
	}
	return opened, err
}

// check makes sure that whichever parts of a cell are there agree, and that none is missing.
func (v *Converter) check(ctx context.Context, key string, c cell) error {
	value, err := c.plain()
	switch {
	case err != nil:
		return err
	case c.staleClear != nil:
		return c.fault("its clear keys differ from its plaintext")
	case c.Seal == nil:
	case c.envelope == nil && (value != nil || c.token != nil):
		return c.fault("it has no envelope")
	case c.envelope != nil:
		opened, err := v.open(ctx, key, c)
		if err != nil {
			return err
		}
		if value != nil && !bytes.Equal(opened, value) {
			return c.fault("its envelope differs from its plaintext")
		}
		value = opened
	}
	if c.Blind == nil || value == nil {
		return nil
	}
	token, err := v.Ring.Blind(ctx, c.Blind.Purpose, value)
	switch {
	case err != nil:
		return err
	case c.token == nil:
		return &walk.Fault{Purpose: c.Blind.Purpose, Reason: "it has no token"}
	case !bytes.Equal(token, c.token):
		return &walk.Fault{Purpose: c.Blind.Purpose, Reason: "its token is not that of its value"}
	}
	return nil
}

func (v *Converter) checkAll(ctx context.Context, key string, columns []*Column, cells [][]byte) error {
	for i := range columns {
		if err := v.check(ctx, key, cellAt(columns, i, cells)); err != nil {
			return err
		}
	}
	return nil
}

func (c cell) tally(row *walk.Row) {
	if c.envelope != nil {
		row.Done = append(row.Done, c.Seal.Purpose)
	}
	if c.token != nil {
		row.Done = append(row.Done, c.Blind.Purpose)
	}
}

func (v *Converter) verify(columns []*Column) *walk.Job {
	job := newJob(columns)
	job.Where = "true"
	job.Visit = func(ctx context.Context, row *walk.Row) error {
		for i := range columns {
			cellAt(columns, i, row.Cells).tally(row)
		}
		return v.checkAll(ctx, row.Key, columns, row.Cells)
	}
	return job
}

// unsealed is the condition for a row with plaintext that lacks its envelope or token.
func unsealed(columns []*Column) string {
	conditions := make([]string, len(columns))
	for i, c := range columns {
		conditions[i] = fmt.Sprintf("%s IS NOT NULL AND (%s)", quote(c.Name), each(c.Into(), "% IS NULL", " OR "))
	}
	return strings.Join(conditions, " OR ")
}

// fill assigns a row's value to a column, if the row has one for it.
func fill(column string, value int) string {
	return fmt.Sprintf("%s = coalesce(%s, %[1]s)", quote(column), walk.Value(value))
}

// cursorName names the note that keeps a job's place in the table.
func (t *Table) cursorName(job string) string { return "migrate/" + job + "/" + tag(t.SQL()) }

func (v *Converter) backfill(t *Table, columns []*Column) *walk.Job {
	job := newJob(columns)
	job.Cursor, job.Where = t.cursorName("backfill"), unsealed(columns)
	var set []string
	for _, c := range columns {
		for _, into := range c.Into() {
			set, job.Values = append(set, fill(into, job.Values)), job.Values+1
		}
		if c.keepsClear() {
			set = append(set, fmt.Sprintf("%s = coalesce(%s, %[1]s)", quote(c.Seal.ClearInto), c.clearSQL(quote(c.Name))))
		}
	}
	job.Set = strings.Join(set, ", ")
	job.Visit = func(ctx context.Context, row *walk.Row) error {
		row.Values = row.Values[:0]
		for i := range columns {
			made, err := v.complete(ctx, row.Key, cellAt(columns, i, row.Cells))
			if err != nil {
				return err
			}
			if made.tally(row); made.Seal != nil {
				row.Values = append(row.Values, made.envelope)
			}
			if made.Blind != nil {
				row.Values = append(row.Values, made.token)
			}
		}
		return nil
	}
	job.Confirm = func(ctx context.Context, row *walk.Row, stored [][]byte) error {
		for i := range columns {
			if c := cellAt(columns, i, stored); c.raw != nil {
				if err := v.check(ctx, row.Key, c); err != nil {
					return err
				}
			}
		}
		return nil
	}
	return job
}

// complete makes the parts that a cell lacks, and returns only those.
func (v *Converter) complete(ctx context.Context, key string, c cell) (made cell, err error) {
	made.Column = c.Column
	value, err := c.plain()
	if value != nil && c.Seal != nil && c.envelope == nil {
		if len(key) > limit.RecordKey {
			return made, c.fault(fmt.Sprintf("its key is longer than %d bytes", limit.RecordKey))
		}
		made.envelope, err = v.Ring.Seal(ctx, c.Seal.Class, c.Seal.Purpose, key, value)
	}
	if err == nil && value != nil && c.Blind != nil && c.token == nil {
		made.token, err = v.Ring.Blind(ctx, c.Blind.Purpose, value)
	}
	return made, err
}

func (v *Converter) scrub(t *Table, columns []*Column) *walk.Job {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	job := v.verify(columns)
	job.Cursor, job.Where, job.Set = t.cursorName("scrub"), each(names, "% IS NOT NULL", " OR "), each(names, "% = NULL", ", ")
	job.Confirm = func(ctx context.Context, row *walk.Row, stored [][]byte) error {
		return v.checkAll(ctx, row.Key, columns, stored)
	}
	return job
}

// Reencrypt moves the table's envelopes off the retired keys, at any stage of a conversion or
// without one.
func (v *Converter) Reencrypt(t *Table, retired keyring.KeySet) []Step {
	var ids []string
	for id := range retired {
		ids = append(ids, fmt.Sprintf(`decode('%x', 'hex')`, id[:]))
	}
	slices.Sort(ids)
	var columns []*Column
	var where, set []string
	for _, c := range t.Treated {
		if c.Seal != nil && t.Column(c.Seal.Into) != nil {
			where = append(where, fmt.Sprintf("substring(%s FROM 2 FOR 16) IN (%s)", quote(c.Seal.Into), strings.Join(ids, ", ")))
			set = append(set, fill(c.Seal.Into, len(columns)))
			columns = append(columns, &Column{Name: c.Name, Seal: c.Seal})
		}
	}
	if len(ids) == 0 || len(columns) == 0 {
		return nil
	}
	job := newJob(columns)
	job.Cursor, job.Where, job.Set, job.Values = t.cursorName("reencrypt"), strings.Join(where, " OR "), strings.Join(set, ", "), len(columns)
	job.Visit = func(ctx context.Context, row *walk.Row) error {
		for i := range columns {
			c := cellAt(columns, i, row.Cells)
			if !retired.Sealed(c.envelope) {
				continue
			}
			value, err := v.open(ctx, row.Key, c)
			if err != nil {
				return err
			}
			if row.Values[i], err = v.Ring.Seal(ctx, c.Seal.Class, c.Seal.Purpose, row.Key, value); err != nil {
				return err
			}
			c.tally(row)
		}
		return nil
	}
	job.Confirm = func(ctx context.Context, row *walk.Row, stored [][]byte) error {
		for i := range columns {
			if row.Values[i] != nil {
				if _, err := v.open(ctx, row.Key, cellAt(columns, i, stored)); err != nil {
					return err
				}
			}
		}
		return nil
	}
	return []Step{{Table: t, What: "seal again each value that is under a retired key", Lock: lockRows, Job: job}}
}
