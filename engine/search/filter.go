package search

import (
	"slices"
	"time"

	"github.com/sealdex/sealdex/internal/base/nanos"
	"github.com/sealdex/sealdex/internal/search/filter"
)

// Filter fixes the set of records that a search may consider. The zero Filter admits everything.
// A Filter is immutable, and may be shared between goroutines and reused between searches.
// An index remembers what its last few filters admit, so reuse is cheaper than building one again.
type Filter filter.Filter

// Tag admits records whose tag has any of the values. With no values it admits nothing.
func Tag(name string, values ...string) Filter {
	return newFilter(&filter.Node{Op: filter.Tag, Name: name, Values: slices.Clone(values)})
}

// Range admits records whose tag has a value that is a number from least to most, inclusive.
// Numbers are read as float64s, and other values are passed over. For an open end give
// [math.Inf]. A search refuses a NaN.
func Range(name string, least, most float64) Filter {
	return newFilter(&filter.Node{Op: filter.Range, Name: name, Min: least, Max: most})
}

// IDs admits the records with these IDs. With no IDs it admits nothing.
func IDs(ids ...string) Filter {
	return newFilter(&filter.Node{Op: filter.IDs, Values: slices.Clone(ids)})
}

// Since admits records of time t or later.
func Since(t time.Time) Filter {
	return newFilter(&filter.Node{Op: filter.Since, Nanos: nanos.Clamp(t)})
}

// Until admits records from before t.
func Until(t time.Time) Filter {
	return newFilter(&filter.Node{Op: filter.Until, Nanos: nanos.Clamp(t)})
}

// And admits what all the filters admit. With no filters it admits everything.
func And(filters ...Filter) Filter { return combine(filter.And, filters) }

// Or admits what any of the filters admits. With no filters it admits nothing.
func Or(filters ...Filter) Filter { return combine(filter.Or, filters) }

// Not admits what f does not. A list of denied IDs is not authorization: a record can be
// committed after the list was read.
func Not(f Filter) Filter { return combine(filter.Not, []Filter{f}) }

func newFilter(n *filter.Node) Filter { return Filter(filter.New(n)) }

func combine(op filter.Op, filters []Filter) Filter {
	children := make([]*filter.Node, len(filters))
	for i, f := range filters {
		children[i] = filter.Filter(f).Root()
	}
	return newFilter(&filter.Node{Op: op, Children: children})
}
