package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base/limit"
	"github.com/sealdex/sealdex/internal/index"
	"github.com/sealdex/sealdex/internal/records"
	"github.com/sealdex/sealdex/internal/search/rank"
	"github.com/sealdex/sealdex/internal/store"
)

// Search filters, ranks and checks, and opens the records that pass. It sees every write that
// committed before it began, unless the query allows staleness.
func (ix *Index) Search(ctx context.Context, q search.Query) (search.Results, error) {
	return query(ctx, ix, "search", &q, func(ctx context.Context, req *index.Request, _ scope) (search.Results, error) {
		return ix.instance.Indexes.Search(ctx, req)
	})
}

// Rank is Search that returns IDs and scores. It opens records only to verify a phrase.
func (ix *Index) Rank(ctx context.Context, q search.Query) (search.Ranking, error) {
	return query(ctx, ix, "rank", &q, func(ctx context.Context, req *index.Request, _ scope) (search.Ranking, error) {
		return ix.instance.Indexes.Rank(ctx, req)
	})
}

// Withheld counts the records that match the query's text and that its filter keeps out. That
// tells of records which the filter hides, so it is for trusted code and never for whoever typed
// the query. For a reader it counts within the grants only.
func (ix *Index) Withheld(ctx context.Context, q search.Query) (int, error) {
	return query(ctx, ix, "withheld", &q, func(ctx context.Context, req *index.Request, s scope) (int, error) {
		return ix.instance.Indexes.Withheld(ctx, req, s.filter)
	})
}

// WithVectors returns the index with its embeddings taken from another corpus of the namespace,
// which holds them under the same record IDs: for text in one table and vectors in another.
func (ix *Index) WithVectors(corpus string) *Index {
	joined := *ix
	joined.vectors = &store.Index{Namespace: ix.name.Namespace, Corpus: corpus}
	joined.invalid = cmp.Or(ix.invalid, limit.CheckName("corpus", corpus))
	return &joined
}

// query runs a search within the caller's scope, and audits whatever it opened, even if it failed.
func query[T any](ctx context.Context, ix *Index, action string, q *search.Query, run func(context.Context, *index.Request, scope) (T, error)) (T, error) {
	var answer, nothing T
	err := ix.read(ctx, "sealdex."+action, func(ctx context.Context, s scope) (failure error) {
		if !s.granted() {
			return rank.Validate(*q) // the answer of an index that holds nothing
		}
		req := index.Request{Index: ix.name, Vectors: ix.vectors, Query: *q}
		if ix.reader == nil {
			answer, failure = run(ctx, &req, s)
			return failure
		}

		opened := map[string]struct{}{}
		req.Query.Filter, req.Opened = s.narrow(q.Filter), func(id string) { opened[id] = struct{}{} }
		answer, failure = run(ctx, &req, s)
		if failure != nil && len(opened) == 0 {
			return failure
		}
		event := ix.event(action, slices.Sorted(maps.Keys(opened)))
		var err error
		if event.Query, err = ix.digest(ctx, queryPurpose, records.AppendVector([]byte(q.Text), q.Vector)); err == nil {
			err = ix.record(ctx, event)
		}
		return cmp.Or(failure, err)
	})
	if err != nil {
		return nothing, err
	}
	return answer, nil
}
