package index

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/internal/store"
)

// Flush stores an index's tail as a segment, empties its log, and merges what is due.
func (m *Manager) Flush(ctx context.Context, name store.Index) error {
	return m.maintain(ctx, name, m.EraseAfter)
}

func (m *Manager) maintain(ctx context.Context, name store.Index, eraseAfter time.Duration) error {
	return m.write(ctx, name, func(ix *Index) error {
		return ix.compact(ctx, func(segments []liveSegment) [][]liveSegment { return mergePolicy(segments, eraseAfter) })
	})
}

// write runs a flush or compaction. One process runs one at a time on an index.
func (m *Manager) write(ctx context.Context, name store.Index, work func(*Index) error) error {
	ix, err := m.index(name)
	if err != nil {
		return err
	}
	if err := ix.writing.Acquire(ctx, 1); err != nil {
		return err
	}
	defer ix.writing.Release(1)
	return work(ix)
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
		if len(st.consumed) == 0 && slices.Equal(stored, st.segments[:len(st.segments)-len(tail)]) {
			return st, nil
		}
		for _, group := range groupBySize(tail) {
			delta := group[0]
			if len(group) > 1 || delta.Deleted != nil {
				if delta, err = merged(group); err != nil {
					return nil, err
				}
			}
			stored = append(stored, delta)
		}
		next := *st
		next.segments = stored
		err = ix.commit(ctx, &next)
		if err == nil {
			return ix.writable(ctx)
		}
		if !errors.Is(err, store.ErrConflict) {
			return nil, err
		}
	}
	return nil, errContended
}

// writable returns the current state, unless it is one that must not be flushed.
func (ix *Index) writable(ctx context.Context) (*state, error) {
	st, err := ix.current(ctx, toWrite)
	if err == nil && st.private {
		return ix.reload(ctx, false)
	}
	return st, err
}

// commit makes st the stored index in one transaction: it swaps the manifest, adds the segments
// that are only in memory, and removes exactly the log entries that st covers.
func (ix *Index) commit(ctx context.Context, st *state) (err error) {
	var m Manifest
	c := store.Commit{Base: st.cursor.Head, Consumed: st.consumed}
	defer func() {
		for _, added := range c.Add {
			if err == nil {
				ix.manager.Cache.Put(added.ID, added.Envelope)
			} else {
				ix.offered.Delete(added.ID)
			}
		}
	}()
	for _, seg := range st.segments {
		listed := manifestSegment{ID: seg.id, DeletedSince: seg.deletedSince.UTC()}
		if seg.inTail() {
			listed.ID = uuid.New()
			sealed, err := ix.seal(ctx, SegmentPurpose, listed.ID, seg.Segment.Bytes())
			if err != nil {
				return err
			}
			c.Add = append(c.Add, store.Segment{ID: listed.ID, Envelope: sealed})
			ix.offered.Store(listed.ID, seg.Segment)
		} else {
			c.Keep = append(c.Keep, seg.id)
		}
		if seg.Deleted != nil {
			if listed.Deleted, err = seg.Deleted.AppendBinary(nil); err != nil {
				return err
			}
			c.Due = earlier(c.Due, seg.deletedSince.Add(ix.manager.EraseAfter))
		}
		m.Segments = append(m.Segments, listed)
	}
	for _, row := range st.unreadable {
		m.Unreadable = append(m.Unreadable, manifestRow(row))
	}
	return ix.commitManifest(ctx, &m, c)
}

func (ix *Index) commitManifest(ctx context.Context, m *Manifest, c store.Commit) error {
	m.Variant, m.Generation, m.Written = ix.ranker.Variant(), c.Base.Generation, time.Now().UTC()
	plain, err := json.Marshal(m)
	if err != nil {
		return err
	}
	c.ManifestID = uuid.New()
	if c.Manifest, err = ix.seal(ctx, ManifestPurpose, c.ManifestID, plain); err != nil {
		return err
	}
	return ix.manager.Store.Commit(ctx, ix.name, c)
}

// earlier returns the earlier of two times, where the zero time is never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// groupBySize cuts segments into runs that each make a segment of a size that stores can hold.
func groupBySize(segments []liveSegment) (groups [][]liveSegment) {
	for len(segments) > 0 {
		n := 1
		for n < len(segments) && bytesOf(segments[:n+1]) <= maxSegmentBytes {
			n++
		}
		groups, segments = append(groups, slices.Clip(segments[:n])), segments[n:]
	}
	return groups
}
