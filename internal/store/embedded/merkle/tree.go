// Package merkle is an ordered map in which every node holds the digests of what it points to. So
// one trusted root proves each value that is read, that a missing key is really missing, and that a
// scan is whole, at the cost of one path.
//
// Trees are immutable: an edit copies the path that it changes, and keeps it in memory until the
// tree is saved. Nodes are stored twice, so that one chunk of damage costs at most the values that
// it touches.
package merkle

import (
	"bytes"
	"sync/atomic"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store/embedded/boltfile"
)

// MaxValue is the size of the largest value.
const MaxValue = 1 << 30

// Root is all that is needed to read a saved tree and to go on writing it. The zero Root is empty.
type Root struct {
	Top                 Ref
	LastNode, LastValue uint64
}

// Tree is one version of the map.
type Tree struct {
	saved Root
	top   Entry
	// garbage is the objects of the saved tree that this one no longer has.
	garbage []Object
}

// Object is a stored node or value.
type Object struct {
	Bucket boltfile.Bucket
	Ref
}

// At returns the tree that was saved with this root.
func At(root Root) Tree { return Tree{saved: root, top: Entry{ref: root.Top}} }

// Garbage lists the objects to delete once the tree is saved.
func (t Tree) Garbage() []Object { return t.garbage }

// Source returns what may be an object, appended to b.
type Source interface {
	Read(b []byte, bucket boltfile.Bucket, number uint64) []byte
}

// Reader reads the trees of one source. It is safe for concurrent use.
type Reader struct {
	Source Source
	// cache holds proven nodes, about 32 MiB at most, each in the slot that its number gives it.
	cache [1 << 14]atomic.Pointer[node]
}

var (
	errNode  = base.Errorf(base.ErrCorrupt, "both copies of a part of the store's directory are damaged; restore a backup")
	errValue = base.Errorf(base.ErrCorrupt, "a stored value is damaged; run verify to find which, then replace it or restore a backup")
)

// Load reads an object from its source, and a node from its spare copy if need be.
func (r *Reader) Load(o Object) ([]byte, error) {
	data := r.Source.Read(make([]byte, 0, o.Size), o.Bucket, o.Number)
	switch {
	case o.Proves(data):
		return data, nil
	case o.Bucket == boltfile.Nodes:
		return r.Load(Object{boltfile.Spares, o.Ref})
	case o.Bucket == boltfile.Spares:
		return nil, errNode
	}
	return nil, errValue
}

// child returns the node that a branch's entry points to.
func (r *Reader) child(e *Entry) (*node, error) {
	if e.child != nil {
		return e.child, nil
	}
	if e.ref.Number == 0 {
		return &node{}, nil
	}
	slot := &r.cache[e.ref.Number%uint64(len(r.cache))]
	if n := slot.Load(); n != nil && n.ref == e.ref {
		return n, nil
	}
	data, err := r.Load(Object{boltfile.Nodes, e.ref})
	if err != nil {
		return nil, err
	}
	n := decodeNode(e.ref, data)
	if n == nil {
		return nil, errNode
	}
	slot.Store(n)
	return n, nil
}

// Find returns the entry of a key.
func (r *Reader) Find(t *Tree, key string) (e Entry, found bool, err error) {
	for e = t.top; ; {
		n, err := r.child(&e)
		if err != nil {
			return Entry{}, false, err
		}
		if n.branch {
			e = n.target(n.childFor(key))
			continue
		}
		i, found := n.search(key)
		if !found {
			return Entry{}, false, nil
		}
		e = n.target(i)
		e.Key = key
		return e, true, nil
	}
}

// Value returns a copy of an entry's value, which is never nil. It fails only for damage to that value.
func (r *Reader) Value(e Entry) ([]byte, error) {
	switch {
	case e.ref.Number != 0:
		return r.Load(Object{boltfile.Values, e.ref})
	case e.value == nil:
		return []byte{}, nil
	}
	return bytes.Clone(e.value), nil
}

// Unproved is Value for one that its reader will authenticate, and saves hashing it.
func (r *Reader) Unproved(e Entry) ([]byte, error) {
	if e.ref.Number == 0 {
		return r.Value(e)
	}
	data := r.Source.Read(make([]byte, 0, e.ref.Size), boltfile.Values, e.ref.Number)
	if len(data) != int(e.ref.Size) {
		return nil, errValue
	}
	return data, nil
}

// Ascend visits in order the entries from the key start to before the key end, until visit
// returns false.
func (r *Reader) Ascend(t *Tree, start, end string, visit func(Entry) bool) error {
	_, err := r.ascend(t.top, start, end, visit)
	return err
}

func (r *Reader) ascend(from Entry, start, end string, visit func(Entry) bool) (more bool, err error) {
	n, err := r.child(&from)
	if err != nil {
		return false, err
	}
	first, _ := n.search(start)
	if n.branch {
		first = n.childFor(start)
	}
	for i := first; i < n.len(); i++ {
		switch e := n.entry(i); {
		case e.Key >= end && (i > 0 || !n.branch):
			return false, nil
		case n.branch:
			if more, err := r.ascend(e, start, end, visit); !more {
				return false, err
			}
		case !visit(e):
			return false, nil
		}
	}
	return true, nil
}

// Objects visits every node and value of a saved tree, until visit fails. Each node is visited
// before it is read.
func (r *Reader) Objects(root Root, visit func(Object) error) error {
	if root.Top.Number == 0 {
		return nil
	}
	return r.objects(Entry{ref: root.Top}, visit)
}

func (r *Reader) objects(from Entry, visit func(Object) error) error {
	if err := visit(Object{boltfile.Nodes, from.ref}); err != nil {
		return err
	}
	n, err := r.child(&from)
	for i := 0; err == nil && i < n.len(); i++ {
		if e := n.target(i); n.branch {
			err = r.objects(e, visit)
		} else if e.apart {
			err = visit(Object{boltfile.Values, e.ref})
		}
	}
	return err
}
