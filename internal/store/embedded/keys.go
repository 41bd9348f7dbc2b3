package embedded

import (
	"bytes"
	"context"

	"github.com/sealdex/sealdex/internal/store"
)

func (s *Store) KeyState(ctx context.Context) (store.KeyState, error) {
	if s.phase.Load() == closed {
		return store.KeyState{}, errClosed
	}
	if err := ctx.Err(); err != nil {
		return store.KeyState{}, err
	}
	return decodeKeys(s.visible.Load().anchor.keys)
}

// UpdateKeys commits straight to bbolt, so that no wrapped key is ever in the log. When it returns,
// a wrap that it has replaced or removed is in no file.
func (s *Store) UpdateKeys(ctx context.Context, change func(*store.KeyState) error) error {
	if err := s.lockWriting(ctx); err != nil {
		return err
	}
	defer s.writing.Release(1)
	next := *s.tip.anchor
	state, err := decodeKeys(next.keys)
	if err != nil {
		return err
	}
	before := wraps(state)
	if err := change(&state); err != nil {
		return err
	}
	if next.keys, err = encodeKeys(state); err != nil {
		return err
	}
	if bytes.Equal(next.keys, s.tip.anchor.keys) {
		return s.scrub()
	}
	after := wraps(state)
	for wrap := range before {
		next.scrub = next.scrub || !after[wrap]
	}
	if err := s.checkpoint(s.tip, next); err != nil {
		return err
	}
	return s.scrub()
}

// scrub erases the pages that old wraps may be in, if the anchor says that there are any.
func (s *Store) scrub() error {
	next := *s.tip.anchor
	if !next.scrub {
		return nil
	}
	if err := s.file.Scrub(); err != nil {
		return err
	}
	next.scrub = false
	return s.checkpoint(s.tip, next)
}

func wraps(state store.KeyState) map[string]bool {
	set := map[string]bool{string(state.Descriptor.Check): true}
	for _, key := range state.Keys {
		set[string(key.Wrapped)] = true
	}
	return set
}
