package rank

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/search/analysis"
	"github.com/sealdex/sealdex/internal/search/query"
	"github.com/sealdex/sealdex/postings"
)

const defaultLimit = 20

// A run is the state of one query, over one index or several.
type run struct {
	ctx     context.Context
	q       search.Query
	limit   int
	targets []*target
	view    *View // the parts of each target in turn

	after   cursor
	records map[ref]*search.Record // nil unless the hits are wanted as records
	capped  bool
}

// A target is one index in a run. Its refs and hits count parts within its own view.
type target struct {
	*run
	source   *Source
	view     *View
	first    uint32 // where its parts begin in the run's view
	filter   search.Filter
	eligible eligibility

	tokenizer *analysis.Tokenizer
	query     query.Query
	plan      postings.Query   // query, in the scorer's terms
	scorer    *postings.Scorer // of plan, once the text has been ranked
	counter   *postings.Scorer // of plan before it had statistics, for sets of documents
	typos     []typo
	vectors   *vectorRanking
	corrected []string // the terms of the corrections that the page has
	matcher   *query.Matcher

	allow    func(context.Context, []string) ([]string, error) // the host's Check, or nil
	verdicts map[ref]bool
	// Both lists are of eligible records that do not open. Those in corrupt have passed Check.
	corrupt, unchecked []string
}

// A quick search spends a fifth of its time on fresh memory, and a run is the largest piece.
var runs = sync.Pool{New: func() any { return new(run) }}

// newRun must be followed by end, after which nothing may refer to the run or its targets.
func newRun(ctx context.Context, q *search.Query, sources []*Source) *run {
	r := runs.Get().(*run)
	r.ctx, r.q, r.limit = ctx, *q, cmp.Or(q.Limit, defaultLimit)
	r.targets = slices.Grow(r.targets, len(sources))[:len(sources)]
	for i, s := range sources {
		if r.targets[i] == nil {
			r.targets[i] = new(target)
		}
		r.targets[i].begin(r, s)
	}
	if len(sources) == 1 {
		r.view = r.targets[0].view
		return r
	}
	r.view = &View{oldestFirst: q.Sort == search.Oldest}
	for i, t := range r.targets {
		t.first = uint32(len(r.view.parts))
		r.view.parts = append(r.view.parts, t.view.parts...)
		r.view.owners = append(r.view.owners, slices.Repeat([]int{i}, len(t.view.parts))...)
	}
	return r
}

func (t *target) begin(r *run, s *Source) {
	*t = target{run: r, source: s, view: s.View, filter: Both(s.Filter, r.q.Filter), allow: s.Check, tokenizer: s.Ranker.Tokenizer()}
	if t.allow == nil {
		t.allow = r.q.Check
	}
	if r.q.Sort == search.Oldest {
		t.view = &View{parts: s.View.parts, unreadable: s.View.unreadable, oldestFirst: true}
	}
	t.eligible = s.eligible(t.filter)
	t.query = query.Parse(t.tokenizer, r.q.Text, query.Options{
		AllWords: r.q.AllWords, Literal: r.q.Literal,
		Fields: s.Ranker.fields, Tags: slices.Concat(s.Ranker.corpus.AllowTags, r.q.AllowTags),
	})
}

// Both is search.And, except that it makes no new filter where one will do, since what an old
// one admits is in the cache.
func Both(a, b search.Filter) search.Filter {
	if a == (search.Filter{}) || b == (search.Filter{}) {
		return cmp.Or(a, b)
	}
	return search.And(a, b)
}

// end leaves nothing of the query, its reader or its indexes in the pool.
func (r *run) end() {
	for _, t := range r.targets {
		t.source.Ranker.Release(t.tokenizer)
		*t = target{}
	}
	*r = run{targets: r.targets[:0]}
	runs.Put(r)
}

func (r *run) hasText() bool   { return strings.TrimSpace(r.q.Text) != "" }
func (r *run) hasVector() bool { return len(r.q.Vector) > 0 }

// owner returns the target of a document of the run's view, and the document as the target knows it.
func (r *run) owner(d ref) (*target, ref) {
	t := r.targets[r.view.owner(d)]
	return t, ref{Part: d.Part - t.first, Doc: d.Doc}
}

// own returns those of the run's documents that are the target's, as it knows them.
func (t *target) own(docs []ref) (own []ref) {
	if len(t.targets) == 1 {
		return docs
	}
	for _, d := range docs {
		if owner, local := t.owner(d); owner == t {
			own = append(own, local)
		}
	}
	return own
}

// shared is the reverse of owner.
func (t *target) shared(d ref) ref { return ref{Part: d.Part + t.first, Doc: d.Doc} }

// prepare readies every target to say which documents match.
func (r *run) prepare() error {
	for _, t := range r.targets {
		if err := t.prepare(); err != nil {
			return err
		}
	}
	return nil
}

func (t *target) prepare() (err error) {
	if err := t.compile(); err != nil {
		return err
	}
	if t.hasVector() {
		t.vectors, err = t.newVectorRanking(t.unexcluded())
	}
	return err
}

// ranking returns the run's documents in their final order, before Check has had its last word.
func (r *run) ranking() (ranking, error) {
	if r.q.Sort != search.Best || !r.hasText() && !r.hasVector() {
		byTime, err := r.merged((*target).matchesByTime)
		if err != nil || r.q.Rescore == nil {
			return byTime, err
		}
		return r.pool(byTime, nil)
	}

	var text, vectors ranking
	var err error
	if r.hasVector() {
		vectors, _ = r.merged(func(t *target) (ranking, error) { return t.vectors, nil })
	}
	if vectors == nil || slices.ContainsFunc(r.targets, (*target).hasScoredTerm) {
		text, err = r.textRanking()
	}
	switch {
	case err != nil:
		return nil, err
	case text != nil && vectors != nil:
		return r.pool(text, vectors)
	case r.q.Rescore != nil:
		return r.pool(cmp.Or(text, vectors), nil)
	}
	return cmp.Or(text, vectors), nil
}

// page returns the query's hits, and the cursor for the next page if there may be one.
func (r *run) page() (hits []hit, next string, err error) {
	if r.after, err = r.openCursor(); err != nil {
		return nil, "", err
	}
	if err := r.prepare(); err != nil {
		return nil, "", err
	}
	final, err := r.ranking()
	if err == nil && r.q.OnePerThread {
		final, err = r.onePerThread(final)
	}
	if err != nil {
		return nil, "", err
	}
	from := r.candidates(r.view, final, r.limit)
	from.from = r.after
	passed := r.checked(from)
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
			r.capped = true
			next, err = r.sealCursor(from.resume(hits))
		}
		return hits, next, err
	}
	more, err := passed.next(1)
	if err == nil && (len(more) > 0 || from.capped) {
		next, err = r.sealCursor(cursor{shown: r.view.position(hits[len(hits)-1])})
	}
	return hits, next, err
}
