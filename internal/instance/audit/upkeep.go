package audit

import (
	"context"
	"time"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store"
)

const (
	// startWait is how long opening an instance waits for its trails. The work goes on after it.
	startWait  = 5 * time.Second
	pruneEvery = time.Hour
)

// Start prunes the trails and seals what format 1 stored in the clear. From then on, pruning follows
// the recording of events, so that an idle engine leaves its database asleep.
func (r *Recorder) Start(ctx context.Context) {
	background, stop := context.WithCancel(context.Background())
	r.stop, r.wake = stop, make(chan struct{}, 1)
	r.pruned.Store(new(time.Now()))
	started := make(chan struct{})
	r.background.Go(func() {
		r.maintain(background)
		close(started)
		for {
			select {
			case <-r.wake:
				r.maintain(background)
			case <-background.Done():
				return
			}
		}
	})
	select {
	case <-started:
	case <-time.After(startWait):
	case <-ctx.Done():
	}
}

// Close ends what Start began.
func (r *Recorder) Close() error {
	r.stop()
	r.background.Wait()
	return nil
}

func (r *Recorder) pruneIfDue() {
	last := r.pruned.Load()
	if last == nil || time.Since(*last) < pruneEvery || !r.pruned.CompareAndSwap(last, new(time.Now())) {
		return
	}
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

func (r *Recorder) maintain(ctx context.Context) {
	if r.Retention > 0 {
		for _, trail := range []store.Trail{store.ReadTrail, store.KeyTrail} {
			if _, err := r.Prune(ctx, trail, time.Now().Add(-r.Retention)); err != nil && ctx.Err() == nil {
				r.Log.WarnContext(ctx, "old audit events could not be pruned; on Postgres, grant DELETE on the table events", "error", base.ErrorClass(err))
			}
		}
	}
	if err := r.sealFormat1(ctx); err != nil && ctx.Err() == nil {
		r.Log.WarnContext(ctx, "audit events of an earlier release may not all be sealed yet; the next start goes on with them", "error", base.ErrorClass(err))
	}
}

// Prune deletes a trail's events from before a time, and returns how many. If there were any, it
// says so in the key trail.
func (r *Recorder) Prune(ctx context.Context, trail store.Trail, before time.Time) (pruned int, err error) {
	for n := 1; n > 0 && err == nil; pruned += n {
		n, err = r.Store.PruneEvents(ctx, trail, before, 4*pageEvents)
	}
	if pruned > 0 {
		r.Key(context.WithoutCancel(ctx), store.Event{Trail: store.KeyTrail, Time: time.Now().UTC(), Action: "prune", Purpose: string(trail)})
	}
	return pruned, err
}
