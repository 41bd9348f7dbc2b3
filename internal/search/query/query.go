// Package query reads what people type into a search box, and finds it in a text.
//
// Start at [Parse], whose [Query] an index evaluates. A [Matcher] holds a query against one text,
// for its phrases, matches and snippet.
package query

import (
	"slices"

	"github.com/sealdex/sealdex/internal/search/analysis"
)

// Options say how to read a query.
type Options struct {
	// AllWords requires every bare word. By default any will do.
	AllWords bool
	// Literal reads quotes, or, minus and star as ordinary text.
	Literal bool
}

// Query is a parsed query. One with no Terms (the text was blank, or only punctuation) matches nothing.
type Query struct {
	// Terms are distinct, in order of first appearance.
	Terms []Term
	// Where is what a record's terms must satisfy. Nil, the usual case, means any of Terms.
	// A record can satisfy it with no weighted term (the query "-draft"), and then scores zero.
	Where *Condition
	// Verify says that Where is necessary but not sufficient: ask Matcher.Verify of each candidate.
	Verify bool
	// Strict says that the asker set a condition: all words, a phrase or a minus. A Where without
	// it only spells out what it is to have one of the words.
	Strict bool

	exact   *Condition // Where, with its phrases
	phrases []phrase
}

// Term is one term of a query.
type Term struct {
	Text string
	// Weight multiplies the term's score: how often the query has it. It is zero for a term that only Where uses.
	Weight float64
	// Prefix makes it stand for every term that begins with Text, and for exactly those in Stems
	// (none of which begins with Text).
	Prefix bool
	Stems  []string

	shown bool // highlighted wherever it stands, and not only inside a phrase
}

// phrase is a sequence of source words, as places in Query.Terms.
type phrase struct {
	terms []int
	pairs analysis.Pairs
	shown bool
}

// Op is the operator of a Condition.
type Op uint8

// The operators.
const (
	Has Op = iota // the record has Query.Terms[Term]
	All           // every one of Of holds (true when Of is empty)
	Any           // at least one of Of holds (false when Of is empty)
	Not           // Of[0] does not hold

	hasPhrase // the record has Query.phrases[Term], and all of Of; never in Where
)

// Condition is a formula over a record's terms, at most eight deep.
type Condition struct {
	Op   Op
	Term int
	Of   []Condition
}

// combine joins conditions by All or Any, without needless nesting.
func combine(op Op, conditions ...Condition) Condition {
	if len(conditions) == 1 {
		return conditions[0]
	}
	joined := Condition{Op: op, Of: make([]Condition, 0, len(conditions))}
	for _, c := range conditions {
		if c.Op == op {
			joined.Of = append(joined.Of, c.Of...)
		} else {
			joined.Of = append(joined.Of, c)
		}
	}
	return joined
}

// isAnyTerm reports whether c asks for no more than one of its terms.
func (c Condition) isAnyTerm() bool {
	return c.Op == Has || c.Op == Any && !slices.ContainsFunc(c.Of, func(d Condition) bool { return d.Op != Has })
}

// withoutPhrases returns the most that an index without positions can check of c.
func (c Condition) withoutPhrases() Condition {
	switch {
	case c.Op == hasPhrase:
		return combine(All, c.Of...)
	case c.Op == Not && c.Of[0].Op == hasPhrase:
		return Condition{Op: All}
	case c.Op == Has || c.Op == Not:
		return c
	}
	relaxed := make([]Condition, len(c.Of))
	for i, operand := range c.Of {
		relaxed[i] = operand.withoutPhrases()
	}
	return combine(c.Op, relaxed...)
}

// holds evaluates c for a record that has these terms and phrases.
func (c Condition) holds(terms, phrases []bool) bool {
	switch c.Op {
	case Has:
		return terms[c.Term]
	case hasPhrase:
		return phrases[c.Term] && Condition{Op: All, Of: c.Of}.holds(terms, phrases)
	case Not:
		return !c.Of[0].holds(terms, phrases)
	}
	decisive := c.Op == Any
	return slices.ContainsFunc(c.Of, func(operand Condition) bool { return operand.holds(terms, phrases) == decisive }) == decisive
}

// MayHold reports whether a text with these pairs could pass [Matcher.Verify].
func (q *Query) MayHold(has analysis.Pairs) bool { return q.exact == nil || q.mayHold(*q.exact, has) }

func (q *Query) mayHold(c Condition, has analysis.Pairs) bool {
	switch c.Op {
	case hasPhrase:
		return q.phrases[c.Term].pairs&^has == 0
	case All:
		return !slices.ContainsFunc(c.Of, func(operand Condition) bool { return !q.mayHold(operand, has) })
	case Any:
		return slices.ContainsFunc(c.Of, func(operand Condition) bool { return q.mayHold(operand, has) })
	}
	return true
}
