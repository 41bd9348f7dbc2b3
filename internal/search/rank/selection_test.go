package rank

import (
	"container/heap"
	"math/rand/v2"
	"testing"
)

// standardHeap is a selection on container/heap.
type standardHeap struct{ *selection }

func (h standardHeap) Len() int           { return len(h.kept) }
func (h standardHeap) Less(i, j int) bool { return h.worse(&h.kept[i], &h.kept[j]) }
func (h standardHeap) Swap(i, j int)      { h.kept[i], h.kept[j] = h.kept[j], h.kept[i] }
func (h standardHeap) Push(x any)         { h.kept = append(h.kept, x.(timedHit)) }
func (h standardHeap) Pop() any {
	last := h.kept[len(h.kept)-1]
	h.kept = h.kept[:len(h.kept)-1]
	return last
}

// BenchmarkSelection is why selection has a heap of its own.
func BenchmarkSelection(b *testing.B) {
	const k = 200
	hits, random := make([]hit, 2000), rand.New(rand.NewPCG(1, 1))
	for i := range hits {
		hits[i] = hit{Score: random.Float64(), Doc: uint32(i)}
	}
	view := newIndex(b, plain, messages(make([]string, len(hits))...)...).View
	b.Run("own", func(b *testing.B) {
		for b.Loop() {
			best := view.selection(k, nil)
			for _, h := range hits {
				best.offer(h)
			}
			best.sorted()
		}
	})
	b.Run("standard", func(b *testing.B) {
		for b.Loop() {
			best := standardHeap{view.selection(k, nil)}
			for _, h := range hits {
				if !best.full() {
					heap.Push(best, timedHit{h, view.time(refOf(h))})
				} else if h.Score > best.kept[0].Score {
					best.kept[0] = timedHit{h, view.time(refOf(h))}
					heap.Fix(best, 0)
				}
			}
			for best.Len() > 0 {
				heap.Pop(best)
			}
		}
	})
}
