package index

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/search/rank"
	"github.com/sealdex/sealdex/internal/search/vector"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/postings"
	"github.com/sealdex/sealdex/segment"
)

// maxAttempts bounds the retries of a step that other replicas can overtake.
const maxAttempts = 16

var (
	errContended = base.Errorf(base.ErrUnavailable, "other replicas keep changing the index; try again")
	errForeign   = base.Errorf(base.ErrInUse,
		"a replica with another analyser or segment version keeps this index; finish the deploy, or run reindex to take it over")
)

// load adopts the head that changes reports, whose entries are the whole log, and discards the
// tail. The caller holds ix.reading.
func (ix *Index) load(ctx context.Context, changes store.Changes, asOf time.Time, need need) (*state, error) {
	for range maxAttempts {
		st, err := ix.base(ctx, changes, need)
		if err == nil {
			if st.private {
				// It was built from rows read after the log, so it covers the entries already.
				changes = store.Changes{Cursor: changes.Cursor}
			}
			changes.Reset = true
			return ix.follow(ctx, st, changes, asOf, map[int64]struct{}{})
		}
		if !errors.Is(err, store.ErrConflict) {
			return nil, err
		}
		asOf = time.Now()
		if changes, err = ix.changesSince(ctx, ix.manager.hedged, nil); err != nil {
			return nil, err
		}
	}
	return nil, errContended
}

// base returns the state that the log is relative to.
func (ix *Index) base(ctx context.Context, changes store.Changes, need need) (*state, error) {
	head := changes.Cursor.Head
	if head.Manifest == uuid.Nil {
		// Searching a namespace that does not exist must not create it.
		rows, err := ix.manager.hedged.Scan(ctx, ix.name, "", 1)
		if err != nil || len(rows) == 0 && len(changes.Entries) == 0 {
			return &state{}, err
		}
		return ix.startRebuild(ctx, head, need)
	}

	m, err := ix.openManifest(ctx, changes)
	switch {
	case errors.Is(err, base.ErrCorrupt):
		ix.warn("the manifest is damaged; rebuilding the index", err)
		return ix.startRebuild(ctx, head, need)
	case err != nil:
		return nil, err
	case m.Variant != ix.ranker.Variant() && time.Since(m.Written) < ix.manager.Takeover:
		return ix.privateCopy(ctx, need, errForeign)
	case m.Variant != ix.ranker.Variant() || m.Generation != head.Generation:
		return ix.startRebuild(ctx, head, need)
	case head.Manifest == ix.damaged:
		ix.warn("a block of vectors is missing or damaged; rebuilding the index", base.ErrCorrupt)
		return ix.startRebuild(ctx, head, need)
	case m.Rebuilding:
		return ix.rebuild(ctx, changes, need)
	}

	st, err := ix.stateOf(ctx, m)
	if !errors.Is(err, base.ErrNotFound) && !errors.Is(err, base.ErrCorrupt) {
		return st, err
	}
	// If a compaction has removed the segment, the head has moved and this commits nothing.
	st, started := ix.startRebuild(ctx, head, need)
	if errors.Is(started, errRebuilding) {
		ix.warn("a segment is missing or damaged; rebuilding the index", err)
	}
	return st, started
}

// stateOf opens a manifest's segments. It reads none that is in memory already, and no block.
func (ix *Index) stateOf(ctx context.Context, m *Manifest) (*state, error) {
	heldSegments, heldBlocks := map[uuid.UUID]liveSegment{}, map[uuid.UUID]*block{}
	for _, seg := range cmp.Or(ix.state.Load(), &state{}).segments {
		heldSegments[seg.id] = seg
		for _, b := range seg.blocks() {
			heldBlocks[b.id] = b
		}
	}
	st := &state{}
	for _, listed := range m.Segments {
		seg, held := heldSegments[listed.ID]
		var err error
		if !held {
			if seg, err = ix.openListed(ctx, listed, heldBlocks); err != nil {
				return nil, err
			}
		}
		seg.Deleted, seg.deletedSince = nil, listed.DeletedSince
		if listed.Deleted != nil {
			if seg.Deleted, err = postings.DecodeSet(listed.Deleted, seg.Segment.Len()); err != nil {
				return nil, base.Errorf(base.ErrCorrupt, "the tombstones of segment %s are malformed; run reindex", listed.ID)
			}
		}
		st.segments = append(st.segments, seg)
	}
	for _, row := range m.Unreadable {
		st.unreadable = append(st.unreadable, rank.Unreadable(row))
	}
	st.unreadable = sortedByID(st.unreadable)
	return st, nil
}

func (ix *Index) openListed(ctx context.Context, listed manifestSegment, held map[uuid.UUID]*block) (seg liveSegment, err error) {
	var blocks []*block
	for _, entry := range listed.Vectors {
		b := cmp.Or(held[entry.ID], entry.block())
		b.loaded.CompareAndSwap(nil, takeOffered[vector.Block](ix, b.id))
		blocks = append(blocks, b)
	}
	seg = liveSegment{id: listed.ID, vectors: newSegmentVectors(blocks)}
	seg.Segment = takeOffered[segment.Segment](ix, listed.ID)
	if seg.Segment == nil {
		seg.Segment, err = fetch(ctx, ix, listed.ID, segment.Open)
		collectGarbage()
	}
	return seg, err
}

func takeOffered[T segment.Segment | vector.Block](ix *Index, id uuid.UUID) *T {
	offered, _ := ix.offered.LoadAndDelete(id)
	held, _ := offered.(*T)
	return held
}
