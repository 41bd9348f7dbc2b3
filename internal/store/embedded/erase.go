package embedded

import (
	"context"
	"time"

	"github.com/sealdex/sealdex/internal/base/vfs"
	"github.com/sealdex/sealdex/internal/store/embedded/boltfile"
)

// noteDeletion stores the time, unless an earlier deletion is still waiting to be erased.
func (tx *txn) noteDeletion() error {
	since, err := tx.get(deletedKey)
	if err == nil && since == nil {
		tx.put(deletedKey, []byte(fixed(time.Now().UnixMicro())))
	}
	return err
}

// noteErasure moves the stored time on to upTo, or removes it if nothing has been deleted since.
func (tx *txn) noteErasure(upTo time.Time, lastDeletion *time.Time) error {
	switch {
	case upTo.IsZero():
	case lastDeletion == nil || lastDeletion.Before(upTo):
		tx.delete(deletedKey)
	default:
		tx.put(deletedKey, []byte(fixed(upTo.UnixMicro())))
	}
	return tx.err
}

// DeletedSince implements store.Erasure.
func (s *Store) DeletedSince(ctx context.Context) (since time.Time, err error) {
	err = s.read(ctx, func(v view) error {
		stored, err := v.get(deletedKey)
		if stored != nil {
			since = time.UnixMicro(unfixed(string(stored)))
		}
		return err
	})
	return since, err
}

// Erase implements store.Erasure. It empties the log and overwrites the data file's free pages, which
// needs no room and holds up writes only briefly. When most of the file is free it vacuums too.
func (s *Store) Erase(ctx context.Context, upTo time.Time) error {
	if err := s.maintaining.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.maintaining.Release(1)
	if err := s.lockWriting(ctx); err != nil {
		return err
	}
	defer s.writing.Release(1)

	tx := s.begin()
	if err := boltfile.Guard(func() error { return tx.noteErasure(upTo, s.lastDeletion.Load()) }); err != nil {
		return err
	}
	if err := s.saveAndScrub(tx); err != nil {
		return err
	}
	if used, size := s.file.Usage(); size-used > max(used, minVacuumGain) {
		// All is erased already, so a disk that has no room for the copy is no failure.
		err := s.rewrite(ctx, false)
		if !vfs.IsFull(err) {
			return err
		}
	}
	return nil
}

// minVacuumGain is the least space that is worth a vacuum which nobody has asked for.
const minVacuumGain = 1 << 20

// saveAndScrub checkpoints a txn, and overwrites the free pages. After a crash between the two,
// Activate does the second.
func (s *Store) saveAndScrub(tx *txn) error {
	if tx.err != nil {
		return tx.err
	}
	next := *s.tip.anchor
	next.scrub = true
	if err := s.checkpoint(tx.result(), next); err != nil {
		return err
	}
	return s.scrub()
}
