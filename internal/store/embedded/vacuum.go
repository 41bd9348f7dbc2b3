package embedded

import (
	"context"
	"errors"
	"os"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/vfs"
	"github.com/sealdex/sealdex/internal/store/embedded/boltfile"
	"github.com/sealdex/sealdex/internal/store/embedded/merkle"
)

// Vacuum empties the log and replaces the data file by a copy of only what is live. That erases
// what has been deleted, returns its space, and mends bbolt's structure and any node that has one
// good copy. Reads go on; writes wait.
func (s *Store) Vacuum(ctx context.Context) error {
	if err := s.maintaining.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.maintaining.Release(1)
	if err := s.lockWriting(ctx); err != nil {
		return err
	}
	defer s.writing.Release(1)

	if s.file.Check() != nil {
		// Such a file takes no checkpoint, so it is copied as it stands first.
		if err := s.rewrite(ctx, true); err != nil {
			return err
		}
	}
	if err := s.checkpointTip(); err != nil {
		return err
	}
	return s.rewrite(ctx, false)
}

// rewrite replaces the data file by one with the same checkpoint. A damaged value stays damaged.
// When the structure is unsound the old file may still hold what could not be found, so it is kept.
func (s *Store) rewrite(ctx context.Context, unsound bool) error {
	reader := &merkle.Reader{Source: objectSource{s}}
	objects, err := listObjects(ctx, reader, s.tip.anchor)
	if err != nil {
		return err
	}
	draft, lost := s.path(vacuumName), 0
	if err := removeInOrder(draft); err != nil {
		return err
	}
	err = s.withReserve(minReserve, func() error {
		lost = 0
		return boltfile.Build(draft, func(yield func(boltfile.Object, error) bool) {
			more := yield(s.tip.anchor.object(), nil)
			for i := 0; more && i < len(objects); i++ {
				o := objects[i]
				data, err := reader.Load(o)
				if err != nil && o.Bucket == boltfile.Values {
					data, err, lost = reader.Source.Read(nil, o.Bucket, o.Number), nil, lost+1
				}
				more = yield(boltfile.Object{Bucket: o.Bucket, Number: o.Number, Data: data}, errors.Join(err, ctx.Err()))
			}
		})
	})
	keep := unsound && lost > 0
	if err == nil && keep {
		err = boltfile.Unavailable(os.Link(s.path(dataName), s.path(damagedName)))
	}
	if err == nil {
		err = s.replaceFile(draft)
	}
	if err != nil {
		return errors.Join(err, removeInOrder(draft))
	}
	s.reserve.trim(s.reserveFor(0))
	if keep {
		return base.Errorf(base.ErrCorrupt, "the store takes writes again, but not every value could be read (lost: %d); run verify to see which, "+
			"then delete %s, which is the old file, and vacuum again", lost, s.path(damagedName))
	}
	return nil
}

func (s *Store) replaceFile(draft string) error {
	path := s.path(dataName)
	s.mapping.Lock()
	// Windows renames over no file that is open.
	err := errors.Join(s.file.Close(), vfs.Replace(draft, path))
	file, reopening := boltfile.Open(path)
	if reopening == nil {
		s.file, s.reader.Source = file, file
	}
	s.mapping.Unlock()

	// A checkpoint must not go into a file whose name a crash could take back.
	if fatal := errors.Join(reopening, vfs.SyncParent(path)); fatal != nil {
		return s.stop(base.Errorf(base.ErrUnavailable, "writes have stopped because the data file could not be replaced (%w); close and reopen", fatal))
	}
	return boltfile.Unavailable(err)
}
