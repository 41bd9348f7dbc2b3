package vector

const (
	block = 64 // codes in one step of the scan: a cache line
	lanes = 16 // independent sums in a floating-point dot product
)

func padded(dimensions int) int { return (dimensions + block - 1) / block * block }

// The kernels. A processor with SIMD replaces them at start by ones that give the same bits.
var (
	fourDots = portableFourDots
	laneSums = portableLaneSums
)

// codeDots sets dots[i] to the dot product of query and row rows[i] of codes.
//
// It walks the four quarters of the list together. A processor prefetches each stream by itself,
// and four of them draw about twice as much from memory as one does.
func codeDots(dots []int32, query []int16, codes []int8, rows []int) {
	quarter, last, width := (len(rows)+3)/4, len(rows)-1, len(query)
	for a := range quarter {
		b, c, d := min(a+quarter, last), min(a+2*quarter, last), min(a+3*quarter, last)
		four := fourDots(query, codes[rows[a]*width:], codes[rows[b]*width:], codes[rows[c]*width:], codes[rows[d]*width:])
		dots[a], dots[b], dots[c], dots[d] = four[0], four[1], four[2], four[3]
	}
}

func portableFourDots(query []int16, a, b, c, d []int8) [4]int32 {
	a, b, c, d = a[:len(query)], b[:len(query)], c[:len(query)], d[:len(query)]
	var sumA, sumB, sumC, sumD int32
	for i, code := range query {
		q := int32(code)
		sumA += q * int32(a[i])
		sumB += q * int32(b[i])
		sumC += q * int32(c[i])
		sumD += q * int32(d[i])
	}
	return [4]int32{sumA, sumB, sumC, sumD}
}

// floatDot is the same on every processor, so replicas agree on scores and ties: the order of the
// sums is fixed, and a product of float32s is exact in float64, fused or not.
func floatDot(a, b []float32) float64 {
	whole := len(a) / lanes * lanes
	var sum float64
	for _, lane := range laneSums(a[:whole], b[:whole]) {
		sum += lane
	}
	for i := whole; i < len(a); i++ {
		sum += float64(a[i]) * float64(b[i])
	}
	return sum
}

// portableLaneSums adds the product of components i to lane i mod lanes.
func portableLaneSums(a, b []float32) (sums [lanes]float64) {
	b = b[:len(a)]
	for i, x := range a {
		sums[i%lanes] += float64(x) * float64(b[i])
	}
	return sums
}
