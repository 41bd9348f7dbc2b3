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

// points are a score in whole units. The unit is a power of two, as small as lets every sum of a
// query's contributions fit a float64 exactly. So a score does not depend on the order of
// addition, which pruning varies, and a bound is never out by a rounding error.
type points int64

const (
	// pointBits is the bits that the weights of a query are scaled to fill between them.
	pointBits = 52
	// maxPoints is reached only in a forged index that has a document in many planes of a term.
	maxPoints = 2 << pointBits
)

// bm25 is what scoring needs besides a term's weight.
type bm25 struct {
	flat    float64 // k1 * (1 - b)
	perWord float64 // k1 * b / average length
	unit    float64 // the score of one point
}

func newBM25(k1, b, averageLength, totalWeight float64) bm25 {
	_, exponent := math.Frexp(max(totalWeight, 1))
	return bm25{flat: k1 * (1 - b), perWord: k1 * b / averageLength, unit: math.Ldexp(1, exponent-pointBits)}
}

// contribution is what a term adds to a document's score, given its weight in points. It is
// positive and never grows with length. The inner conversion forbids a fused multiply-add, which
// some processors would round differently.
func (m *bm25) contribution(weight float64, tf, length uint32) points {
	f := float64(tf)
	return 1 + points(weight*f/(f+m.flat+float64(m.perWord*float64(length))))
}

func (m *bm25) scoreOf(p points) float64 { return float64(p) * m.unit }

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
