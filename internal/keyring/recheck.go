package keyring

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store"
)

// DefaultRecheck is how often a custodian across a network is asked whether the KEK is still
// granted, while the keys are in use.
const DefaultRecheck = 5 * time.Minute

// recheckWait is how long the first call after an idle spell waits for the custodian's answer.
// Past it the custodian counts as down, and an outage stops nothing.
const recheckWait = 2 * time.Second

// grantWatch is the state of the re-check. An idle process asks nobody, so that a serverless
// database can suspend. Its re-check becomes overdue instead, and the next use waits for it.
type grantWatch struct {
	used    atomic.Bool                   // since the last tick
	overdue atomic.Pointer[chan struct{}] // closed when that re-check has been made
	wake    chan struct{}
}

// Use says that the keys, or what was opened with them, are about to be used. It fails if the ring
// is locked.
func (r *Ring) Use(ctx context.Context) error {
	w := &r.grant
	if !w.used.Load() {
		w.used.Store(true)
	}
	if done := w.overdue.Load(); done != nil {
		signal(w.wake)
		select {
		case <-*done:
		case <-ctx.Done():
		case <-time.After(recheckWait):
			w.overdue.CompareAndSwap(done, nil)
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return r.Locked()
}

func (r *Ring) watchGrant(ctx context.Context) {
	w := &r.grant
	ticker := time.NewTicker(cmp.Or(r.cfg.Recheck, DefaultRecheck))
	defer ticker.Stop()
	for !r.current.Load().final {
		select {
		case <-ctx.Done():
			return
		case <-w.wake:
			if w.overdue.Load() == nil {
				continue
			}
		case <-ticker.C:
			if r.Roots != nil {
				r.Roots.Evict(tenantIdle)
			}
			// A locked ring goes on asking, since its host may have stopped sending it work.
			used, always := w.used.Swap(false), r.cfg.Recheck > 0 || r.Locked() != nil
			if !always && isLocal(r.lastDescriptor().KEK) {
				continue
			}
			if !always && !used {
				w.overdue.CompareAndSwap(nil, new(make(chan struct{})))
				continue
			}
		}
		done := w.overdue.Load()
		r.recheck(ctx)
		if done != nil {
			w.overdue.Store(nil)
			close(*done)
		}
	}
}

// layersOf returns the IDs of the KEKs that make up one.
func layersOf(kek string) []string { return strings.Split(strings.TrimPrefix(kek, "layered:"), "|") }

// isLocal reports whether a KEK is made only of secrets in this process, which nobody can revoke.
func isLocal(kek string) bool {
	return !slices.ContainsFunc(layersOf(kek), func(id string) bool { return !strings.HasPrefix(id, "secret:") })
}

// recheck locks the ring on a definite refusal and unlocks it on a proof. An outage does neither.
func (r *Ring) recheck(ctx context.Context) {
	d := r.currentDescriptor(ctx)
	_, integrityKey, err := r.custodians.prove(ctx, d)
	clear(integrityKey)
	switch {
	case err == nil:
		if r.unlock() {
			r.cfg.Log.InfoContext(ctx, "the KEK is granted again, and the engine is unlocked")
			r.event(ctx, "unlock", d.KEK)
		}
		r.requestMaintenance() // to fetch whatever keys are not in memory while the custodian is up
	case errors.Is(err, base.ErrDenied) || errors.Is(err, base.ErrRecoveryRequired):
		if sameWrap(d, r.currentDescriptor(ctx)) { // or a rewrap has just made this refusal moot
			r.lock(base.Errorf(base.ErrDenied, "the engine is locked until access to its KEK returns (%s)", err.Error()), false)
		}
	case ctx.Err() == nil:
		r.cfg.Log.WarnContext(ctx, "the custodian did not answer a re-check; nothing changes", "error", base.ErrorClass(err))
	}
}

// currentDescriptor falls back on the last reading, so that cutting a process off from its store
// does not hide a revocation from it.
func (r *Ring) currentDescriptor(ctx context.Context) store.Descriptor {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	if state, err := r.read(ctx); err == nil {
		r.mu.Lock()
		r.descriptor = state.Descriptor
		r.mu.Unlock()
	}
	return r.lastDescriptor()
}
