package postings

// Threads lays the documents of a scorer's scopes out thread by thread, so that a document's
// neighbours are nearly always at the places beside its own. Place 0 is no document's.
//
// An answer seldom repeats the words of its question, so a message is scored as if it also held
// 0.3 of the text of the message on either side, and 0.15 of the next ones. Take this thread and
// the query "refund":
//
//	                        tf   length   lent tf   lent length
//	A  "Hi"                 0    1        0.3       (1 + 0.3×(1+4) + 0.15×(1+2)) / 1.9 = 1.55
//	B  "Is my refund due?"  1    4        1         (4 + 0.3×(1+2) + 0.15×(4+1)) / 1.9 = 2.97
//	C  "Next Tuesday"       0    2        0.3       (2 + 0.3×(4+1) + 0.15×(1+2)) / 1.9 = 2.08
//	D  "Thanks"             0    1        0.15      (1 + 0.3×(2+1) + 0.15×(4+1)) / 1.9 = 1.39
//
// BM25 is then given the lent figures. A missing neighbour counts as one of the document's own
// length, so a document that stands alone scores as it would without threads. Statistics and
// bonuses come from documents' own words.
type Threads interface {
	// Len returns a number that every place is below.
	Len() int
	// Places returns the place of each document of a scope.
	Places(scope int) []uint32
	// Irregular returns the places that hold an ineligible document, or whose neighbour is elsewhere.
	Irregular() *Set
	// Lengths returns, for the first places, of which there is at least one, at most the lent length that each has if no irregular
	// place is within two of it. Any later place is irregular.
	Lengths() []uint16
	// Touch reads what Neighbourhood will need of some places, so that the cache misses overlap.
	// It returns a number that means nothing.
	Touch(places []uint32) uint32
	// Neighbourhood fills n, unless the place holds no eligible document.
	Neighbourhood(place uint32, n *Neighbourhood) (ok bool)
}

// Reach is how many neighbours on each side lend to a document.
const Reach = 2

// Neighbourhood is a document and the nearest eligible ones of its thread, with itself in the
// middle. A missing neighbour has the place 0, and the document's own length.
type Neighbourhood struct {
	Scope, Doc      uint32
	Places, Lengths [2*Reach + 1]uint32
}

// The shares of a document, its neighbours and theirs, in twentieths.
const (
	ownShare, nearShare, farShare = 20, 6, 3
	allShares                     = ownShare + 2*nearShare + 2*farShare
)

func lent(a, b, own, c, d uint32) uint64 {
	return ownShare*uint64(own) + nearShare*(uint64(b)+uint64(c)) + farShare*(uint64(a)+uint64(d))
}

// Length returns the length by which the document is scored.
func (n *Neighbourhood) Length() float64 {
	l := &n.Lengths
	return float64(int64(lent(l[0], l[1], l[2], l[3], l[4]))) / allShares
}

// maxLentTF is far past where BM25 saturates.
const maxLentTF = 1<<16 - 1

// accumulateLent adds a term to the score of a document, given its own tf and the lent one in twentieths.
func (s *Scorer) accumulateLent(sum accumulator, t *scoringTerm, n *Neighbourhood, length float64, own uint32, written bool, tf uint64) accumulator {
	gain := s.gainOf(s.contribution(t.weight, float64(int64(tf))/ownShare, length), 0)
	if own == 0 {
		return sum.plus(gain, 0)
	}
	if written {
		gain += s.gainOf(t.formBonus, 0)
	}
	if sum != 0 && t.pairSlack > 0 {
		gain += s.pairGain(t, s.contribution(t.weight, pairTF(own), float64(n.Lengths[Reach])))
	}
	return sum.plus(gain, t.words)
}

// pairTF bounds a document's own tf, given what is left of it under maxLentTF.
func pairTF(own uint32) float64 {
	if own == maxLentTF {
		return maxWeight
	}
	return float64(own)
}

// accumulateInThread adds up the terms of one document, by looking up each neighbour in each list.
func (s *Scorer) accumulateInThread(scope int, doc uint32) (sum accumulator) {
	threads := s.query.Threads
	var n Neighbourhood
	if !threads.Neighbourhood(threads.Places(scope)[doc], &n) || s.query.Strict && !s.holds(scope, doc, s.where()) {
		return 0
	}
	var lenders [len(n.Places)]Neighbourhood
	var lends [len(n.Places)]bool
	for i, place := range n.Places {
		l := &lenders[i]
		lends[i] = threads.Neighbourhood(place, l) && s.scopes[l.Scope].contains(l.Doc) && s.admits(int(l.Scope), l.Doc)
	}
	for i := range s.scoring {
		t := &s.scoring[i]
		var tfs [len(n.Places)]uint32
		for j := range tfs {
			if lends[j] {
				tfs[j] = min(s.lookup(int(lenders[j].Scope), t.place).list.frequency(lenders[j].Doc), maxLentTF)
			}
		}
		if tf := lent(tfs[0], tfs[1], tfs[2], tfs[3], tfs[4]); tf > 0 {
			written := s.lookup(scope, t.place).isWritten(s.scopes[scope].index, doc)
			sum = s.accumulateLent(sum, t, &n, n.Length(), tfs[Reach], written, tf)
		}
	}
	return sum
}
