// Package audit records who read content, and what happened to keys.
package audit

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store"
)

// A Sink keeps an event durably.
type Sink func(context.Context, store.Event) error

// Caller is whom an event is attributed to.
type Caller struct {
	Actor, Token, Route string
}

type callerKey struct{}

// WithCaller attributes the key events that ctx leads to.
func WithCaller(ctx context.Context, c Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, c)
}

// Recorder writes both trails.
type Recorder struct {
	Sink Sink
	Log  *slog.Logger
}

// Read records a read. The caller releases no content unless it succeeds.
func (r *Recorder) Read(ctx context.Context, by Caller, e store.Event) error {
	e.Trail, e.Time = store.ReadTrail, time.Now().UTC()
	e.Actor, e.Token, e.Route = by.Actor, by.Token, by.Route
	err := r.Sink(ctx, e)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, base.ErrCorrupt):
		return fmt.Errorf("the read could not be audited: %w", err)
	}
	// Only the class is passed on: a sink's "not found" must not pass for a missing record.
	return base.Errorf(base.ErrUnavailable,
		"the read could not be audited (%s), so it is refused; check the store or the audit sink", base.ErrorClass(err))
}

// Key records what has already happened to a key, so a failure is logged rather than returned.
func (r *Recorder) Key(ctx context.Context, e store.Event) {
	if by, ok := ctx.Value(callerKey{}).(Caller); ok {
		e.Actor, e.Token, e.Route = by.Actor, by.Token, by.Route
	}
	r.Log.InfoContext(ctx, "key event", "action", e.Action, "keys", e.IDs, "kek", e.KEK)
	if err := r.Sink(ctx, e); err != nil {
		r.Log.ErrorContext(ctx, "a key event could not be audited", "action", e.Action, "error", base.ErrorClass(err))
	}
}
