package rank

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/search/analysis"
	"github.com/sealdex/sealdex/internal/search/query"
	"github.com/sealdex/sealdex/postings"
)

// checkedCompletions is how many of the newest matches completions come from, under a Check.
const checkedCompletions = 1000

// Complete returns the commonest ways to finish the last word of the query's text, among the
// records that have all the rest of it.
func Complete(ctx context.Context, q search.Query, source *Source) ([]search.Completion, error) {
	typed := q.Text
	before := strings.TrimRightFunc(typed, inWord)
	q.Text, q.AllWords, q.Literal, q.Typos, q.Sort = openEnded(typed), true, false, false, search.Best
	r := newRun(ctx, &q, []*Source{source})
	defer r.end()
	t, partial := r.targets[0], -1
	for i, term := range t.query.Terms {
		if term.Kind == query.Prefix && term.Weight > 0 {
			partial = i
		}
	}
	if partial < 0 || before == typed {
		return nil, nil
	}
	if err := t.compile(); err != nil {
		return nil, err
	}
	matches := t.textMatches()
	if t.allow != nil {
		newest, err := t.firstAllowed(t.byTime(matches), checkedCompletions)
		if err != nil {
			return nil, err
		}
		matches = t.view.sets(refsOf(newest))
	}
	t.eligible = t.view.eligibility(matches)

	prefix := t.query.Terms[partial].Text
	// A version or a mention, such as 2.1 or @anna-le, is one word that began before its last mark.
	continues := strings.TrimLeft(prefix, "@#") != analysis.StartOf(analysis.Fold(typed[len(before):]))
	var completions []search.Completion
	for _, c := range t.completions(partial) {
		word := analysis.Written(c.form.Written)
		text := before + strings.TrimLeft(word, "@#")
		if continues {
			text = typed + strings.TrimPrefix(analysis.Folded(c.form.Written), prefix)
		}
		completions = append(completions, search.Completion{Word: word, Text: text, Count: c.count})
	}
	return completions, ctx.Err()
}

func inWord(r rune) bool { return unicode.In(r, unicode.L, unicode.M, unicode.N) }

// openEnded returns the query for the records that continue a text. Joined words at its end become
// a phrase, or "apt-g" would be finished by any word in g that a record has besides "apt".
func openEnded(typed string) string {
	const joiners = "-_./"
	name := strings.TrimLeft(typed[len(strings.TrimRightFunc(typed, func(r rune) bool {
		return inWord(r) || strings.ContainsRune(joiners, r)
	})):], joiners)
	before := strings.TrimSuffix(typed, name)
	signed := strings.HasSuffix(before, "@") || strings.HasSuffix(before, "#")
	if strings.ContainsAny(name, joiners) && !signed && query.CloseQuote(typed) == typed {
		typed = before + `"` + name
	}
	return query.CloseQuote(typed + "*")
}

type completion struct {
	form  postings.Form
	count int
}

func commonerFirst(a, b completion) int {
	return cmp.Or(b.count-a.count, strings.Compare(a.form.Written, b.form.Written))
}

// completions returns the commonest forms of a prefix term among the eligible documents.
func (t *target) completions(partial int) []completion {
	var candidates []completion
	for _, form := range t.forms(func(scope *postings.Scope, add func(postings.Form)) {
		for form := range scope.Beginning(t.query.Terms[partial].Text) {
			add(form)
		}
	}) {
		if count := t.eligible.countForm(form); count > 0 {
			candidates = append(candidates, completion{form, count})
		}
	}
	slices.SortFunc(candidates, commonerFirst)
	if len(t.query.Phrases) == 0 && t.query.Terms[partial].Field == "" {
		return candidates[:min(t.limit, len(candidates))]
	}

	// A document may have the form elsewhere than in the phrase or field, so those counts are only
	// upper bounds. Count exactly until no bound can reach the list.
	var best []completion
	for _, c := range candidates {
		if len(best) == t.limit && commonerFirst(c, best[t.limit-1]) > 0 || t.ctx.Err() != nil {
			break
		}
		term := &t.plan.Terms[partial]
		term.FormPrefix, term.Forms, t.counter, c.count = false, []postings.Form{c.form}, nil, 0
		for _, docs := range t.textMatches() {
			c.count += docs.Count()
		}
		if c.count > 0 {
			best = append(best, c)
			slices.SortFunc(best, commonerFirst)
			best = best[:min(t.limit, len(best))]
		}
	}
	return best
}
