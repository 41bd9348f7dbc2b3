package convert

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sealdex/sealdex/internal/keyring"
	"github.com/sealdex/sealdex/internal/keyring/envelope"
	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/batch"
)

// Reencrypt moves the table's envelopes off the retired keys, and out of version 1, at any stage of a
// conversion or without one.
func (v *Converter) Reencrypt(t *Target, retired keyring.KeySet) []Step {
	var ids []string
	for id := range retired {
		ids = append(ids, fmt.Sprintf(`decode('%x', 'hex')`, id[:]))
	}
	slices.Sort(ids)
	var columns []*TreatedColumn
	var where, set, written []string
	for _, c := range t.Treated {
		if c.Seal != nil && t.Column(c.Seal.Into) != nil {
			into := pg.Quote(c.Seal.Into)
			where = append(where, fmt.Sprintf("%s OR substring(%s FROM 2 FOR 16) = ANY (ARRAY[%s]::bytea[])", hasVersion(into, envelope.Version1), into, strings.Join(ids, ", ")))
			written = append(written, c.Seal.Into)
			set = append(set, fill(c.Seal.Into, len(columns)))
			columns = append(columns, &TreatedColumn{Name: c.Name, Seal: c.Seal})
		}
	}
	if len(columns) == 0 {
		return nil
	}
	job := newJob(columns)
	job.Cursor, job.Where, job.Set, job.Values = t.cursorName("reencrypt"), strings.Join(where, " OR "), strings.Join(set, ", "), len(columns)
	job.Columns = written
	job.Visit = func(ctx context.Context, row *batch.Row) error {
		for i := range columns {
			c := cellAt(columns, i, row.Cells)
			if !retired.Sealed(c.envelope) && !bytes.HasPrefix(c.envelope, []byte{envelope.Version1}) {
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
	job.Confirm = func(ctx context.Context, row *batch.Row, stored [][]byte) error {
		for i := range columns {
			if row.Values[i] != nil {
				if _, err := v.open(ctx, row.Key, cellAt(columns, i, stored)); err != nil {
					return err
				}
			}
		}
		return nil
	}
	return []Step{t.job("seal again each value that is under a retired key", job)}
}
