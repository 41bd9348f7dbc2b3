package filter

import (
	"crypto/sha256"
	"fmt"
	"slices"
)

// Digest is the same for filters that were built alike, whatever the order of their values and operands.
func (f Filter) Digest() []byte {
	n, h := f.root, sha256.New()
	if n == nil {
		return h.Sum(nil)
	}
	operands := make([]string, len(n.Children))
	for i, child := range n.Children {
		operands[i] = string(Filter{child}.Digest())
	}
	slices.Sort(operands)
	fmt.Fprintf(h, "%d %q %d %v %v %x %x", n.Op, n.Name, n.Nanos, n.Min, n.Max, slices.Sorted(slices.Values(n.Values)), operands)
	return h.Sum(nil)
}
