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
func (s *Set) Compact(ctx context.Context, name store.Index) error {
	return s.write(ctx, name, func(ix *loaded) error {
		return ix.compact(ctx, func(pieces []piece) [][]piece {
			return slices.DeleteFunc(groupBySize(pieces), func(group []piece) bool {
				return len(group) == 1 && group[0].Deleted == nil
			})
		})
	})
}

// Rewrite is Compact that spares no segment, so that all are sealed under the current key.
func (s *Set) Rewrite(ctx context.Context, name store.Index) error {
	return s.write(ctx, name, func(ix *loaded) error {
		st, err := ix.flush(ctx, nil)
		if err != nil {
			return err
		}
		if len(st.pieces) == 0 {
			// There is nothing to merge, but there may be a manifest.
			_, err := ix.reload(ctx, true)
			return err
		}
		return ix.compact(ctx, groupBySize)
	})
}

// due chooses the merges that routine upkeep makes.
func due(pieces []piece, eraseAfter time.Duration) (groups [][]piece) {
	pieces = slices.SortedFunc(slices.Values(pieces), func(a, b piece) int { return cmp.Compare(a.live(), b.live()) })
	if len(pieces) > maxSegments {
		n := absorbed(pieces, 2, piece.live)
		if smallest := groupBySize(pieces[:n])[0]; len(smallest) > 1 {
			groups, pieces = append(groups, smallest), pieces[len(smallest):]
		}
	}
	for _, p := range pieces {
		if p.Deleted == nil {
			continue
		}
		if float64(p.deleted()) >= maxDeletedShare*float64(p.Segment.Len()) || time.Since(p.deletedSince) >= eraseAfter {
			groups = append(groups, []piece{p})
		}
	}
	return groups
}

// absorbed returns how many of the pieces, which are in order of size, to merge with the first n.
// It takes a larger one only when the smaller ones amount to half of it, so that a record is
// rewritten a logarithmic number of times.
func absorbed(pieces []piece, n int, size func(piece) int) int {
	total := 0
	for i, p := range pieces {
		if i >= n && size(p) > 2*total {
			return i
		}
		total += size(p)
	}
	return len(pieces)
}

// compact flushes, and then makes one segment of each group that choose returns.
func (ix *loaded) compact(ctx context.Context, choose func([]piece) [][]piece) error {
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
	sources []piece
	result  piece
}

// rebased returns pieces with the result in place of the sources, and with the tombstones that
// they have gained meanwhile. A source may be gone, emptied by deletes or merged by another replica,
// or a restore may have revived a record that the result lacks. The result then stands for the
// other sources only: to give it up would let a busy index keep its deleted words.
func (m *merge) rebased(pieces []piece) []piece {
	rest := slices.Clone(pieces)
	var deleted []string
	for _, source := range m.sources {
		now, replaced := source.in(pieces)
		if replaced && source.Deleted != nil {
			for doc := range source.Deleted.All() {
				replaced = replaced && now.Deleted.Contains(doc)
			}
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
