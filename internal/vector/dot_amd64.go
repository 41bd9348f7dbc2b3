//go:build !purego

package vector

import "golang.org/x/sys/cpu"

func init() {
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		codeDots, laneSums = avx2CodeDots, avx2LaneSums
	}
}

// lookahead is how many rows ahead the scan prefetches. The processor cannot guess which rows a
// filter admits, and stops guessing at each page.
const lookahead = 2

func avx2CodeDots(dots []int32, query []int16, codes []int8, rows []int) {
	width := len(query)
	for i, row := range rows {
		upcoming := rows[min(i+lookahead, len(rows)-1)]
		dots[i] = avx2CodeDot(query, codes[row*width:(row+1)*width], &codes[upcoming*width])
	}
}

// avx2CodeDot needs slices of one length, a positive multiple of block.
//
//go:noescape
func avx2CodeDot(query []int16, row []int8, prefetch *int8) int32

// avx2LaneSums needs slices of one length, a multiple of lanes.
//
//go:noescape
func avx2LaneSums(a, b []float32) (sums [lanes]float64)
