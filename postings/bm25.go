package postings

import "math"

const (
	defaultK1 = 1.2
	defaultB  = 0.75
	// referenceLength stands in for the average length when a query uses no statistics.
	referenceLength = 32
	// These keep every sum finite.
	maxK1     = 1000
	maxWeight = 1 << 60
)

// bm25 is what scoring needs besides a term's weight.
//
// Every contribution to a score is rounded to a multiple of one small power of two, chosen so
// that all sums of them fit a float64 exactly. Sums then do not depend on the order of addition,
// which pruning varies, and a bound is never out by a rounding error.
type bm25 struct {
	flat    float64 // k1 * (1 - b)
	perWord float64 // k1 * b / average length
	ceiling float64 // a power of two above every score; the grid is its last bit
}

func newBM25(k1, b, averageLength, totalWeight float64) bm25 {
	_, exponent := math.Frexp(max(totalWeight, 1))
	return bm25{flat: k1 * (1 - b), perWord: k1 * b / averageLength, ceiling: math.Ldexp(1, exponent)}
}

// contribution is what a term adds to a document's score. It never grows with length.
// The conversion forbids a fused multiply-add, which some processors would round differently.
func (m *bm25) contribution(weight float64, tf, length uint32) float64 {
	f := float64(tf)
	return weight*f/(f+m.flat+float64(m.perWord*float64(length))) + m.ceiling - m.ceiling
}

func idf(df, n int) float64 {
	return math.Log1p((float64(max(n-df, 0)) + 0.5) / (float64(df) + 0.5))
}

// setting returns value, up to a limit, or else the default when it is not positive.
func setting(value, byDefault, limit float64) float64 {
	if value > 0 {
		return min(value, limit)
	}
	return byDefault
}
