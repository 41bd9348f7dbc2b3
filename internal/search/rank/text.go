package rank

import (
	"slices"

	"github.com/sealdex/sealdex/internal/search/query"
	"github.com/sealdex/sealdex/postings"
)

// BM25's parameters for a threaded corpus, which are Anserini's defaults. A longer message says
// more, where a longer article mostly says it again, so length counts against it less. Other
// corpora have the textbook 1.2 and 0.75.
const (
	chatK1 = 0.9
	chatB  = 0.4
)

// probeShare says when a condition leaves so few documents that looking each up in each term is
// quicker than scoring the terms' whole lists: at one probe for this many documents of the segment.
const probeShare = 32

// textRanking is the ranking by BM25.
type textRanking struct {
	view     *View
	eligible eligibility
	query    query.Query
	scorer   *postings.Scorer
	// where holds, for each part, the eligible documents that satisfy query.Where. It is nil when
	// any term will do.
	where []*postings.Set
	// wordless says that a document can match with no scored term, as for "-draft".
	wordless bool
}

func (r *run) newTextRanking() *textRanking {
	q := postings.Query{Terms: make([]postings.Term, len(r.query.Terms)), NoStatistics: r.q.NoStatistics}
	for i, t := range r.query.Terms {
		q.Terms[i] = postings.Term{Text: t.Text, Weight: t.Weight, Prefix: t.Prefix, Also: t.Stems}
	}
	if r.source.Ranker.corpus.Thread != "" {
		q.K1, q.B = chatK1, chatB
	}
	scopes := make([]*postings.Scope, len(r.eligible))
	for i, docs := range r.eligible {
		scopes[i] = docs.scope
	}
	w := &textRanking{view: r.view, eligible: r.eligible, query: r.query, scorer: postings.NewScorer(scopes, q)}
	if where := r.query.Where; where != nil {
		w.wordless = !w.needsScoredTerm(*where)
		w.where = make([]*postings.Set, len(scopes))
		for part := range w.where {
			w.where[part] = w.satisfying(part, *where)
		}
	}
	return w
}

func (w *textRanking) needsScoredTerm(c query.Condition) bool {
	switch c.Op {
	case query.Has:
		return w.query.Terms[c.Term].Weight > 0
	case query.All:
		return slices.ContainsFunc(c.Of, w.needsScoredTerm)
	case query.Any:
		return !slices.ContainsFunc(c.Of, func(c query.Condition) bool { return !w.needsScoredTerm(c) })
	}
	return false
}

// satisfying returns a new set of the part's eligible documents that satisfy c.
func (w *textRanking) satisfying(part int, c query.Condition) *postings.Set {
	size := w.view.parts[part].Segment.Len()
	switch {
	case c.Op == query.Has:
		return w.scorer.Having(part, c.Term)
	case c.Op == query.Any && len(c.Of) == 0:
		return postings.NewSet(size)
	case c.Op == query.Not || len(c.Of) == 0:
		set := fullSet(size)
		if eligible := w.eligible[part].set; eligible != nil {
			set.And(eligible)
		}
		if c.Op == query.Not {
			set.AndNot(w.satisfying(part, c.Of[0]))
		}
		return set
	}
	set := w.satisfying(part, c.Of[0])
	for _, operand := range c.Of[1:] {
		switch {
		case c.Op == query.Any:
			set.Or(w.satisfying(part, operand))
		case set.Count() == 0:
		case operand.Op == query.Not:
			set.AndNot(w.satisfying(part, operand.Of[0]))
		default:
			set.And(w.satisfying(part, operand))
		}
	}
	return set
}

// scoring returns a new set of the part's eligible documents that have a term that scores.
func (w *textRanking) scoring(part int) *postings.Set {
	set := postings.NewSet(w.view.parts[part].Segment.Len())
	for i, t := range w.query.Terms {
		if t.Weight > 0 {
			set.Or(w.scorer.Having(part, i))
		}
	}
	return set
}

// matching returns the part's documents whose terms match, in a set that must not be changed.
func (w *textRanking) matching(part int) *postings.Set {
	if w.where != nil {
		return w.where[part]
	}
	return w.scoring(part)
}

func (w *textRanking) top(k int, after *position) ([]hit, error) {
	var hits []hit
	if after == nil {
		hits = w.scorer.Top(k, w.where)
	} else if after.score > 0 {
		// Pruning cannot start from a position.
		best := w.view.selection(k, after)
		for _, h := range w.appendScored(nil) {
			best.offer(h)
		}
		hits = best.sorted()
	}
	if !w.wordless || len(hits) == k {
		return hits, nil
	}
	rest, err := w.unscored().top(k-len(hits), after)
	return append(hits, rest...), err
}

// appendScored appends every match that has a scored term, in no order.
func (w *textRanking) appendScored(hits []hit) []hit {
	for part, p := range w.view.parts {
		switch {
		case w.where == nil:
			hits = w.scorer.AppendAll(hits, part)
		case w.where[part].Count()*len(w.query.Terms) <= p.Segment.Len()/probeShare:
			for doc := range w.where[part].All() {
				if score := w.scorer.Score(part, doc); score > 0 {
					hits = append(hits, hit{Score: score, Scope: uint32(part), Doc: doc})
				}
			}
		default:
			start := len(hits)
			hits = w.scorer.AppendAll(hits, part)
			kept := slices.DeleteFunc(hits[start:], func(h hit) bool { return !w.where[part].Contains(h.Doc) })
			hits = hits[:start+len(kept)]
		}
	}
	return hits
}

// unscored ranks the other matches.
func (w *textRanking) unscored() timeRanking {
	docs := make([]*postings.Set, len(w.where))
	for part, where := range w.where {
		docs[part] = where.Clone()
		docs[part].AndNot(w.scoring(part))
	}
	return timeRanking{w.view, docs}
}

// unexcluded returns the eligible documents that have no word which the query rules out with a
// minus. The vector half of a hybrid search ranks only these.
func (w *textRanking) unexcluded() eligibility {
	where := w.query.Where
	if where == nil {
		return w.eligible
	}
	minus := query.Condition{Op: query.All}
	var collect func(query.Condition)
	collect = func(c query.Condition) {
		switch c.Op {
		case query.Not:
			minus.Of = append(minus.Of, c)
		case query.All:
			for _, operand := range c.Of {
				collect(operand)
			}
		}
	}
	collect(*where)
	if len(minus.Of) == 0 {
		return w.eligible
	}
	left := make(eligibility, len(w.eligible))
	for part := range left {
		set := w.satisfying(part, minus)
		left[part] = eligibleDocs{set, w.view.parts[part].Segment.Scope(set)}
	}
	return left
}
