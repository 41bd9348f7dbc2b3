package rank

import (
	"slices"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base/nanos"
	"github.com/sealdex/sealdex/internal/search/filter"
)

// Admits reports whether the filter admits an opened record.
func Admits(f search.Filter, rec *search.Record) bool { return admits(filter.Filter(f).Root(), rec) }

func admits(n *filter.Node, rec *search.Record) bool {
	facts := Unreadable{ID: rec.ID, Known: true, Time: nanos.Clamp(rec.Time), Tags: rec.Tags}
	return facts.passes(n) == yes
}

// stillAdmits is admits for a record that was eligible when it was ranked. Its ID cannot have
// changed, so a list that it had to be in, perhaps a very long one, is not searched again.
func stillAdmits(n *filter.Node, rec *search.Record) bool {
	switch {
	case n == nil || n.Op == filter.IDs:
		return true
	case n.Op == filter.And:
		return !slices.ContainsFunc(n.Children, func(child *filter.Node) bool { return !stillAdmits(child, rec) })
	}
	return admits(n, rec)
}

// surelyWithin is false for a record whose sealed time or tags would decide: naming it could
// tell a reader of a record that is not theirs.
func (u *Unreadable) surelyWithin(f search.Filter) bool {
	return u.passes(filter.Filter(f).Root()) == yes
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

func (u *Unreadable) passes(n *filter.Node) truth {
	if n == nil {
		return yes
	}
	switch n.Op {
	case filter.And:
		all := yes
		for i := 0; i < len(n.Children) && all != no; i++ {
			all = min(all, u.passes(n.Children[i]))
		}
		return all
	case filter.Or:
		some := no
		for i := 0; i < len(n.Children) && some != yes; i++ {
			some = max(some, u.passes(n.Children[i]))
		}
		return some
	case filter.Not:
		return -u.passes(n.Children[0])
	case filter.IDs:
		return truthOf(n.Has(u.ID))
	}
	switch {
	case !u.Known:
		return unknown
	case n.Op == filter.Tag:
		return truthOf(slices.ContainsFunc(u.Tags[n.Name], n.Has))
	case n.Op == filter.Since:
		return truthOf(u.Time >= n.Nanos)
	}
	return truthOf(u.Time < n.Nanos)
}
