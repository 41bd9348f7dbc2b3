//go:build !purego

package vector

import "golang.org/x/sys/cpu"

func init() {
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		fourDots, laneSums = checkedFourDots, avx2LaneSums
	}
}

func checkedFourDots(query []int16, a, b, c, d []int8) [4]int32 {
	n := len(query)
	return avx2FourDots(query, &a[:n][0], &b[:n][0], &c[:n][0], &d[:n][0])
}

// avx2FourDots needs rows as long as the query, whose length is a positive multiple of block.
//
//go:noescape
func avx2FourDots(query []int16, a, b, c, d *int8) (dots [4]int32)

// avx2LaneSums needs slices of one length, a multiple of lanes.
//
//go:noescape
func avx2LaneSums(a, b []float32) (sums [lanes]float64)
