package rank

import (
	"slices"

	"github.com/sealdex/sealdex/internal/search/query"
	"github.com/sealdex/sealdex/postings"
)

// What a document earns besides BM25. Each is a round figure.
const (
	// formBonus is the share of its IDF that a word earns for being spelt as it was typed.
	formBonus = 0.05
	// proximity is the share of the lesser IDF that two words earn for standing close together.
	proximity = 0.25
	// Both cost a look at positions, and say little about the words of a passage.
	maxPositionWords = 8
	// A query of at most shortQuery words is usually a name or a set phrase. Documents that have
	// all its words rank before those that do not. And with so few words it is mostly length that
	// tells two of those apart, so spelling and closeness count for enough to outweigh it.
	shortQuery     = 3
	shortFormBonus = 1.0 // shared among the words
	shortProximity = 1.0 // likewise, among the gaps between them
)

// textRanking is the ranking by BM25.
type textRanking struct {
	scorer *postings.Scorer
	within []*postings.Set // confines the hits of each part; nil for no limit
	// unscored ranks the matches that have no scored term, as for "-draft". It is usually nil.
	unscored ranking
}

func (r *run) textRanking() (ranking, error) {
	for _, t := range r.targets {
		if err := t.addBonuses(); err != nil {
			return nil, err
		}
	}
	if err := r.setStatistics(); err != nil {
		return nil, err
	}
	return r.merged((*target).ownTextRanking)
}

func (t *target) ownTextRanking() (ranking, error) {
	if t.query.Empty() {
		return &listed{view: t.view}, nil
	}
	wordless := t.plan.Where != nil && !t.needsScoredTerm(*t.plan.Where)
	t.plan.Earlier = t.counter
	plan := t.plan
	// Without statistics a record is scored by its own words alone.
	if t.source.Ranker.corpus.Thread != "" && !t.q.NoStatistics && !wordless {
		if t.allow != nil {
			return t.checkedThreadRanking()
		}
		plan = t.threaded(t.eligible)
	}
	t.scorer = postings.NewScorer(t.eligible.scopes(), plan)
	ranking := &textRanking{scorer: t.scorer}
	if wordless {
		ranking.unscored = t.unscored()
	}
	return ranking, nil
}

// addBonuses tells the plan of the query's words.
func (t *target) addBonuses() error {
	words, err := t.favourAuthors(t.distinctWords())
	if err != nil || len(words) > maxPositionWords {
		return err
	}
	plan := &t.plan
	plan.FormBonus, plan.Proximity = formBonus, proximity
	if n := len(words); n > 0 && n <= shortQuery {
		plan.FormBonus, plan.Proximity = shortFormBonus/float64(n), shortProximity/float64(max(n-1, 1))
	}
	for i, w := range words {
		plan.Terms[w.Term].Words |= 1 << i
		for _, also := range w.Also {
			plan.Terms[also].Words |= 1 << i
		}
		if !w.Quoted && t.query.Terms[w.Term].Kind == query.Stem {
			plan.Terms[w.Term].Written = w.Form
		}
		for _, earlier := range words[:i] {
			if !w.Quoted || !earlier.Quoted {
				plan.Pairs = append(plan.Pairs, postings.Pair{A: earlier.Term, B: w.Term})
			}
		}
	}
	// A correction stands for no word, so the bonus also puts exact matches before corrected ones.
	if len(t.typos) > 0 || len(words) > 1 && len(words) <= shortQuery && len(plan.Pairs) > 0 && !t.q.AllWords {
		plan.AllBonus = 1
	}
	if len(t.typos) > 0 && len(words) == 1 {
		// The bonus is given only for two words or more, so the one word stands for two.
		for i := range plan.Terms {
			plan.Terms[i].Words *= 0b11
		}
	}
	return nil
}

// distinctWords returns the query's words without repeats, in a slice that must not be changed.
func (t *target) distinctWords() []query.Word {
	words, seen := t.query.Words, make([]bool, len(t.query.Terms))
	repeated := func(w query.Word) bool {
		before := seen[w.Term]
		seen[w.Term] = true
		return before
	}
	if !slices.ContainsFunc(words, repeated) {
		return words
	}
	clear(seen)
	return slices.DeleteFunc(slices.Clone(words), repeated)
}

func (t *target) hasScoredTerm() bool {
	return slices.ContainsFunc(t.plan.Terms, func(term postings.Term) bool { return term.Weight > 0 })
}

func (t *target) needsScoredTerm(c postings.Condition) bool {
	switch c.Op {
	case postings.Has:
		return t.plan.Terms[c.Term].Weight > 0
	case postings.All, postings.Phrase:
		return slices.ContainsFunc(c.Of, t.needsScoredTerm)
	case postings.Any:
		return !slices.ContainsFunc(c.Of, func(c postings.Condition) bool { return !t.needsScoredTerm(c) })
	}
	return false
}

// unscored ranks the matches that have no scored term.
func (t *target) unscored() ranking {
	sets := t.textMatches()
	for part := range sets {
		sets[part] = sets[part].Clone()
		for i, term := range t.plan.Terms {
			if term.Weight > 0 {
				sets[part].AndNot(t.sets().Having(part, i))
			}
		}
	}
	return t.byTime(sets)
}

func (r *textRanking) top(k int, after *position) ([]hit, error) {
	var hits []hit
	if after == nil {
		hits = r.scorer.Top(k, r.within)
	} else if after.score > 0 {
		hits = r.scorer.TopAfter(k, r.within, &postings.Position{Score: after.score, Time: after.time, ID: after.id})
	}
	if r.unscored == nil || len(hits) == k {
		return hits, nil
	}
	rest, err := r.unscored.top(k-len(hits), after)
	return append(hits, rest...), err
}
