package index

import (
	"context"
	"encoding/binary"
	"math/bits"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/records"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/segment"
)

// What segments and manifests are sealed for, and under.
const (
	SegmentPurpose  = "sealdex.segment"
	ManifestPurpose = "sealdex.manifest"
	Class           = "index"
)

// The plaintext of a sealed segment or manifest:
//
//	3 zero bytes  so that, behind the envelope's 29-byte header, the payload is 8-byte aligned
//	length        uint64, little-endian
//	payload
//	zero bytes    up to a size bucket, so that the size does not tell whether a word is present
const frameHeader = 11

// bucket rounds a size up by the Padmé rule: by less than 12%, and by about 3% for megabytes.
func bucket(size int) int {
	exponent := bits.Len(uint(size)) - 1
	mask := 1<<max(0, exponent-bits.Len(uint(exponent))) - 1
	return (size + mask) &^ mask
}

func (ix *Index) seal(ctx context.Context, purpose string, id uuid.UUID, payload []byte) ([]byte, error) {
	plain := make([]byte, bucket(frameHeader+len(payload)))
	binary.LittleEndian.PutUint64(plain[3:], uint64(len(payload)))
	copy(plain[frameHeader:], payload)
	return ix.sealer.Seal(ctx, Class, purpose, records.Key(ix.name, id.String()), plain)
}

// open overwrites sealed, and returns the payload within it.
func (ix *Index) open(ctx context.Context, purpose string, id uuid.UUID, sealed []byte) ([]byte, error) {
	plain, err := ix.sealer.OpenInPlace(ctx, purpose, records.Key(ix.name, id.String()), sealed)
	if err != nil {
		return nil, err
	}
	if len(plain) < frameHeader || binary.LittleEndian.Uint64(plain[3:]) > uint64(len(plain)-frameHeader) {
		return nil, base.Errorf(base.ErrCorrupt, "%s %s has a bad length; run reindex", purpose, id)
	}
	return plain[frameHeader:][:binary.LittleEndian.Uint64(plain[3:])], nil
}

func (ix *Index) openManifest(ctx context.Context, changes store.Changes) (*Manifest, error) {
	plain, err := ix.open(ctx, ManifestPurpose, changes.Cursor.Head.Manifest, changes.Manifest)
	if err != nil {
		return nil, err
	}
	return DecodeManifest(plain)
}

func (ix *Index) openSegment(ctx context.Context, id uuid.UUID, sealed []byte) (*segment.Segment, error) {
	plain, err := ix.open(ctx, SegmentPurpose, id, sealed)
	if err != nil {
		return nil, err
	}
	seg, err := segment.Open(plain)
	if err != nil {
		return nil, base.Errorf(base.ErrCorrupt, "segment %s is malformed; run reindex", id)
	}
	return seg, nil
}

// fetchSegment opens a segment from the local cache, or else from the store.
func (ix *Index) fetchSegment(ctx context.Context, id uuid.UUID) (*segment.Segment, error) {
	cache := ix.manager.Cache
	if sealed, ok := cache.Get(id); ok {
		if seg, err := ix.openSegment(ctx, id, sealed); err == nil {
			ix.manager.cacheHits.Add(1)
			return seg, nil
		}
		cache.Delete(id)
	}
	ix.manager.cacheMisses.Add(1)
	sealed, err := ix.manager.Store.Segment(ctx, ix.name, id)
	if err != nil {
		return nil, err
	}
	cache.Put(id, sealed)
	return ix.openSegment(ctx, id, sealed)
}
