package vector

const (
	block = 64 // codes in one step of the scan: a cache line
	lanes = 16 // independent sums in a floating-point dot product
)

func padded(dimensions int) int { return (dimensions + block - 1) / block * block }

// The kernels. A processor with SIMD replaces them at start by ones that give the same bits.
var (
	codeDots = portableCodeDots
	laneSums = portableLaneSums
)

// portableCodeDots sets dots[i] to the dot product of query and row rows[i] of codes.
func portableCodeDots(dots []int32, query []int16, codes []int8, rows []int) {
	for i, row := range rows {
		var even, odd int32
		for q, c := query, codes[row*len(query):]; len(q) >= 4 && len(c) >= 4; q, c = q[4:], c[4:] {
			even += int32(q[0])*int32(c[0]) + int32(q[2])*int32(c[2])
			odd += int32(q[1])*int32(c[1]) + int32(q[3])*int32(c[3])
		}
		dots[i] = even + odd
	}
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
