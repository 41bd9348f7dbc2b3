package filter

import (
	"slices"
	"time"

	"github.com/sealdex/sealdex/internal/base/nanos"
)

// Record is what a filter tests.
type Record struct {
	ID string
	// Known is false when the time and tags are sealed in a record that does not open.
	Known bool
	Time  int64
	Tags  map[string][]string
}

// Admits reports whether the filter admits an opened record.
func (f Filter) Admits(id string, t time.Time, tags map[string][]string) bool {
	return f.SurelyAdmits(&Record{ID: id, Known: true, Time: nanos.Clamp(t), Tags: tags})
}

// SurelyAdmits is false for a record whose unknown time or tags would decide: naming it could
// tell a reader of a record that is not theirs.
func (f Filter) SurelyAdmits(rec *Record) bool { return f.root.test(rec) == yes }

// StillAdmits is Admits for a record that was eligible when it was ranked. Its ID cannot have
// changed, so a list that it had to be in, perhaps a very long one, is not searched again.
func (f Filter) StillAdmits(id string, t time.Time, tags map[string][]string) bool {
	switch n := f.root; {
	case n == nil || n.Op == IDs:
		return true
	case n.Op == And:
		return !slices.ContainsFunc(n.Children, func(child *Node) bool { return !Filter{child}.StillAdmits(id, t, tags) })
	}
	return f.Admits(id, t, tags)
}

// A truth is a value of three-valued logic, ordered so that "and" is min and "or" is max.
type truth int8

const (
	no truth = iota - 1
	unknown
	yes
)

func truthOf(b bool) truth {
	if b {
		return yes
	}
	return no
}

func (n *Node) test(rec *Record) truth {
	if n == nil {
		return yes
	}
	switch n.Op {
	case And:
		all := yes
		for i := 0; i < len(n.Children) && all != no; i++ {
			all = min(all, n.Children[i].test(rec))
		}
		return all
	case Or:
		some := no
		for i := 0; i < len(n.Children) && some != yes; i++ {
			some = max(some, n.Children[i].test(rec))
		}
		return some
	case Not:
		return -n.Children[0].test(rec)
	case IDs:
		return truthOf(n.Has(rec.ID))
	}
	switch {
	case !rec.Known:
		return unknown
	case n.Op == Tag:
		return truthOf(slices.ContainsFunc(rec.Tags[n.Name], n.Has))
	case n.Op == Range:
		return truthOf(slices.ContainsFunc(rec.Tags[n.Name], n.InRange))
	case n.Op == Since:
		return truthOf(rec.Time >= n.Nanos)
	}
	return truthOf(rec.Time < n.Nanos)
}
