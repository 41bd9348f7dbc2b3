package rank

import (
	"cmp"
	"math"
	"slices"
	"sync"
)

// A selection keeps the best k of the hits that follow a position. It gathers twice that many, and
// then drops the worse half, which costs about what a heap would.
type selection struct {
	view  *View
	k     int
	after *position
	// floor is a score below which no hit will be kept.
	floor   float64
	kept    []timedHit
	trimmed bool // the first k are in order
	// batch is hits that have been gathered, and not offered yet.
	batch []hit
}

// A timedHit carries its time, since equal scores are common and a time is a cache miss away.
type timedHit struct {
	hit
	time int64
}

var selections = sync.Pool{New: func() any { return new(selection) }}

func (v *View) selection(k int, after *position) *selection {
	s := selections.Get().(*selection)
	*s = selection{view: v, k: k, after: after, floor: math.Inf(-1), kept: s.kept[:0], batch: s.batch}
	return s
}

func (s *selection) compare(a, b timedHit) int {
	if a.Score == b.Score && a.time != b.time {
		return cmp.Compare(b.time, a.time)
	}
	return s.view.compare(a.hit, b.hit)
}

func (s *selection) offer(h hit) {
	if h.Score < s.floor || !s.view.follows(h, s.after) {
		return
	}
	timed := timedHit{h, s.view.time(refOf(h))}
	if s.trimmed && s.compare(timed, s.kept[s.k-1]) > 0 {
		return
	}
	s.kept = append(s.kept, timed)
	if len(s.kept)/2 == s.k {
		s.trim()
	}
}

// gather adds a hit to the batch, and asks for its time, so that the cache misses of many overlap.
func (s *selection) gather(h hit) {
	s.view.parts[h.Scope].Segment.Prefetch(h.Doc)
	s.batch = append(s.batch, h)
}

func (s *selection) offerBatch() {
	for _, h := range s.batch {
		s.offer(h)
	}
}

func (s *selection) trim() {
	slices.SortFunc(s.kept, s.compare)
	if len(s.kept) >= s.k {
		s.kept, s.floor, s.trimmed = s.kept[:s.k], max(s.floor, s.kept[s.k-1].Score), true
	}
}

// sorted ends the selection.
func (s *selection) sorted() []hit {
	s.trim()
	hits := make([]hit, len(s.kept))
	for i, h := range s.kept {
		hits[i] = h.hit
	}
	s.view, s.after = nil, nil
	selections.Put(s)
	return hits
}
