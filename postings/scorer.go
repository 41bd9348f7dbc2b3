package postings

import (
	"cmp"
	"slices"
	"strings"
)

// Term is one term of a query.
type Term struct {
	Text string
	// Weight multiplies the term's score. A term whose weight is not positive neither scores nor
	// makes a document match, and serves only [Scorer.Having].
	Weight float64
	// Prefix makes the term stand for every term that begins with Text, and Also names further
	// terms that it stands for. Such a group is scored as one term, with its frequencies summed.
	Prefix bool
	Also   []string
}

// Query is what a [Scorer] scores. A document matches when it holds any term that has a weight.
type Query struct {
	Terms []Term
	// NoStatistics scores each document by its own words alone: every term is taken to be equally
	// rare, and the average length to be 32.
	NoStatistics bool
	// K1 and B are BM25's constants: how long repeats of a term go on counting, and how much
	// length discounts them (at most 1). Zero means 1.2 and 0.75.
	K1, B float64
}

// Hit is a document and its score.
type Hit struct {
	Score float64
	// Scope is the position of the document's scope among those given to [NewScorer].
	Scope uint32
	Doc   uint32
}

// Scorer scores one query by BM25. The number of documents, their average length and each term's
// rarity are taken over the eligible documents of its scopes. All its methods give a document the
// same score. It is immutable and may be shared.
type Scorer struct {
	bm25
	scopes  []*Scope
	terms   int
	lists   []List // for each scope, that of each term
	scoring []scoringTerm
}

// A scoringTerm is a term that has a weight and that some eligible document holds.
type scoringTerm struct {
	position int     // in the query
	weight   float64 // the points that its contribution tends to as its frequency grows
}

// NewScorer looks up the terms of a query in each scope and takes their statistics.
func NewScorer(scopes []*Scope, q Query) *Scorer {
	s := &Scorer{
		scopes:  scopes,
		terms:   len(q.Terms),
		lists:   make([]List, 0, len(scopes)*len(q.Terms)),
		scoring: make([]scoringTerm, 0, len(q.Terms)),
	}
	var documents int
	var totalLength uint64
	for _, scope := range scopes {
		documents, totalLength = documents+scope.count, totalLength+scope.totalLength
		s.lists = scope.appendLists(s.lists, q.Terms)
	}

	k1, b, totalWeight := setting(q.K1, defaultK1, maxK1), setting(q.B, defaultB, 1), 0.0
	for i, term := range q.Terms {
		if !(term.Weight > 0) {
			continue
		}
		weight := min(term.Weight, maxWeight) * (k1 + 1)
		if !q.NoStatistics {
			df := s.documentFrequency(i)
			if df == 0 {
				continue
			}
			weight = float64(weight * idf(df, documents))
		}
		s.scoring = append(s.scoring, scoringTerm{position: i, weight: weight})
		totalWeight += float64(weight)
	}
	slices.SortFunc(s.scoring, func(a, b scoringTerm) int { return cmp.Compare(b.weight, a.weight) })

	averageLength := float64(referenceLength)
	if !q.NoStatistics && totalLength > 0 {
		averageLength = float64(totalLength) / float64(documents)
	}
	s.bm25 = newBM25(k1, b, averageLength, totalWeight)
	for i := range s.scoring {
		s.scoring[i].weight /= s.unit
	}
	return s
}

func (s *Scorer) list(scope, term int) List { return s.lists[scope*s.terms+term] }

func (s *Scorer) documentFrequency(term int) (df int) {
	for i, scope := range s.scopes {
		df += s.list(i, term).countIn(scope.eligible)
	}
	return df
}

// appendLists appends the list of each term. That of a group is made for the occasion.
func (s *Scope) appendLists(lists []List, terms []Term) []List {
	var union *tally
	for _, term := range terms {
		if s.count == 0 {
			lists = append(lists, List{})
			continue
		}
		if !term.Prefix && len(term.Also) == 0 {
			lists = append(lists, s.index.Term(term.Text))
			continue
		}
		if union == nil {
			union = newTally(s.index.n)
		}
		for _, member := range s.index.group(term) {
			for p := range member.planes {
				for doc := range p.each {
					union.add(doc, p.tf)
				}
			}
		}
		lists = append(lists, List{new(listEncoder).append(nil, union.drain())})
	}
	return lists
}

// group returns the lists of the distinct terms that a term stands for.
func (x *Index) group(term Term) []List {
	var lists []List
	if term.Prefix {
		for _, list := range x.Terms(term.Text) {
			lists = append(lists, list)
		}
	} else {
		lists = append(lists, x.Term(term.Text))
	}
	for _, also := range slices.Compact(slices.Sorted(slices.Values(term.Also))) {
		if also != term.Text && (!term.Prefix || !strings.HasPrefix(also, term.Text)) {
			lists = append(lists, x.Term(also))
		}
	}
	return lists
}

// Top returns the best k matching documents, best first. A set in candidates confines the hits of
// the scope at the same position, and leaves the statistics alone. A nil or absent one confines nothing.
func (s *Scorer) Top(k int, candidates []*Set) []Hit {
	if k <= 0 || len(s.scoring) == 0 || len(s.scopes) == 0 {
		return nil
	}
	w := newMaxScore(s)
	defer w.release()
	w.best.reset(s.scopes, k, s.firstThreshold(k, candidates))
	for scope := range s.scopes {
		var within *Set
		if scope < len(candidates) {
			within = candidates[scope].resized(s.scopes[scope].index.n)
		}
		for range w.windows(scope, within) {
			w.score(w.best.threshold)
			w.collect()
		}
	}
	best := w.best.sorted()
	hits := make([]Hit, len(best))
	for i, c := range best {
		hits[i] = Hit{Score: s.scoreOf(c.points), Scope: c.scope, Doc: c.doc}
	}
	return hits
}

// AppendAll appends every matching document of one scope, in order of document.
func (s *Scorer) AppendAll(dst []Hit, scope int) []Hit {
	if scope < 0 || scope >= len(s.scopes) {
		return dst
	}
	w := newMaxScore(s)
	defer w.release()
	for range w.windows(scope, nil) {
		w.score(0)
		dst = w.appendLive(dst)
	}
	return dst
}

// Score returns the score of one document, which is zero unless it is eligible and matches.
func (s *Scorer) Score(scope int, doc uint32) float64 {
	if scope < 0 || scope >= len(s.scopes) || !s.scopes[scope].contains(doc) {
		return 0
	}
	var sum points
	length := s.scopes[scope].index.runOf(doc).length
	for _, term := range s.scoring {
		if tf := s.list(scope, term.position).frequency(doc); tf > 0 {
			sum += s.contribution(term.weight, tf, length)
		}
	}
	return s.scoreOf(sum)
}

// Having returns a new set of the eligible documents of one scope that hold the query's term at
// the given position.
func (s *Scorer) Having(scope, term int) *Set {
	if scope < 0 || scope >= len(s.scopes) || term < 0 || term >= s.terms {
		return NewSet(0)
	}
	set := NewSet(s.scopes[scope].index.n)
	s.list(scope, term).AddTo(set)
	if eligible := s.scopes[scope].eligible; eligible != nil {
		set.And(eligible)
	}
	return set
}
