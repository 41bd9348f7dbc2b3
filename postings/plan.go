package postings

import (
	"math/bits"
	"slices"
)

// A plan divides a query's Where among three means, of which the first two need no set of documents:
//
//   - A scoring term that is required, or a choice of such terms, takes a bit of the accumulators'
//     words, and MaxScore drops a document as soon as it cannot have them all.
//   - A phrase is read only in the documents that would otherwise enter the best k.
//   - The rest is worked out as a set before scoring.
type plan struct {
	required bool // a document must have allWords
	phrases  []*Condition
	rest     []Condition
}

func (s *Scorer) makePlan() {
	where := s.query.Where
	switch {
	case where == nil || s.query.Threads != nil:
	case s.allBonus > 0: // which has a use for the bits already
		s.rest = []Condition{*where}
	default:
		s.allWords = 0
		for i := range s.scoring {
			s.scoring[i].words = 0
		}
		s.planFor(where)
		s.required = s.allWords != 0
	}
}

func (s *Scorer) planFor(c *Condition) {
	switch c.Op {
	case All:
		for i := range c.Of {
			s.planFor(&c.Of[i])
		}
	case Phrase:
		s.phrases = append(s.phrases, c)
		for i := range c.Of {
			if !s.require(c.Of[i:i+1]) && s.isTerm(&c.Of[i]) && s.query.Terms[c.Of[i].Term].Field != "" {
				s.rest = append(s.rest, c.Of[i])
			}
		}
	case Any:
		if !s.require(c.Of) {
			s.rest = append(s.rest, *c)
		}
	default:
		if !s.require([]Condition{*c}) {
			s.rest = append(s.rest, *c)
		}
	}
}

// require gives the next bit to a choice of terms, unless there is none left or one does not score.
func (s *Scorer) require(choice []Condition) bool {
	scoring := func(c Condition) int {
		return slices.IndexFunc(s.scoring, func(t scoringTerm) bool { return c.Op == Has && t.place == c.Term })
	}
	const maxChoice = 16 // since each is sought among all the terms
	taken := bits.Len8(s.allWords)
	if taken == wordBits || len(choice) == 0 || len(choice) > maxChoice || slices.ContainsFunc(choice, func(c Condition) bool { return scoring(c) < 0 }) {
		return false
	}
	s.allWords |= 1 << taken
	for _, c := range choice {
		s.scoring[scoring(c)].words |= 1 << taken
	}
	return true
}

// longShare is the share of long documents above which phrases are sought in all at once. That
// costs a little for each occurrence, where reading one document costs a search.
const longShare = 8

func (x *Index) hasManyLong() bool { return x.n-int(x.firstLong) > x.n/longShare }

// confine returns the set to which the plan confines a scope's candidates, which like them may be
// nil, and appends the phrases that are left to read. It reports false if nothing can match.
func (s *Scorer) confine(scope int, candidates *Set, phrases []phrase) (_ *Set, _ []phrase, possible bool) {
	x := s.scopes[scope].index
	if len(s.rest) > 0 {
		candidates = s.satisfying(scope, &Condition{Op: All, Of: s.rest}, candidates)
	}
	for _, c := range s.phrases {
		if x.hasManyLong() {
			candidates = s.satisfying(scope, c, candidates)
			continue
		}
		p, possible := s.phraseOf(scope, c)
		if !possible {
			return nil, phrases, false
		}
		phrases = append(phrases, p)
	}
	return candidates, phrases, candidates == nil || candidates.count > 0
}
