package engine

import (
	"cmp"
	"context"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base/limit"
	"github.com/sealdex/sealdex/internal/index"
)

// Search filters, ranks and checks, and opens the records that pass. It sees every write that
// committed before it began, unless the query allows staleness.
func (ix *Index) Search(ctx context.Context, q search.Query) (search.Results, error) {
	return queryIndex(ctx, ix, "search", q, (*index.Manager).Search)
}

// Rank is Search that returns IDs and scores, and opens no record.
func (ix *Index) Rank(ctx context.Context, q search.Query) (search.Ranking, error) {
	return queryIndex(ctx, ix, "rank", q, (*index.Manager).Rank)
}

// CountMatches returns the total of a query, and any counts by tag and period that it asks for.
// It ranks nothing, and puts every match to Check, whatever MaxCandidates is.
func (ix *Index) CountMatches(ctx context.Context, q search.Query) (search.Counts, error) {
	return queryIndex(ctx, ix, "matches", q, (*index.Manager).CountMatches)
}

// Complete returns up to Limit ways to finish the last word of the query's text, the commonest
// first. They come from the records that pass Filter and Check and have all the rest of the text,
// so after an opening quote they continue the phrase. A text that does not end in a word has none.
func (ix *Index) Complete(ctx context.Context, q search.Query) ([]search.Completion, error) {
	return queryIndex(ctx, ix, "complete", q, (*index.Manager).Complete)
}

// Withheld counts the records that match the query's text and that its filter keeps out. That
// tells of records which the filter hides, so it is for trusted code and never for whoever typed
// the query. For a reader it counts within the grants only.
func (ix *Index) Withheld(ctx context.Context, q search.Query) (int, error) {
	return queryIndex(ctx, ix, "withheld", q, (*index.Manager).Withheld)
}

// WithVectors returns the index with its embeddings taken from another corpus of the namespace,
// which holds them under the same record IDs: for text in one table and vectors in another.
// A grant's filter must admit a record in both.
func (ix *Index) WithVectors(corpus string) *Index {
	joined := *ix
	joined.vectors = corpus
	joined.invalid = cmp.Or(ix.invalid, limit.CheckName("corpus", corpus))
	return &joined
}

func queryIndex[T any](ctx context.Context, ix *Index, action string, q search.Query, run runQuery[T]) (answer T, err error) {
	err = ix.call(ctx, "sealdex."+action, func(ctx context.Context) (err error) {
		target := search.Target{Namespace: ix.name.Namespace, Corpus: ix.name.Corpus, Vectors: ix.vectors}
		answer, err = query(ctx, ix.handle, action, &index.Request{Query: q}, []search.Target{target}, run)
		return err
	})
	return answer, err
}
