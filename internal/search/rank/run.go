package rank

import (
	"cmp"
	"context"
	"strings"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/search/analysis"
	"github.com/sealdex/sealdex/internal/search/query"
	"github.com/sealdex/sealdex/internal/search/thread"
)

const (
	defaultLimit = 20
	// defaultRejections is how many candidates may fail Check or a phrase before a search gives up.
	defaultRejections = 10000
)

// A run is the state of one query.
type run struct {
	ctx             context.Context
	q               search.Query
	source, vectors *Source
	view            *View // the source's
	eligible        eligibility
	limit           int

	tokenizer *analysis.Tokenizer
	query     query.Query
	prepared  *query.Matcher
	threaded  *threadRanking

	verdicts map[ref]bool
	records  map[ref]*search.Record // nil unless the hits are wanted as records
	// Both lists are of eligible records that do not open. Those in corrupt have passed Check.
	corrupt, unchecked []string
	capped             bool
}

// newRun must be followed by end.
func newRun(ctx context.Context, source, vectors *Source, q *search.Query) *run {
	r := &run{
		ctx: ctx, q: *q, source: source, vectors: vectors, view: source.View,
		eligible: source.eligible(q.Filter), limit: cmp.Or(q.Limit, defaultLimit),
		tokenizer: source.Ranker.Tokenizer(),
	}
	r.query = query.Parse(r.tokenizer, q.Text, query.Options{AllWords: q.AllWords, Literal: q.Literal})
	return r
}

func (r *run) end() {
	r.source.Ranker.Release(r.tokenizer)
	if r.threaded != nil {
		r.threaded.scores.Release()
	}
}

func (r *run) hasText() bool { return strings.TrimSpace(r.q.Text) != "" }

func (r *run) matcher() *query.Matcher {
	if r.prepared == nil {
		r.prepared = query.NewMatcher(r.tokenizer, r.query)
	}
	return r.prepared
}

// rankings appends the query's ranking, or for a hybrid query its two.
func (r *run) rankings(list []ranking) ([]ranking, error) {
	hasVector, forVector := len(r.q.Vector) > 0, r.eligible
	switch {
	case len(r.query.Terms) > 0:
		w := r.newTextRanking()
		// Without statistics a record is scored by its own words alone.
		if ranker := r.source.Ranker; ranker.corpus.Thread != "" && !r.q.NoStatistics && !w.wordless {
			r.threaded = &threadRanking{w, thread.NewScores(ranker.threads.Overlay(r.view.parts), r.eligible.sets(), r.query.Strict, w.appendScored)}
			list = append(list, r.threaded)
		} else {
			list = append(list, w)
		}
		if hasVector {
			forVector = w.unexcluded()
		}
	case hasVector:
	case r.hasText():
		list = append(list, listed{view: r.view})
	default:
		list = append(list, timeRanking{r.view, r.eligible.sets()})
	}
	if !hasVector {
		return list, nil
	}
	n, err := r.newVectorRanking(forVector)
	return append(list, n), err
}

func (r *run) maxCandidates(wanted int) int {
	return min(cmp.Or(r.q.MaxCandidates, wanted+defaultRejections), maxSkip)
}

// verifies reports whether a ranking's candidates must be opened to be held to phrases.
func (r *run) verifies(ranking ranking) bool {
	switch ranking.(type) {
	case *textRanking, *threadRanking:
		return r.query.Verify
	}
	return false
}

func (r *run) candidates(ranking ranking, from cursor, wanted int) *candidates {
	c := &candidates{ctx: r.ctx, view: r.view, ranking: ranking, from: from, allowed: maxSkip}
	if _, pooled := ranking.(listed); !pooled && (r.q.Check != nil || r.verifies(ranking)) {
		c.allowed = r.maxCandidates(wanted)
	}
	return c
}

// screened puts candidates through Check, and those that pass through the phrases.
func (r *run) screened(from *candidates) stream {
	var passed stream = from
	if t, ok := from.ranking.(*threadRanking); ok && r.q.Check != nil {
		passed = &neighbourCheck{run: r, threaded: t, from: from}
	} else if r.q.Check != nil {
		passed = &postFilter{from: from, keep: r.keepAllowed, largest: checkBatch}
	}
	if r.verifies(from.ranking) {
		passed = &postFilter{from: passed, keep: r.keepVerified, largest: fetchBatch}
	}
	return passed
}

// page returns the query's hits, and the cursor for the next page if there may be one.
func (r *run) page() (hits []hit, next string, err error) {
	after, err := decodeCursor(r.q.After)
	if err != nil {
		return nil, "", err
	}
	rankings, err := r.rankings(make([]ranking, 0, 2))
	if err != nil {
		return nil, "", err
	}
	final := rankings[0]
	if len(rankings) > 1 || r.q.Rescore != nil {
		final, err = r.pool(rankings)
		if err != nil {
			return nil, "", err
		}
	}
	from := r.candidates(final, after, r.limit)
	passed := r.screened(from)
	if r.records != nil {
		hits, err = r.openPage(passed)
	} else {
		hits, err = passed.next(r.limit)
	}
	if err != nil {
		return nil, "", err
	}

	if len(hits) < r.limit {
		if from.capped {
			r.capped, next = true, from.resume(hits).encode()
		}
		return hits, next, nil
	}
	more, err := passed.next(1)
	if len(more) > 0 || from.capped {
		next = cursor{shown: r.view.position(hits[len(hits)-1])}.encode()
	}
	return hits, next, err
}
