// Package audit records who read or deleted content, and what happened to keys. Start at [Recorder].
package audit

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/vfs"
	"github.com/sealdex/sealdex/internal/store"
)

// Caller is whom an event is attributed to.
type Caller struct {
	Actor, Token, Route string
}

type callerKey struct{}

// WithCaller attributes the key events that ctx leads to.
func WithCaller(ctx context.Context, c Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, c)
}

// Store is what the trails need of a store.
type Store interface {
	store.Audit
	store.Notes
	Vacuum(context.Context) error
}

// Recorder writes, reads and prunes both trails. Key events can be recorded from the first; all
// else needs Scope, and so follows [Recorder.Start].
type Recorder struct {
	Store Store
	// Sink, when set, keeps events in place of the store. It gets them unsealed.
	Sink func(context.Context, store.Event) error
	// Scope returns the keys of a tenant, or for "" those of the instance.
	Scope    func(tenant string) Scope
	TenantOf func(namespace string) string
	// Retention, when set, is how long the store keeps an event.
	Retention time.Duration
	Log       *slog.Logger

	pruned     atomic.Pointer[time.Time] // when pruning last began; nil before Start
	wake       chan struct{}
	stop       context.CancelFunc
	background sync.WaitGroup
}

// Read records a read. The caller releases no content unless it succeeds.
func (r *Recorder) Read(ctx context.Context, by Caller, e store.Event) error {
	return refusal(ctx, "read", r.append(ctx, by, e))
}

// Delete records a deletion that is about to happen. The caller deletes nothing unless it succeeds.
func (r *Recorder) Delete(ctx context.Context, by Caller, e store.Event) error {
	err := r.append(ctx, by, e)
	if r.Sink == nil && vfs.IsFull(err) {
		// Sealing may need a new lease, for which a full disk has no room, and deleting is the way out.
		e.IDs = nil
		err = r.append(ctx, by, e)
	}
	return refusal(ctx, "deletion", err)
}

func (r *Recorder) append(ctx context.Context, by Caller, e store.Event) error {
	e.Trail, e.Time = store.ReadTrail, time.Now().UTC()
	e.Actor, e.Token, e.Route = by.Actor, by.Token, by.Route
	r.setTenant(&e)
	keys, err := r.keysToRead(ctx, &e)
	if err == nil {
		err = bind(ctx, keys, &e)
	}
	if err == nil && r.Sink != nil {
		return r.Sink(ctx, e)
	}
	if err == nil {
		err = seal(ctx, keys, &e)
	}
	if err != nil {
		return keyError{err}
	}
	r.pruneIfDue()
	err = r.Store.AppendEvent(ctx, e)
	if base.OfOneTenant(err) { // the store refuses an envelope whose tenant has just been erased
		return keyError{err}
	}
	return err
}

// keyError is one of the key ring's. Its kind says why the caller can have nothing of a namespace.
type keyError struct{ error }

func (e keyError) Unwrap() error { return e.error }

func refusal(ctx context.Context, what string, err error) error {
	_, ofKeys := errors.AsType[keyError](err)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case ofKeys, errors.Is(err, base.ErrCorrupt):
		return fmt.Errorf("the %s could not be audited: %w", what, err)
	}
	// Only the class is passed on: a sink's "not found" must not pass for a missing record.
	return base.Errorf(base.ErrUnavailable,
		"the %s could not be audited (%s), so it is refused; check the store or the audit sink", what, base.ErrorClass(err))
}

// Key records what has already happened to a key, so a failure is logged rather than returned.
func (r *Recorder) Key(ctx context.Context, e store.Event) {
	if by, ok := ctx.Value(callerKey{}).(Caller); ok {
		e.Actor, e.Token, e.Route = by.Actor, by.Token, by.Route
	}
	r.Log.InfoContext(ctx, "key event", "action", e.Action, "keys", e.IDs, "kek", e.KEK)
	keep := r.Store.AppendEvent
	if r.Sink != nil {
		keep = r.Sink
	}
	if err := keep(ctx, e); err != nil {
		r.Log.ErrorContext(ctx, "a key event could not be audited", "action", e.Action, "error", base.ErrorClass(err))
	}
}
