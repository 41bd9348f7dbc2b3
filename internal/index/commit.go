package index

import (
	"context"
	"encoding/json"
	"time"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/internal/search/vector"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/segment"
)

// maxCommitBytes is how much a commit adds in its own transaction. What is beyond that is staged
// first, a segment at a time, so that the sealed copy of a whole index is never in memory.
const maxCommitBytes = 4 << 20

// A committer gathers one commit.
type committer struct {
	store.Commit
	index   *Index
	bytes   int         // of Add
	offered []uuid.UUID // in Index.offered
	staged  []uuid.UUID
}

// commit makes st the stored index in one transaction: it swaps the manifest, adds the segments
// and blocks that are only in memory, and removes exactly the log entries that st covers.
func (ix *Index) commit(ctx context.Context, st *state) (err error) {
	c := committer{index: ix, Commit: store.Commit{Base: st.cursor.Head, Consumed: st.consumed}}
	defer func() {
		if err != nil {
			for _, id := range c.offered {
				ix.offered.Delete(id)
			}
			ix.unstage(c.Base, c.staged)
		}
	}()
	var m Manifest
	for _, seg := range st.segments {
		listed, err := c.list(ctx, seg)
		if err != nil {
			return err
		}
		m.Segments = append(m.Segments, listed)
	}
	for _, row := range st.unreadable {
		m.Unreadable = append(m.Unreadable, manifestRow(row))
	}
	if err := ix.commitManifest(ctx, &m, c.Commit); err != nil {
		return err
	}
	for _, added := range c.Add {
		ix.manager.Cache.Put(ix.name, added.ID, added.Envelope)
	}
	return nil
}

// list adds or keeps a segment and its blocks, and returns its entry in the manifest.
func (c *committer) list(ctx context.Context, seg liveSegment) (listed manifestSegment, err error) {
	listed = manifestSegment{ID: seg.id, DeletedSince: seg.deletedSince.UTC()}
	if seg.inTail() {
		if listed.ID, err = c.add(ctx, seg.Segment.Bytes()); err != nil {
			return listed, err
		}
		offer(c, listed.ID, seg.Segment)
	} else {
		c.Keep = append(c.Keep, seg.id)
	}
	for _, b := range seg.blocks() {
		id, err := c.listBlock(ctx, b)
		if err != nil {
			return listed, err
		}
		listed.Vectors = append(listed.Vectors, manifestBlock{ID: id, Model: b.model, Dimensions: b.dimensions, Rows: b.rows})
	}
	if seg.Deleted != nil {
		c.Due = earlier(c.Due, seg.deletedSince.Add(c.index.manager.EraseAfter))
		listed.Deleted, err = seg.Deleted.AppendBinary(nil)
	}
	return listed, err
}

func (c *committer) listBlock(ctx context.Context, b *block) (id uuid.UUID, err error) {
	loaded := b.loaded.Load()
	if b.id != uuid.Nil {
		id, c.Keep = b.id, append(c.Keep, b.id)
	} else if id, err = c.add(ctx, loaded.Encode()); err != nil {
		return id, err
	}
	if loaded != nil && c.index.vectorsWanted.Load() {
		offer(c, id, loaded)
	}
	return id, nil
}

func offer[T *segment.Segment | *vector.Block](c *committer, id uuid.UUID, held T) {
	c.index.offered.Store(id, held)
	c.offered = append(c.offered, id)
}

func (c *committer) add(ctx context.Context, plain []byte) (uuid.UUID, error) {
	sealed, err := c.index.sealSegment(ctx, plain)
	if err != nil {
		return uuid.Nil, err
	}
	if c.bytes+len(sealed.Envelope) <= maxCommitBytes {
		c.Add, c.bytes = append(c.Add, sealed), c.bytes+len(sealed.Envelope)
		return sealed.ID, nil
	}
	c.Keep, c.staged = append(c.Keep, sealed.ID), append(c.staged, sealed.ID)
	return sealed.ID, c.index.stage(ctx, c.Base, sealed)
}

func (ix *Index) stage(ctx context.Context, head store.Head, sealed store.Segment) error {
	if err := ix.manager.hedged.Stage(ctx, ix.name, head, sealed); err != nil {
		return err
	}
	collectGarbage()
	ix.manager.Cache.Put(ix.name, sealed.ID, sealed.Envelope)
	return nil
}

// unstage takes back what was staged for a commit that has failed, so that trying again and again
// does not fill the store. It stops at a failure, since the next commit removes the rest.
func (ix *Index) unstage(head store.Head, ids []uuid.UUID) {
	m := ix.manager
	for _, id := range ids {
		if m.hedged.Stage(m.ctx, ix.name, head, store.Segment{ID: id}) != nil {
			return
		}
		m.Cache.Delete(id)
	}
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
	return ix.manager.hedged.Commit(ctx, ix.name, c)
}

// earlier returns the earlier of two times, where the zero time is never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
