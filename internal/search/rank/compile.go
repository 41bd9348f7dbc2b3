package rank

import (
	"cmp"
	"slices"
	"strings"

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

// compile turns the target's query into the plan that says which documents match.
func (t *target) compile() error {
	t.plan = postings.Query{Terms: make([]postings.Term, len(t.query.Terms)), NoStatistics: t.q.NoStatistics}
	for i, term := range t.query.Terms {
		compiled := postings.Term{Text: term.Text, Weight: term.Weight, Field: term.Field, FormPrefix: term.Kind == query.Prefix}
		if term.Kind != query.Stem && term.Kind != query.Prefix {
			if err := t.ctx.Err(); err != nil {
				return err
			}
			compiled.Forms = t.formsOf(term)
		}
		t.plan.Terms[i] = compiled
	}
	if t.source.Ranker.corpus.Thread != "" {
		t.plan.K1, t.plan.B = chatK1, chatB
	}
	if t.q.Typos {
		t.addTypos()
	}
	if t.query.Where != nil {
		t.plan.Where = new(t.condition(*t.query.Where, true))
	}
	return t.ctx.Err()
}

// formsOf returns the written forms that a term stands for. Some may be only in records that the
// reader cannot see. Those add nothing, since the forms score as one term.
func (t *target) formsOf(term query.Term) []postings.Form {
	return t.forms(func(scope *postings.Scope, add func(postings.Form)) {
		lookUp := scope.Containing
		if term.Kind == query.Written {
			lookUp = scope.Beginning
		}
		for form := range lookUp(term.Text) {
			if term.Accepts(form.Written) {
				add(form)
			}
		}
	})
}

// forms gathers distinct forms from each segment's dictionary, in order. It never returns nil.
func (t *target) forms(gather func(scope *postings.Scope, add func(postings.Form))) []postings.Form {
	forms := []postings.Form{}
	for _, docs := range t.eligible {
		if docs.scope.Count() > 0 {
			gather(docs.scope, func(form postings.Form) { forms = append(forms, form) })
		}
	}
	slices.SortFunc(forms, func(a, b postings.Form) int {
		return cmp.Or(strings.Compare(a.Written, b.Written), strings.Compare(a.Term, b.Term))
	})
	return slices.Compact(forms)
}

// condition translates c. Where a word is wanted, and not excluded, a correction of it will do.
func (t *target) condition(c query.Condition, wanted bool) postings.Condition {
	var out postings.Condition
	switch c.Op {
	case query.Has:
		for _, typo := range t.typos {
			if wanted && typo.word.Term == c.Term {
				return postings.Condition{Op: postings.Any, Of: []postings.Condition{has(c.Term), has(typo.term)}}
			}
		}
		return has(c.Term)
	case query.HasPhrase:
		terms := t.query.Phrases[c.Term].Terms
		out = postings.Condition{Op: postings.Phrase, Of: make([]postings.Condition, 0, len(terms))}
		for _, term := range terms {
			out.Of = append(out.Of, has(term))
		}
		return out
	case query.HasTag:
		tag := t.query.Tags[c.Term]
		out = postings.Condition{Op: postings.In, Sets: t.view.sets(nil)}
		for part, p := range t.view.parts {
			p.Segment.Tag(tag.Name, tag.Value).AddTo(out.Sets[part])
		}
		return out
	case query.All:
		out.Op = postings.All
	case query.Any:
		out.Op = postings.Any
	case query.Not:
		out.Op, wanted = postings.Not, false
	}
	out.Of = make([]postings.Condition, len(c.Of))
	for i, operand := range c.Of {
		out.Of[i] = t.condition(operand, wanted)
	}
	return out
}

func has(term int) postings.Condition { return postings.Condition{Op: postings.Has, Term: term} }

// sets returns the scorer that says which eligible documents have a term or satisfy a condition.
func (t *target) sets() *postings.Scorer {
	if t.counter == nil {
		t.counter = postings.NewScorer(t.eligible.scopes(), postings.Query{Terms: slices.Clone(t.plan.Terms), Where: t.plan.Where, Earlier: t.scorer})
	}
	return t.counter
}

// textMatches returns, for each part, the eligible documents that match by their own words.
func (t *target) textMatches() []*postings.Set {
	if t.query.Empty() {
		return t.view.sets(nil)
	}
	sets := make([]*postings.Set, len(t.eligible))
	for part := range sets {
		sets[part] = t.sets().Matching(part)
	}
	return sets
}

// matches returns, for each part, the eligible documents that match the query's text or its
// vector. The sets must not be changed, and nil is all.
func (t *target) matches() ([]*postings.Set, error) {
	switch {
	case t.vectors == nil && !t.hasText():
		return t.eligible.sets(), nil
	case t.vectors == nil:
		return t.textMatches(), nil
	}
	similar, err := t.vectors.top(t.eligible.count()+1, nil)
	sets := t.view.sets(refsOf(similar))
	if t.hasScoredTerm() {
		for part, text := range t.textMatches() {
			sets[part].Or(text)
		}
	}
	return sets, err
}

// unexcluded returns the eligible documents that the query's text does not rule out, by a minus
// or a tag. The vector half of a hybrid search ranks only these.
func (t *target) unexcluded() eligibility {
	if t.plan.Where == nil {
		return t.eligible
	}
	exclusions, some := withoutWanted(*t.plan.Where)
	if !some {
		return t.eligible
	}
	left := make([]*postings.Set, len(t.eligible))
	for part := range left {
		left[part] = t.sets().Satisfying(part, exclusions)
	}
	return t.view.eligibility(left)
}

// withoutWanted returns what is left of c for a document that is taken to have every word and
// phrase that c wants. It reports false when nothing is.
func withoutWanted(c postings.Condition) (postings.Condition, bool) {
	switch c.Op {
	case postings.Not, postings.In:
		return c, true
	case postings.Has, postings.Phrase:
		return c, false
	}
	left := postings.Condition{Op: c.Op}
	for _, operand := range c.Of {
		if rest, some := withoutWanted(operand); some {
			left.Of = append(left.Of, rest)
		} else if c.Op == postings.Any {
			return c, false
		}
	}
	return left, len(left.Of) > 0
}
