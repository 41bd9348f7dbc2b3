package rank

import (
	"context"
	"slices"
	"sync"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base/nanos"
)

// Search returns one page of opened hits. vectors is nil unless a second index holds the
// embeddings, under the same IDs.
func Search(ctx context.Context, text, vectors *Source, q search.Query) (search.Results, error) {
	r := newRun(ctx, text, vectors, &q)
	defer r.end()
	r.records = make(map[ref]*search.Record, r.limit)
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

// An idBuffer gathers IDs, so that they cost one allocation between them.
type idBuffer struct {
	text  []byte
	ends  []int
	times []int64
}

var idBuffers = sync.Pool{New: func() any { return new(idBuffer) }}

// ranked is nearly half of a quick search, most of it spent waiting for memory. So the times are
// read first, in a loop so short that its cache misses overlap, and the IDs lie beside them.
func (v *View) ranked(hits []hit) []search.Ranked {
	buf := idBuffers.Get().(*idBuffer)
	defer idBuffers.Put(buf)
	parts, times := v.parts, slices.Grow(buf.times[:0], len(hits))[:len(hits)]
	for i, h := range hits {
		times[i] = parts[h.Scope].Segment.Time(h.Doc)
	}
	text, ends := buf.text[:0], buf.ends[:0]
	for _, h := range hits {
		text = parts[h.Scope].Segment.AppendID(text, h.Doc)
		ends = append(ends, len(text))
	}
	buf.text, buf.ends, buf.times = text, ends, times
	ranked, ids, start := make([]search.Ranked, len(hits)), string(text), 0
	for i, end := range ends {
		r := &ranked[i]
		r.ID, r.Score, r.Time, start = ids[start:end], hits[i].Score, nanos.Time(times[i]), end
	}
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
	w, count := r.newTextRanking(), 0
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
