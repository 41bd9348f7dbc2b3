// Package reencrypt moves the engine's own records and segments off retired data keys, and under
// their tenants' newest roots.
package reencrypt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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
	skipped error // of a tenant whose KEK cannot be used, which must not hold up the others

	// Those of the index in hand.
	keys     keyring.Scope
	outdated func(envelope []byte) bool

	began  time.Time
	totals Totals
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
		finished, err := j.index(ctx, at)
		switch {
		case errors.Is(err, base.ErrErased):
		case base.OfOneTenant(err):
			j.skipped = cmp.Or(j.skipped, err)
		case err != nil || !finished:
			return err
		}
	}
	if err := j.Ring.ResealRoots(ctx); err != nil {
		return err
	}
	if _, err := j.Audit.Reseal(ctx); base.OfOneTenant(err) {
		j.skipped = cmp.Or(j.skipped, err)
	} else if err != nil {
		return err
	}
	if len(j.retired) > 0 || j.Ring.Roots != nil {
		// Freed pages still hold the old envelopes.
		if err := j.Store.Vacuum(ctx); err != nil {
			return err
		}
	}
	if err := j.cursor.clear(ctx); err != nil {
		return err
	}
	if j.skipped != nil {
		return fmt.Errorf("all else is done, but at least one tenant was passed over: %w", j.skipped)
	}
	j.totals.Done = true
	return j.recordMoved(ctx)
}

// recordMoved notes whether tenants' content is still under the instance's keys.
func (j *job) recordMoved(ctx context.Context) error {
	if j.Ring.Roots == nil {
		return nil
	}
	tables, err := j.Store.CountTenantValues(ctx, "")
	if err != nil {
		return err
	}
	return j.Ring.RecordMoved(ctx, len(j.totals.Corrupt) == 0 && instance.Remains{Tables: tables}.Unmoved() == 0)
}

// index does the rest of one index, and reports whether it reached the end.
func (j *job) index(ctx context.Context, at Position) (finished bool, err error) {
	j.keys = j.Ring.For(j.Schema.TenantOf(at.Index.Namespace))
	j.outdated = j.retired.Sealed
	if j.keys.Tenant() != "" {
		if j.outdated, err = j.keys.Outdated(ctx); err != nil {
			return false, err
		}
	}
	if finished, err := j.records(ctx, at); err != nil || !finished {
		return false, err
	}
	return true, j.segments(ctx, at.Index)
}

// records reseals the records that follow a position, and reports whether it reached the last.
func (j *job) records(ctx context.Context, at Position) (finished bool, err error) {
	if j.Tracked(at.Index) {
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
			return false, j.save(ctx, at)
		}
		if err := j.reseal(ctx, at.Index, rows); err != nil {
			return false, err
		}
		at.ID = rows[len(rows)-1].ID
		if err := j.save(ctx, at); err != nil {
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
		if !j.outdated(row.Envelope) {
			continue
		}
		sealed, err := j.keys.Reseal(ctx, class, records.Purpose, records.Key(name, row.ID), row.Envelope)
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
	return j.WithKeys(ctx, j.keys.Tenant(), func() error {
		swapped, err := j.Store.Swap(ctx, name, swaps)
		j.totals.Resealed += swapped
		return err
	})
}

func (j *job) segments(ctx context.Context, name store.Index) error {
	needed, err := j.Indexes.NeedsRewrite(ctx, name, j.outdated)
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

// save stops moving the cursor once a tenant has been passed over, so that the next run comes back to it.
func (j *job) save(ctx context.Context, at Position) (err error) {
	if j.skipped == nil {
		err = j.cursor.save(ctx, at)
	}
	return err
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
