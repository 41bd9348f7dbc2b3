package index

import (
	"context"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/records"
	"github.com/sealdex/sealdex/internal/store"
)

// What segments and manifests are sealed for, and under. To the store and the keys, a block of
// vectors is a segment. An envelope's padding keeps its size from telling whether a word is present.
const (
	SegmentPurpose  = "sealdex.segment"
	ManifestPurpose = "sealdex.manifest"
	Class           = "index"
)

func (ix *Index) seal(ctx context.Context, purpose string, id uuid.UUID, plain []byte) ([]byte, error) {
	return ix.sealer.Seal(ctx, Class, purpose, records.Key(ix.name, id.String()), plain)
}

// sealSegment seals a segment or a block of vectors under a new ID.
func (ix *Index) sealSegment(ctx context.Context, plain []byte) (sealed store.Segment, err error) {
	sealed.ID = uuid.New()
	sealed.Envelope, err = ix.seal(ctx, SegmentPurpose, sealed.ID, plain)
	return sealed, err
}

// open overwrites sealed, and returns the plaintext within it.
func (ix *Index) open(ctx context.Context, purpose string, id uuid.UUID, sealed []byte) ([]byte, error) {
	return ix.sealer.OpenInPlace(ctx, purpose, records.Key(ix.name, id.String()), sealed)
}

func (ix *Index) openManifest(ctx context.Context, changes store.Changes) (*Manifest, error) {
	plain, err := ix.open(ctx, ManifestPurpose, changes.Cursor.Head.Manifest, changes.Manifest)
	if err != nil {
		return nil, err
	}
	return DecodeManifest(plain)
}

// openAs opens and decodes a segment or a block of vectors.
func openAs[T any](ctx context.Context, ix *Index, id uuid.UUID, sealed []byte, decode func([]byte) (*T, error)) (*T, error) {
	plain, err := ix.open(ctx, SegmentPurpose, id, sealed)
	if err != nil {
		return nil, err
	}
	decoded, err := decode(plain)
	if err != nil {
		return nil, base.Errorf(base.ErrCorrupt, "segment %s is malformed; run reindex", id)
	}
	return decoded, nil
}

// fetch is openAs from the local cache, or else from the store.
func fetch[T any](ctx context.Context, ix *Index, id uuid.UUID, decode func([]byte) (*T, error)) (*T, error) {
	m := ix.manager
	if sealed, ok := m.Cache.Get(id); ok {
		if decoded, err := openAs(ctx, ix, id, sealed, decode); err == nil {
			m.cacheHits.Add(1)
			return decoded, nil
		}
		m.Cache.Delete(id)
	}
	m.cacheMisses.Add(1)
	sealed, err := m.hedged.Segment(ctx, ix.name, id)
	if err != nil {
		return nil, err
	}
	m.Cache.Put(ix.name, id, sealed)
	return openAs(ctx, ix, id, sealed, decode)
}
