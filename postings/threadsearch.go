package postings

import (
	"math/bits"
	"slices"
	"sync"
)

// A threadSearch finds the best documents of threads. Saturation is concave, so what several
// messages lend together is worth at most the sum of what each would lend alone. Each posting
// therefore adds a bound to the five places that it reaches. The places with the greatest bounds
// are then scored exactly, which gives a threshold, and then every other place that reaches it.
type threadSearch struct {
	ranking
	threads    Threads
	candidates []*Set // by scope; nil confines nothing

	// The postings of each scoring term in turn, and the places that they reach.
	postings []placedPosting
	groups   []postingGroup
	stepped  []Neighbourhood // of each irregular posting
	reached  placeSet
	holding  []uint64 // a bit for each document that has the written form of the term in hand
	docs     []uint32

	// These are by slot.
	bounds []uint32
	held   []uint16 // the words that a place has so far, and hasTerm if it has any term
	tfs    []uint32 // of the term being scored, with writtenTF; all zeros between terms
	wanted []uint64 // a bit for each whose frequencies are needed

	histogram [1024]uint32
	chosen    []uint32
	scored    []scoredPlace
	touched   uint32 // the sum of what was read only to bring it into the cache
}

type placedPosting struct {
	place, slot uint32
	written     uint8 // 1 if the document has the written form
	irregular   bool
}

// A postingGroup is postings of one term and frequency. They begin where the group before ends.
type postingGroup struct {
	term, end int
	tf        uint32
}

type scoredPlace struct {
	Neighbourhood
	slots  [2*Reach + 1]uint32
	length float64
	sum    accumulator
}

const (
	hasTerm   = 1 << wordBits
	writtenTF = maxLentTF + 1
	slotGroup = 4 // bounds are padded to a multiple, and compared so many at a time
)

// boundBits is the bits of a place's bound that the greatest score fills. That leaves room for five
// times as much, and for rounding up in a query of millions of terms.
const (
	boundBits  = 20
	placeShift = pointBits - boundBits
)

// placeBound rounds points up to the units of a place's bound.
func placeBound(p points) uint32 { return uint32(p>>placeShift) + 1 }

var threadSearches = sync.Pool{New: func() any { return new(threadSearch) }}

func (s *Scorer) topInThreads(k int, candidates []*Set, after *Position) []Hit {
	t := threadSearches.Get().(*threadSearch)
	t.begin(s, k, after)
	t.threads, t.candidates = s.query.Threads, make([]*Set, len(s.scopes))
	lenders := make([]*Set, len(s.scopes))
	for i, scope := range s.scopes {
		t.candidates[i], lenders[i] = s.candidatesOf(candidates, i), scope.eligible
		if s.query.Where != nil || s.query.Strict {
			lenders[i] = s.Matching(i)
		}
		if s.query.Strict {
			t.candidates[i] = confined(lenders[i], t.candidates[i])
		}
	}
	t.gather(lenders)
	t.spread()

	// Some of the best may not be candidates, or may have been on an earlier page.
	t.countBounds()
	for n, least := min(k, len(t.bounds)), ^uint32(0); least > 1 && t.best.held < k; n *= 4 {
		least = t.boundOfBest(n + n/4)
		t.scoreReaching(least)
	}
	t.scoreReaching(uint32(max(1, t.least()>>placeShift)))

	hits := t.finish()
	t.threads, t.candidates = nil, nil
	threadSearches.Put(t) // not after a panic, which may leave it dirty
	return hits
}

func confined(s, t *Set) *Set {
	if t != nil {
		s = s.Clone()
		s.And(t)
	}
	return s
}

// A bucket of the histogram is the exponent of a bound and the first five bits of its fraction.
const fractionBits = 5

// countBounds fills the histogram. A sample is enough for a guess that is checked afterwards.
func (t *threadSearch) countBounds() {
	clear(t.histogram[:])
	step := 1
	if t.best.k >= 64 {
		step = 3 // which has no factor in common with the five places around a posting
	}
	for i := 0; i < len(t.bounds); i += step {
		bound := t.bounds[i]
		exponent := bits.Len32(bound|1<<fractionBits) - fractionBits - 1
		t.histogram[(exponent<<fractionBits+int(bound>>exponent))%len(t.histogram)] += uint32(step)
	}
}

// boundOfBest returns a bound that about n places reach, or 1 if there are not so many.
func (t *threadSearch) boundOfBest(n int) uint32 {
	bucket, count := len(t.histogram), 0
	for ; bucket > 0 && count < n; count += int(t.histogram[bucket]) {
		bucket--
	}
	exponent := max(bucket>>fractionBits-1, 0)
	return max(1, uint32(bucket-exponent<<fractionBits)<<exponent)
}

// scoreReaching scores exactly the places whose bounds reach least, unless that was done before,
// and offers them.
func (t *threadSearch) scoreReaching(least uint32) {
	t.choose(least)
	t.findNeighbours()
	for first, groups := 0, t.groups; len(groups) > 0 && len(t.scored) > 0; {
		term, filled := groups[0].term, t.docs[:0]
		for ; len(groups) > 0 && groups[0].term == term; first, groups = groups[0].end, groups[1:] {
			for _, p := range t.postings[first:groups[0].end] {
				if t.wanted[p.slot/64]&(1<<(p.slot%64)) != 0 {
					t.tfs[p.slot], filled = groups[0].tf|writtenTF*uint32(p.written), append(filled, p.slot)
				}
			}
		}
		if len(filled) > 0 {
			t.addTerm(&t.scoring[term])
		}
		for _, slot := range filled {
			t.tfs[slot] = 0
		}
		t.docs = filled
	}
	for i := range t.scored {
		if p := &t.scored[i]; p.sum != 0 {
			if d := t.unconfirmed(p.Scope, p.Doc, p.sum); t.reaches(&d) {
				t.offer(d)
			}
		}
	}
	t.raise()
}

// choose finds the places whose bounds reach least, and zeroes those bounds.
func (t *threadSearch) choose(least uint32) {
	t.chosen = t.chosen[:0]
	for first, bounds := 0, t.bounds; len(bounds) >= slotGroup; first, bounds = first+slotGroup, bounds[slotGroup:] {
		group := (*[slotGroup]uint32)(bounds)
		if max(max(group[0], group[1]), max(group[2], group[3])) < least {
			continue
		}
		for i, bound := range group {
			if bound >= least {
				t.chosen, group[i] = append(t.chosen, uint32(first+i)), 0
			}
		}
	}
	t.reached.toPlaces(t.chosen)
}

// findNeighbours begins the scores of the chosen places that may be hits.
func (t *threadSearch) findNeighbours() {
	scored, n := slices.Grow(t.scored[:0], len(t.chosen))[:len(t.chosen)], 0
	t.touched += t.threads.Touch(t.chosen)
	t.wanted = zeroed(t.wanted, len(t.bounds)/64+1)
	for _, place := range t.chosen {
		p := &scored[n]
		if !t.threads.Neighbourhood(place, &p.Neighbourhood) || !t.scopes[p.Scope].contains(p.Doc) {
			continue
		}
		if set := t.candidates[p.Scope]; set != nil && !set.Contains(p.Doc) {
			continue
		}
		p.length, p.sum = p.Length(), 0
		for i, place := range p.Places {
			slot := t.reached.slot(place)
			p.slots[i] = slot
			t.wanted[slot/64] |= 1 << (slot % 64)
		}
		n++
	}
	t.scored = scored[:n]
}

// addTerm adds the term whose frequencies are in tfs to each place being scored.
func (t *threadSearch) addTerm(term *scoringTerm) {
	tfs := t.tfs
	for i := range t.scored {
		p := &t.scored[i]
		a, b, own, c, d := tfs[p.slots[0]], tfs[p.slots[1]], tfs[p.slots[2]], tfs[p.slots[3]], tfs[p.slots[4]]
		if a|b|own|c|d != 0 {
			tf := lent(a&maxLentTF, b&maxLentTF, own&maxLentTF, c&maxLentTF, d&maxLentTF)
			p.sum = t.accumulateLent(p.sum, term, &p.Neighbourhood, p.length, own&maxLentTF, own&writtenTF != 0, tf)
		}
	}
}
