package records

import (
	"context"
	"iter"
	"slices"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base/limit"
	"github.com/sealdex/sealdex/internal/store"
)

// GetAll opens the records among ids that the filter admits, a page at a time and each once.
func (s *Store) GetAll(ctx context.Context, name store.Index, ids []string, within search.Filter) iter.Seq2[[]Opened, error] {
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	ids = slices.DeleteFunc(ids, func(id string) bool { return limit.CheckID(id) != nil })
	return s.openPages(ctx, name, Fetch(ctx, s.Rows, name, ids), within)
}
