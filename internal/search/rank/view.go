package rank

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/search/filter"
	"github.com/sealdex/sealdex/internal/search/thread"
	"github.com/sealdex/sealdex/internal/search/vector"
	"github.com/sealdex/sealdex/segment"
)

// View is an index at one moment. An ID is live in at most one of its parts.
type View struct {
	parts      []segment.Part
	unreadable []Unreadable
}

// NewView keeps its arguments, which must not change afterwards.
func NewView(parts []segment.Part, unreadable []Unreadable) *View {
	return &View{parts: parts, unreadable: unreadable}
}

// Unreadable is a record that did not open when it was to be indexed.
type Unreadable = filter.Record

// Source is a view and the way to its records.
type Source struct {
	Ranker *Ranker
	View   *View
	// Fetch opens records, and leaves out the IDs that do not exist.
	Fetch func(ctx context.Context, ids []string) (Fetched, error)
	// Embeddings returns the vectors of one model and length in a segment, as they were indexed.
	// They may include deleted documents.
	Embeddings func(ctx context.Context, seg *segment.Segment, model string, dimensions int) ([]vector.Rows, error)
	// DropStale leaves out a record that has changed since the view, instead of failing.
	DropStale bool
}

// Fetched is records, in any order, and the IDs of those that did not open.
type Fetched struct {
	Records []search.Record
	Corrupt []string
}

// StaleError says that records were deleted or changed after the view was taken. The caller
// catches up and searches again.
type StaleError struct {
	Source *Source
	IDs    []string
}

func (e *StaleError) Error() string {
	return fmt.Sprintf("%v: %d records changed during the search; try again", base.ErrUnavailable, len(e.IDs))
}

func (e *StaleError) Unwrap() error { return base.ErrUnavailable }

// Count returns how many indexed records the filter admits.
func (s *Source) Count(f search.Filter) (int, error) {
	if err := validateFilter(f); err != nil {
		return 0, err
	}
	return s.eligible(f).count(), nil
}

// IDs returns their IDs, in order.
func (s *Source) IDs(f search.Filter) ([]string, error) {
	if err := validateFilter(f); err != nil {
		return nil, err
	}
	eligible := s.eligible(f)
	ids := make([]string, 0, eligible.count())
	for i, part := range s.View.parts {
		for doc := range cmp.Or(eligible[i].set, fullSet(part.Segment.Len())).All() {
			ids = append(ids, part.Segment.ID(doc))
		}
	}
	slices.Sort(ids)
	return ids, nil
}

func (v *View) holds(seg *segment.Segment) bool {
	return slices.ContainsFunc(v.parts, func(p segment.Part) bool { return p.Segment == seg })
}

// A ref is one document of a view.
type ref = thread.Doc

func (v *View) id(d ref) string  { return v.parts[d.Part].Segment.ID(d.Doc) }
func (v *View) time(d ref) int64 { return v.parts[d.Part].Segment.Time(d.Doc) }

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
