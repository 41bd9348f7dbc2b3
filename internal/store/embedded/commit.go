package embedded

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"time"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/vfs"
	"github.com/sealdex/sealdex/internal/store/embedded/boltfile"
	"github.com/sealdex/sealdex/internal/store/embedded/merkle"
)

// A checkpoint is due at either size of the log. They bound memory, recovery, and the pause that
// writers see: each frame may have changed a different part of the tree.
const (
	checkpointBytes  = 16 << 20
	checkpointFrames = 4096
)

// write applies what change does, atomically and durably. Writers take turns to make their
// versions, each on top of the last, and then wait together for the log. On a full disk
// change may be called twice, and only its last txn counts.
func (s *Store) write(ctx context.Context, change func(*txn) error) error {
	s.queued.Add(1)
	err := s.lockWriting(ctx)
	s.queued.Add(-1)
	if err != nil {
		return err
	}
	tx, err := s.stage(change)
	if vfs.IsFull(err) && s.Stopped() == nil && len(s.tip.frames) > 0 {
		// A checkpoint empties the log, and frees the pages of what has been deleted.
		if err = s.checkpointTip(); err == nil {
			s.reserve.trim(s.reserveFor(0))
			tx, err = s.stage(change)
		}
	}
	tip := s.tip
	s.writing.Release(1)
	if s.queued.Load() > 0 {
		// The next writer has been handed this thread, and would otherwise wait out the sync.
		runtime.Gosched()
	}
	// Even a change that did nothing waits, since it may have read what is not durable yet.
	if failure := s.await(tip); failure != nil {
		return failure
	}
	if tx.deleted { // again, since a sweep that began meanwhile has not seen it
		s.lastDeletion.Store(new(time.Now()))
	}
	return err
}

// lockWriting acquires s.writing, if the store can be written to.
func (s *Store) lockWriting(ctx context.Context) error {
	if err := s.writing.Acquire(ctx, 1); err != nil {
		return err
	}
	err := s.usable(ctx)
	if err == nil {
		err = s.Stopped()
	}
	if err != nil {
		s.writing.Release(1)
	}
	return err
}

// stage moves the tip, or fails and leaves it.
func (s *Store) stage(change func(*txn) error) (*txn, error) {
	var overdue error
	if s.tip.logged >= checkpointBytes || len(s.tip.frames) >= checkpointFrames {
		overdue = s.checkpointTip()
	}
	tx := s.begin()
	err := boltfile.Guard(func() error { return change(tx) })
	if err == nil && tx.deleted {
		err = boltfile.Guard(tx.noteDeletion)
	}
	err = cmp.Or(tx.err, err)
	if err != nil || len(tx.edits) == 0 && !tx.large {
		return tx, err
	}
	if tx.deleted {
		s.lastDeletion.Store(new(time.Now()))
	}
	if tx.moved != nil {
		s.cursors.move(*tx.moved, tx.movedTo)
	}
	if tx.addsContent && !tx.essential {
		if err := cmp.Or(overdue, s.reserve.ensure(s.reserveFor(len(tx.edits)))); err != nil {
			return tx, err
		}
		return tx, s.commit(tx)
	}
	if overdue != nil && !vfs.IsFull(overdue) {
		return tx, overdue
	}
	return tx, s.withReserve(0, func() error { return s.commit(tx) })
}

// commit makes a txn the tip: by way of the log, or a large one by a checkpoint.
func (s *Store) commit(tx *txn) error {
	if tx.large {
		return s.save(tx.result(), *s.tip.anchor)
	}
	frame := tx.frame()
	position, err := s.log.Append(frame)
	if err != nil {
		return err
	}
	s.tip = tx.result(frame)
	s.tip.position = position
	return nil
}

// await returns once a version is durable and visible.
func (s *Store) await(v *version) error {
	if err := s.log.Sync(v.position); err != nil {
		return s.stop(err)
	}
	for {
		seen := s.visible.Load()
		if seen.position >= v.position || s.visible.CompareAndSwap(seen, v) {
			return nil
		}
	}
}

// checkpointTip checkpoints the tip, unless the data file is up to date.
func (s *Store) checkpointTip() error {
	if len(s.tip.frames) == 0 && len(s.withheld) == 0 {
		return nil
	}
	return s.checkpoint(s.tip, *s.tip.anchor)
}

// checkpoint saves v, which is the tip or builds on it, with the keys of a. Readers carry on.
func (s *Store) checkpoint(v *version, a anchor) error {
	return s.withReserve(minReserve, func() error { return s.save(v, a) })
}

// save is checkpoint without the reserve.
func (s *Store) save(v *version, a anchor) error {
	if err := s.await(s.tip); err != nil {
		return err
	}
	garbage := slices.Concat(s.withheld, v.tree.Garbage())
	var withheld []merkle.Object
	if s.pinned {
		garbage, withheld = nil, garbage
	}
	err := s.file.Update(func(b *boltfile.Batch) {
		for _, o := range append(garbage, merkle.Object{Bucket: boltfile.Nodes, Ref: merkle.Ref{Number: anchorNumber}}) {
			b.Delete(o.Bucket, o.Number)
			if o.Bucket == boltfile.Nodes {
				b.Delete(boltfile.Spares, o.Number)
			}
		}
		a.checkpoint, a.root, a.counters = a.checkpoint+1, v.tree.Save(b), v.counters
		a.seal(s.integrityKey)
		b.Put(boltfile.Nodes, anchorNumber, a.stored)
		b.Put(boltfile.Spares, anchorNumber, a.stored)
	})
	if err != nil && !errors.Is(err, boltfile.ErrUncertain) {
		return err
	}
	if err == nil {
		s.withheld = withheld
		err = s.adopt(&a)
	}
	if err == nil {
		err = s.log.Reset(a.checkpoint)
	}
	if err != nil {
		return s.stop(base.Errorf(base.ErrUnavailable, "writes have stopped after a failed checkpoint; close and reopen: %w", err))
	}
	return nil
}

// adopt moves readers to the checkpoint just made. It waits for those of the one before, whose
// pages the next commit may use again.
func (s *Store) adopt(a *anchor) error {
	s.mapping.Lock()
	defer s.mapping.Unlock()
	if err := s.file.Refresh(); err != nil {
		return err
	}
	s.tip = &version{anchor: a, tree: merkle.At(a.root), counters: a.counters, position: s.tip.position}
	s.visible.Store(s.tip)
	return nil
}
