package postings

import "slices"

// Query is what a [Scorer] scores. A document's score is the sum, over the terms that it holds, of
//
//	Weight × IDF × tf × (K1 + 1) / (tf + K1 × (1 - B + B × length / average length))
//
// and of the bonuses below, all times any Boost.
type Query struct {
	Terms []Term
	// Where is what a document must satisfy to match. Nil means any term that has a weight.
	Where *Condition

	// Statistics, if given, are used in place of those of the eligible documents.
	Statistics *Statistics
	// NoStatistics scores each document by its own words alone: every term is taken to be equally
	// rare, and the average length to be 32.
	NoStatistics bool
	// K1 and B are BM25's constants: how long repeats of a term go on counting, and how much
	// length discounts them (at most 1). Zero means 1.2 and 0.75.
	K1, B float64

	// FormBonus, at most 1, times a term's weight and IDF goes to a document that has its Written form.
	FormBonus float64
	// Each of Pairs earns Proximity, at most 1, times what its lighter term would score if its tf
	// were this: the sum, over its occurrences, of 1/d², where the nearest of the other term is
	// d words away, and d is at most 5. Of two terms of equal weight and IDF the later is the lighter.
	// Only the first 64 pairs count.
	Pairs     []Pair
	Proximity float64
	// AllBonus, at most 4, times the most that a document can otherwise score goes to one whose
	// terms have all the bits of Words between them, if there are at least two. So 1 puts those first.
	AllBonus float64
	// Boost, from 1 to 16, multiplies the scores of the documents in Boosted, which has a set or
	// nil for each scope.
	Boosted []*Set
	Boost   float64

	// Threads makes each document's neighbours lend it their terms and lengths. Only one that
	// matches lends terms, and with Strict only such a one is a hit.
	Threads Threads
	Strict  bool

	// Earlier may be a scorer of much the same terms. It changes no score, and spares summing a
	// group's lists again where it has that group, in the same place and scope.
	Earlier *Scorer
}

// Term is one term of a query. It may stand for a group of forms, which is
// scored as one term, with its frequencies summed.
type Term struct {
	Text string
	// Weight multiplies the term's score. A term whose weight is not positive serves only conditions.
	Weight float64

	// FormPrefix makes it stand for every form that begins with Text.
	FormPrefix bool
	// Forms, unless nil, makes it stand for these in place of Text.
	Forms []Form
	// Field, unless empty, confines it to the field of that name. Such a term earns no bonus for
	// its form or in a pair.
	Field string

	// Written is the form of Text that earns [Query.FormBonus]. A group earns none.
	Written string
	// Words has a bit for each word of the query that the term stands for. See [Query.AllBonus].
	Words uint8
}

// isGroup reports whether the term has no list of its own.
func (t *Term) isGroup() bool { return t.FormPrefix || t.Forms != nil || t.Field != "" }

func (t *Term) isSameGroup(u *Term) bool {
	return t.isGroup() && t.Text == u.Text && t.Field == u.Field && t.FormPrefix == u.FormPrefix &&
		(t.Forms == nil) == (u.Forms == nil) && slices.Equal(t.Forms, u.Forms)
}

// Pair is two terms, by their places in [Query.Terms], that should be near each other.
type Pair struct{ A, B int }

// Condition is a formula over a document. One that names no term of the query holds of none.
type Condition struct {
	Op   Op
	Term int
	Of   []Condition
	Sets []*Set
}

// Op is the operator of a [Condition].
type Op uint8

// The operators.
const (
	Has    Op = iota // the document holds Query.Terms[Term]
	All              // every one of Of holds, which is true when there are none
	Any              // at least one of Of holds
	Not              // none of Of holds
	Phrase           // the terms of Of are consecutive source words of one field: the first term's, if it names one
	In               // the document is in the one of Sets that is at its scope's position
)

// Statistics are what BM25 knows of a collection.
type Statistics struct {
	Documents     int
	AverageLength float64
	// Frequencies has, for each term of the query, the documents that hold it. A term with none does not score.
	Frequencies []int
}

// Hit is a document and its score.
type Hit struct {
	Score float64
	// Scope is the position of the document's scope among those given to [NewScorer].
	Scope uint32
	Doc   uint32
}

// Position is a place in a ranking, which is by descending score, descending time and then ID.
type Position struct {
	Score float64
	Time  int64
	ID    string
}
