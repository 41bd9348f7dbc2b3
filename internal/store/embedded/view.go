package embedded

import (
	"context"

	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/store/embedded/boltfile"
	"github.com/sealdex/sealdex/internal/store/embedded/merkle"
	"github.com/sealdex/sealdex/wal"
)

// A version is the whole store at one moment. It never changes.
type version struct {
	anchor   *anchor // the checkpoint that it builds on
	tree     merkle.Tree
	counters counters

	frames   [][]byte // what the log holds since the checkpoint
	logged   int      // their bytes
	position wal.Position
}

// A view reads one tree.
type view struct {
	reader *merkle.Reader
	tree   *merkle.Tree
}

// read runs work on all that has been acknowledged.
func (s *Store) read(ctx context.Context, work func(view) error) error {
	s.mapping.RLock()
	defer s.mapping.RUnlock()
	if err := s.usable(ctx); err != nil {
		return err
	}
	return boltfile.Guard(func() error { return work(view{&s.reader, &s.visible.Load().tree}) })
}

// get returns nil for a missing key.
func (v view) get(key string) ([]byte, error) {
	e, found, err := v.reader.Find(v.tree, key)
	if !found {
		return nil, err
	}
	return v.reader.Value(e)
}

// envelope returns a record's or a manifest's. For a damaged one it returns a single byte, which
// opens under no key: so that one is reported as corrupt, and the others can still be read.
func (v view) envelope(e merkle.Entry) []byte {
	envelope, err := v.reader.Value(e)
	if err != nil {
		return []byte{0}
	}
	return envelope
}

func (v view) findEnvelope(key string) ([]byte, error) {
	e, found, err := v.reader.Find(v.tree, key)
	if !found {
		return nil, err
	}
	return v.envelope(e), nil
}

// each visits the keys with a prefix, from prefix+from on, until visit returns false or fails.
func (v view) each(prefix, from string, visit func(merkle.Entry) (more bool, err error)) error {
	var failure error
	err := v.reader.Ascend(v.tree, prefix+from, above(prefix), func(e merkle.Entry) (more bool) {
		more, failure = visit(e)
		return more && failure == nil
	})
	if err != nil {
		return err
	}
	return failure
}

// sizeOf adds up the values of the keys with a prefix, except some.
func (v view) sizeOf(prefix string, except map[string]bool) (size int, err error) {
	err = v.each(prefix, "", func(e merkle.Entry) (bool, error) {
		if !except[e.Key] {
			size += e.Size()
		}
		return true, nil
	})
	return size, err
}

func (v view) head(ix store.Index) (head, error) {
	b, err := v.get(headKey(ix))
	if b == nil {
		return head{}, err
	}
	return decodeHead(b)
}

// heads visits every index, by namespace and then corpus.
func (v view) heads(visit func(store.Index, head) error) error {
	return v.each(headTag, "", func(e merkle.Entry) (bool, error) {
		b, err := v.reader.Value(e)
		if err != nil {
			return false, err
		}
		h, err := decodeHead(b)
		if err != nil {
			return false, err
		}
		return true, visit(indexOf(e.Key), h)
	})
}
