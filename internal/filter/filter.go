// Package filter is the tree behind search.Filter.
package filter

// Filter has the same underlying type as search.Filter, so that the two convert and the tree
// stays out of the public API.
type Filter struct {
	root *Node
}

// New wraps a tree, which must not change afterwards.
func New(root *Node) Filter { return Filter{root} }

// Root returns the tree, or nil for the filter that admits everything.
func (f Filter) Root() *Node { return f.root }

// Op is what a node tests.
type Op uint8

// The tests.
const (
	Tag   Op = iota // the record has tag Name with one of Values
	IDs             // its ID is one of Values
	Since           // its time is Nanos or later
	Until           // its time is before Nanos
	And
	Or
	Not
)

// Node is one immutable test. A nil node admits everything.
type Node struct {
	Op       Op
	Name     string
	Values   []string
	Nanos    int64
	Children []*Node
	Depth    int // 0 for a leaf
}
