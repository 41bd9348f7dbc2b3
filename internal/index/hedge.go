package index

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store"
)

// A connection can fall silent without closing. A caller's own deadline covers that for its own
// query, but not for the work that an index does on behalf of all its callers. A time limit will not
// do alone, since a large segment or an unindexed table may rightly be slow. So a read that is late is
// hedged: it is made again, on another connection, and the first answer wins.
type hedgedStore struct {
	Store
	after time.Duration
}

// maxCallTime bounds a read with all its hedges.
const maxCallTime = 10 * time.Minute

var errSilent = base.Errorf(base.ErrUnavailable, "the store has not answered in time; check the database and the network")

// within runs call under a time limit of its own.
func within(ctx context.Context, limit time.Duration, call func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := call(limited)
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		return errSilent
	}
	return err
}

func hedgedRead[T any](ctx context.Context, after time.Duration, read func(context.Context) (T, error)) (value T, err error) {
	err = within(ctx, maxCallTime, func(ctx context.Context) (err error) {
		value, err = hedge(ctx, after, read)
		return err
	})
	return value, err
}

// hedge makes a read, and again after a wait that triples each time, until one is answered.
func hedge[T any](ctx context.Context, after time.Duration, read func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var second T
	var secondErr error
	var secondWon bool
	finished := make(chan struct{})
	timer := time.AfterFunc(after, func() {
		defer close(finished)
		secondErr = guarded(func() (err error) {
			second, err = hedge(ctx, 3*after, read)
			return err
		})
		// That the second could not connect is no reason to give up on the first.
		secondWon = ctx.Err() == nil && !errors.Is(secondErr, base.ErrUnavailable)
		if secondWon {
			cancel()
		}
	})
	first, err := read(ctx)
	inTime := timer.Stop()
	if inTime {
		return first, err
	}
	if err == nil {
		cancel()
	}
	<-finished
	if err != nil && secondWon {
		return second, secondErr
	}
	return first, err
}

func (h hedgedStore) Changes(ctx context.Context, ix store.Index, since store.Cursor) (store.Changes, error) {
	return hedgedRead(ctx, h.after, func(ctx context.Context) (store.Changes, error) { return h.Store.Changes(ctx, ix, since) })
}

func (h hedgedStore) Get(ctx context.Context, ix store.Index, ids []string) ([]store.Row, error) {
	return hedgedRead(ctx, h.after, func(ctx context.Context) ([]store.Row, error) { return h.Store.Get(ctx, ix, ids) })
}

func (h hedgedStore) Scan(ctx context.Context, ix store.Index, after string, limit int) ([]store.Row, error) {
	return hedgedRead(ctx, h.after, func(ctx context.Context) ([]store.Row, error) { return h.Store.Scan(ctx, ix, after, limit) })
}

func (h hedgedStore) Segment(ctx context.Context, ix store.Index, id uuid.UUID) ([]byte, error) {
	return hedgedRead(ctx, h.after, func(ctx context.Context) ([]byte, error) { return h.Store.Segment(ctx, ix, id) })
}

func (h hedgedStore) Segments(ctx context.Context, ix store.Index) ([]uuid.UUID, error) {
	return hedgedRead(ctx, h.after, func(ctx context.Context) ([]uuid.UUID, error) { return h.Store.Segments(ctx, ix) })
}

func (h hedgedStore) Backlogs(ctx context.Context) ([]store.Backlog, error) {
	return hedgedRead(ctx, h.after, h.Store.Backlogs)
}

// writeTime is the limit of a write, which cannot be hedged. It allows for a slow link and for a
// long log to delete. A write that is given up may have happened, which the next reading of the head shows.
func (h hedgedStore) writeTime(segments []store.Segment, entries int) time.Duration {
	limit := 6*h.after + time.Duration(entries)*time.Millisecond
	for _, seg := range segments {
		limit += time.Duration(len(seg.Envelope)>>18) * time.Second
	}
	return limit
}

func (h hedgedStore) Commit(ctx context.Context, ix store.Index, c store.Commit) error {
	return within(ctx, h.writeTime(c.Add, len(c.Consumed)), func(ctx context.Context) error { return h.Store.Commit(ctx, ix, c) })
}

func (h hedgedStore) Stage(ctx context.Context, ix store.Index, head store.Head, seg store.Segment) error {
	return within(ctx, h.writeTime([]store.Segment{seg}, 0), func(ctx context.Context) error { return h.Store.Stage(ctx, ix, head, seg) })
}
