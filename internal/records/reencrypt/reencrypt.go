// Package reencrypt moves the engine's own records and segments off retired data keys.
package reencrypt

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/instance"
	"github.com/sealdex/sealdex/internal/keyring"
	"github.com/sealdex/sealdex/internal/records"
	"github.com/sealdex/sealdex/internal/store"
)

const batchSize = 500

// Options bound one run. Package engine documents them.
type Options struct {
	Limit, RowsPerSecond int
	Progress             func(Totals)
}

// Totals count the work of one run.
type Totals struct {
	Examined, Resealed, Indexes int
	Corrupt                     []Position
	Done                        bool
}

// Position is one record of one index.
type Position struct {
	Index store.Index
	ID    string
}

type job struct {
	Options
	*instance.Instance
	retired keyring.KeySet
	cursor  *cursor
	began   time.Time
	totals  Totals
}

// Run goes through the indexes in order, from where the last run stopped.
func Run(ctx context.Context, in *instance.Instance, o Options) (Totals, error) {
	j := &job{Options: o, Instance: in, began: time.Now()}
	err := j.run(ctx)
	return j.totals, err
}

func (j *job) run(ctx context.Context) (err error) {
	if j.retired, err = j.Ring.Retired(ctx); err != nil {
		return err
	}
	j.cursor = newCursor(j.Instance, j.retired)
	from, err := j.cursor.load(ctx)
	if err != nil {
		return err
	}
	names, err := j.Store.List(ctx)
	if err != nil {
		return err
	}
	for _, name := range names {
		at := Position{Index: name}
		switch order := cmp.Or(cmp.Compare(name.Namespace, from.Index.Namespace), cmp.Compare(name.Corpus, from.Index.Corpus)); {
		case order < 0:
			continue
		case order == 0:
			at = from
		}
		if finished, err := j.records(ctx, at); err != nil || !finished {
			return err
		}
		if err := j.segments(ctx, name); err != nil {
			return err
		}
	}
	if len(j.retired) > 0 {
		// Freed pages still hold the old envelopes.
		if err := j.Store.Vacuum(ctx); err != nil {
			return err
		}
	}
	if err := j.cursor.clear(ctx); err != nil {
		return err
	}
	j.totals.Done = true
	return nil
}

// records reseals the records that follow a position, and reports whether it reached the last.
func (j *job) records(ctx context.Context, at Position) (finished bool, err error) {
	if records.NewCodec(j.Sealer(at.Index.Namespace), j.Schema, at.Index).Tracked() {
		return true, nil
	}
	for {
		size := min(batchSize, cmp.Or(j.RowsPerSecond, batchSize))
		if j.Limit > 0 {
			size = min(size, j.Limit-j.totals.Examined)
		}
		// At the limit, one more row tells whether there is anything to come back for.
		rows, err := j.Store.Scan(ctx, at.Index, at.ID, max(1, size))
		if err != nil || len(rows) == 0 {
			return err == nil, err
		}
		if size == 0 {
			return false, j.cursor.save(ctx, at)
		}
		if err := j.reseal(ctx, at.Index, rows); err != nil {
			return false, err
		}
		at.ID = rows[len(rows)-1].ID
		if err := j.cursor.save(ctx, at); err != nil {
			return false, err
		}
		j.report()
		if err := j.throttle(ctx); err != nil {
			return false, err
		}
	}
}

// reseal leaves alone a record that was written since it was read: its writer has sealed it anew.
func (j *job) reseal(ctx context.Context, name store.Index, rows []store.Row) error {
	class := records.Class(j.Schema.Corpora[name.Corpus])
	var swaps []store.Swap
	for _, row := range rows {
		if !j.retired.Sealed(row.Envelope) {
			continue
		}
		sealed, err := j.Ring.Reseal(ctx, class, records.Purpose, records.Key(name, row.ID), row.Envelope)
		switch {
		case errors.Is(err, base.ErrCorrupt):
			j.totals.Corrupt = append(j.totals.Corrupt, Position{name, row.ID})
		case err != nil:
			return err
		default:
			swaps = append(swaps, store.Swap{ID: row.ID, Old: row.Envelope, New: sealed})
		}
	}
	j.totals.Examined += len(rows)
	if len(swaps) == 0 {
		return nil
	}
	swapped, err := j.Store.Swap(ctx, name, swaps)
	j.totals.Resealed += swapped
	return err
}

func (j *job) segments(ctx context.Context, name store.Index) error {
	needed, err := j.Indexes.NeedsRewrite(ctx, name, j.retired.Sealed)
	if err != nil || !needed {
		return err
	}
	if err := j.Indexes.Rewrite(ctx, name); err != nil {
		return err
	}
	j.totals.Indexes++
	j.report()
	return nil
}

func (j *job) report() {
	if j.Progress != nil {
		j.Progress(j.totals)
	}
}

func (j *job) throttle(ctx context.Context) error {
	if j.RowsPerSecond == 0 {
		return nil
	}
	earned := time.Duration(float64(j.totals.Examined) / float64(j.RowsPerSecond) * float64(time.Second))
	select {
	case <-time.After(earned - time.Since(j.began)):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
