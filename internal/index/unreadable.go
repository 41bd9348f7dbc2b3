package index

import (
	"context"
	"slices"
	"time"

	"github.com/sealdex/sealdex/internal/records"
)

// A row may fail to open only for a while: its key was lost in a restore, say, and is then put back.
// That logs no change, so an index tries its unreadable rows again by itself.
const (
	// Up to fewUnreadable rows are tried before every search.
	fewUnreadable = 16
	// More are tried in the background, with a pause this many times as long as the last try took.
	retryPause = 50
)

// retryUnreadable indexes the unreadable rows that open now. Unless thorough is set, it waits only
// when they are few.
func (ix *Index) retryUnreadable(ctx context.Context, st *state, thorough bool) error {
	m := ix.manager
	if !thorough && len(st.unreadable) > fewUnreadable {
		if m.clock(time.Now()) < ix.retryAt.Load() {
			return nil
		}
		idle := ix.retrying.TryAcquire(1)
		if idle {
			gone, cancel := context.WithCancel(ctx)
			cancel()
			// A failure leaves the rows reported as unreadable, and they are tried again.
			_ = ix.detached(gone, ix.retrying, func(ctx context.Context) error { return ix.reopen(ctx, m.hedged, st) })
		}
		return nil
	}
	return ix.reopen(ctx, m.Store, st)
}

func (ix *Index) reopen(ctx context.Context, from Store, st *state) error {
	began := time.Now()
	var mended []string
	defer func() {
		if len(mended) == 0 {
			ix.retryAt.Store(ix.manager.clock(time.Now()) + retryPause*int64(time.Since(began)))
		}
	}()
	for rows, err := range records.Fetch(ctx, from, ix.name, st.unreadableIDs()) {
		if err != nil {
			return err
		}
		opened, err := ix.codec.OpenAll(ctx, rows)
		if err != nil {
			return err
		}
		for _, rec := range opened {
			if rec.Err == nil {
				mended = append(mended, rec.ID)
			}
		}
	}
	if len(mended) == 0 {
		return nil
	}
	return ix.reread(ctx, mended)
}

// readable is current for a reader. It refuses a namespace whose key may not be used, however much
// of it is in memory, and it gives the unreadable rows another try.
func (ix *Index) readable(ctx context.Context, thorough bool) (*state, error) {
	if err := ix.sealer.Usable(ctx); err != nil {
		return nil, err
	}
	st, err := ix.current(ctx, toRead)
	if err != nil {
		return nil, err
	}
	if len(st.unreadable) == 0 {
		return st, ix.confirmIfEmpty(ctx, st)
	}
	if err := ix.retryUnreadable(ctx, st, thorough); err != nil {
		return nil, err
	}
	return ix.state.Load(), nil
}

// confirmIfEmpty keeps the index of a tenant that another replica has just erased from passing for an empty one.
func (ix *Index) confirmIfEmpty(ctx context.Context, st *state) error {
	if slices.ContainsFunc(st.segments, func(seg liveSegment) bool { return seg.live() > 0 }) {
		return nil
	}
	return ix.sealer.Confirm(ctx)
}
