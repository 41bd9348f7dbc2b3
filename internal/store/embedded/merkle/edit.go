package merkle

import (
	"slices"

	"github.com/sealdex/sealdex/internal/store/embedded/boltfile"
)

// A node is split above maxWeight, so that two fit a page, and joins a neighbour below minWeight.
const maxWeight, minWeight = 1900, 400

// An owner is an editor's identity. It has a size so that each has its own address.
type owner struct{ _ byte }

// Editor makes a new tree from an old one, which stays as it is. After an error it is of no use.
// Of the editors that start from one tree, only the last may have its result saved.
type Editor struct {
	Tree
	reader *Reader
	owner  *owner
}

// Edit starts from t.
func (r *Reader) Edit(t Tree) *Editor { return &Editor{Tree: t, reader: r, owner: new(owner)} }

// Put sets a key, and reports whether it had a value. The tree keeps the slice. A value that is
// apart is stored once, on its own; any other is stored in its node, and so twice.
func (ed *Editor) Put(key string, value []byte, apart bool) (existed bool, err error) {
	return ed.set(key, &Entry{Key: key, value: value, apart: apart})
}

// Delete removes a key, and reports whether it had a value.
func (ed *Editor) Delete(key string) (existed bool, err error) {
	if _, found, err := ed.reader.Find(&ed.Tree, key); !found {
		return false, err
	}
	return ed.set(key, nil)
}

func (ed *Editor) set(key string, e *Entry) (existed bool, err error) {
	top, err := ed.own(&ed.top)
	if err != nil {
		return false, err
	}
	if existed, err = ed.setBelow(top, key, e); err != nil {
		return false, err
	}
	ed.top = Entry{child: top}
	switch right := top.split(); {
	case right != nil:
		ed.top.child = &node{branch: true, owner: ed.owner}
		ed.top.child.replace(0, 0, pointer("", top), pointer(right.entries[0].Key, right))
	case top.len() == 0:
		ed.top = Entry{}
	case top.branch && top.len() == 1:
		ed.top = *top.entries[0]
	}
	return existed, nil
}

func pointer(key string, child *node) *Entry { return &Entry{Key: key, child: child, apart: true} }

// own returns the child of e in a form that this editor may change.
func (ed *Editor) own(e *Entry) (*node, error) {
	n, err := ed.reader.child(e)
	if err != nil || n.owner == ed.owner {
		return n, err
	}
	mine := &node{branch: n.branch, owner: ed.owner, weight: n.weight, next: n.next}
	mine.entries = append(make([]*Entry, 0, n.len()+1), n.entries...)
	if n.encoded != nil {
		ed.garbage = append(ed.garbage, Object{boltfile.Nodes, n.ref})
		decoded := make([]Entry, n.len())
		for i := range decoded {
			decoded[i] = n.entry(i)
			mine.entries, mine.weight = append(mine.entries, &decoded[i]), mine.weight+decoded[i].weight()
		}
	}
	return mine, nil
}

func (ed *Editor) ownChild(n *node, i int) (*node, error) {
	child, err := ed.own(n.entries[i])
	if err == nil && child != n.entries[i].child {
		n.entries[i] = pointer(n.entries[i].Key, child)
	}
	return child, err
}

// setBelow leaves n to be split or joined by its caller.
func (ed *Editor) setBelow(n *node, key string, e *Entry) (existed bool, err error) {
	if !n.branch {
		return ed.setInLeaf(n, key, e), nil
	}
	i := n.childFor(key)
	child, err := ed.ownChild(n, i)
	if err != nil {
		return false, err
	}
	if existed, err = ed.setBelow(child, key, e); err != nil {
		return false, err
	}
	switch {
	case child.len() == 0:
		n.replace(i, i+1)
	case e == nil && child.weight < minWeight && n.len() > 1:
		err = ed.join(n, max(0, i-1))
	default:
		n.splitChild(i)
	}
	return existed, err
}

func (ed *Editor) setInLeaf(n *node, key string, e *Entry) (existed bool) {
	i, existed := n.search(key)
	if !existed {
		n.insert(i, e)
		return false
	}
	if old := n.entries[i].ref; old.Number != 0 {
		ed.garbage = append(ed.garbage, Object{boltfile.Values, old})
	}
	if e == nil {
		n.replace(i, i+1)
	} else {
		n.replace(i, i+1, e)
	}
	return true
}

// join moves the child after i into child i.
func (ed *Editor) join(n *node, i int) error {
	left, err := ed.ownChild(n, i)
	if err != nil {
		return err
	}
	right, err := ed.ownChild(n, i+1)
	if err != nil {
		return err
	}
	if right.branch {
		right.rekeyFirst(n.entries[i+1].Key)
	}
	left.replace(left.len(), left.len(), right.entries...)
	n.replace(i+1, i+2)
	n.splitChild(i)
	return nil
}

func (n *node) rekeyFirst(key string) {
	first := *n.entries[0]
	first.Key = key
	n.replace(0, 1, &first)
}

func (n *node) replace(from, to int, with ...*Entry) {
	for _, e := range n.entries[from:to] {
		n.weight -= e.weight()
	}
	for _, e := range with {
		n.weight += e.weight()
	}
	n.entries = slices.Replace(n.entries, from, to, with...)
}

// insert also notes whether entries are arriving in order.
func (n *node) insert(i int, e *Entry) {
	n.replace(i, i, e)
	n.ordered, n.next = i == n.next, i+1
}

func (n *node) splitChild(i int) {
	right := n.entries[i].child.split()
	if right != nil {
		if i == 0 {
			// The first key bounds nothing, and may be above the one that now follows it.
			n.rekeyFirst("")
		}
		n.insert(i+1, pointer(right.entries[0].Key, right))
	}
}

// split returns the upper part of a node that is too heavy, or nil.
func (n *node) split() *node {
	if n.weight <= maxWeight || n.len() < 4 {
		return nil
	}
	at := n.len() / 2
	if n.ordered {
		at = min(max(at, n.next-1), n.len()-1) // nothing more will come below, so leave it full
	}
	right := &node{branch: n.branch, owner: n.owner, next: n.next - at}
	right.replace(0, 0, n.entries[at:]...)
	n.replace(at, n.len())
	n.ordered = false
	return right
}
