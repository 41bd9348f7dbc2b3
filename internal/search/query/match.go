package query

import (
	"cmp"
	"math"
	"slices"

	"github.com/sealdex/sealdex/internal/search/analysis"
)

// Matcher holds a query against texts. It borrows its Tokenizer.
type Matcher struct {
	tokenizer *analysis.Tokenizer
	query     Query
	exact     map[string]int   // places in query.Terms
	stems     map[string][]int // of the prefixes that stand for each stem
	prefixes  map[string]int
	lengths   []int // of the prefixes, distinct
	finder    phraseFinder
	longest   int    // words in a phrase
	filter    uint64 // a Bloom filter: a bit for each hash that a term of the query may have

	// What Verify has seen in the current text.
	terms, states, phrases []bool
}

// NewMatcher prepares q, once a search.
func NewMatcher(t *analysis.Tokenizer, q Query) *Matcher {
	m := &Matcher{
		tokenizer: t, query: q, finder: newPhraseFinder(q.phrases), longest: 1,
		exact: make(map[string]int, len(q.Terms)), stems: map[string][]int{}, prefixes: map[string]int{},
		terms: make([]bool, len(q.Terms)), phrases: make([]bool, len(q.phrases)),
	}
	m.states = make([]bool, len(m.finder.states))
	for i, term := range q.Terms {
		if !term.Prefix {
			m.exact[term.Text] = i
			m.filter |= 1 << (analysis.Hash(term.Text) % 64)
			continue
		}
		m.prefixes[term.Text], m.filter = i, math.MaxUint64
		if !slices.Contains(m.lengths, len(term.Text)) {
			m.lengths = append(m.lengths, len(term.Text))
		}
		for _, stem := range term.Stems {
			m.stems[stem] = append(m.stems[stem], i)
		}
	}
	for _, p := range q.phrases {
		m.longest = max(m.longest, len(p.terms))
	}
	return m
}

// scan calls onTerm for each query term in text, and onWord with the finder's state after each
// source word that is one. It stops once onWord returns false.
func (m *Matcher) scan(text string, onTerm func(term int, at analysis.Span), onWord func(state int, at analysis.Span) bool) {
	state := 0
	for tok := range m.tokenizer.Tokens(text) {
		term, asked := m.look(tok, onTerm)
		if tok.Source && asked {
			state = m.finder.advance(state, term)
			if !onWord(state, tok.Span) {
				return
			}
		} else if tok.Source {
			state = 0
		}
	}
}

// look calls onTerm for each query term that a token satisfies, and returns the one that it is.
func (m *Matcher) look(tok analysis.Token, onTerm func(term int, at analysis.Span)) (term int, asked bool) {
	if m.filter>>(tok.Hash%64)&1 == 0 {
		return 0, false
	}
	term, asked = m.exact[tok.Term]
	if asked {
		onTerm(term, tok.Span)
	}
	for _, length := range m.lengths {
		if prefix, ok := m.prefixes[tok.Term[:min(length, len(tok.Term))]]; ok && length <= len(tok.Term) {
			onTerm(prefix, tok.Span)
		}
	}
	for _, prefix := range m.stems[tok.Term] {
		onTerm(prefix, tok.Span)
	}
	return term, asked
}

// Verify reports whether text satisfies the whole query, phrases included.
func (m *Matcher) Verify(text string) bool {
	clear(m.terms)
	clear(m.states)
	unseen := len(m.terms) + len(m.states) - 1 // with none left, the rest of the text can change nothing
	m.scan(text, func(term int, _ analysis.Span) {
		if !m.terms[term] {
			m.terms[term] = true
			unseen--
		}
	}, func(state int, _ analysis.Span) bool {
		unseen -= m.finder.visit(m.states, state)
		return unseen > 0
	})
	if m.query.exact == nil {
		return slices.Contains(m.terms, true)
	}
	for i, end := range m.finder.ends {
		m.phrases[i] = m.states[end]
	}
	return m.query.exact.holds(m.terms, m.phrases)
}

// match is a place in a text where a term or a phrase of the query stands.
type match struct {
	analysis.Span
	what int // a place in query.Terms, or beyond them a state of the finder
}

// Highlight returns the matches in text, in order and disjoint, and the excerpt of about width
// characters that shows them best (the start of the text when there are none).
func (m *Matcher) Highlight(text string, width int) (matches []analysis.Span, snippet analysis.Span) {
	var found []match
	starts, words := make([]int, m.longest), 0 // a ring of the latest words
	m.scan(text, func(term int, at analysis.Span) {
		if m.query.Terms[term].shown {
			found = append(found, match{at, term})
		}
	}, func(state int, at analysis.Span) bool {
		starts[words%len(starts)] = at.Start
		words++
		if length := m.finder.states[state].shown; length > 0 {
			found = append(found, match{analysis.Span{Start: starts[(words-length)%len(starts)], End: at.End}, len(m.terms) + state})
		}
		return true
	})
	slices.SortFunc(found, func(a, b match) int { return cmp.Or(a.Start-b.Start, b.End-a.End, a.what-b.what) })

	merged := found[:0]
	for _, next := range found {
		if last := len(merged) - 1; last >= 0 && next.Start < merged[last].End {
			merged[last].End = max(merged[last].End, next.End)
		} else {
			merged = append(merged, next)
		}
	}
	for _, each := range merged {
		matches = append(matches, each.Span)
	}
	return matches, excerpt(text, densest(text, merged, width), width)
}
