package postings

import (
	"container/heap"
	"math/rand/v2"
	"testing"
)

type candidateHeap []candidate

func (h candidateHeap) Len() int           { return len(h) }
func (h candidateHeap) Less(i, j int) bool { return h[i].points < h[j].points }
func (h candidateHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *candidateHeap) Push(any)          {}
func (h *candidateHeap) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}

// BenchmarkBest200 sets the collector's buckets beside the standard library's heap.
func BenchmarkBest200(b *testing.B) {
	const k, windows, perWindow = 200, 4, 500
	random, found := rand.New(rand.NewPCG(1, 1)), make([]candidate, 64*windows*perWindow)
	for i := range found {
		found[i] = candidate{points: 1<<(pointBits-3) + points(random.Int64N(1<<(pointBits-2)))}
	}
	window := func(i int) []candidate { return found[i*perWindow%len(found):][:perWindow] }
	b.Run("buckets", func(b *testing.B) {
		x := &Index{n: 1, runs: []run{{end: 1}}, firstRun: []uint32{0}}
		c, scopes := new(collector), []*Scope{x.Scope(nil, nil)}
		for round := 0; b.Loop(); round++ {
			c.reset(scopes, k)
			for i := range windows {
				for _, f := range window(round*windows + i) {
					if f.points >= c.threshold {
						c.kept = append(c.kept, f)
						c.count(f.points)
					}
				}
				c.raise()
			}
			c.sorted()
		}
	})
	b.Run("heap", func(b *testing.B) {
		for round := 0; b.Loop(); round++ {
			best := make(candidateHeap, k)
			for i := range windows {
				for _, f := range window(round*windows + i) {
					if f.points > best[0].points {
						best[0] = f
						heap.Fix(&best, 0)
					}
				}
			}
			for len(best) > 0 {
				heap.Pop(&best)
			}
		}
	})
}
