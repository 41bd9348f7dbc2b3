package embedded

import (
	"bytes"
	"context"

	"github.com/sealdex/sealdex/internal/store"
)

func (s *Store) Note(ctx context.Context, name string) (note []byte, err error) {
	err = s.read(ctx, func(v view) (err error) {
		note, err = v.get(noteTag + name)
		return err
	})
	return note, err
}

func (s *Store) SwapNote(ctx context.Context, name string, old, next []byte) error {
	return s.write(ctx, func(tx *txn) error {
		switch held, err := tx.get(noteTag + name); {
		case err != nil:
			return err
		case (held == nil) != (old == nil) || !bytes.Equal(held, old):
			return store.ErrConflict
		case next == nil:
			tx.delete(noteTag + name)
		default:
			tx.put(noteTag+name, bytes.Clone(next))
		}
		return nil
	})
}
