package rank

import (
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/limit"
	"github.com/sealdex/sealdex/internal/search/filter"
	"github.com/sealdex/sealdex/internal/search/vector"
)

// Validate refuses a query that is past a limit, before any index is loaded for it. The other
// calls of this package take a query that has passed.
func Validate(q search.Query) error {
	switch {
	case q.Limit < 0 || q.Limit > limit.Hits:
		return base.Errorf(base.ErrInvalid, "the limit must be from 0 to %d; read more hits by paging", limit.Hits)
	case q.Pool < 0 || q.Pool > limit.Hits:
		return base.Errorf(base.ErrInvalid, "the pool must be from 0 to %d; choose a size in that range", limit.Hits)
	case q.Context < 0 || q.Context > limit.Context:
		return base.Errorf(base.ErrInvalid, "the context must be from 0 to %d records; list the thread to read more", limit.Context)
	case q.MaxCandidates < 0 || q.Snippet < 0:
		return base.Errorf(base.ErrInvalid, "MaxCandidates or Snippet is negative; leave it zero for the default")
	}
	if err := limit.CheckSize("query", len(q.Text), limit.Query); err != nil {
		return err
	}
	if err := limit.CheckSize("model name", len(q.Model), limit.Name); err != nil {
		return err
	}
	if len(q.Vector) > 0 {
		if err := vector.Check(q.Vector); err != nil {
			return err
		}
	}
	if _, err := decodeCursor(q.After); err != nil {
		return err
	}
	return validateFilter(q.Filter)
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
