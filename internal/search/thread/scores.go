package thread

import (
	"sync"

	"github.com/sealdex/sealdex/postings"
)

// share is how much of each adjacent message's score a message gains.
const share = 0.3

// Boosted adds in a fixed order, and the conversion forbids a fused multiply-add, so that it
// rounds alike everywhere. It never falls when an argument rises.
func Boosted(own, before, after float64) float64 { return own + float64(share*(before+after)) }

// Scores is neighbour rescoring. An answer seldom repeats the words of its question, so a message
// scores its own BM25 plus a boost: 0.3 of the BM25 of the nearest eligible message on each side.
// For the query "printer driver", in a thread whose third message is outside the filter:
//
//	                              own   score
//	A  hello                       0    0 + 0.3 × 4 = 1.2
//	B  which printer driver?       4    4 + 0.3 × 1 = 4.3
//	C  (not eligible)
//	D  my printer takes hplip      1    1 + 0.3 × 4 = 2.2
//	E  thanks                      0    0 + 0.3 × 1 = 0.3
//
// B and D are neighbours, as they would be if C had never been written. A and E are found with no
// word of the query, unless the query is strict: it has a phrase or a minus, or wants all words.
//
// Finding neighbours costs more than scoring, so most are never looked for. Each message is
// visited on behalf of the best match among itself and its two neighbours: A, B and D for B, and E
// for D. Nothing visited for D can score more than 1 + 0.3 × (1 + 1) = 1.6. So once the page's
// lowest score is above 1.6, D is passed over without a step in either direction.
//
// A neighbour that the host's Check rejects gives no boost. Scores knows nothing of Check, so
// under one its scores are upper bounds, which the caller lowers: with B rejected, D falls to 1.
type Scores struct {
	overlay  *Overlay
	eligible Eligible
	strict   bool

	matches []postings.Hit
	places  []uint32  // of each match
	own     []float64 // by place; all zeros between uses
}

var idleScores = sync.Pool{New: func() any { return new(Scores) }}

// NewScores takes every match, with its own score, from appendMatches. Call Release when done.
func NewScores(o *Overlay, eligible Eligible, strict bool, appendMatches func([]postings.Hit) []postings.Hit) *Scores {
	s := idleScores.Get().(*Scores)
	s.overlay, s.eligible, s.strict = o, eligible, strict
	if len(s.own) < o.places() {
		s.own = make([]float64, o.places()+o.places()/8)
	}
	s.matches, s.places = appendMatches(s.matches[:0]), s.places[:0]
	for _, h := range s.matches {
		place := o.Place(Doc{h.Scope, h.Doc})
		s.own[place], s.places = h.Score, append(s.places, uint32(place))
	}
	s.own[0] = 0 // the place of messages in no thread, and of a neighbour that does not exist
	return s
}

// Release ends the use of s.
func (s *Scores) Release() {
	for _, place := range s.places {
		s.own[place] = 0
	}
	s.overlay, s.eligible = nil, nil
	idleScores.Put(s)
}

// Matches returns how many messages have a score of their own.
func (s *Scores) Matches() int { return len(s.matches) }

// Neighbour returns the nearest eligible message in one direction, and its own score. That is
// zero if there is none.
func (s *Scores) Neighbour(d Doc, direction int) postings.Hit {
	place := s.overlay.Step(s.overlay.Place(d), direction, s.eligible)
	if place == 0 {
		return postings.Hit{}
	}
	return s.hit(place, s.own[place])
}

func (s *Scores) hit(place int, score float64) postings.Hit {
	d := s.overlay.At(place)
	return postings.Hit{Score: score, Scope: d.Part, Doc: d.Doc}
}

// Each visits, once, every message that scores *floor or more, and some others.
func (s *Scores) Each(floor *float64, visit func(postings.Hit)) {
	o := s.overlay
	for i, match := range s.matches {
		own := match.Score
		if Boosted(own, own, own) < *floor {
			continue
		}
		place := int(s.places[i])
		previous, next := o.Step(place, Earlier, s.eligible), o.Step(place, Later, s.eligible)
		before, after := s.own[previous], s.own[next]
		if own >= before && own >= after {
			match.Score = Boosted(own, before, after)
			visit(match)
		}
		if s.mayGain(previous, before, own, *floor) {
			// Between two equal matches, a message is the earlier one's to visit.
			if beyond := s.own[o.Step(previous, Earlier, s.eligible)]; beyond < own {
				visit(s.hit(previous, Boosted(before, beyond, own)))
			}
		}
		if s.mayGain(next, after, own, *floor) {
			if beyond := s.own[o.Step(next, Later, s.eligible)]; beyond <= own {
				visit(s.hit(next, Boosted(after, own, beyond)))
			}
		}
	}
}

// mayGain reports whether the message at place could reach the floor on behalf of a match beside it.
func (s *Scores) mayGain(place int, own, match, floor float64) bool {
	return place != 0 && own < match && (own > 0 || !s.strict) && Boosted(own, match, match) >= floor
}
