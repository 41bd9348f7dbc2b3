package query

import (
	"slices"
	"strings"

	"github.com/sealdex/sealdex/internal/search/analysis"
)

// maxPlainWords keeps the search for repeats short.
const maxPlainWords = 64

// parsePlain reads the commonest queries as the parser would, but with a fraction of its allocations,
// since such a search takes only microseconds in all. They are a few distinct words in small ASCII
// letters, which may all be in quotes, or else end in a star.
func parsePlain(t *analysis.Tokenizer, text string, o Options) (q Query, ok bool) {
	var quoted, star bool
	if !o.Literal {
		if quoted = len(text) > 2 && text[0] == '"' && text[len(text)-1] == '"'; quoted {
			text = text[1 : len(text)-1]
		} else {
			text, star = strings.CutSuffix(text, "*")
		}
	}
	count := countPlainWords(text)
	if count == 0 || count > maxPlainWords || quoted && count == 1 || t.HasCompounds("a") {
		return q, false
	}
	q = Query{Terms: make([]Term, 0, count), Words: make([]Word, 0, count), Strict: o.AllWords || quoted}
	for word := range strings.SplitSeq(text, " ") {
		tok, stop, plain := t.PlainWord(word)
		if !plain || stop != analysis.NotStop || word == "or" || slices.ContainsFunc(q.Terms, func(term Term) bool { return term.Text == tok.Term }) {
			return Query{}, false
		}
		term, typed := Term{Text: tok.Term}, Word{Term: len(q.Terms), Form: tok.Form, Typos: !quoted, Quoted: quoted}
		if star && len(q.Terms) == count-1 {
			term, typed = prefixOf(word), Word{Term: len(q.Terms)}
		}
		term.Weight, term.shown = 1, !quoted
		q.Terms, q.Words = append(q.Terms, term), append(q.Words, typed)
	}
	if q.Strict && count > 1 {
		q.Where = &Condition{Op: All, Of: make([]Condition, count)}
		for i := range count {
			q.Where.Of[i] = Condition{Op: Has, Term: i}
		}
	}
	if quoted {
		q.Where.Op, q.Phrases = HasPhrase, []Phrase{{Terms: make([]int, count), shown: true}}
		for i := range count {
			q.Phrases[0].Terms[i] = i
		}
	}
	return q, true
}

// countPlainWords returns zero if the text has anything but small ASCII letters and spaces.
func countPlainWords(text string) int {
	count := 1
	for i := range len(text) {
		if text[i] == ' ' {
			count++
		} else if text[i] < 'a' || text[i] > 'z' {
			return 0
		}
	}
	return count
}
