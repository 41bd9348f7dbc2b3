package rank

import (
	"context"
	"slices"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/nanos"
)

// Search returns one page of opened hits. vectors is nil unless a second index holds the
// embeddings, under the same IDs.
func Search(ctx context.Context, text, vectors *Source, q search.Query) (search.Results, error) {
	r := newRun(ctx, text, vectors, &q)
	defer r.end()
	r.opening = true
	page, next, err := r.page()
	if err != nil {
		return search.Results{}, err
	}
	hits := make([]search.Hit, len(page))
	for i, h := range page {
		hits[i] = search.Hit{Record: *r.records[refOf(h)], Score: h.Score}
		if q.Snippet > 0 {
			r.highlight(&hits[i])
		}
	}
	if q.Context > 0 && len(page) > 0 {
		if err := r.addNeighbours(page, hits); err != nil {
			return search.Results{}, err
		}
	}
	corrupt, err := r.corruptIDs()
	if err != nil {
		return search.Results{}, err
	}
	return search.Results{Hits: hits, Next: next, Corrupt: corrupt, Capped: r.capped}, nil
}

// Rank returns one page of IDs. It opens records only to verify phrases and to load vectors.
func Rank(ctx context.Context, text, vectors *Source, q search.Query) (search.Ranking, error) {
	r := newRun(ctx, text, vectors, &q)
	defer r.end()
	page, next, err := r.page()
	if err != nil {
		return search.Ranking{}, err
	}
	corrupt, err := r.corruptIDs()
	if err != nil {
		return search.Ranking{}, err
	}
	return search.Ranking{Hits: r.view.ranked(page), Next: next, Corrupt: corrupt, Capped: r.capped}, nil
}

func (v *View) ranked(hits []hit) []search.Ranked {
	// The times are read first, in a loop so short that its cache misses overlap. The IDs lie beside them.
	ranked := make([]search.Ranked, len(hits))
	var times [256]int64
	for first := 0; first < len(hits); first += len(times) {
		block := hits[first:min(first+len(times), len(hits))]
		for i, h := range block {
			times[i] = v.time(refOf(h))
		}
		for i, h := range block {
			ranked[first+i].Score, ranked[first+i].Time = h.Score, nanos.Time(times[i])
		}
	}
	v.eachID(len(hits), func(i int) ref { return refOf(hits[i]) }, func(i int, id string) { ranked[i].ID = id })
	return ranked
}

// Withheld counts the records that match the query's text by their own words, and that within
// admits and the query's filter does not. Blank text matches every record. Nothing else in the
// query applies but MaxCandidates: a record past that cap counts if it has a phrase's words.
func Withheld(ctx context.Context, text *Source, q search.Query, within search.Filter) (int, error) {
	if err := validateFilter(within); err != nil {
		return 0, err
	}
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	q.Filter = search.And(within, search.Not(q.Filter))
	r := newRun(ctx, text, nil, &q)
	defer r.end()
	if !r.hasText() {
		return r.eligible.count(), nil
	}
	if len(r.query.Terms) == 0 {
		return 0, nil
	}
	w, count := r.newWords(), 0
	for part := range r.eligible {
		count += w.matching(part).Count()
	}
	if !r.query.Verify || count == 0 {
		return count, nil
	}
	best, err := w.top(min(count, r.maxCandidates(0)), nil)
	if err != nil {
		return 0, err
	}
	for batch := range slices.Chunk(best, fetchBatch) {
		verified, err := r.keepVerified(batch)
		if err != nil {
			return 0, err
		}
		count -= len(batch) - len(verified)
	}
	return count, nil
}
