package query

import (
	"cmp"
	"slices"

	"github.com/sealdex/sealdex/internal/search/analysis"
)

// Matcher finds a query's matches in texts. It borrows its Tokenizer.
type Matcher struct {
	tokenizer *analysis.Tokenizer
	query     Query
	fields    map[string]*sought
}

// NewMatcher prepares q, once a search. Any corrections are stems to show besides its own.
func NewMatcher(t *analysis.Tokenizer, q Query, corrections ...string) *Matcher {
	q.Terms = slices.Clip(q.Terms)
	for _, stem := range corrections {
		q.Terms = append(q.Terms, Term{Text: stem, shown: true})
	}
	return &Matcher{tokenizer: t, query: q, fields: map[string]*sought{}}
}

// sought is what a query shows in one field. It knows terms by their places in Query.Terms.
type sought struct {
	stems map[string]stem
	// starts has the Written and Prefix terms by their Text, and lengths the lengths of those.
	starts  map[string][]int
	lengths []int
	scanned []int // the Suffix and Substring terms, of which there are few

	finder   phraseFinder // of the phrases that are all stems
	patterns []Phrase     // the others, of which there are few
	longest  int          // words in a phrase
}

type stem struct {
	place int  // of the first term with this text
	shown bool // outside a phrase
}

func (m *Matcher) soughtIn(field string) *sought {
	if s := m.fields[field]; s != nil {
		return s
	}
	terms := m.query.Terms
	s := &sought{stems: map[string]stem{}, starts: map[string][]int{}, longest: 1}
	applies := func(t Term) bool { return t.Field == "" || t.Field == field }
	for i, t := range terms {
		switch {
		case !applies(t):
		case t.Kind == Stem:
			known, ok := s.stems[t.Text]
			if !ok {
				known.place = i
			}
			s.stems[t.Text] = stem{known.place, known.shown || t.shown}
		case !t.shown:
		case t.Kind == Written || t.Kind == Prefix:
			s.starts[t.Text], s.lengths = append(s.starts[t.Text], i), append(s.lengths, len(t.Text))
		default:
			s.scanned = append(s.scanned, i)
		}
	}
	slices.Sort(s.lengths)
	s.lengths = slices.Compact(s.lengths)

	var ofStems [][]int
	for _, p := range m.query.Phrases {
		first, last := terms[p.Terms[0]], terms[p.Terms[len(p.Terms)-1]]
		if !p.shown || !applies(first) {
			continue
		}
		s.longest = max(s.longest, len(p.Terms))
		if first.Kind != Stem || last.Kind != Stem {
			s.patterns = append(s.patterns, p)
			continue
		}
		places := make([]int, len(p.Terms))
		for i, place := range p.Terms {
			places[i] = s.stems[terms[place].Text].place
		}
		ofStems = append(ofStems, places)
	}
	s.finder = newPhraseFinder(ofStems)
	m.fields[field] = s
	return s
}

// match is a place in a text where a term or a phrase of the query stands.
type match struct {
	analysis.Span
	// what tells one kind of match from another: a place in Query.Terms, or beyond them a state of
	// the finder, or below zero a phrase with a pattern.
	what int
}

// Highlight returns the matches in a field's text, in order and disjoint, and the excerpt of about
// width characters that shows them best (the start of the text when there are none). Markup does
// not count towards the width.
func (m *Matcher) Highlight(field, text string, format analysis.Format, width int) (matches []analysis.Span, snippet analysis.Span) {
	visible := format.Strip(text)
	found := m.find(m.soughtIn(field), visible.Text)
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
		at := visible.Original(each.Span)
		if last := len(matches) - 1; last >= 0 && at.Start < matches[last].End { // both are in one entity
			matches[last].End = at.End
		} else {
			matches = append(matches, at)
		}
	}
	return matches, visible.Original(excerpt(visible.Text, densest(visible.Text, merged, width), width))
}

// find returns every match in a plain text, in no order.
func (m *Matcher) find(s *sought, text string) (found []match) {
	latest := recentWords{ring: make([]analysis.Token, s.longest)}
	state := 0
	for tok := range m.tokenizer.Tokens(text, analysis.Plain) {
		stem, asked := s.stems[tok.Term]
		if stem.shown {
			found = append(found, match{tok.Span, stem.place})
		}
		if tok.Form != "" {
			found = m.appendForms(found, s, tok)
		}
		if !tok.Word || s.longest == 1 {
			continue
		}
		latest.add(tok)
		if asked {
			state = s.finder.advance(state, stem.place)
		} else {
			state = 0
		}
		if length := s.finder.states[state].complete; length > 0 {
			found = append(found, match{latest.span(length), len(m.query.Terms) + state})
		}
		for i, p := range s.patterns {
			if latest.endWith(p, m.query.Terms) {
				found = append(found, match{latest.span(len(p.Terms)), -1 - i})
			}
		}
	}
	return found
}

// appendForms appends a match for a term that accepts the token's form.
func (m *Matcher) appendForms(found []match, s *sought, tok analysis.Token) []match {
	accepts := func(place int) bool { return m.query.Terms[place].Accepts(tok.Form) }
	for _, length := range s.lengths {
		if length > len(tok.Form) {
			break
		}
		places := s.starts[tok.Form[:length]]
		if i := slices.IndexFunc(places, accepts); i >= 0 {
			return append(found, match{tok.Span, places[i]})
		}
	}
	if i := slices.IndexFunc(s.scanned, accepts); i >= 0 {
		return append(found, match{tok.Span, s.scanned[i]})
	}
	return found
}

// recentWords is the last few source words of a text.
type recentWords struct {
	ring  []analysis.Token
	count int
}

func (r *recentWords) add(word analysis.Token) {
	r.ring[r.count%len(r.ring)] = word
	r.count++
}

// back returns the nth word from the end, counting from 1.
func (r *recentWords) back(n int) *analysis.Token { return &r.ring[(r.count-n)%len(r.ring)] }

func (r *recentWords) span(words int) analysis.Span {
	return analysis.Span{Start: r.back(words).Start, End: r.back(1).End}
}

func (r *recentWords) endWith(p Phrase, terms []Term) bool {
	if r.count < len(p.Terms) {
		return false
	}
	for i, place := range p.Terms {
		t, word := &terms[place], r.back(len(p.Terms)-i)
		if t.Kind == Stem && t.Text != word.Term || t.Kind != Stem && !t.Accepts(word.Form) {
			return false
		}
	}
	return true
}
