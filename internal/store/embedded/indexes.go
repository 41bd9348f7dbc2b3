package embedded

import (
	"cmp"
	"context"
	"sync"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/store/embedded/merkle"
)

// maxChangedRows is the most entries whose rows Changes returns.
const maxChangedRows = 4096

// cursors remembers where each index's log ends, so that "nothing new" takes no reading.
// A writer moves the end before its write is visible; that only sends callers the long way.
type cursors struct {
	mu   sync.RWMutex
	ends map[store.Index]logEnd
}

type logEnd struct {
	manifest uuid.UUID
	position string
}

func (h head) end() logEnd { return logEnd{h.manifest, fixed(h.last)} }

func (c *cursors) isAtEnd(ix store.Index, cursor *store.Cursor) bool {
	c.mu.RLock()
	end, known := c.ends[ix]
	c.mu.RUnlock()
	return known && end.manifest == cursor.Head.Manifest && end.position == cursor.Position
}

func (c *cursors) move(ix store.Index, h head) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ends[ix] = h.end()
	if h.number == 0 {
		// The drop may yet fail, and a cursor from before the index was made must not match then.
		c.ends[ix] = logEnd{position: "dropped"}
	}
}

// learn keeps what a reader saw, unless a writer knows better.
func (c *cursors) learn(ix store.Index, h head) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, known := c.ends[ix]; !known && h.number != 0 {
		c.ends[ix] = h.end()
	}
}

func (s *Store) isAtEnd(ix store.Index, cursor *store.Cursor) bool {
	return cursor.Head.Epoch == s.epoch && cursor.Head.Generation == "" && s.cursors.isAtEnd(ix, cursor)
}

func (s *Store) Unchanged(ctx context.Context, since map[store.Index]store.Cursor) (map[store.Index]bool, error) {
	unchanged := map[store.Index]bool{}
	for ix, cursor := range since {
		unchanged[ix] = s.isAtEnd(ix, &cursor)
	}
	return unchanged, s.usable(ctx)
}

func (s *Store) Changes(ctx context.Context, ix store.Index, since store.Cursor) (store.Changes, error) {
	if s.isAtEnd(ix, &since) {
		return store.Changes{Cursor: since}, s.usable(ctx)
	}
	var changes store.Changes
	err := s.read(ctx, func(v view) error {
		h, err := v.head(ix)
		if err != nil {
			return err
		}
		s.cursors.learn(ix, h)
		changes.Cursor = store.Cursor{Head: store.Head{Manifest: h.manifest, Epoch: s.epoch}, Position: fixed(h.last)}
		after := unfixed(since.Position)
		dropped := after != 0 && (after < h.number || after > h.last)
		changes.Reset = since.Head != changes.Cursor.Head || dropped
		if changes.Reset {
			after = 0
			if changes.Manifest, err = v.findEnvelope(h.prefix(manifestTag)); err != nil {
				return err
			}
		}
		return v.readLog(ctx, h, after, &changes)
	})
	return changes, err
}

func (v view) readLog(ctx context.Context, h head, after int64, changes *store.Changes) error {
	log := h.prefix(logTag)
	err := v.each(log, fixed(after+1), func(e merkle.Entry) (bool, error) {
		_, id, err := v.logEntry(e)
		changes.Entries = append(changes.Entries, store.Entry{Seq: unfixed(e.Key[len(log):]), ID: id})
		return true, cmp.Or(err, ctx.Err())
	})
	changes.Overflow = len(changes.Entries) > maxChangedRows
	if err != nil || changes.Overflow {
		return err
	}
	ids := make([]string, len(changes.Entries))
	for i, entry := range changes.Entries {
		ids[i] = entry.ID
	}
	found, size, err := v.findRecords(h, ids)
	changes.Overflow = size > pageBytes
	if !changes.Overflow {
		changes.Rows = v.rows(h, found)
	}
	return err
}

func (s *Store) Commit(ctx context.Context, ix store.Index, c store.Commit) error {
	return s.write(ctx, func(tx *txn) error {
		h, err := tx.openHead(ix)
		if err != nil {
			return err
		}
		if c.Base.Manifest != h.manifest || c.Base.Generation != "" {
			return store.ErrConflict
		}
		segments, keep := h.prefix(segmentTag), map[string]bool{}
		for _, id := range c.Keep {
			keep[segments+string(id[:])] = true
		}
		freed, err := tx.sizeOf(segments, keep)
		if err == nil {
			err = tx.deleteAll(segments, keep)
		}
		if err != nil {
			return err
		}
		for _, added := range c.Add {
			freed -= len(added.Envelope)
			tx.putApart(segments+string(added.ID[:]), added.Envelope)
		}
		tx.essential = freed >= 0
		// Freeing pages maps them. A rebuild should do that now, and not once its new index is in memory.
		tx.large = tx.large || freed >= checkpointBytes
		log := h.prefix(logTag)
		for _, seq := range c.Consumed {
			existed := tx.delete(log + fixed(seq))
			if existed {
				h.entries--
			}
		}
		tx.putApart(h.prefix(manifestTag), c.Manifest)
		h.manifest, h.due = c.ManifestID, c.Due
		tx.setHead(ix, h)
		return nil
	})
}

func (s *Store) Stage(ctx context.Context, ix store.Index, head store.Head, segment store.Segment) error {
	return s.write(ctx, func(tx *txn) error {
		h, err := tx.head(ix)
		key := h.prefix(segmentTag) + string(segment.ID[:])
		switch {
		case err != nil:
			return err
		case head.Manifest != h.manifest || h.manifest == uuid.Nil || head.Generation != "":
			return store.ErrConflict
		case segment.Envelope == nil:
			tx.delete(key)
		default:
			tx.putApart(key, segment.Envelope)
		}
		return nil
	})
}

func (s *Store) Segments(ctx context.Context, ix store.Index) (ids []uuid.UUID, err error) {
	err = s.read(ctx, func(v view) error {
		h, err := v.head(ix)
		if err != nil {
			return err
		}
		prefix := h.prefix(segmentTag)
		return v.each(prefix, "", func(e merkle.Entry) (bool, error) {
			ids = append(ids, uuid.UUID([]byte(e.Key[len(prefix):])))
			return true, nil
		})
	})
	return ids, err
}

// Segment leaves the proof to the seal, which is bound to an ID that only ever had these bytes.
func (s *Store) Segment(ctx context.Context, ix store.Index, id uuid.UUID) (envelope []byte, err error) {
	err = s.read(ctx, func(v view) error {
		h, err := v.head(ix)
		if err != nil {
			return err
		}
		e, found, err := v.reader.Find(v.tree, h.prefix(segmentTag)+string(id[:]))
		if found {
			envelope, err = v.reader.Unproved(e)
		} else if err == nil {
			err = base.Errorf(base.ErrNotFound, "there is no segment %s; read the manifest again", id)
		}
		return err
	})
	return envelope, err
}

func (s *Store) Backlogs(ctx context.Context) (backlogs []store.Backlog, err error) {
	err = s.read(ctx, func(v view) error {
		return v.heads(func(ix store.Index, h head) error {
			if h.entries == 0 && h.due.IsZero() {
				return nil
			}
			backlog := store.Backlog{Index: ix, Entries: int(h.entries), Due: h.due}
			err := v.each(h.prefix(logTag), "", func(e merkle.Entry) (_ bool, err error) {
				backlog.Oldest, _, err = v.logEntry(e)
				return false, err
			})
			backlogs = append(backlogs, backlog)
			return err
		})
	})
	return backlogs, err
}
