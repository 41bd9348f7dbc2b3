package main

import (
	"cmp"
	"slices"
)

// floatScan is a brute-force search as vector libraries do it: unit vectors end to end in one
// array, a SIMD dot product for each, and a short sorted list of the best.
type floatScan struct {
	values []float32
	dot    func(a, b []float32) float32
}

// simdDot is nil on a processor for which there is none.
var simdDot func(a, b []float32) float32

func (s floatScan) nearest(query []float32) ([]int, error) {
	type scored struct {
		row   int
		score float32
	}
	best := make([]scored, 0, nearestK+1)
	for row := range len(s.values) / len(query) {
		score := s.dot(query, s.values[row*len(query):][:len(query)])
		if len(best) < nearestK || score > best[nearestK-1].score {
			at, _ := slices.BinarySearchFunc(best, score, func(b scored, score float32) int { return cmp.Compare(score, b.score) })
			best = slices.Insert(best, at, scored{row, score})
			best = best[:min(len(best), nearestK)]
		}
	}
	rows := make([]int, len(best))
	for i, b := range best {
		rows[i] = b.row
	}
	return rows, nil
}
