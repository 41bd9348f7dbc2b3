package index

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sealdex/sealdex/internal/store"
)

// Flush stores an index's tail as a segment, empties its log, and merges what is due.
func (m *Manager) Flush(ctx context.Context, name store.Index) error {
	m.Touch()
	return m.maintain(ctx, name, m.EraseAfter)
}

func (m *Manager) maintain(ctx context.Context, name store.Index, eraseAfter time.Duration) error {
	return m.write(ctx, name, func(ctx context.Context, ix *Index) error {
		return ix.compact(ctx, false, func(segments []liveSegment) [][]liveSegment { return m.mergePolicy(segments, eraseAfter) })
	})
}

// write runs a flush or compaction. One process runs one at a time on an index. A merge cannot be
// interrupted, so a caller whose context ends does not wait for the work to notice.
func (m *Manager) write(ctx context.Context, name store.Index, work func(context.Context, *Index) error) error {
	ix, err := m.acquire(name)
	if err != nil {
		return err
	}
	defer ix.release()
	if err := ix.writing.Acquire(ctx, 1); err != nil {
		return err
	}
	return ix.detached(ctx, ix.writing, func(open context.Context) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		stop := context.AfterFunc(open, cancel)
		defer stop()
		err := work(ctx, ix)
		if errors.Is(err, errBlockLost) {
			if err = ix.repair(ctx, toWrite); err == nil {
				err = work(ctx, ix)
			}
		}
		return err
	})
}

// flush commits the tail, and the merge if there is one. It returns the state after that.
func (ix *Index) flush(ctx context.Context, m *merge) (*state, error) {
	for range maxAttempts {
		st, err := ix.writable(ctx)
		if err != nil {
			return nil, err
		}
		stored, tail := st.split()
		if m != nil {
			stored = m.rebased(stored)
		}
		if len(st.consumed) == 0 && slices.Equal(stored, st.segments) {
			return st, nil
		}
		err = ix.commitWithTail(ctx, *st, stored, tail)
		if err == nil {
			return ix.writable(ctx)
		}
		if !errors.Is(err, store.ErrConflict) {
			return nil, err
		}
	}
	return nil, errContended
}

// commitWithTail commits st with these segments, and the tail merged into as few as is cheap.
func (ix *Index) commitWithTail(ctx context.Context, st state, stored, tail []liveSegment) error {
	groups := ix.manager.groupBySize(tail)
	var size int64
	for _, group := range groups {
		size = max(size, mergeBytes(group), commitCopies*bytesOf(group...))
	}
	for _, seg := range stored {
		if seg.inTail() {
			size = max(size, commitCopies*bytesOf(seg))
		}
	}
	return ix.manager.runJob(ctx, size, func(*job) error {
		st.segments = stored
		for i, group := range groups {
			// A merge's sources stay in memory until the commit. So after a long catch-up only the
			// last group is merged, and the others are stored as they are.
			if i == len(groups)-1 && (len(group) > 1 || group[0].Deleted != nil) {
				delta, err := ix.merged(ctx, group, false)
				if err != nil {
					return err
				}
				group = []liveSegment{delta}
			}
			st.segments = append(st.segments, group...)
		}
		return ix.commit(ctx, &st)
	})
}

// writable returns the current state, unless it is one that must not be flushed.
func (ix *Index) writable(ctx context.Context) (*state, error) {
	st, err := ix.current(ctx, toWrite)
	if err == nil && st.private {
		return ix.reload(ctx, false)
	}
	return st, err
}
