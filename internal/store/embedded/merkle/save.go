package merkle

import "github.com/sealdex/sealdex/internal/store/embedded/boltfile"

// Sink takes the objects of a tree, in ascending order in each bucket, and may keep their bytes.
type Sink interface {
	Put(bucket boltfile.Bucket, number uint64, data []byte)
}

// Save gives the sink what the tree holds only in memory, and returns its new root.
func (t Tree) Save(sink Sink) Root {
	s := saver{sink: sink, Root: t.saved}
	top := t.top.ref
	if t.top.child != nil {
		top = s.node(t.top.child)
	}
	s.Top = top
	return s.Root
}

type saver struct {
	sink Sink
	Root
}

func (s *saver) node(n *node) Ref {
	b := make([]byte, 1, 1+n.weight)
	if n.branch {
		b[0] = 1
	}
	for _, held := range n.entries {
		e := *held
		switch {
		case e.child != nil:
			e.ref = s.node(e.child)
		case e.apart && e.ref.Number == 0:
			s.LastValue++
			e.ref = refTo(s.LastValue, e.value)
			s.sink.Put(boltfile.Values, s.LastValue, e.value)
		}
		b = appendEntry(b, &e)
	}
	s.LastNode++
	s.sink.Put(boltfile.Nodes, s.LastNode, b)
	s.sink.Put(boltfile.Spares, s.LastNode, b)
	return refTo(s.LastNode, b)
}
