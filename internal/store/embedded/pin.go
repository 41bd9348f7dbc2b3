package embedded

import (
	"cmp"
	"context"
	"slices"

	"github.com/sealdex/sealdex/internal/store/embedded/boltfile"
	"github.com/sealdex/sealdex/internal/store/embedded/merkle"
)

// withPinned runs long work on the version that is visible now. Writes and checkpoints go on, but
// delete nothing from the data file meanwhile. first runs before that, while none is under way.
func (s *Store) withPinned(ctx context.Context, first func(), work func(*version, *merkle.Reader) error) error {
	if err := s.maintaining.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.maintaining.Release(1)
	if err := s.writing.Acquire(ctx, 1); err != nil {
		return err
	}
	if err := s.usable(ctx); err != nil {
		s.writing.Release(1)
		return err
	}
	first()
	v := s.visible.Load()
	s.pinned = true
	s.writing.Release(1)

	// Its own reader, so that it neither believes nor displaces the cached nodes.
	err := work(v, &merkle.Reader{Source: objectSource{s}})

	s.awaitWriting()
	s.pinned = false
	s.writing.Release(1)
	if err != nil && s.phase.Load() == closed {
		return errClosed
	}
	return err
}

// objectSource holds the mapping for one object at a time, so that it delays no checkpoint.
type objectSource struct{ s *Store }

func (p objectSource) Read(b []byte, bucket boltfile.Bucket, number uint64) []byte {
	p.s.mapping.RLock()
	defer p.s.mapping.RUnlock()
	_ = boltfile.Guard(func() error { // what cannot be read is missing
		b = p.s.file.Read(b, bucket, number)
		p.s.file.ReadInBulk(len(b))
		return nil
	})
	return b
}

// listObjects returns those of a checkpoint, in the order in which a file is built.
func listObjects(ctx context.Context, reader *merkle.Reader, a *anchor) (objects []merkle.Object, err error) {
	err = reader.Objects(a.root, func(o merkle.Object) error {
		objects = append(objects, o)
		return ctx.Err()
	})
	slices.SortFunc(objects, func(a, b merkle.Object) int {
		return cmp.Or(cmp.Compare(a.Bucket, b.Bucket), cmp.Compare(a.Number, b.Number))
	})
	return objects, err
}
