package rank

import (
	"slices"
	"sync"
)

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
	view     *View
	eligible eligibility
	weave    *weave
	// strict says that a message must match by its own words, because the query has a condition.
	strict bool
	*scratch
}

// scratch is the memory for scoring every match. Between uses, own is all zeros.
type scratch struct {
	matches []hit
	own     []float64 // by number in the weave
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func borrowScratch() *scratch { return scratches.Get().(*scratch) }
func (s *scratch) giveBack()  { scratches.Put(s) }

func newThreaded(w *words, weave *weave) *threaded {
	t := &threaded{view: w.view, eligible: w.eligible, weave: weave, strict: w.where != nil, scratch: borrowScratch()}
	if len(t.own) < len(weave.places) {
		t.own = make([]float64, len(weave.places)+len(weave.places)/8)
	}
	t.matches = w.appendScored(t.matches[:0])
	for _, h := range t.matches {
		t.own[weave.number(refOf(h))] = h.Score
	}
	return t
}

func (t *threaded) release() {
	for _, h := range t.matches {
		t.own[t.weave.number(refOf(h))] = 0
	}
	t.giveBack()
}

func (t *threaded) scoreAt(place int) float64 {
	if place == 0 {
		return 0
	}
	return t.own[t.weave.order[place]]
}

func (t *threaded) top(k int, after *position) ([]hit, error) {
	best := t.view.selection(k, after)
	t.each(&best.floor, best.offer)
	return best.sorted(), nil
}

// each visits, once, every message that scores *floor or more, and some others.
//
// A message is visited on behalf of the best match among itself and its two neighbours. So a match
// can be passed over unless three of its score would reach the floor.
func (t *threaded) each(floor *float64, visit func(hit)) {
	w := t.weave
	for _, match := range t.matches {
		own := match.Score
		if withNeighbours(own, own, own) < *floor {
			continue
		}
		place := int(w.places[w.number(refOf(match))])
		previous, next := w.step(place, earlier, t.eligible), w.step(place, later, t.eligible)
		before, after := t.scoreAt(previous), t.scoreAt(next)
		if own >= before && own >= after {
			visit(refOf(match).scored(withNeighbours(own, before, after)))
		}
		if t.mayGain(previous, before, own, *floor) {
			// Between two equal matches, a message is the earlier one's to visit.
			if beyond := t.scoreAt(w.step(previous, earlier, t.eligible)); beyond < own {
				visit(w.ref(w.order[previous]).scored(withNeighbours(before, beyond, own)))
			}
		}
		if t.mayGain(next, after, own, *floor) {
			if beyond := t.scoreAt(w.step(next, later, t.eligible)); beyond <= own {
				visit(w.ref(w.order[next]).scored(withNeighbours(after, own, beyond)))
			}
		}
	}
}

// mayGain reports whether the message at place could reach the floor on behalf of a match beside it.
func (t *threaded) mayGain(place int, own, match, floor float64) bool {
	return place != 0 && own < match && (own > 0 || !t.strict) && withNeighbours(own, match, match) >= floor
}

// A loan is the score of a neighbour, or zero.
type loan struct {
	from  ref
	score float64
}

func (t *threaded) loan(d ref, direction int) loan {
	place := t.weave.step(int(t.weave.places[t.weave.number(d)]), direction, t.eligible)
	if place == 0 {
		return loan{}
	}
	return loan{t.weave.ref(t.weave.order[place]), t.scoreAt(place)}
}

// settling is Check for a threaded ranking. A neighbour that Check rejects lends nothing, so a
// candidate's score is only an upper bound until its neighbours have been checked. Its settled
// score is held back until no candidate still to come could beat it.
type settling struct {
	run      *run
	threaded *threaded
	from     *candidates

	started, ended bool
	batch          int
	held, passed   []hit
}

func (s *settling) next(n int) ([]hit, error) {
	if !s.started {
		s.started = true
		if err := s.resume(); err != nil {
			return nil, err
		}
	}
	view := s.threaded.view
	for len(s.passed) < n && !s.ended {
		s.batch = nextBatch(s.batch, n-len(s.passed), checkBatch)
		batch, err := s.from.next(s.batch)
		if err == nil {
			err = s.settle(batch)
		}
		if err != nil {
			return nil, err
		}
		safe := len(s.held)
		if s.ended = len(batch) < s.batch; !s.ended || s.from.capped {
			safe -= len(view.following(s.held, s.from.frontier()))
		}
		s.passed = append(s.passed, takeFirst(&s.held, safe)...)
	}
	return takeFirst(&s.passed, n), nil
}

// resume finds what the page before was holding back: the candidates whose bounds came before
// its end and whose settled scores come after.
func (s *settling) resume() error {
	if s.from.from == (cursor{}) {
		return nil
	}
	if _, err := s.from.next(0); err != nil {
		return err
	}
	t, end := s.threaded, s.from.frontier()
	if end == nil {
		return nil
	}
	var straddling []hit
	t.each(&end.score, func(h hit) {
		alone := refOf(h).scored(t.own[t.weave.number(refOf(h))])
		if !t.view.follows(h, end) && t.view.follows(alone, end) {
			straddling = append(straddling, h)
		}
	})
	slices.SortFunc(straddling, t.view.compare)
	err := s.settle(straddling)
	s.held = t.view.following(s.held, end)
	return err
}

// settle checks candidates and their lenders in one call, and holds those that still score.
func (s *settling) settle(batch []hit) error {
	t, docs := s.threaded, refsOf(batch)
	loans := make([][2]loan, len(batch))
	for i, h := range batch {
		loans[i] = [2]loan{t.loan(refOf(h), earlier), t.loan(refOf(h), later)}
		for _, l := range loans[i] {
			if l.score > 0 {
				docs = append(docs, l.from)
			}
		}
	}
	if err := s.run.check(docs); err != nil {
		return err
	}
	lent := func(l loan) float64 {
		if l.score > 0 && s.run.allows(l.from) {
			return l.score
		}
		return 0
	}
	for i, d := range docs[:len(batch)] {
		score := withNeighbours(t.own[t.weave.number(d)], lent(loans[i][0]), lent(loans[i][1]))
		if score > 0 && s.run.allows(d) {
			s.held = append(s.held, d.scored(score))
		}
	}
	slices.SortFunc(s.held, t.view.compare)
	return nil
}
