package postings

import (
	"math/bits"
	"slices"
	"sync"
)

// A subsetSearch scores a query of up to three terms one subset of its terms at a time: for a, b
// and c, the documents that hold abc, then ab, ac, a, bc, b and c. Its bonuses are large and go to
// documents that hold several terms, so MaxScore would keep almost every document live in hope of
// them. Here those come first, by an intersection that scores nothing on the way, and the threshold
// that they set usually rules out the other subsets unread. A longer query that requires all its
// terms has only one subset, and is scored here too.
//
// A subset comes after all that contain it. So a document that holds more terms than the subset
// was either offered already, and is passed over, or fell short even with those terms.
type subsetSearch struct {
	ranking
	parts  []subsetPart   // by scope
	planes []boundedPlane // of each scoring term in each scope
	ends   []int          // where each of those begins, and the last ends
	unread []phrase

	// The subset in hand, with slack only for the pairs within it.
	chosen []chosenTerm
	words  uint8
	reward points // for having all the words

	scope   uint32
	index   *Index
	base    uint32 // the first document of the chunk
	allowed mask

	found       intersection
	planeOf     [chunkDocs]uint16 // for each of those, its place among the planes of one term
	planeBounds []points          // by that place
	bounds      []points          // by place among those found
	tfs         []uint32          // likewise, for each chosen term
	matches     []match
	written     holderSearch

	offered     []uint64 // a bit for each document of each scope; all zeros between uses
	offeredBits []uint32 // those that are set
}

// A subsetPart is what holds for every subset in one scope.
type subsetPart struct {
	possible               bool
	candidates             *Set
	firstBit               uint32 // in offered
	firstPhrase, endPhrase int    // in unread
}

type chosenTerm struct {
	scoringTerm
	number   int // in Scorer.scoring
	lookup   *lookup
	formGain accumulator
	planes   []boundedPlane // of the chunk
	later    []boundedPlane // of the chunks after it
}

// A match is a document that holds the chosen terms. Its sum assumes that it has their written
// forms, until that is known.
type match struct {
	sum accumulator
	doc uint32
}

const (
	maxSubsetTerms   = 3
	maxRequiredTerms = wordBits
)

var subsetSearches = sync.Pool{New: func() any { return new(subsetSearch) }}

func (s *Scorer) suitsSubsets() bool {
	return len(s.scoring) <= maxSubsetTerms || s.requiresEveryTerm()
}

// requiresEveryTerm reports whether each scoring term has a required bit of its own.
func (s *Scorer) requiresEveryTerm() bool {
	var once, twice uint8
	for i := range s.scoring {
		twice |= once & s.scoring[i].words
		once |= s.scoring[i].words
	}
	return s.required && !slices.ContainsFunc(s.scoring, func(t scoringTerm) bool { return t.words&^twice == 0 })
}

func (s *Scorer) topBySubsets(k int, candidates []*Set, after *Position) []Hit {
	w := subsetSearches.Get().(*subsetSearch)
	w.begin(s, k, after)
	w.readScopes(candidates)
	for subset := 1<<len(s.scoring) - 1; subset > 0; subset-- {
		if w.choose(subset) {
			for scope := range w.parts {
				w.scoreScope(scope)
			}
			w.confirmIfFull()
		}
		if len(s.scoring) > maxSubsetTerms {
			break
		}
	}
	hits := w.finish()
	w.release()
	subsetSearches.Put(w) // not after a panic, which may leave it dirty
	return hits
}

// readScopes decodes the directories of the lists, which every subset would otherwise do again.
func (w *subsetSearch) readScopes(candidates []*Set) {
	w.ends = append(w.ends[:0], 0)
	var docs uint32
	for i, scope := range w.scopes {
		var words uint8
		for j := range w.scoring {
			l := w.lookup(i, w.scoring[j].place)
			scope.index.prefetchPostings(l, w.scoring[j].paired && scope.index.hasManyLong())
			c := l.list.cursor()
			if len(c.directory) > 0 {
				words |= w.scoring[j].words
			}
			for len(c.directory) > 0 {
				w.planes = append(w.planes, boundedPlane{plane: c.next()})
			}
			w.ends = append(w.ends, len(w.planes))
		}
		part := subsetPart{firstBit: docs, firstPhrase: len(w.unread)}
		if !w.required || words == w.allWords {
			part.candidates, w.unread, part.possible = w.confine(i, w.candidatesOf(candidates, i), w.unread)
		}
		part.endPhrase = len(w.unread)
		w.parts, docs = append(w.parts, part), docs+uint32(scope.index.n)
	}
	if words := int(docs/64) + 1; len(w.offered) < words {
		w.offered = make([]uint64, words+words/8)
	}
}

// release lets go of the segments, which what lies in the pool must not keep in memory.
func (w *subsetSearch) release() {
	for _, bit := range w.offeredBits {
		w.offered[bit/64] = 0
	}
	clear(w.parts)
	clear(w.planes)
	clear(w.unread)
	clear(w.chosen[:cap(w.chosen)])
	w.parts, w.planes, w.unread, w.offeredBits, w.index = w.parts[:0], w.planes[:0], w.unread[:0], w.offeredBits[:0], nil
}

// choose takes up a subset, in which the heaviest term has the highest bit. It reports whether a
// document that holds just those terms could enter the best k.
func (w *subsetSearch) choose(subset int) bool {
	has := func(i int) bool { return subset>>(len(w.scoring)-1-i)&1 != 0 }
	w.words, w.reward = 0, 0
	for i := range w.scoring {
		if has(i) {
			w.words |= w.scoring[i].words
		}
	}
	if w.words == w.allWords {
		w.reward = w.allBonus
	} else if w.required {
		return false
	}
	greatest := w.reward
	w.chosen = slices.Grow(w.chosen[:0], len(w.scoring))[:bits.OnesCount(uint(subset))]
	for i, next := 0, 0; i < len(w.scoring); i++ {
		if !has(i) {
			continue
		}
		t := &w.chosen[next]
		t.scoringTerm, t.number, t.pairSlack = w.scoring[i], i, 0
		for _, p := range w.pairs {
			if p.lighter == i && has(p.heavier) {
				t.pairSlack += w.proximity / float64(w.slackUnit)
			}
		}
		c := points(t.weight) + 2
		greatest += c + t.formBonus + w.pairGain(&t.scoringTerm, c).bound()
		next++
	}
	return greatest >= w.least()
}

// scoreScope offers the documents of a scope that hold the chosen terms, chunk by chunk.
func (w *subsetSearch) scoreScope(scope int) {
	part := &w.parts[scope]
	if !part.possible {
		return
	}
	w.scope, w.index = uint32(scope), w.scopes[scope].index
	for i := range w.chosen {
		t := &w.chosen[i]
		list := scope*len(w.scoring) + t.number
		t.later, t.lookup = w.planes[w.ends[list]:w.ends[list+1]], w.lookup(scope, t.place)
		t.formGain = w.formGain(&t.scoringTerm, t.lookup)
	}
	for w.nextChunk() {
		if len(w.chosen) == 1 {
			w.scoreOneTerm()
			continue
		}
		w.scoreIntersection()
		w.confirmIfFull()
	}
}

// nextChunk moves to the next chunk in which every chosen term occurs, if there is one.
func (w *subsetSearch) nextChunk() bool {
	for {
		var chunk uint32
		for i := range w.chosen {
			later := w.chosen[i].later
			if len(later) == 0 {
				return false
			}
			chunk = max(chunk, later[0].chunk)
		}
		shared := true
		for i := range w.chosen {
			t, first := &w.chosen[i], 0
			for first < len(t.later) && t.later[first].chunk < chunk {
				first++
			}
			end := first
			for end < len(t.later) && t.later[end].chunk == chunk {
				end++
			}
			t.planes, t.later, shared = t.later[first:end], t.later[end:], shared && end > first
		}
		if shared {
			w.base = chunk << chunkBits
			return true
		}
	}
}

// allowedInChunk returns a word for every 64 documents of the chunk, whose bits say which may be
// hits, and whether any may not.
func (w *subsetSearch) allowedInChunk() (allowed []uint64, restricts bool) {
	chunk, eligible, candidates := w.base>>chunkBits, w.scopes[w.scope].eligible, w.parts[w.scope].candidates
	switch {
	case eligible == nil && candidates == nil:
		return everything[:min(chunkWords, (w.index.n-int(w.base)+63)/64)], false
	case candidates == nil:
		return eligible.wordsOfChunk(chunk), true
	case eligible == nil:
		return candidates.wordsOfChunk(chunk), true
	}
	allowed = w.allowed[:copy(w.allowed[:], eligible.wordsOfChunk(chunk))]
	for i, word := range candidates.wordsOfChunk(chunk) {
		allowed[i] &= word
	}
	return allowed, true
}

// confirmIfFull confirms the waiting documents if that can raise the threshold. Until then they
// gather, since many at once overlap their cache misses.
func (r *ranking) confirmIfFull() {
	if r.best.held >= r.best.k && len(r.waiting) > 0 {
		r.confirmWaiting()
	}
}
