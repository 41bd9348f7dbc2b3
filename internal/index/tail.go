package index

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
)

// Each catch-up adds a segment to the tail. Merging keeps them few, at a cost a record that is
// logarithmic in the tail's length. It is done in the background, and a later catch-up takes the
// result, so that no search waits for a merge.

const (
	// tailFanIn is how many segments of about one size the tail gathers before they become one.
	tailFanIn = 4
	// maxTailMergeBytes keeps a merge short, since no other starts meanwhile. Larger segments wait for the flush.
	maxTailMergeBytes = 4 << 20
)

// A tailMerge is a merge within the tail, which changes nothing in the store.
type tailMerge struct {
	merge
	err  error
	done atomic.Bool
}

// mergeTail gives st, which is not published yet, the result of the last merge, and starts the next.
// The caller holds ix.reading.
func (ix *Index) mergeTail(st *state) {
	if m := ix.merging; m != nil {
		if !m.done.Load() {
			return
		}
		ix.merging = nil
		if m.err != nil {
			ix.warn("the newest records cannot be merged in memory", m.err)
			return
		}
		st.segments = m.rebased(st.segments)
	}
	_, tail := st.split()
	if group := tailMergePolicy(tail); group != nil {
		m := &tailMerge{merge: merge{sources: group}}
		ix.merging = m
		ix.manager.spawn(func(ctx context.Context) {
			m.err = guarded(func() (err error) {
				m.result, err = ix.mergeAsJob(ctx, m.sources, false)
				return err
			})
			m.done.Store(true)
		})
	}
}

// size is about what the result takes, or will. It is held until the next write or flush.
func (m *tailMerge) size() int64 {
	if m == nil {
		return 0
	}
	return residentBytes(m.sources)
}

// tailMergePolicy returns the first run, from the smallest segments up, that is worth a merge.
func tailMergePolicy(tail []liveSegment) []liveSegment {
	documents := func(seg liveSegment) int64 { return int64(seg.Segment.Len()) }
	tail = slices.SortedFunc(slices.Values(tail), func(a, b liveSegment) int { return cmp.Compare(documents(a), documents(b)) })
	for len(tail) >= tailFanIn {
		n := tierLen(tail, 1, documents)
		if n >= tailFanIn && bytesOf(tail[:n]...) <= maxTailMergeBytes {
			return tail[:n]
		}
		tail = tail[n:]
	}
	return nil
}
