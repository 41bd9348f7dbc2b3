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
	job.Gone = func(row *batch.Row) bool {
		for i := range columns {
			if !cellAt(columns, i, row.Cells).underRoot() {
				return false
			}
		}
		return true
	}
	job.Visit = func(ctx context.Context, row *batch.Row) error {
		for i := range columns {
			cellAt(columns, i, row.Cells).tally(row)
		}
		return v.checkAll(ctx, row, columns, row.Cells)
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

// fillAll has a job store whichever envelopes and tokens setValues has made for a row.
func fillAll(job *batch.Job, columns []*TreatedColumn) {
	for _, c := range columns {
		for _, into := range c.Into() {
			job.Assign(into, fmt.Sprintf("coalesce(%s, %s)", batch.Value(job.Values), pg.Quote(into)))
			job.Values++
		}
	}
}

// setValues gives a row the parts that are made for each of its cells.
func setValues(row *batch.Row, columns []*TreatedColumn, makeParts func(cell) (cell, error)) error {
	row.Values = row.Values[:0]
	for i := range columns {
		made, err := makeParts(cellAt(columns, i, row.Cells))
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

// cursorName names the note that keeps a job's place in the table.
func (t *Target) cursorName(job string) string { return "migrate/" + job + "/" + tag(t.SQL()) }

func (v *Converter) backfill(t *Target, columns []*TreatedColumn) *batch.Job {
	job := newJob(columns)
	job.Cursor, job.Where = t.cursorName("backfill"), unsealed("", columns)
	fillAll(job, columns)
	for _, c := range columns {
		if c.keepsClear() {
			job.Assign(c.Seal.ClearInto, fmt.Sprintf("coalesce(%s, %s)", c.clearSQL(pg.Quote(c.Name)), pg.Quote(c.Seal.ClearInto)))
		}
	}
	job.Visit = func(ctx context.Context, row *batch.Row) error {
		return setValues(row, columns, func(c cell) (cell, error) { return v.complete(ctx, row, c) })
	}
	job.Confirm = func(ctx context.Context, row *batch.Row, stored [][]byte) error {
		for i := range columns {
			if c := cellAt(columns, i, stored); c.raw != nil {
				if err := v.check(ctx, row, c); err != nil {
					return err
				}
			}
		}
		return nil
	}
	return job
}

// complete makes the parts that a cell lacks, and returns only those.
func (v *Converter) complete(ctx context.Context, row *batch.Row, c cell) (made cell, err error) {
	made.TreatedColumn = c.TreatedColumn
	value, err := c.plain()
	if value != nil && c.Seal != nil && c.envelope == nil {
		if len(row.Key) > limit.RecordKey {
			return made, c.fault(fmt.Sprintf("its key is longer than %d bytes", limit.RecordKey))
		}
		made.envelope, err = v.Ring.For(row.Tenant).Seal(ctx, c.Seal.Class, c.Seal.Purpose, row.Key, value)
	}
	if err == nil && value != nil && c.Blind != nil && c.token == nil {
		made.token, err = v.Ring.For(row.Tenant).Blind(ctx, c.Blind.Purpose, value)
	}
	return made, err
}

func (v *Converter) scrub(t *Target, columns []*TreatedColumn) *batch.Job {
	names := namesOf(columns)
	job := v.verify(columns)
	for _, name := range names {
		job.Assign(name, "NULL")
	}
	job.Cursor, job.Where = t.cursorName("scrub"), pg.Each(names, "% IS NOT NULL", " OR ")
	job.Confirm = func(ctx context.Context, row *batch.Row, stored [][]byte) error {
		return v.checkAll(ctx, row, columns, stored)
	}
	return job
}
