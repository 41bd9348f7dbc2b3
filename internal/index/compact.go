package index

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/sealdex/sealdex/internal/store"
)

const (
	// maxSegments is how many segments an index may have before the smallest are merged.
	maxSegments = 12
	// maxDeletedShare is the share of tombstones at which a segment is rewritten.
	maxDeletedShare = 0.2
)

// Compact flushes an index, merges its segments and drops every tombstone.
func (m *Manager) Compact(ctx context.Context, name store.Index) error {
	m.Touch()
	return m.write(ctx, name, func(ctx context.Context, ix *Index) error {
		return ix.compact(ctx, false, func(segments []liveSegment) [][]liveSegment {
			return slices.DeleteFunc(m.groupBySize(segments), func(group []liveSegment) bool {
				return len(group) == 1 && group[0].Deleted == nil
			})
		})
	})
}

// Rewrite is Compact that spares no segment or block, so that all are sealed under the current key.
func (m *Manager) Rewrite(ctx context.Context, name store.Index) error {
	m.Touch()
	return m.write(ctx, name, func(ctx context.Context, ix *Index) error {
		st, err := ix.flush(ctx, nil)
		if err != nil {
			return err
		}
		if len(st.segments) == 0 {
			// There is nothing to merge, but there may be a manifest.
			_, err := ix.reload(ctx, true)
			return err
		}
		return ix.compact(ctx, true, m.groupBySize)
	})
}

// groupBySize cuts segments into runs that each make a segment of a size that the budget allows.
func (m *Manager) groupBySize(segments []liveSegment) (groups [][]liveSegment) {
	for len(segments) > 0 {
		n := 1
		for n < len(segments) && bytesOf(segments[:n+1]...) <= m.segmentBytes() {
			n++
		}
		groups, segments = append(groups, slices.Clone(segments[:n])), segments[n:]
	}
	return groups
}

// mergePolicy chooses the merges that routine maintenance makes: the smallest segments when there
// are too many, and alone each that has too many tombstones or one that is too old.
func (m *Manager) mergePolicy(segments []liveSegment, eraseAfter time.Duration) (groups [][]liveSegment) {
	size := func(seg liveSegment) int64 { return bytesOf(seg) }
	segments = slices.SortedFunc(slices.Values(segments), func(a, b liveSegment) int { return cmp.Compare(size(a), size(b)) })
	// Those that are too large to merge do not count, or every flush of a large index would merge.
	if len(segments) > maxSegments && size(segments[maxSegments]) <= m.segmentBytes()/2 {
		smallest := m.groupBySize(segments[:tierLen(segments, 2, size)])[0]
		groups, segments = append(groups, smallest), segments[len(smallest):]
	}
	for _, seg := range segments {
		if seg.Deleted == nil {
			continue
		}
		if float64(seg.Deleted.Count()) >= maxDeletedShare*float64(seg.Segment.Len()) || time.Since(seg.deletedSince) >= eraseAfter {
			groups = append(groups, []liveSegment{seg})
		}
	}
	return groups
}

// tierLen returns how many of the segments, which are in order of size, to merge with the first n.
// It takes a larger one only when the smaller ones amount to half of it, so that a record is
// rewritten a logarithmic number of times.
func tierLen(segments []liveSegment, n int, size func(liveSegment) int64) int {
	var total int64
	for i, seg := range segments {
		if i >= n && size(seg) > 2*total {
			return i
		}
		total += size(seg)
	}
	return len(segments)
}

// compact flushes, and then makes one segment of each group that choose returns.
func (ix *Index) compact(ctx context.Context, rewriteAll bool, choose func([]liveSegment) [][]liveSegment) error {
	st, err := ix.flush(ctx, nil)
	if err != nil {
		return err
	}
	stored, _ := st.split()
	groups := choose(stored)
	for i, group := range groups {
		groups[i] = nil // so that each source is freed as soon as it is replaced
		result, err := ix.mergeAsJob(ctx, group, rewriteAll)
		if err != nil {
			return err
		}
		if _, err := ix.flush(ctx, &merge{sources: group, result: result}); err != nil {
			return err
		}
	}
	return nil
}
