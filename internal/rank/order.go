package rank

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/sealdex/sealdex/postings"
)

// A hit is a scored document. Its Scope is the number of a part of the view.
// Every ranking has one order: the higher score, then the newer record, then the smaller ID.
type hit = postings.Hit

func refOf(h hit) ref { return ref{h.Scope, h.Doc} }

func (d ref) scored(score float64) hit { return hit{Score: score, Scope: d.part, Doc: d.doc} }

func refsOf(hits []hit) []ref {
	docs := make([]ref, len(hits))
	for i, h := range hits {
		docs[i] = refOf(h)
	}
	return docs
}

// compare is negative when a ranks before b.
func (v *View) compare(a, b hit) int {
	switch {
	case a.Score > b.Score:
		return -1
	case a.Score < b.Score:
		return 1
	}
	if c := cmp.Compare(v.time(refOf(b)), v.time(refOf(a))); c != 0 {
		return c
	}
	return v.compareIDs(refOf(a), refOf(b))
}

// A position is a place in that order, which means the same in any view.
type position struct {
	score float64
	time  int64
	id    string
}

func (v *View) position(h hit) *position {
	return &position{h.Score, v.time(refOf(h)), v.id(refOf(h))}
}

// follows reports whether h ranks after p. Everything follows nil.
func (v *View) follows(h hit, p *position) bool {
	if p == nil {
		return true
	}
	if h.Score != p.score {
		return h.Score < p.score
	}
	if t := v.time(refOf(h)); t != p.time {
		return t < p.time
	}
	return strings.Compare(v.id(refOf(h)), p.id) > 0
}

// following returns the end of a sorted list that ranks after p.
func (v *View) following(hits []hit, p *position) []hit {
	start, _ := slices.BinarySearchFunc(hits, p, func(h hit, p *position) int {
		if v.follows(h, p) {
			return 1
		}
		return -1
	})
	return hits[start:]
}

// A ranking is documents in order.
type ranking interface {
	// top returns the best k that follow after, or all if there are fewer. k is positive.
	top(k int, after *position) ([]hit, error)
}

// A selection keeps the best k of the hits that follow a position.
type selection struct {
	view  *View
	k     int
	after *position
	// floor is a score below which no hit will be kept.
	floor float64
	kept  []hit // once there are k, a heap with the worst on top
}

func (v *View) selection(k int, after *position) *selection {
	return &selection{view: v, k: k, after: after, floor: math.Inf(-1), kept: make([]hit, 0, min(k, 1024))}
}

func (s *selection) offer(h hit) {
	if h.Score >= s.floor {
		s.consider(h)
	}
}

func (s *selection) consider(h hit) {
	full := len(s.kept) == s.k
	if full && s.view.compare(h, s.kept[0]) > 0 || !s.view.follows(h, s.after) {
		return
	}
	if full {
		s.sink(0, h)
	} else if s.kept = append(s.kept, h); len(s.kept) < s.k {
		return
	} else {
		for i := s.k/2 - 1; i >= 0; i-- {
			s.sink(i, s.kept[i])
		}
	}
	s.floor = s.kept[0].Score
}

// sink puts h at or below place i of the heap.
func (s *selection) sink(i int, h hit) {
	for child := 2*i + 1; child < len(s.kept); i, child = child, 2*child+1 {
		if child+1 < len(s.kept) && s.view.compare(s.kept[child+1], s.kept[child]) > 0 {
			child++
		}
		if s.view.compare(s.kept[child], h) < 0 {
			break
		}
		s.kept[i] = s.kept[child]
	}
	s.kept[i] = h
}

func (s *selection) sorted() []hit {
	slices.SortFunc(s.kept, s.view.compare)
	return s.kept
}

// newest is the ranking of the empty query.
type newest struct {
	view     *View
	eligible eligibility
}

func (n newest) top(k int, after *position) ([]hit, error) {
	best := n.view.selection(k, after)
	// Later parts tend to be newer, and taking them first leaves the rest little to displace.
	for part, docs := range slices.Backward(n.eligible) {
		for doc := range docs.all() {
			best.offer(hit{Scope: uint32(part), Doc: doc})
		}
	}
	return best.sorted(), nil
}

// listed is a ranking that is already known in full.
type listed struct {
	view *View
	hits []hit
}

func (l listed) top(k int, after *position) ([]hit, error) {
	hits := l.view.following(l.hits, after)
	return slices.Clip(hits[:min(k, len(hits))]), nil
}
