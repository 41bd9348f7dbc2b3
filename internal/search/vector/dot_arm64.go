//go:build !purego

package vector

// Every arm64 processor has NEON.
func init() { fourDots, laneSums = checkedFourDots, neonLaneSums }

func checkedFourDots(query []int16, a, b, c, d []int8) [4]int32 {
	n := len(query)
	return neonFourDots(query, &a[:n][0], &b[:n][0], &c[:n][0], &d[:n][0])
}

// neonFourDots needs rows as long as the query, whose length is a positive multiple of block.
//
//go:noescape
func neonFourDots(query []int16, a, b, c, d *int8) (dots [4]int32)

// neonLaneSums needs slices of one length, a multiple of lanes.
//
//go:noescape
func neonLaneSums(a, b []float32) (sums [lanes]float64)
