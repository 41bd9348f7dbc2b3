package rank

import "sync"

// neighbourShare is how much of each adjacent message's score a message gains. An answer seldom
// repeats the words of its question.
const neighbourShare = 0.3

// withNeighbours adds in a fixed order, and the conversion forbids a fused multiply-add, so that
// it rounds alike everywhere. It never falls when an argument rises.
func withNeighbours(own, before, after float64) float64 {
	return own + float64(neighbourShare*(before+after))
}

// threaded is the ranking in which a message gains from the eligible messages next to it. It
// takes no account of Check: see settling.
type threaded struct {
	*words
	weave *weave
	*scratch
}

// scratch is the memory for scoring every match. Between uses, own is all zeros.
type scratch struct {
	matches []hit
	places  []uint32  // of each match
	own     []float64 // by place
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func borrowScratch() *scratch { return scratches.Get().(*scratch) }
func (s *scratch) giveBack()  { scratches.Put(s) }

func newThreaded(w *words, weave *weave) *threaded {
	t := &threaded{words: w, weave: weave, scratch: borrowScratch()}
	if len(t.own) < weave.places() {
		t.own = make([]float64, weave.places()+weave.places()/8)
	}
	t.matches, t.places = w.appendScored(t.matches[:0]), t.places[:0]
	for _, h := range t.matches {
		place := weave.place(refOf(h))
		t.own[place], t.places = h.Score, append(t.places, uint32(place))
	}
	t.own[0] = 0 // the place of messages in no thread, and of a neighbour that does not exist
	return t
}

func (t *threaded) release() {
	for _, place := range t.places {
		t.own[place] = 0
	}
	t.giveBack()
}

// ownScore is the score of a candidate without its neighbours.
func (t *threaded) ownScore(d ref) float64 {
	if place := t.weave.place(d); place != 0 {
		return t.own[place]
	}
	return t.scorer.Score(int(d.part), d.doc)
}

func (t *threaded) top(k int, after *position) ([]hit, error) {
	best := t.view.selection(k, after)
	// Neighbours only add, so the k-th best score without them is a floor to start from.
	if after == nil && len(t.matches) > 2*k {
		best.floor = t.scorer.Top(k, t.where)[k-1].Score
	}
	t.each(&best.floor, best.offer)
	return best.sorted(), nil
}

// each visits, once, every message that scores *floor or more, and some others.
//
// A message is visited on behalf of the best match among itself and its two neighbours. So a match
// can be passed over unless three of its score would reach the floor.
func (t *threaded) each(floor *float64, visit func(hit)) {
	w := t.weave
	for i, match := range t.matches {
		own := match.Score
		if withNeighbours(own, own, own) < *floor {
			continue
		}
		place := int(t.places[i])
		previous, next := w.step(place, earlier, t.eligible), w.step(place, later, t.eligible)
		before, after := t.own[previous], t.own[next]
		if own >= before && own >= after {
			visit(refOf(match).scored(withNeighbours(own, before, after)))
		}
		if t.mayGain(previous, before, own, *floor) {
			// Between two equal matches, a message is the earlier one's to visit.
			if beyond := t.own[w.step(previous, earlier, t.eligible)]; beyond < own {
				visit(w.at(previous).scored(withNeighbours(before, beyond, own)))
			}
		}
		if t.mayGain(next, after, own, *floor) {
			if beyond := t.own[w.step(next, later, t.eligible)]; beyond <= own {
				visit(w.at(next).scored(withNeighbours(after, own, beyond)))
			}
		}
	}
}

// mayGain reports whether the message at place could reach the floor on behalf of a match beside it.
func (t *threaded) mayGain(place int, own, match, floor float64) bool {
	return place != 0 && own < match && (own > 0 || !t.query.Strict) && withNeighbours(own, match, match) >= floor
}

// A loan is the score of a neighbour, or zero.
type loan struct {
	from  ref
	score float64
}

func (t *threaded) loan(d ref, direction int) loan {
	place := t.weave.step(t.weave.place(d), direction, t.eligible)
	if place == 0 {
		return loan{}
	}
	return loan{t.weave.at(place), t.own[place]}
}
