package rank

import (
	"context"
	"slices"
	"sync"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base/nanos"
)

// Search returns one page of opened hits, from one index or several.
func Search(ctx context.Context, q search.Query, sources ...*Source) (search.Results, error) {
	r := newRun(ctx, &q, sources)
	defer r.end()
	r.records = make(map[ref]*search.Record, r.limit)
	page, next, err := r.page()
	if err != nil {
		return search.Results{}, err
	}
	res := search.Results{Hits: make([]search.Hit, len(page)), Next: next, Corrections: r.corrections(page)}
	for i, h := range page {
		res.Hits[i] = search.Hit{Record: *r.records[refOf(h)], Score: h.Score}
		t, _ := r.owner(refOf(h))
		if t.source.Named {
			res.Hits[i].Namespace, res.Hits[i].Corpus = t.source.Namespace, t.source.Corpus
		}
		if q.Snippet > 0 {
			t.highlight(&res.Hits[i])
		}
	}
	if q.Context > 0 {
		if err := r.addContext(page, res.Hits); err != nil {
			return search.Results{}, err
		}
	}
	res.Counts, res.Corrupt, err = r.summary()
	if err != nil {
		return search.Results{}, err
	}
	res.Capped = r.capped
	return res, nil
}

// Rank returns one page of IDs.
func Rank(ctx context.Context, q search.Query, source *Source) (search.Ranking, error) {
	r := newRun(ctx, &q, []*Source{source})
	defer r.end()
	page, next, err := r.page()
	if err != nil {
		return search.Ranking{}, err
	}
	counts, corrupt, err := r.summary()
	if err != nil {
		return search.Ranking{}, err
	}
	return search.Ranking{
		Hits: r.view.ranked(page), Next: next, Counts: counts, Corrections: r.corrections(page), Corrupt: corrupt, Capped: r.capped,
	}, nil
}

// summary returns what an answer says of more than its page.
func (r *run) summary() (counts search.Counts, corrupt []string, err error) {
	counts, err = r.counts()
	if err != nil {
		return counts, nil, err
	}
	corrupt, err = r.corruptIDs()
	return counts, corrupt, err
}

// CountMatches returns a query's counts, and ranks nothing. They are exact, whatever the cap.
func CountMatches(ctx context.Context, q search.Query, sources ...*Source) (search.Counts, error) {
	q.Total, q.MaxCandidates = true, 0
	r := newRun(ctx, &q, sources)
	defer r.end()
	if err := r.prepare(); err != nil {
		return search.Counts{}, err
	}
	return r.counts()
}

// Withheld counts the records that match the query's text by their own words, and that the
// source's filter admits and the query's does not. Blank text matches every record.
func Withheld(ctx context.Context, q search.Query, source *Source) (int, error) {
	counts, err := CountMatches(ctx, search.Query{
		Text: q.Text, AllWords: q.AllWords, Literal: q.Literal, Typos: q.Typos, AllowTags: q.AllowTags, Filter: search.Not(q.Filter),
	}, source)
	return counts.Total, err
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
	for _, h := range hits {
		parts[h.Scope].Segment.PrefetchID(h.Doc)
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
