package rank

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sealdex/sealdex/postings"
)

// A hit is a scored document. Its Scope is the number of a part of the view.
// Every ranking has one order: the higher score, then the newer record, then the smaller ID,
// then the earlier index.
type hit = postings.Hit

func refOf(h hit) ref { return ref{Part: h.Scope, Doc: h.Doc} }

func scored(d ref, score float64) hit { return hit{Score: score, Scope: d.Part, Doc: d.Doc} }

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
	return cmp.Or(v.compareIDs(refOf(a), refOf(b)), v.owner(refOf(a))-v.owner(refOf(b)))
}

// A position is a place in that order, which means the same in any view.
type position struct {
	score float64
	time  int64
	id    string
	owner int
}

func (v *View) position(h hit) *position {
	return &position{h.Score, v.time(refOf(h)), v.id(refOf(h)), v.owner(refOf(h))}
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
	return cmp.Or(strings.Compare(v.id(refOf(h)), p.id), v.owner(refOf(h))-p.owner) > 0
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

// listed is a ranking that is already known in full.
type listed struct {
	view *View
	hits []hit
}

func (l *listed) top(k int, after *position) ([]hit, error) {
	hits := l.view.following(l.hits, after)
	return slices.Clip(hits[:min(k, len(hits))]), nil
}
