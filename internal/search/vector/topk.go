package vector

import (
	"cmp"
	"container/heap"
	"context"
	"math"
	"slices"
	"sort"
)

// Part is the eligible rows of one matrix.
type Part struct {
	Matrix *Matrix
	// Eligible is asked once a row. Nil admits every row.
	Eligible func(row int) bool
}

// Hit is a row of parts[Part] and its cosine, which depends on the two vectors alone.
type Hit struct {
	Part, Row int
	Score     float64
}

// batch is how many rows are scanned or scored between looks at the context.
const batch = 512

// TopK returns the k best eligible rows, best first, and every row that ties with the last, so that
// the caller can break ties. It refuses a query that fails Check or whose length is not every matrix's.
func TopK(ctx context.Context, query []float32, k int, parts []Part) ([]Hit, error) {
	norm, err := checkedNorm(query)
	if err != nil {
		return nil, err
	}
	for _, part := range parts {
		if err := part.Matrix.checkLength(query); err != nil {
			return nil, err
		}
	}
	if k <= 0 {
		return nil, nil
	}
	probe := newProbe(query, norm)
	candidates, err := shortlist(ctx, probe, k, parts)
	if err != nil {
		return nil, err
	}

	best := leaders{k: k}
	hits := candidates[:0]
	for i, hit := range candidates {
		if hit.Score < best.cut() {
			break
		}
		if i%batch == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		hit.Score = probe.cosine(parts[hit.Part].Matrix, hit.Row)
		best.offer(hit.Score)
		hits = append(hits, hit)
	}
	return ranked(hits, best.cut()), nil
}

// shortlist returns every row that could be among the best k, with the most that it could score,
// highest first. A row is left out only when k others are certain to beat it.
func shortlist(ctx context.Context, probe *probe, k int, parts []Part) ([]Hit, error) {
	var candidates []Hit
	certain := leaders{k: k}
	rows, dots := make([]int, 0, batch), make([]int32, batch)
	for p, part := range parts {
		m := part.Matrix
		for first := 0; first < m.Len(); first += batch {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			rows = part.appendEligible(rows[:0], first, min(first+batch, m.Len()))
			codeDots(dots, probe.codes, m.codes, rows)
			for i, row := range rows {
				if low, high := probe.bounds(m, row, dots[i]); high >= certain.cut() {
					certain.offer(low)
					candidates = append(candidates, Hit{Part: p, Row: row, Score: high})
				}
			}
		}
	}
	return ranked(candidates, certain.cut()), nil
}

func (p Part) appendEligible(rows []int, from, to int) []int {
	for row := from; row < to; row++ {
		if p.Eligible == nil || p.Eligible(row) {
			rows = append(rows, row)
		}
	}
	return rows
}

// ranked keeps the hits that reach cut, and sorts them.
func ranked(hits []Hit, cut float64) []Hit {
	hits = slices.DeleteFunc(hits, func(h Hit) bool { return h.Score < cut })
	slices.SortFunc(hits, func(a, b Hit) int {
		return cmp.Or(cmp.Compare(b.Score, a.Score), a.Part-b.Part, a.Row-b.Row)
	})
	return hits
}

// leaders tracks the k highest scores offered, in a min-heap.
type leaders struct {
	k int
	sort.Float64Slice
}

func (l *leaders) Push(score any) { l.Float64Slice = append(l.Float64Slice, score.(float64)) }
func (l *leaders) Pop() any       { panic("a leader is only ever replaced") }

// cut is the kth highest score, or -Inf while there are fewer.
func (l *leaders) cut() float64 {
	if l.Len() < l.k {
		return math.Inf(-1)
	}
	return l.Float64Slice[0]
}

func (l *leaders) offer(score float64) {
	if l.Len() < l.k {
		heap.Push(l, score)
	} else if score > l.cut() {
		l.Float64Slice[0] = score
		heap.Fix(l, 0)
	}
}
