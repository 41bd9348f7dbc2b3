package postings

import (
	"math/bits"
	"slices"
	"sync"
)

// A threadSearch finds the best documents of threads. Saturation is concave, so what several
// messages lend together is worth at most the sum of what each would lend alone. Each posting
// therefore adds a bound to the five places that it reaches. The matches with the greatest bounds
// are then scored exactly, which gives a threshold, and then every other place that reaches it.
type threadSearch struct {
	ranking
	threads    Threads
	candidates []*Set // by scope; nil confines nothing

	cells   []placeCell // by place; all zeros between uses
	matches []placedTF  // of each scoring term in turn
	ends    []int       // of each term's
	matched []uint32    // their distinct places
	strays  []uint32    // places that were reached by stepping, and may not be beside a match

	chosen    []uint32
	scored    []scoredPlace
	histogram [1024]uint32
	docs      []uint32
	stepped   Neighbourhood
}

type placeCell struct {
	bound   uint32
	tf      uint16 // of the term being scored
	words   uint8
	matched bool
}

type placedTF struct{ place, tf uint32 }

type scoredPlace struct {
	Neighbourhood
	length float64
	sum    accumulator
}

// cellBits is the bits of a cell's bound that the greatest score fills. That leaves room for five
// times as much, and for rounding up in a query of millions of terms.
const (
	cellBits  = 20
	cellShift = pointBits - cellBits
)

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
	if places := t.threads.Len() + 2*Reach; len(t.cells) < places {
		t.cells = make([]placeCell, places+places/8)
	}
	t.matches, t.ends, t.matched, t.strays = t.matches[:0], t.ends[:0], t.matched[:0], t.strays[:0]
	for i := range s.scoring {
		for scope := range s.scopes {
			t.spread(&s.scoring[i], scope, lenders[scope])
		}
		t.ends = append(t.ends, len(t.matches))
	}

	// Some of the best may not be candidates, or may have been on an earlier page.
	for n, rest := min(k, len(t.matched)), t.matched; len(rest) > 0 && t.best.held < k; n *= 4 {
		rest = t.chooseBest(rest, n+n/4)
		t.scoreChosen()
	}
	t.chooseRest(uint32(max(1, t.least()>>cellShift)))
	t.scoreChosen()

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

// cellBound rounds points up to the units of a cell.
func cellBound(p points) uint32 { return uint32(p>>cellShift) + 1 }

// spread adds the bounds of one term's postings in one scope to the cells that they reach.
func (t *threadSearch) spread(term *scoringTerm, scope int, lenders *Set) {
	l := t.lookup(scope, term.place)
	places, lengths, irregular := t.threads.Places(scope), t.threads.Lengths(), t.threads.Irregular()
	form, completion := cellBound(term.formBonus), cellBound(t.allBonus)
	if !l.alwaysWritten {
		t.spreadForm(l, scope, lenders, form)
		form = 0
	}
	// Single precision is quicker, and errs by less than the 2 that is added to each bound.
	weight, perWord := float32(term.weight/(1<<cellShift)), float32(t.perWord)
	for c := l.list.cursor(); len(c.directory) > 0; {
		p := c.next()
		tf := min(p.tf, maxLentTF)
		pairs := cellBound(t.pairGain(term, t.contribution(term.weight, pairTF(tf), 0)).bound())
		var tops, bottoms [2*Reach + 1]float32
		for i, share := range [...]float32{farShare, nearShare, ownShare, nearShare, farShare} {
			lentTF := share / ownShare * float32(tf)
			tops[i], bottoms[i] = weight*lentTF, lentTF+float32(t.flat)
		}

		// Finding all the places first lets the cache misses overlap.
		first := len(t.matches)
		t.docs = p.appendDocs(t.docs[:0], lenders)
		t.matches = slices.Grow(t.matches, len(t.docs))[:first+len(t.docs)]
		matches := t.matches[first:]
		for i, doc := range t.docs {
			matches[i] = placedTF{places[doc], tf}
		}
		for i, m := range matches {
			if i%touchedAtOnce == 0 {
				for _, m := range matches[i:min(i+touchedAtOnce, len(matches))] {
					t.scratch.touched += t.cells[max(m.place, Reach)-Reach].bound + t.cells[m.place+Reach].bound + uint32(lengths[min(int(m.place), len(lengths)-1)])
				}
			}
			if at := m.place - Reach; m.place >= 2*Reach && int(m.place)+2*Reach < len(lengths) && !irregular.AnyOf(at-Reach, 4*Reach+1) {
				cells, lengths := (*[5]placeCell)(t.cells[at:]), (*[5]uint16)(lengths[at:])
				cells[0].bound += uint32(int32(tops[0]/(bottoms[0]+perWord*float32(lengths[0])))) + 2
				cells[1].bound += uint32(int32(tops[1]/(bottoms[1]+perWord*float32(lengths[1])))) + 2
				cells[2].bound += uint32(int32(tops[2]/(bottoms[2]+perWord*float32(lengths[2])))) + 2
				cells[3].bound += uint32(int32(tops[3]/(bottoms[3]+perWord*float32(lengths[3])))) + 2
				cells[4].bound += uint32(int32(tops[4]/(bottoms[4]+perWord*float32(lengths[4])))) + 2
			} else {
				t.spreadBySteps(m.place, &tops, &bottoms)
			}
			own := &t.cells[m.place]
			own.bound += form
			if own.matched {
				own.bound += pairs
			} else {
				t.matched = append(t.matched, m.place)
			}
			if own.words != t.allWords && own.words|term.words == t.allWords {
				own.bound += completion
			}
			own.words, own.matched = own.words|term.words, true
		}
	}
}

// spreadForm adds the bonus for a form to the cells of its holders.
func (t *threadSearch) spreadForm(l *lookup, scope int, lenders *Set, bonus uint32) {
	holders, places := t.scopes[scope].index.holders, t.threads.Places(scope)
	for i := l.firstHolder; i < l.endHolder; i++ {
		if doc := holders.at(i); int(doc) < len(places) && (lenders == nil || lenders.Contains(doc)) {
			t.cells[places[doc]].bound += bonus
		}
	}
}

func (t *threadSearch) spreadBySteps(place uint32, tops, bottoms *[2*Reach + 1]float32) {
	n := &t.stepped
	if !t.threads.Neighbourhood(place, n) {
		return
	}
	for i, place := range n.Places {
		if place == 0 {
			continue
		}
		// Each has at least its share of the lengths that are known here.
		known := ownShare * uint64(n.Lengths[i])
		if i == Reach {
			known = lent(n.Lengths[0], n.Lengths[1], n.Lengths[2], n.Lengths[3], n.Lengths[4])
		} else {
			t.strays = append(t.strays, place)
		}
		t.cells[place].bound += uint32(tops[i]/(bottoms[i]+float32(t.perWord)*float32(known/allShares))) + 2
	}
}

// chooseBest chooses at least the n places that have the greatest bounds, and returns the others.
func (t *threadSearch) chooseBest(places []uint32, n int) (rest []uint32) {
	// A bucket is the exponent of a bound and the first five bits of its fraction.
	bucketOf := func(bound uint32) int {
		exponent := bits.Len32(bound|32) - 6
		return (exponent<<5 + int(bound>>exponent)) % len(t.histogram)
	}
	clear(t.histogram[:])
	for _, place := range places {
		t.histogram[bucketOf(t.cells[place].bound)]++
	}
	least, count := len(t.histogram), 0
	for ; least > 0 && count < n; count += int(t.histogram[least]) {
		least--
	}
	chosen := 0
	for i, place := range places {
		if cell := &t.cells[place]; bucketOf(cell.bound) >= least {
			places[i], places[chosen], cell.bound = places[chosen], place, 0
			chosen++
		}
	}
	t.chosen = append(t.chosen[:0], places[:chosen]...)
	return places[chosen:]
}

// chooseRest chooses the other places whose bounds reach least, and clears the cells.
func (t *threadSearch) chooseRest(least uint32) {
	t.chosen = t.chosen[:0]
	for _, place := range t.matched {
		at := max(place, Reach) - Reach
		cells := (*[5]placeCell)(t.cells[at:])
		if max(cells[0].bound, cells[1].bound, cells[2].bound, cells[3].bound, cells[4].bound) >= least {
			for i := range cells {
				if cells[i].bound >= least {
					t.chosen = append(t.chosen, at+uint32(i))
				}
			}
		}
		*cells = [5]placeCell{}
	}
	for _, place := range t.strays {
		if t.cells[place].bound >= least {
			t.chosen = append(t.chosen, place)
		}
		t.cells[place] = placeCell{}
	}
}

// scoreChosen scores the chosen places exactly, one term at a time, and offers them.
func (t *threadSearch) scoreChosen() {
	scored, n := slices.Grow(t.scored[:0], len(t.chosen))[:len(t.chosen)], 0
	t.scratch.touched += t.threads.Touch(t.chosen)
	for _, place := range t.chosen {
		p := &scored[n]
		if !t.threads.Neighbourhood(place, &p.Neighbourhood) || !t.scopes[p.Scope].contains(p.Doc) {
			continue
		}
		if set := t.candidates[p.Scope]; set == nil || set.Contains(p.Doc) {
			p.length, p.sum = p.Length(), 0
			n++
		}
	}
	t.scored = scored[:n]
	cells, first := t.cells, 0
	for term := 0; term < len(t.ends) && n > 0; term++ {
		matches := t.matches[first:t.ends[term]]
		for _, m := range matches {
			cells[m.place].tf = uint16(m.tf)
		}
		for i := range t.scored {
			p := &t.scored[i]
			own := uint32(cells[p.Places[2]].tf)
			if tf := lent(uint32(cells[p.Places[0]].tf), uint32(cells[p.Places[1]].tf), own, uint32(cells[p.Places[3]].tf), uint32(cells[p.Places[4]].tf)); tf > 0 {
				p.sum = t.accumulateLent(p.sum, &t.scoring[term], &p.Neighbourhood, p.length, own, tf)
			}
		}
		for _, m := range matches {
			cells[m.place].tf = 0
		}
		first = t.ends[term]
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
