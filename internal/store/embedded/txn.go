package embedded

import (
	"bytes"
	"slices"

	"github.com/sealdex/sealdex/internal/base/limit"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/store/embedded/merkle"
)

// A txn makes the next version. It reads its own edits, and its first failure fails it.
type txn struct {
	view
	editor   *merkle.Editor
	base     *version
	counters counters
	err      error

	// A txn that adds content may not spend the reserve, unless it is essential: part of getting out
	// of a full disk.
	addsContent, essential bool
	deleted                bool // it has removed or replaced content

	moved   *store.Index // the index whose head it has changed, if any
	movedTo head

	// The payload of its frame in the log is the counters, then each edit as an action (a number),
	// a key (bytes) and, for a put, a value (bytes). A large txn has none: it is checkpointed.
	edits encoder
	large bool
}

const (
	actDelete = iota
	actPut
	actPutApart
)

// largeTxn is the size from which writing once, to bbolt, beats writing to the log first.
const largeTxn = 4 << 20

func (s *Store) begin() *txn {
	editor := s.reader.Edit(s.tip.tree)
	return &txn{view: view{&s.reader, &editor.Tree}, editor: editor, base: s.tip, counters: s.tip.counters}
}

// put stores a small value, which it keeps.
func (tx *txn) put(key string, value []byte) { tx.edit(actPut, key, value) }

// putApart stores the caller's value, and reports whether the key had one.
func (tx *txn) putApart(key string, value []byte) (existed bool) {
	tx.large = tx.large || len(value) >= largeTxn
	if !tx.large {
		value = bytes.Clone(value) // it stays in memory after the call
	}
	return tx.edit(actPutApart, key, value)
}

func (tx *txn) delete(key string) (existed bool) { return tx.edit(actDelete, key, nil) }

// deleteAll removes the keys with a prefix, except those to keep.
func (tx *txn) deleteAll(prefix string, keep map[string]bool) error {
	var keys []string
	err := tx.each(prefix, "", func(e merkle.Entry) (bool, error) {
		if !keep[e.Key] {
			keys = append(keys, e.Key)
		}
		return true, nil
	})
	for _, key := range keys {
		tx.delete(key)
	}
	return err
}

func (tx *txn) edit(action uint64, key string, value []byte) (existed bool) {
	existed = tx.apply(action, key, value)
	tx.addsContent = tx.addsContent || action == actPutApart
	tx.deleted = tx.deleted || existed && holdsContent(key)
	if tx.large || action == actDelete && !existed {
		return existed
	}
	if need := len(key) + len(value) + 16; need > cap(tx.edits)-len(tx.edits) {
		tx.edits = slices.Grow(tx.edits, max(2*need, len(tx.edits))) // append would copy it far more often
	}
	tx.edits.number(action)
	tx.edits.text(key)
	if action != actDelete {
		tx.edits.bytes(value)
	}
	tx.large = len(tx.edits) >= largeTxn
	return existed
}

func (tx *txn) apply(action uint64, key string, value []byte) (existed bool) {
	switch {
	case tx.err != nil:
	case len(value) > merkle.MaxValue:
		tx.err = limit.CheckSize("stored value", len(value), merkle.MaxValue)
	case action == actDelete:
		existed, tx.err = tx.editor.Delete(key)
	default:
		existed, tx.err = tx.editor.Put(key, value, action == actPutApart)
	}
	return existed
}

func (tx *txn) frame() []byte {
	frame := make(encoder, 0, 16+len(tx.edits))
	tx.counters.encode(&frame)
	return append(frame, tx.edits...)
}

func (tx *txn) replay(frames [][]byte) error {
	for _, frame := range frames {
		d := decoder{rest: frame}
		for tx.counters = decodeCounters(&d); len(d.rest) > 0; {
			switch action, key := d.number(), d.text(); action {
			case actDelete:
				tx.apply(action, key, nil)
			case actPut, actPutApart:
				tx.apply(action, key, d.bytes())
			default:
				d.fail()
			}
		}
		if err := d.done("a frame of the log"); err != nil {
			return err
		}
	}
	return tx.err
}

// result is the version that the txn has made, with the frames that it has added to the log.
func (tx *txn) result(frames ...[]byte) *version {
	next := *tx.base
	next.tree, next.counters = tx.editor.Tree, tx.counters
	for _, frame := range frames {
		next.frames, next.logged = append(next.frames, frame), next.logged+len(frame)
	}
	return &next
}

// openHead is head, but makes the index if there is none.
func (tx *txn) openHead(ix store.Index) (head, error) {
	h, err := tx.head(ix)
	if err == nil && h.number == 0 {
		tx.counters.log++
		h.number, h.last = tx.counters.log, tx.counters.log
	}
	return h, err
}

// setHead stores a head, or removes the index for the zero one.
func (tx *txn) setHead(ix store.Index, h head) {
	tx.moved, tx.movedTo = &ix, h
	if h.number == 0 {
		tx.delete(headKey(ix))
	} else {
		tx.put(headKey(ix), h.encode())
	}
}
