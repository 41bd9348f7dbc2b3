package keyring

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/sealdex/sealdex/internal/base"
)

// turn lets one caller at a time do something slow. Those who waited through an outage share its
// error, so that a queue of them does not pay for the backoff one after another.
type turn struct {
	busy   chan struct{}
	outage atomic.Pointer[error]
}

func newTurn() *turn { return &turn{busy: make(chan struct{}, 1)} }

func (t *turn) do(ctx context.Context, work func() error) error {
	before := t.outage.Load()
	select {
	case t.busy <- struct{}{}:
		defer func() { <-t.busy }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if since := t.outage.Load(); since != before && since != nil {
		return *since
	}
	err := work()
	if errors.Is(err, base.ErrUnavailable) && ctx.Err() == nil {
		t.outage.Store(&err)
	} else {
		t.outage.Store(nil)
	}
	return err
}
