// Package audit records who read content, and what happened to keys.
package audit

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/sealdex/sealdex/internal/kind"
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

// keyEventTimeout bounds how long a key operation waits for its event to be kept.
const keyEventTimeout = 5 * time.Second

// Recorder writes both trails.
type Recorder struct {
	sink Sink
	log  *slog.Logger

	mu      sync.Mutex
	started bool
	early   []store.Event
}

// New returns a Recorder that holds key events back until Start: a process that fails to prove
// its KEK must change nothing.
func New(sink Sink, log *slog.Logger) *Recorder { return &Recorder{sink: sink, log: log} }

// Start writes the key events that were held back.
func (r *Recorder) Start(ctx context.Context) {
	r.mu.Lock()
	early := r.early
	r.started, r.early = true, nil
	r.mu.Unlock()
	for _, e := range early {
		r.keep(ctx, e)
	}
}

// Read records a read. The caller releases no content unless it succeeds.
func (r *Recorder) Read(ctx context.Context, by Caller, e store.Event) error {
	e.Trail, e.Time = store.ReadTrail, time.Now().UTC()
	e.Actor, e.Token, e.Route = by.Actor, by.Token, by.Route
	err := r.sink(ctx, e)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, kind.Corrupt):
		return fmt.Errorf("the read could not be audited: %w", err)
	}
	// Only the class is passed on: a sink's "not found" must not pass for a missing record.
	return kind.Errorf(kind.Unavailable,
		"the read could not be audited (%s), so it is refused; check the store or the audit sink", kind.Class(err))
}

// Key records what has already happened to a key, so a failure is logged rather than returned.
func (r *Recorder) Key(ctx context.Context, e store.Event) {
	e.Trail, e.Time = store.KeyTrail, time.Now().UTC()
	if by, ok := ctx.Value(callerKey{}).(Caller); ok {
		e.Actor, e.Token, e.Route = by.Actor, by.Token, by.Route
	}
	r.log.InfoContext(ctx, "key event", "action", e.Action, "keys", e.IDs, "kek", e.KEK)

	r.mu.Lock()
	started := r.started
	if !started {
		r.early = append(r.early, e)
	}
	r.mu.Unlock()
	if started {
		r.keep(ctx, e)
	}
}

func (r *Recorder) keep(ctx context.Context, e store.Event) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), keyEventTimeout)
	defer cancel()
	if err := r.sink(ctx, e); err != nil {
		r.log.ErrorContext(ctx, "a key event could not be audited", "action", e.Action, "error", kind.Class(err))
	}
}
