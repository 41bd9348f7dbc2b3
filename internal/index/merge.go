package index

import (
	"context"
	"slices"
	"time"

	"github.com/sealdex/sealdex/segment"
)

// A merge is made without any lock, so writes and other replicas' flushes go on beside it.
type merge struct {
	sources []liveSegment
	result  liveSegment
}

// mergeBytes is the most memory that merging the segments takes.
func mergeBytes(segments []liveSegment) int64 {
	size := segment.MergeSize(partsOf(segments))
	for _, seg := range segments {
		for _, b := range seg.blocks() {
			size += 2 * b.bytes()
		}
	}
	return size
}

// merged returns the live documents of the segments as one segment of the tail.
func (ix *Index) merged(ctx context.Context, segments []liveSegment, rewriteAll bool) (liveSegment, error) {
	blocks, err := ix.mergeBlocks(ctx, segments, rewriteAll)
	if err != nil {
		return liveSegment{}, err
	}
	result, err := segment.Merge(partsOf(segments))
	return liveSegment{Part: segment.Part{Segment: result}, vectors: newSegmentVectors(blocks)}, err
}

func (ix *Index) mergeAsJob(ctx context.Context, segments []liveSegment, rewriteAll bool) (result liveSegment, err error) {
	err = ix.manager.runJob(ctx, mergeBytes(segments), func(*job) (err error) {
		result, err = ix.merged(ctx, segments, rewriteAll)
		return err
	})
	return result, err
}

// rebased returns segments with the result in place of the sources, and with the tombstones that
// they have gained meanwhile. A source may be gone, emptied by deletes or merged by another replica,
// or a restore may have revived a record that the result lacks. The result then stands for the
// other sources only: to give it up would let a busy index keep its deleted words.
func (m *merge) rebased(segments []liveSegment) []liveSegment {
	rest, result := slices.Clone(segments), m.result
	var deleted []string
	for _, source := range m.sources {
		now, replaced := source.in(segments)
		for doc := range source.Deleted.All() {
			replaced = replaced && now.Deleted.Contains(doc)
		}
		if replaced {
			rest = slices.DeleteFunc(rest, source.is)
		} else {
			// The blocks that it passed on are now another segment's, or no longer in the store.
			result.vectors = newSegmentVectors(slices.DeleteFunc(slices.Clone(result.blocks()), func(b *block) bool {
				return slices.Contains(source.blocks(), b)
			}))
		}
		for doc := range uint32(source.Segment.Len()) {
			if (!replaced || now.Deleted.Contains(doc)) && !source.Deleted.Contains(doc) {
				deleted = append(deleted, source.Segment.ID(doc))
			}
		}
	}
	if result := result.without(deleted, time.Now()); result.live() > 0 {
		rest = append(rest, result)
	}
	return rest
}
