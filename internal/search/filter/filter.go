// Package filter is the tree behind search.Filter.
package filter

import (
	"math"
	"strconv"
	"sync/atomic"
)

// Filter has the same underlying type as search.Filter, so that the two convert and the tree
// stays out of the public API.
type Filter struct {
	root *Node
}

var serials atomic.Uint64

// New fills in the rest of a node whose test is set, and wraps it. It must not change afterwards.
func New(root *Node) Filter {
	root.Serial, root.Tests = serials.Add(1), 1
	root.NaN = math.IsNaN(root.Min) || math.IsNaN(root.Max)
	for _, child := range root.Children {
		depth, tests := 0, 1
		if child != nil {
			depth, tests = child.Depth, child.Tests
			root.NaN = root.NaN || child.NaN
		}
		root.Depth = max(root.Depth, depth+1)
		root.Tests = min(root.Tests+tests, math.MaxInt32/2)
	}
	return Filter{root}
}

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
	Range           // it has tag Name with a number from Min to Max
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
	Min, Max float64
	Children []*Node

	NaN   bool // some range in the tree has a bound that is not a number
	Depth int  // 0 for a leaf
	// Tests counts the nodes of the tree, a shared one as often as it is reached.
	Tests int
	// Serial is unique in the process. Caches use it so that they keep no filter alive.
	Serial uint64

	values valueTable
}

// Has reports whether value is one of Values.
func (n *Node) Has(value string) bool { return n.values.has(n.Values, value) }

// InRange reports whether value is a finite number from Min to Max.
func (n *Node) InRange(value string) bool {
	x, err := strconv.ParseFloat(value, 64)
	return err == nil && !math.IsInf(x, 0) && n.Min <= x && x <= n.Max
}

// Tags calls visit with each tag that the filter tests, and whether a Not is above it.
func (f Filter) Tags(visit func(name string, underNot bool)) { f.root.tags(false, visit) }

func (n *Node) tags(underNot bool, visit func(string, bool)) {
	if n == nil {
		return
	}
	if n.Op == Tag || n.Op == Range {
		visit(n.Name, underNot)
	}
	for _, child := range n.Children {
		child.tags(underNot || n.Op == Not, visit)
	}
}
