package embedded

import (
	"bytes"
	"context"
	"errors"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/store/embedded/boltfile"
	"github.com/sealdex/sealdex/internal/store/embedded/merkle"
)

// Check reads the whole data file: bbolt's structure, both copies of every node, every value
// against its digest, and each index against its counts. Writes go on beside most of it.
func (s *Store) Check(ctx context.Context) error {
	var structure, anchors error
	return s.withPinned(ctx, func() {
		structure, anchors = s.file.Check(), s.checkAnchors()
	}, func(v *version, reader *merkle.Reader) error {
		objects := checkObjects(ctx, v, reader)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return errors.Join(structure, anchors, objects, checkCounts(view{reader, &v.tree}))
	})
}

func (s *Store) checkAnchors() error {
	for _, bucket := range []boltfile.Bucket{boltfile.Nodes, boltfile.Spares} {
		if !bytes.Equal(objectSource{s}.Read(nil, bucket, anchorNumber), s.tip.anchor.stored) {
			return base.Errorf(base.ErrCorrupt, "a copy of the checkpoint and keys is damaged; run vacuum to write it again")
		}
	}
	return nil
}

func checkObjects(ctx context.Context, v *version, reader *merkle.Reader) error {
	gone := v.goneValues()
	var buffer []byte
	damaged := map[boltfile.Bucket]int{}
	check := func(bucket boltfile.Bucket, ref merkle.Ref) {
		buffer = reader.Source.Read(buffer[:0], bucket, ref.Number)
		if !ref.Proves(buffer) {
			damaged[bucket]++
		}
	}
	errs := []error{reader.Objects(v.anchor.root, func(o merkle.Object) error {
		if !gone[o] {
			check(o.Bucket, o.Ref)
		}
		if o.Bucket == boltfile.Nodes {
			check(boltfile.Spares, o.Ref)
		}
		return ctx.Err()
	})}
	if n := damaged[boltfile.Nodes] + damaged[boltfile.Spares]; n > 0 {
		errs = append(errs, base.Errorf(base.ErrCorrupt, "damaged copies of parts of the store's directory: %d; run vacuum to write them again", n))
	}
	if n := damaged[boltfile.Values]; n > 0 {
		errs = append(errs, base.Errorf(base.ErrCorrupt,
			"damaged records, segments, manifests or audit events: %d; put the records again and reindex, or restore a backup", n))
	}
	return errors.Join(errs...)
}

func checkCounts(v view) error {
	return v.heads(func(ix store.Index, h head) error {
		for tag, want := range map[string]int64{recordTag: h.records, logTag: h.entries} {
			var got int64
			if err := v.each(h.prefix(tag), "", func(merkle.Entry) (bool, error) { got++; return true, nil }); err != nil {
				return err
			}
			if got != want {
				return base.Errorf(base.ErrCorrupt, "corpus %q of namespace %q has %d records or log entries and should have %d; restore a backup",
					ix.Corpus, ix.Namespace, got, want)
			}
		}
		return nil
	})
}
