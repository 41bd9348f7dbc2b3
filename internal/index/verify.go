package index

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/records"
	"github.com/sealdex/sealdex/internal/search/indexer"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/segment"
)

// Findings are what Verify saw of one index.
type Findings struct {
	Tracked                      bool
	Records, Segments, Manifests Tally
	// Drift lists the IDs on which the index and the records disagree.
	Drift []string
}

// Tally counts the envelopes of one purpose.
type Tally struct {
	Opened  int
	Corrupt []string
}

// count tallies the outcome of opening id, and returns the error unless it is the envelope's fault.
func (t *Tally) count(id string, err error) error {
	switch {
	case err == nil:
		t.Opened++
	case errors.Is(err, base.ErrCorrupt) || errors.Is(err, base.ErrNotFound):
		t.Corrupt = append(t.Corrupt, id)
	default:
		return err
	}
	return nil
}

// Verify opens an index's manifest, segments and records as they are stored, and compares the
// index with the records. It is safe beside writers.
func (m *Manager) Verify(ctx context.Context, name store.Index) (Findings, error) {
	// What is in memory proves nothing about what is stored. A load that is under way is left to finish.
	m.evictIf(func(ix *Index) bool { return ix.name == name && !ix.behind.Load() })
	ix, err := m.acquire(name)
	if err != nil {
		return Findings{}, err
	}
	defer ix.release()
	if err := ix.sealer.Usable(ctx); err != nil {
		return Findings{}, err
	}
	found := Findings{Tracked: ix.codec.Tracked()}
	if err := ix.verifyStored(ctx, &found); err != nil {
		return found, err
	}
	suspects, err := ix.verifyRecords(ctx, &found)
	if err == nil {
		found.Drift, err = ix.confirmDrift(ctx, suspects)
	}
	return found, err
}

func (ix *Index) verifyStored(ctx context.Context, found *Findings) error {
	var cursor store.Cursor
	for range maxAttempts {
		changes, err := ix.manager.Store.Changes(ctx, ix.name, cursor)
		if err != nil || !changes.Reset {
			return err
		}
		cursor, found.Manifests, found.Segments = changes.Cursor, Tally{}, Tally{}
		if cursor.Head.Manifest == uuid.Nil {
			return nil
		}
		m, err := ix.openManifest(ctx, changes)
		if err := found.Manifests.count(cursor.Head.Manifest.String(), err); err != nil || m == nil {
			return err
		}
		for _, listed := range m.Segments {
			if err := ix.verifySegment(ctx, listed, m.Variant == ix.ranker.Variant(), &found.Segments); err != nil {
				return err
			}
		}
		if len(found.Segments.Corrupt) == 0 {
			return nil
		}
		// A compaction may have removed a segment: believe it only if the head still stands.
	}
	return errContended
}

// verifySegment opens a segment and its blocks. It decodes the segment only if it is of this variant.
func (ix *Index) verifySegment(ctx context.Context, listed manifestSegment, ours bool, tally *Tally) error {
	sealed, err := ix.manager.Store.Segment(ctx, ix.name, listed.ID)
	if err == nil && ours {
		_, err = openAs(ctx, ix, listed.ID, sealed, segment.Open)
	} else if err == nil {
		_, err = ix.open(ctx, SegmentPurpose, listed.ID, sealed)
	}
	if err := tally.count(listed.ID.String(), err); err != nil {
		return err
	}
	for _, b := range listed.Vectors {
		sealed, err := ix.manager.Store.Segment(ctx, ix.name, b.ID)
		if err == nil {
			_, err = openAs(ctx, ix, b.ID, sealed, b.block().decode)
		}
		if err := tally.count(b.ID.String(), err); err != nil {
			return err
		}
	}
	return nil
}

// verifyRecords opens every record, and returns the IDs that the index seems to have wrong.
func (ix *Index) verifyRecords(ctx context.Context, found *Findings) ([]string, error) {
	st, err := ix.readable(ctx, true)
	if err != nil {
		return nil, err
	}
	var suspects []string
	unseen, unreadable := slices.Clone(st.segments), map[string]bool{}
	for _, row := range st.unreadable {
		unreadable[row.ID] = true
	}
	for rows, err := range records.Scan(ctx, ix.manager.Store, ix.name) {
		if err != nil {
			return nil, err
		}
		opened, err := ix.codec.OpenAll(ctx, rows)
		if err != nil {
			return nil, err
		}
		ids := make([]string, len(opened))
		for i := range opened {
			rec := &opened[i]
			ids[i] = rec.ID
			delete(unreadable, rec.ID)
			_ = found.Records.count(rec.ID, rec.Err) // nil or corrupt
			if !st.agrees(rec) {
				suspects = append(suspects, rec.ID)
			}
		}
		for i, seg := range unseen {
			unseen[i] = seg.without(ids, st.asOf)
		}
	}
	for _, seg := range unseen {
		for doc := range uint32(seg.Segment.Len()) {
			if !seg.Deleted.Contains(doc) {
				suspects = append(suspects, seg.Segment.ID(doc))
			}
		}
	}
	return slices.AppendSeq(suspects, maps.Keys(unreadable)), nil
}

// agrees reports whether the index holds this version of the record. A corrupt record is
// reported as that, and not as drift too.
func (s *state) agrees(rec *records.Opened) bool {
	version, ok := s.version(rec.ID)
	return rec.Err != nil || ok && version == indexer.Version(&rec.Record)
}

// confirmDrift clears the suspects that a writer explains. A row is read between two states of
// the index; when no entry for it came between them, it has not changed, and they must agree.
func (ix *Index) confirmDrift(ctx context.Context, suspects []string) (drift []string, err error) {
	for ids := range slices.Chunk(suspects, 2048) {
		for attempt := 0; len(ids) > 0 && attempt < staleAttempts; attempt++ {
			if ids, err = ix.disagreeing(ctx, ids); err != nil {
				return nil, err
			}
		}
		drift = append(drift, ids...)
	}
	slices.Sort(drift)
	return drift, nil
}

func (ix *Index) disagreeing(ctx context.Context, ids []string) ([]string, error) {
	before, err := ix.current(ctx, toRead)
	if err != nil {
		return nil, err
	}
	stored := map[string]*records.Opened{}
	for rows, err := range records.Fetch(ctx, ix.manager.Store, ix.name, ids) {
		if err != nil {
			return nil, err
		}
		opened, err := ix.codec.OpenAll(ctx, rows)
		if err != nil {
			return nil, err
		}
		for i := range opened {
			stored[opened[i].ID] = &opened[i]
		}
	}
	after, err := ix.current(ctx, toRead)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(ids, func(id string) bool {
		was, wasLive := before.version(id)
		is, live := after.version(id)
		if was != is || wasLive != live {
			return true // the index is following a writer
		}
		if rec, ok := stored[id]; ok {
			return after.agrees(rec)
		}
		return !live && !after.isUnreadable(id)
	}), nil
}
