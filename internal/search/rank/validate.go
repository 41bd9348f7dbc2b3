package rank

import (
	"math"
	"slices"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/limit"
	"github.com/sealdex/sealdex/internal/search/filter"
	"github.com/sealdex/sealdex/internal/search/vector"
)

// Validate refuses a query that is past a limit, before any index is loaded for it. The other
// calls of this package take a query that has passed, and so have the filters of their sources.
func Validate(q search.Query, filters ...search.Filter) error {
	if err := validateSettings(&q); err != nil {
		return err
	}
	if err := limit.CheckSize("query", len(q.Text), limit.Query); err != nil {
		return err
	}
	if err := limit.CheckSize("model name", len(q.Model), limit.Name); err != nil {
		return err
	}
	for _, tag := range slices.Concat(q.Facets, q.AllowTags) {
		if err := limit.CheckName("tag name", tag); err != nil {
			return err
		}
	}
	if len(q.Vector) > 0 {
		if err := vector.Check(q.Vector); err != nil {
			return err
		}
	}
	if _, err := decodeCursor(q.After); err != nil {
		return err
	}
	for _, f := range filters {
		if err := validateFilter(f); err != nil {
			return err
		}
	}
	return validateFilter(q.Filter)
}

func validateSettings(q *search.Query) error {
	switch {
	case q.Limit < 0 || q.Limit > limit.Hits:
		return base.Errorf(base.ErrInvalid, "the limit must be from 0 to %d; read more hits by paging", limit.Hits)
	case q.Pool < 0 || q.Pool > limit.Hits:
		return base.Errorf(base.ErrInvalid, "the pool must be from 0 to %d; choose a size in that range", limit.Hits)
	case q.Context < 0 || q.Context > limit.Context:
		return base.Errorf(base.ErrInvalid, "the context must be from 0 to %d records; list the thread to read more", limit.Context)
	case q.Limit*q.Context > limit.Neighbours:
		return base.Errorf(base.ErrInvalid, "the limit times the context may be at most %d; ask for smaller pages", limit.Neighbours)
	case q.MaxCandidates < 0 || q.Snippet < 0:
		return base.Errorf(base.ErrInvalid, "MaxCandidates or Snippet is negative; leave it zero for the default")
	case !(math.Abs(q.MinSimilarity) <= 1):
		return base.Errorf(base.ErrInvalid, "the least similarity is a cosine; give one from -1 to 1")
	case !(q.VectorWeight >= 0 && q.VectorWeight <= 1):
		return base.Errorf(base.ErrInvalid, "the vector's weight is its share of a score; give one from 0 to 1")
	case q.Sort > search.Oldest || q.Period > search.Year:
		return base.Errorf(base.ErrInvalid, "Sort or Period is unknown; use the constants of package search")
	case q.Sort != search.Best && q.Rescore != nil:
		return base.Errorf(base.ErrInvalid, "an order by time has no scores to rescore; leave out Sort or Rescore")
	case len(q.Facets) > limit.Facets:
		return base.Errorf(base.ErrInvalid, "one search counts by at most %d tags; count the others in another", limit.Facets)
	}
	return nil
}

func validateFilter(f search.Filter) error {
	switch root := filter.Filter(f).Root(); {
	case root == nil:
	case root.NaN:
		return base.Errorf(base.ErrInvalid, "a Range has a bound that is NaN; for an open end give math.Inf")
	case root.Depth > limit.FilterDepth:
		return base.Errorf(base.ErrInvalid,
			"the filter is nested more than %d deep; pass many filters to one And or Or", limit.FilterDepth)
	case root.Tests > limit.FilterTests:
		return base.Errorf(base.ErrInvalid,
			"the filter has more than %d parts; pass many values to one Tag or IDs", limit.FilterTests)
	}
	return nil
}
