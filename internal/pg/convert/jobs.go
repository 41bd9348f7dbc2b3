package convert

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/sealdex/sealdex/internal/base/limit"
	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/batch"
)

func (v *Converter) verify(columns []*TreatedColumn) *batch.Job {
	job := newJob(columns)
	job.Where = "true"
	job.Visit = func(ctx context.Context, row *batch.Row) error {
		for i := range columns {
			cellAt(columns, i, row.Cells).tally(row)
		}
		return v.checkAll(ctx, row.Key, columns, row.Cells)
	}
	return job
}

// unsealed is the condition for a row with plaintext that lacks its envelope or token. row comes
// before each column's name.
func unsealed(row string, columns []*TreatedColumn) string {
	conditions := make([]string, len(columns))
	for i, c := range columns {
		conditions[i] = fmt.Sprintf("%s IS NOT NULL AND (%s)", row+pg.Quote(c.Name), pg.Each(c.Into(), row+"% IS NULL", " OR "))
	}
	return strings.Join(conditions, " OR ")
}

// hasEnvelope is the condition for a row with an envelope in any of the columns.
func hasEnvelope(columns []*TreatedColumn) string {
	var sealed []string
	for _, c := range columns {
		if c.Seal != nil {
			sealed = append(sealed, c.Seal.Into)
		}
	}
	return cmp.Or(pg.Each(sealed, "% IS NOT NULL", " OR "), "false")
}

// fill assigns a row's value to a column, if the row has one for it.
func fill(column string, value int) string {
	return fmt.Sprintf("%s = coalesce(%s, %[1]s)", pg.Quote(column), batch.Value(value))
}

// cursorName names the note that keeps a job's place in the table.
func (t *Target) cursorName(job string) string { return "migrate/" + job + "/" + tag(t.SQL()) }

func (v *Converter) backfill(t *Target, columns []*TreatedColumn) *batch.Job {
	job := newJob(columns)
	job.Cursor, job.Where = t.cursorName("backfill"), unsealed("", columns)
	var set []string
	for _, c := range columns {
		for _, into := range c.Into() {
			set, job.Values = append(set, fill(into, job.Values)), job.Values+1
		}
		job.Columns = append(job.Columns, c.Added()...)
		if c.keepsClear() {
			set = append(set, fmt.Sprintf("%s = coalesce(%s, %[1]s)", pg.Quote(c.Seal.ClearInto), c.clearSQL(pg.Quote(c.Name))))
		}
	}
	job.Set = strings.Join(set, ", ")
	job.Visit = func(ctx context.Context, row *batch.Row) error {
		row.Values = row.Values[:0]
		for i := range columns {
			made, err := v.complete(ctx, row.Key, cellAt(columns, i, row.Cells))
			if err != nil {
				return err
			}
			made.tally(row)
			if made.Seal != nil {
				row.Values = append(row.Values, made.envelope)
			}
			if made.Blind != nil {
				row.Values = append(row.Values, made.token)
			}
		}
		return nil
	}
	job.Confirm = func(ctx context.Context, row *batch.Row, stored [][]byte) error {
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
	made.TreatedColumn = c.TreatedColumn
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

func (v *Converter) scrub(t *Target, columns []*TreatedColumn) *batch.Job {
	names := namesOf(columns)
	job := v.verify(columns)
	job.Columns = names
	job.Cursor, job.Where, job.Set = t.cursorName("scrub"), pg.Each(names, "% IS NOT NULL", " OR "), pg.Each(names, "% = NULL", ", ")
	job.Confirm = func(ctx context.Context, row *batch.Row, stored [][]byte) error {
		return v.checkAll(ctx, row.Key, columns, stored)
	}
	return job
}
