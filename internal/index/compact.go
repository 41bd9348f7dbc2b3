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
	// maxSegmentBytes keeps a merged segment well inside a Postgres bytea.
	maxSegmentBytes = 256 << 20
)

// Compact flushes an index, merges its segments and drops every tombstone.
func (m *Manager) Compact(ctx context.Context, name store.Index) error {
	return m.write(ctx, name, func(ix *Index) error {
		return ix.compact(ctx, func(segments []liveSegment) [][]liveSegment {
			return slices.DeleteFunc(groupBySize(segments), func(group []liveSegment) bool {
				return len(group) == 1 && group[0].Deleted == nil
			})
		})
	})
}

// Rewrite is Compact that spares no segment, so that all are sealed under the current key.
func (m *Manager) Rewrite(ctx context.Context, name store.Index) error {
	return m.write(ctx, name, func(ix *Index) error {
		st, err := ix.flush(ctx, nil)
		if err != nil {
			return err
		}
		if len(st.segments) == 0 {
			// There is nothing to merge, but there may be a manifest.
			_, err := ix.reload(ctx, true)
			return err
		}
		return ix.compact(ctx, groupBySize)
	})
}

// mergePolicy chooses the merges that routine maintenance makes: the smallest segments when there
// are too many, and alone each that has too many tombstones or one that is too old.
func mergePolicy(segments []liveSegment, eraseAfter time.Duration) (groups [][]liveSegment) {
	segments = slices.SortedFunc(slices.Values(segments), func(a, b liveSegment) int { return cmp.Compare(a.live(), b.live()) })
	if len(segments) > maxSegments {
		n := tierLen(segments, 2, liveSegment.live)
		if smallest := groupBySize(segments[:n])[0]; len(smallest) > 1 {
			groups, segments = append(groups, smallest), segments[len(smallest):]
		}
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
func tierLen(segments []liveSegment, n int, size func(liveSegment) int) int {
	total := 0
	for i, seg := range segments {
		if i >= n && size(seg) > 2*total {
			return i
		}
		total += size(seg)
	}
	return len(segments)
}

// compact flushes, and then makes one segment of each group that choose returns.
func (ix *Index) compact(ctx context.Context, choose func([]liveSegment) [][]liveSegment) error {
	st, err := ix.flush(ctx, nil)
	if err != nil {
		return err
	}
	stored, _ := st.split()
	for _, group := range choose(stored) {
		result, err := merged(group)
		if err != nil {
			return err
		}
		if _, err := ix.flush(ctx, &merge{sources: group, result: result}); err != nil {
			return err
		}
	}
	return nil
}

// A merge is made without any lock, so writes and other replicas' flushes go on beside it.
type merge struct {
	sources []liveSegment
	result  liveSegment
}

// rebased returns segments with the result in place of the sources, and with the tombstones that
// they have gained meanwhile. A source may be gone, emptied by deletes or merged by another replica,
// or a restore may have revived a record that the result lacks. The result then stands for the
// other sources only: to give it up would let a busy index keep its deleted words.
func (m *merge) rebased(segments []liveSegment) []liveSegment {
	rest := slices.Clone(segments)
	var deleted []string
	for _, source := range m.sources {
		now, replaced := source.in(segments)
		for doc := range source.Deleted.All() {
			replaced = replaced && now.Deleted.Contains(doc)
		}
		if replaced {
			rest = slices.DeleteFunc(rest, source.is)
		}
		for doc := range uint32(source.Segment.Len()) {
			if (!replaced || now.Deleted.Contains(doc)) && !source.Deleted.Contains(doc) {
				deleted = append(deleted, source.Segment.ID(doc))
			}
		}
	}
	if result := m.result.without(deleted, time.Now()); result.live() > 0 {
		rest = append(rest, result)
	}
	return rest
}
