package index

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/search/rank"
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
		if changes, err = ix.changesSince(ctx, nil); err != nil {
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
		rows, err := ix.manager.Store.Scan(ctx, ix.name, "", 1)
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

// stateOf opens a manifest's segments.
func (ix *Index) stateOf(ctx context.Context, m *Manifest) (*state, error) {
	st := &state{}
	for _, listed := range m.Segments {
		seg := liveSegment{id: listed.ID, deletedSince: listed.DeletedSince, Part: segment.Part{Segment: ix.heldSegment(listed.ID)}}
		var err error
		if seg.Segment == nil {
			if seg.Segment, err = ix.fetchSegment(ctx, listed.ID); err != nil {
				return nil, err
			}
		}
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

// heldSegment returns the segment if it is in memory already.
func (ix *Index) heldSegment(id uuid.UUID) *segment.Segment {
	if seg, ok := ix.offered.LoadAndDelete(id); ok {
		return seg.(*segment.Segment)
	}
	if st := ix.state.Load(); st != nil {
		if seg, ok := (liveSegment{id: id}).in(st.segments); ok {
			return seg.Segment
		}
	}
	return nil
}

// forgetSegments drops from the cache the segments that next no longer has, and their deleted
// words with them.
func (ix *Index) forgetSegments(next *state) {
	if st := ix.state.Load(); st != nil {
		stored, _ := st.split()
		for _, seg := range stored {
			if _, kept := seg.in(next.segments); !kept {
				ix.manager.Cache.Delete(seg.id)
			}
		}
	}
}
