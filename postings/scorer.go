package postings

import (
	"cmp"
	"math/bits"
	"slices"
)

// Scorer scores one query by BM25. The number of documents, their average length and each term's
// rarity are taken over the eligible documents of its scopes. All its methods give a document the
// same score. It is immutable and may be shared.
type Scorer struct {
	bm25
	query   Query
	scopes  []*Scope
	lookups []lookup // for each scope, that of each term

	totals    Statistics    // with no frequencies, which the scoring terms have
	scoring   []scoringTerm // heaviest first
	pairs     []scoringPair
	proximity float64
	slackUnit points
	allWords  uint8  // the Words that a complete document has
	allBonus  points // what it gains
	boost     float64
	plan
}

// A scoringTerm is a term that has a weight and that the statistics know.
type scoringTerm struct {
	place     int     // in the query
	df        int     // the documents that are taken to hold it
	weight    float64 // the points that its contribution tends to as its frequency grows
	formBonus points
	pairSlack float64 // the slack of the pairs in which it is the lighter, for each point of its contribution
	paired    bool
	words     uint8
}

// A scoringPair is two places in Scorer.scoring.
type scoringPair struct {
	heavier, lighter int
	weight           float64
}

// maxPairs bounds the terms that have slack, so that its sum fits an accumulator.
const maxPairs = 64

// NewScorer looks up the terms of a query in each scope and takes their statistics. It keeps q's
// slices, which must not change afterwards.
func NewScorer(scopes []*Scope, q Query) *Scorer {
	s := &Scorer{query: q, scopes: scopes, lookups: make([]lookup, len(scopes)*len(q.Terms))}
	members := make([]member, len(s.lookups)) // most terms have one
	for _, scope := range scopes {
		scope.index.prefetchTerms(q.Terms)
	}
	for i := range s.lookups {
		scope, place := i/len(q.Terms), i%len(q.Terms)
		if e := q.Earlier; e != nil && scope < len(e.scopes) && e.scopes[scope] == scopes[scope] &&
			place < len(e.query.Terms) && q.Terms[place].isSameGroup(&e.query.Terms[place]) {
			s.lookups[i] = *e.lookup(scope, place)
		} else {
			s.lookups[i] = scopes[scope].resolve(&q.Terms[place], members[i:i:i+1])
		}
	}
	s.weigh()
	s.makePlan()
	return s
}

func (s *Scorer) lookup(scope, term int) *lookup { return &s.lookups[scope*len(s.query.Terms)+term] }

// Statistics returns those of the eligible documents, whichever the query is scored by.
func (s *Scorer) Statistics() Statistics {
	statistics := s.ownTotals()
	statistics.Frequencies = make([]int, len(s.query.Terms))
	for term := range statistics.Frequencies {
		statistics.Frequencies[term] = s.documentFrequency(term)
	}
	return statistics
}

// ScoredBy returns the statistics behind the scores. A query that is given them scores every document
// as this one does, whatever other documents there are.
func (s *Scorer) ScoredBy() Statistics {
	statistics := s.totals
	statistics.Frequencies = make([]int, len(s.query.Terms))
	for _, t := range s.scoring {
		statistics.Frequencies[t.place] = t.df
	}
	return statistics
}

func (s *Scorer) ownTotals() (statistics Statistics) {
	var totalLength uint64
	for _, scope := range s.scopes {
		statistics.Documents += scope.count
		totalLength += scope.totalLength
	}
	statistics.AverageLength = float64(totalLength) / float64(max(statistics.Documents, 1))
	return statistics
}

func (s *Scorer) documentFrequency(term int) (df int) {
	for i, scope := range s.scopes {
		df += s.lookup(i, term).list.countIn(scope.eligible)
	}
	return df
}

// rarity returns a term's IDF, or zero if it does not score, and the frequency that gives it.
func (s *Scorer) rarity(term int) (idf float64, df int) {
	switch given := s.query.Statistics; {
	case s.query.NoStatistics:
		return 1, 0
	case given == nil:
		df = s.documentFrequency(term)
	case term < len(given.Frequencies):
		df = given.Frequencies[term]
	}
	if df <= 0 {
		return 0, 0
	}
	return IDF(df, s.totals.Documents), df
}

// weigh chooses the unit of the query's scores, and puts each weight and bonus in those units.
// Conversions between products and sums forbid fused multiply-adds, as in contribution.
func (s *Scorer) weigh() {
	q, statistics := &s.query, s.ownTotals()
	if q.Statistics != nil {
		statistics = *q.Statistics
	}
	if q.NoStatistics || !(statistics.AverageLength > 1.0/maxWeight) {
		statistics.AverageLength = referenceLength
	}
	s.totals = Statistics{Documents: statistics.Documents, AverageLength: statistics.AverageLength}
	k1, b := setting(q.K1, defaultK1, maxK1), setting(q.B, defaultB, 1)
	formShare := func(t *scoringTerm) float64 {
		if q.Terms[t.place].Written == "" {
			return 0
		}
		return setting(q.FormBonus, 0, 1) / (k1 + 1)
	}

	s.scoring = make([]scoringTerm, 0, len(q.Terms))
	for i := range q.Terms {
		if term := &q.Terms[i]; term.Weight > 0 {
			if idf, df := s.rarity(i); idf > 0 {
				s.scoring = append(s.scoring, scoringTerm{place: i, df: df, weight: min(term.Weight, maxWeight) * (k1 + 1) * idf, words: term.Words})
			}
		}
	}
	slices.SortStableFunc(s.scoring, func(a, b scoringTerm) int { return cmp.Compare(b.weight, a.weight) })
	var terms, bonuses float64
	for i := range s.scoring {
		t := &s.scoring[i]
		terms += t.weight
		bonuses += float64(t.weight * formShare(t))
		s.allWords |= t.words
	}
	pairs := s.choosePairs()
	bonuses += pairs
	var allBonus float64
	if bits.OnesCount8(s.allWords) >= 2 {
		allBonus = float64(setting(q.AllBonus, 0, maxAllBonus) * (terms + bonuses))
	}
	s.boost = max(setting(q.Boost, 1, maxBoost), 1)

	s.bm25 = newBM25(k1, b, statistics.AverageLength, (terms+bonuses+allBonus)*s.boost)
	s.allBonus = points(allBonus / s.unit)
	// Each term's slack is rounded up by two units at most.
	s.slackUnit = points(pairs/s.unit)/(1<<slackBits-3*maxPairs) + maxPairs + 1
	for i := range s.scoring {
		t := &s.scoring[i]
		t.weight /= s.unit
		t.formBonus = points(t.weight * formShare(t))
		t.pairSlack /= float64(s.slackUnit)
	}
	for i := range s.pairs {
		s.pairs[i].weight /= s.unit
	}
}

// choosePairs keeps the pairs of two terms that score, and returns the most that they can earn.
func (s *Scorer) choosePairs() (greatest float64) {
	q := &s.query
	proximity := setting(q.Proximity, 0, 1)
	if proximity == 0 || len(q.Pairs) == 0 {
		return 0
	}
	s.proximity = proximity
	find := func(place int) int {
		if place < 0 || place >= len(q.Terms) || q.Terms[place].Field != "" {
			return -1
		}
		return slices.IndexFunc(s.scoring, func(t scoringTerm) bool { return t.place == place })
	}
	s.pairs = make([]scoringPair, 0, min(len(q.Pairs), maxPairs))
	for _, pair := range q.Pairs[:cap(s.pairs)] {
		a, b := find(pair.A), find(pair.B)
		if a < 0 || b < 0 || a == b {
			continue
		}
		lighter := &s.scoring[max(a, b)]
		s.scoring[a].paired, s.scoring[b].paired = true, true
		lighter.pairSlack += proximity
		weight := float64(proximity * lighter.weight)
		s.pairs = append(s.pairs, scoringPair{min(a, b), max(a, b), weight})
		greatest += weight
	}
	return greatest
}

// Top returns the best k documents that have a score, best first. A set in candidates confines the hits of
// the scope at the same position, and leaves the statistics alone. A nil or absent one confines nothing.
func (s *Scorer) Top(k int, candidates []*Set) []Hit { return s.TopAfter(k, candidates, nil) }

// TopAfter is [Scorer.Top] of the documents that follow a position, or of all if that is nil.
func (s *Scorer) TopAfter(k int, candidates []*Set, after *Position) []Hit {
	if k <= 0 || len(s.scoring) == 0 || len(s.scopes) == 0 {
		return nil
	}
	if s.query.Threads != nil {
		return s.topInThreads(k, candidates, after)
	}
	if s.suitsSubsets() {
		return s.topBySubsets(k, candidates, after)
	}
	return s.topByMaxScore(k, candidates, after)
}

func (s *Scorer) candidatesOf(candidates []*Set, scope int) *Set {
	if scope >= len(candidates) {
		return nil
	}
	return candidates[scope].resized(s.scopes[scope].index.n)
}

// Score returns the score of one document, which is zero unless [Scorer.Top] could return it.
func (s *Scorer) Score(scope int, doc uint32) float64 {
	if scope < 0 || scope >= len(s.scopes) || !s.scopes[scope].contains(doc) {
		return 0
	}
	var sum accumulator
	if s.query.Threads != nil {
		sum = s.accumulateInThread(scope, doc)
	} else if s.admits(scope, doc) {
		length := float64(s.scopes[scope].index.runOf(doc).length)
		for i := range s.scoring {
			t := &s.scoring[i]
			l := s.lookup(scope, t.place)
			if tf := l.list.frequency(doc); tf > 0 {
				c := s.contribution(t.weight, float64(tf), length)
				sum = sum.plus(s.gainOf(c, 0)+s.pairGain(t, c), t.words)
				if l.isWritten(s.scopes[scope].index, doc) {
					sum = sum.plus(s.formGain(t, l), 0)
				}
			}
		}
	}
	if sum == 0 {
		return 0
	}
	d := s.unconfirmed(uint32(scope), doc, sum)
	return s.scoreOf(s.confirm(&d, new(scratch)))
}
