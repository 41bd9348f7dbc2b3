package keyring

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store"
)

// maintenanceRetry is the pause after maintenance that met an outage.
const maintenanceRetry = time.Minute

func (r *Ring) requestMaintenance() { signal(r.wake) }

// signal wakes a loop, unless it has been woken already.
func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// A followUp has maintenance follow any use of a key within a delay, even if it was the last. That
// is how a process which only reads, or has gone idle, learns of a rotation, a restore or destruction.
type followUp struct {
	delay time.Duration
	due   atomic.Bool
	timer *time.Timer
}

func (f *followUp) start(delay time.Duration, work func()) {
	f.delay = delay
	f.timer = time.AfterFunc(delay, func() {
		f.due.Store(false)
		work()
	})
	f.timer.Stop()
}

func (f *followUp) request() {
	if !f.due.Load() && !f.due.Swap(true) {
		f.timer.Reset(f.delay)
	}
}

// finalRepairTimeout is short, since it holds up Close.
const finalRepairTimeout = 2 * time.Second

// finalRepair undoes a restore before the keys are dropped: this process may have sealed under one of
// which it has the only copy.
func (r *Ring) finalRepair() {
	ctx, cancel := context.WithTimeout(context.Background(), finalRepairTimeout)
	defer cancel()
	if _, err := r.repairAll(ctx); err != nil {
		r.cfg.Log.WarnContext(ctx, "the keys were not compared with the store before closing; if it was just restored, run verify", "error", base.ErrorClass(err))
	}
}

// repairAll is [Ring.State] that also puts back the tenants' roots which have sealed lately.
func (r *Ring) repairAll(ctx context.Context) (store.KeyState, error) {
	state, err := r.State(ctx)
	if err == nil && r.Roots != nil {
		err = r.Roots.RepairWatched(ctx)
	}
	return state, err
}

// maintenanceLoop does maintenance on request only, so that an idle ring leaves the store alone.
func (r *Ring) maintenanceLoop(ctx context.Context) {
	var again <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.wake:
		case <-again:
		}
		again = nil
		err := store.RetryConflicts(ctx, func() error { return r.maintain(ctx) })
		if err == nil || r.Locked() != nil {
			continue
		}
		r.cfg.Log.WarnContext(ctx, "the next data keys could not be prepared; run keys check", "error", base.ErrorClass(err))
		if errors.Is(err, base.ErrUnavailable) {
			again = time.After(maintenanceRetry)
		}
	}
}

// maintain does ahead of need whatever takes the custodian.
func (r *Ring) maintain(ctx context.Context) error {
	state, err := r.repairAll(ctx)
	if err != nil {
		return err
	}
	if err := r.loadAll(ctx, state); err != nil {
		return err
	}
	if err := r.replenish(ctx, state); err != nil {
		return err
	}
	// A key that was put back after a restore may be under a KEK that the restore has undone.
	strays := slices.DeleteFunc(state.Keys, func(row store.Key) bool {
		return row.KEK == state.Descriptor.KEK || r.held(row.ID) == nil
	})
	if len(strays) == 0 {
		return nil
	}
	return r.rewrapStrays(ctx, state.Descriptor, strays)
}

func (r *Ring) loadAll(ctx context.Context, state store.KeyState) error {
	added, err := r.unwrapAll(ctx, state.Keys)
	if len(added) > 0 {
		r.event(ctx, "unwrap", state.Descriptor.KEK, added...)
	}
	return err
}
