package rank

import (
	"iter"
	"slices"

	"github.com/sealdex/sealdex/internal/search/filter"
	"github.com/sealdex/sealdex/internal/search/thread"
	"github.com/sealdex/sealdex/postings"
	"github.com/sealdex/sealdex/segment"
)

// View is an index at one moment. An ID is live in at most one of its parts.
type View struct {
	parts      []segment.Part
	unreadable []Unreadable

	// These are set only in a view that a run has made for itself.
	oldestFirst bool
	owners      []int // the target of each part, when there are several
}

// NewView keeps its arguments, which must not change afterwards.
func NewView(parts []segment.Part, unreadable []Unreadable) *View {
	return &View{parts: parts, unreadable: unreadable}
}

// Unreadable is a record that did not open when it was to be indexed.
type Unreadable = filter.Record

func (v *View) holds(seg *segment.Segment) bool {
	return slices.ContainsFunc(v.parts, func(p segment.Part) bool { return p.Segment == seg })
}

// A ref is one document of a view.
type ref = thread.Doc

func (v *View) id(d ref) string { return v.parts[d.Part].Segment.ID(d.Doc) }

// time is what orders a document, the greater first. Complementing it reverses that order, and
// unlike negating it cannot overflow.
func (v *View) time(d ref) int64 {
	if v.oldestFirst {
		return ^v.parts[d.Part].Segment.Time(d.Doc)
	}
	return v.parts[d.Part].Segment.Time(d.Doc)
}

func (v *View) owner(d ref) int {
	if v.owners == nil {
		return 0
	}
	return v.owners[d.Part]
}

func (v *View) compareIDs(a, b ref) int {
	return v.parts[a.Part].Segment.CompareIDs(a.Doc, v.parts[b.Part].Segment, b.Doc)
}

func (v *View) ids(docs []ref) []string {
	ids := make([]string, len(docs))
	for i, d := range docs {
		ids[i] = v.id(d)
	}
	return ids
}

// sets returns a new set for each part, of these documents.
func (v *View) sets(docs []ref) []*postings.Set {
	sets := make([]*postings.Set, len(v.parts))
	for part, p := range v.parts {
		sets[part] = postings.NewSet(p.Segment.Len())
	}
	for _, d := range docs {
		sets[d.Part].Add(d.Doc)
	}
	return sets
}

// each yields the documents of a set for each part. A nil set is the whole part.
func (v *View) each(sets []*postings.Set) iter.Seq[ref] {
	return func(yield func(ref) bool) {
		for part, set := range sets {
			if set == nil {
				set = fullSet(v.parts[part].Segment.Len())
			}
			for doc := range set.All() {
				if !yield(ref{Part: uint32(part), Doc: doc}) {
					return
				}
			}
		}
	}
}
