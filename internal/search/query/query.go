// Package query reads what people type into a search box, and shows where a text has it.
//
// Start at [Parse], whose [Query] an index evaluates. A [Matcher] finds a query's matches in one
// text, and chooses a snippet.
package query

import "slices"

// Options say how to read a query.
type Options struct {
	// AllWords requires every bare word. By default any will do.
	AllWords bool
	// Literal reads all operators as ordinary text.
	Literal bool
	// Fields and Tags are the names that may stand before a colon. Any other is ordinary text.
	Fields, Tags []string
}

// Query is a parsed query. For example, `+pay (invoice OR "late fee") -draft` has
//
//	Terms    pay, invoic, late, fee, and draft with no weight
//	Phrases  [late, fee]
//	Where    All(Has pay, Not(Has draft))
//
// since bare words beside a required one only add to the score.
type Query struct {
	// Terms are distinct, in order of first appearance.
	Terms   []Term
	Phrases []Phrase
	Tags    []Tag
	// Words are the words that score, in the order typed.
	Words []Word
	// Where is what a record must satisfy. Nil, the usual case, means any of Terms that has weight.
	// A record can satisfy it with no weighted term (the query "-draft"), and then scores zero.
	Where *Condition
	// Strict says that the asker set a condition, such as all words, a phrase or a minus. A Where
	// without it only spells out what it is to have one of the words.
	Strict bool
}

// Empty reports whether the query asks for nothing, and so matches nothing: its text was blank, or
// only punctuation.
func (q *Query) Empty() bool {
	return q.Where == nil && !slices.ContainsFunc(q.Terms, func(t Term) bool { return t.Weight > 0 })
}

// Phrase is consecutive source words of one field.
type Phrase struct {
	// Terms are two or more places in Query.Terms. All are stems, except that the first may be a
	// Suffix and the last a Prefix.
	Terms []int

	shown bool // it is highlighted
}

// Tag is a value that a tag must have.
type Tag struct{ Name, Value string }

// Word is a word as it was typed.
type Word struct {
	// Term is the word's own place in Query.Terms. A record has the word too if it has one of Also:
	// another stem, the pieces of an identifier run together, or a compound that the word is part of.
	Term int
	Also []int
	// Form is the word's form in an index. It is empty for a pattern, or for characters of an unspaced script.
	Form string
	// Typos says that the word may be corrected: it is no number, identifier or quotation.
	Typos bool
	// Quoted says that it is in quotes.
	Quoted bool
	// Stop says that it is a stop word, which counts here.
	Stop bool
}

// Op is the operator of a Condition.
type Op uint8

// The operators.
const (
	Has       Op = iota // the record has Query.Terms[Term]
	All                 // every one of Of holds (true when Of is empty)
	Any                 // at least one of Of holds (false when Of is empty)
	Not                 // Of[0] does not hold
	HasPhrase           // the record has Query.Phrases[Term], and so all of Of, which are of Has
	HasTag              // the record has Query.Tags[Term]
)

// Condition is a formula over a record, at most 64 deep.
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

// isAnyOf reports whether c asks for no more, and no less, than one of the terms.
func (c Condition) isAnyOf(terms []Term) bool {
	if c.Op != Any {
		return c.Op == Has && len(terms) == 1
	}
	named := make([]bool, len(terms))
	for _, operand := range c.Of {
		if operand.Op != Has || terms[operand.Term].Weight == 0 {
			return false
		}
		named[operand.Term] = true
	}
	return !slices.Contains(named, false)
}
