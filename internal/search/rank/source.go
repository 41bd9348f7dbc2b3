package rank

import (
	"context"
	"fmt"
	"slices"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/search/vector"
	"github.com/sealdex/sealdex/segment"
)

// Source is one index as one reader may search it: a view, and the way to its records.
type Source struct {
	Namespace, Corpus string
	// Named makes each hit say which index it is of.
	Named  bool
	Ranker *Ranker
	View   *View
	// Filter narrows the query's. Check stands in for the query's.
	Filter search.Filter
	Check  func(ctx context.Context, ids []string) ([]string, error)
	// Vectors, when set, is a second index that holds the embeddings under the same IDs. Its own
	// Filter applies to it, and the query's does not.
	Vectors *Source

	// Fetch opens records, and leaves out the IDs that do not exist.
	Fetch func(ctx context.Context, ids []string) (Fetched, error)
	// Embeddings returns a segment's vectors of one model and length, as they were indexed.
	Embeddings func(ctx context.Context, seg *segment.Segment, model string, dimensions int) ([]vector.Rows, error)
	// Blind is the keyed hash of the index's namespace, from which the keys of cursors come. They are
	// kept only if its tokens are lasting.
	Blind func(ctx context.Context, purpose string, value []byte) (token []byte, lasting bool, err error)
	// LastAttempt judges a record that has changed since the view as it now is, instead of failing.
	LastAttempt bool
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
	return fmt.Sprintf("%v: records that changed during the search: %d; try again", base.ErrUnavailable, len(e.IDs))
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
	ids := s.View.ids(slices.Collect(s.View.each(s.eligible(f).sets())))
	slices.Sort(ids)
	return ids, nil
}
