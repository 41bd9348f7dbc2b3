package convert

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/batch"
)

// A column may be declared under blind long after its plaintext has gone. Its tokens are then made
// from its envelopes, since a lookup would miss every row that has none.

// LacksTokens reports whether any row is in need of that.
func (v *Converter) LacksTokens(ctx context.Context, t *Target) (lacks bool, err error) {
	columns := t.mayLackTokens()
	if len(columns) == 0 {
		return false, nil
	}
	err = v.read(ctx, func(tx pgx.Tx) error {
		return tx.QueryRow(ctx, "SELECT EXISTS (SELECT FROM "+t.SQL()+" WHERE "+tokenless(columns)+")").Scan(&lacks)
	})
	return lacks, err
}

func (t *Target) mayLackTokens() []*TreatedColumn {
	return slices.DeleteFunc(slices.Clone(t.Treated), func(c *TreatedColumn) bool {
		return c.Old != nil || c.State != Sealed || c.Seal == nil || c.Blind == nil || t.Column(c.Blind.Into).NotNull
	})
}

// tokenless is the condition for a row with an envelope that lacks its token.
func tokenless(columns []*TreatedColumn) string {
	conditions := make([]string, len(columns))
	for i, c := range columns {
		conditions[i] = fmt.Sprintf("%s IS NOT NULL AND %s IS NULL", pg.Quote(c.Seal.Into), pg.Quote(c.Blind.Into))
	}
	return strings.Join(conditions, " OR ")
}

func (v *Converter) fillTokens(t *Target) *batch.Job {
	columns := t.mayLackTokens()
	job := v.makeTokens(columns, func(c cell) bool { return c.token == nil })
	job.Cursor, job.Where = t.cursorName("tokens"), tokenless(columns)
	return job
}

// makeTokens returns a job that gives the wanted cells the tokens of their envelopes.
func (v *Converter) makeTokens(columns []*TreatedColumn, wanted func(cell) bool) *batch.Job {
	job := v.verify(columns)
	fillAll(job, columns)
	job.Visit = func(ctx context.Context, row *batch.Row) error {
		return setValues(row, columns, func(c cell) (cell, error) {
			made := cell{TreatedColumn: c.TreatedColumn}
			if c.envelope == nil || !wanted(c) {
				return made, nil
			}
			value, err := v.open(ctx, row, c)
			if err == nil {
				made.token, err = v.Ring.For(row.Tenant).Blind(ctx, c.Blind.Purpose, value)
			}
			return made, err
		})
	}
	job.Confirm = func(ctx context.Context, row *batch.Row, stored [][]byte) error {
		return v.checkAll(ctx, row, columns, stored)
	}
	return job
}
