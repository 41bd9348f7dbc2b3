package query

import (
	"slices"
	"testing"

	"github.com/sealdex/sealdex/internal/search/analysis"
)

// record is a document as an index holds it.
type record struct {
	fields map[string][]analysis.Token
	tags   []Tag
}

func finds(tk *analysis.Tokenizer, doc, text string, o Options) bool {
	return record{fields: map[string][]analysis.Token{"": slices.Collect(tk.Tokens(doc, analysis.Plain))}}.matches(Parse(tk, text, o))
}

// matches evaluates a query in the plainest way.
func (r record) matches(q Query) bool {
	if q.Where != nil {
		return r.satisfies(q, *q.Where)
	}
	return slices.ContainsFunc(q.Terms, func(t Term) bool { return t.Weight > 0 && r.has(t) })
}

func (r record) satisfies(q Query, c Condition) bool {
	held := 0
	for _, operand := range c.Of {
		if r.satisfies(q, operand) {
			held++
		}
	}
	switch c.Op {
	case Has:
		return r.has(q.Terms[c.Term])
	case HasTag:
		return slices.Contains(r.tags, q.Tags[c.Term])
	case HasPhrase:
		return held == len(c.Of) && r.hasPhrase(q, q.Phrases[c.Term].Terms)
	case All:
		return held == len(c.Of)
	case Any:
		return held > 0
	}
	return held == 0
}

func stands(t Term, field string, tok analysis.Token) bool {
	if t.Field != "" && t.Field != field {
		return false
	}
	return t.Kind == Stem && t.Text == tok.Term || t.Kind != Stem && tok.Form != "" && t.Accepts(tok.Form)
}

func (r record) has(t Term) bool {
	for field, tokens := range r.fields {
		if slices.ContainsFunc(tokens, func(tok analysis.Token) bool { return stands(t, field, tok) }) {
			return true
		}
	}
	return false
}

func (r record) hasPhrase(q Query, terms []int) bool {
	for field, tokens := range r.fields {
		words := slices.DeleteFunc(slices.Clone(tokens), func(tok analysis.Token) bool { return !tok.Word })
		for ; len(words) >= len(terms); words = words[1:] {
			if slices.EqualFunc(terms, words[:len(terms)], func(place int, tok analysis.Token) bool { return stands(q.Terms[place], field, tok) }) {
				return true
			}
		}
	}
	return false
}

// wellFormed checks what Query promises to whoever evaluates it.
func wellFormed(t *testing.T, q Query) {
	t.Helper()
	for _, term := range q.Terms {
		if term.Text == "" || term.Weight < 0 {
			t.Fatalf("malformed term in %+v", q)
		}
	}
	for _, word := range q.Words {
		if q.Terms[word.Term].Weight == 0 {
			t.Fatalf("a word has no weight in %+v", q)
		}
	}
	if q.Where != nil && depth(*q.Where) > 64 {
		t.Fatalf("the condition is %d deep", depth(*q.Where))
	}
}

func depth(c Condition) (deepest int) {
	for _, operand := range c.Of {
		deepest = max(deepest, depth(operand))
	}
	return deepest + 1
}
