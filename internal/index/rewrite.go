package index

import (
	"context"
	"errors"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store"
)

// NeedsRewrite reports whether an index's stored manifest or any of its segments is an outdated
// envelope, or cannot be read. It does not load the index.
func (m *Manager) NeedsRewrite(ctx context.Context, name store.Index, outdated func(envelope []byte) bool) (bool, error) {
	needed, err := m.anyEnvelope(ctx, name, outdated)
	if errors.Is(err, base.ErrCorrupt) || errors.Is(err, base.ErrNotFound) {
		return true, nil
	}
	return needed, err
}

func (m *Manager) anyEnvelope(ctx context.Context, name store.Index, match func([]byte) bool) (bool, error) {
	ix, err := m.acquire(name)
	if err != nil {
		return false, err
	}
	defer ix.release()
	changes, err := m.Store.Changes(ctx, name, store.Cursor{})
	if err != nil || changes.Manifest == nil {
		return false, err
	}
	if match(changes.Manifest) {
		return true, nil
	}
	manifest, err := ix.openManifest(ctx, changes)
	if err != nil {
		return false, err
	}
	for _, id := range manifest.ids() {
		sealed, err := m.Store.Segment(ctx, name, id)
		if err != nil || match(sealed) {
			return err == nil, err
		}
	}
	return false, nil
}
