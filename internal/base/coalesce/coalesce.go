// Package coalesce is group commit for any kind of request: those that arrive while earlier ones are
// being served are served together, in one round trip. A request that is alone waits for no other.
package coalesce

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
)

const (
	// Two batches run at once, so that one on a connection that has gone silent does not stop all.
	maxRunning = 2
	maxBatch   = 512
)

// Group serves one kind of request. It is safe for concurrent use once Run is set.
type Group[Request, Answer any] struct {
	// Run returns an answer for each request, in order, or an error for them all. It begins after each
	// of them was made, and its context ends once none of their callers is waiting.
	Run func(context.Context, []Request) ([]Answer, error)

	mu      sync.Mutex
	waiting []*call[Request, Answer]
	running int
}

type call[Request, Answer any] struct {
	ctx     context.Context
	request Request
	done    chan struct{} // closed once answer and err are set
	answer  Answer
	err     error
}

// Do returns the answer to one request. If ctx ends first, the request may be served all the same.
func (g *Group[Request, Answer]) Do(ctx context.Context, request Request) (none Answer, _ error) {
	if err := ctx.Err(); err != nil {
		return none, err
	}
	c := &call[Request, Answer]{ctx: ctx, request: request, done: make(chan struct{})}
	g.mu.Lock()
	g.waiting = append(g.waiting, c)
	if g.running < maxRunning {
		g.running++
		go g.serve()
	}
	g.mu.Unlock()
	select {
	case <-c.done:
	case <-ctx.Done():
		return none, ctx.Err()
	}
	if c.err != nil && ctx.Err() != nil {
		return none, ctx.Err() // the batch's context says only that it was cancelled, and not why
	}
	return c.answer, c.err
}

func (g *Group[Request, Answer]) serve() {
	for batch := g.next(); len(batch) > 0; batch = g.next() {
		g.run(batch)
	}
}

// next takes a batch of the calls whose callers still wait. With none, its caller must stop.
func (g *Group[Request, Answer]) next() []*call[Request, Answer] {
	g.mu.Lock()
	defer g.mu.Unlock()
	var batch []*call[Request, Answer]
	taken := 0
	for ; taken < len(g.waiting) && len(batch) < maxBatch; taken++ {
		if c := g.waiting[taken]; c.ctx.Err() == nil {
			batch = append(batch, c)
		}
	}
	g.waiting = slices.Delete(g.waiting, 0, taken)
	if len(batch) == 0 {
		g.running--
	}
	return batch
}

func (g *Group[Request, Answer]) run(batch []*call[Request, Answer]) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(batch[0].ctx))
	defer cancel()
	var gone atomic.Int64
	requests := make([]Request, len(batch))
	for i, c := range batch {
		requests[i] = c.request
		stop := context.AfterFunc(c.ctx, func() {
			if gone.Add(1) == int64(len(batch)) {
				cancel()
			}
		})
		defer stop()
	}
	answers, err := g.Run(ctx, requests)
	for i, c := range batch {
		c.err = err
		if err == nil {
			c.answer = answers[i]
		}
		close(c.done)
	}
}
