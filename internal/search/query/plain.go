package query

import (
	"slices"
	"strings"

	"github.com/sealdex/sealdex/internal/search/analysis"
)

// maxPlainWords keeps the search for repeats short.
const maxPlainWords = 64

// parsePlain reads the commonest query, a few distinct words in small ASCII letters, as the parser
// would but with a fraction of its allocations. Such a search takes only microseconds in all.
func parsePlain(t *analysis.Tokenizer, text string, o Options) (q Query, ok bool) {
	count := 1
	for i := range len(text) {
		if text[i] == ' ' {
			count++
		} else if text[i] < 'a' || text[i] > 'z' {
			return q, false
		}
	}
	if count > maxPlainWords || t.HasCompounds("a") {
		return q, false
	}
	q = Query{Terms: make([]Term, 0, count), Words: make([]Word, 0, count), Strict: o.AllWords}
	for word := range strings.SplitSeq(text, " ") {
		tok, stop, plain := t.PlainWord(word)
		if !plain || stop != analysis.NotStop || word == "or" || slices.ContainsFunc(q.Terms, func(term Term) bool { return term.Text == tok.Term }) {
			return Query{}, false
		}
		q.Words = append(q.Words, Word{Term: len(q.Terms), Form: tok.Form, Typos: true})
		q.Terms = append(q.Terms, Term{Text: tok.Term, Weight: 1, shown: true})
	}
	if o.AllWords && count > 1 {
		q.Where = &Condition{Op: All, Of: make([]Condition, count)}
		for i := range count {
			q.Where.Of[i] = Condition{Op: Has, Term: i}
		}
	}
	return q, true
}
