package rank

import (
	"math"
	"slices"
)

// A selection keeps the best k of the hits that follow a position. Its heap is written out because
// container/heap is slower (BenchmarkSelection).
type selection struct {
	view  *View
	k     int
	after *position
	// floor is a score below which no hit will be kept.
	floor float64
	kept  []timedHit // once there are k, a heap with the worst on top
}

// A timedHit carries its time, since equal scores are common and a time is a cache miss away.
type timedHit struct {
	hit
	time int64
}

func (v *View) selection(k int, after *position) *selection {
	return &selection{view: v, k: k, after: after, floor: math.Inf(-1), kept: make([]timedHit, 0, min(k, 1024))}
}

func (s *selection) full() bool { return len(s.kept) == s.k }

// worse reports whether a ranks after b.
func (s *selection) worse(a, b *timedHit) bool {
	if a.Score != b.Score {
		return a.Score < b.Score
	}
	if a.time != b.time {
		return a.time < b.time
	}
	return s.view.compareIDs(refOf(a.hit), refOf(b.hit)) > 0
}

func (s *selection) offer(h hit) {
	if h.Score < s.floor || !s.view.follows(h, s.after) {
		return
	}
	timed := timedHit{h, s.view.time(refOf(h))}
	if !s.full() {
		s.kept = append(s.kept, timed)
		if !s.full() {
			return
		}
		s.heapify()
	} else if s.worse(&s.kept[0], &timed) {
		s.sink(s.kept, 0, timed)
	}
	s.floor = max(s.floor, s.kept[0].Score)
}

func (s *selection) heapify() {
	for i := len(s.kept)/2 - 1; i >= 0; i-- {
		s.sink(s.kept, i, s.kept[i])
	}
}

// sink puts h at or below place i of a heap.
func (s *selection) sink(heap []timedHit, i int, h timedHit) {
	for child := 2*i + 1; child < len(heap); i, child = child, 2*child+1 {
		if child+1 < len(heap) && s.worse(&heap[child+1], &heap[child]) {
			child++
		}
		if s.worse(&h, &heap[child]) {
			break
		}
		heap[i] = heap[child]
	}
	heap[i] = h
}

// sorted ends the selection.
func (s *selection) sorted() []hit {
	if !s.full() {
		s.heapify()
	}
	hits := make([]hit, len(s.kept))
	for i := range slices.Backward(hits) {
		hits[i] = s.kept[0].hit
		if i > 0 {
			s.sink(s.kept[:i], 0, s.kept[i])
		}
	}
	return hits
}
