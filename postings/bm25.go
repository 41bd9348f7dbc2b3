package postings

import "math"

const (
	defaultK1 = 1.2
	defaultB  = 0.75
	// referenceLength stands in for the average length when a query uses no statistics.
	referenceLength = 32
	// These keep every sum finite.
	maxK1       = 1000
	maxWeight   = 1 << 60
	maxAllBonus = 4
	maxBoost    = 16
)

// points are a score in whole units. The unit is a power of two, chosen for each query so that
// every score fits pointBits. So a score does not depend on the order of addition, which pruning
// varies, and a bound is never out by a rounding error.
type points int64

const (
	pointBits = 43
	// maxPoints is reached only in a forged index that has a document in many planes of a term.
	maxPoints = 2<<pointBits - 1
)

// bm25 is what scoring needs besides a term's weight.
type bm25 struct {
	flat    float64 // k1 * (1 - b)
	perWord float64 // k1 * b / average length
	unit    float64 // the score of one point
}

func newBM25(k1, b, averageLength, greatestScore float64) bm25 {
	_, exponent := math.Frexp(max(greatestScore, 1))
	return bm25{flat: k1 * (1 - b), perWord: k1 * b / averageLength, unit: math.Ldexp(1, exponent-pointBits)}
}

// contribution is what a term adds to a document's score, given its weight in points. It is
// positive and never grows with length. The inner conversion forbids a fused multiply-add, which
// some processors would round differently.
func (m *bm25) contribution(weight, tf, length float64) points {
	return 1 + points(weight*tf/(tf+m.flat+float64(m.perWord*length)))
}

func (m *bm25) scoreOf(p points) float64 { return float64(p) * m.unit }

// IDF is the inverse document frequency of a term that df of n documents hold.
func IDF(df, n int) float64 {
	return math.Log1p((float64(max(n-df, 0)) + 0.5) / (float64(df) + 0.5))
}

// setting returns value, up to a limit, or else the default when it is not positive.
func setting(value, byDefault, limit float64) float64 {
	if value > 0 {
		return min(value, limit)
	}
	return byDefault
}

// An accumulator is a document's score so far, in one word so that adding a term is one addition:
//
//	bound  45 bits: the most points that the terms so far can come to, with their bonuses
//	slack  10 bits: how much of that is for proximity, which only positions can confirm, in slackUnits
//	words   8 bits: the Words of those terms
type accumulator int64

const (
	wordBits       = 8
	slackBits      = 10
	boundShift     = wordBits + slackBits
	maxAccumulator = accumulator(maxPoints) << boundShift
)

func (a accumulator) bound() points { return points(a >> boundShift) }
func (a accumulator) slack() points { return points(a >> wordBits & (1<<slackBits - 1)) }
func (a accumulator) words() uint8  { return uint8(a) }

func (a accumulator) plus(gain accumulator, words uint8) accumulator {
	return min(a+gain, maxAccumulator) | accumulator(words)
}

// gainOf returns what adds sure points and some slack to an accumulator.
func (s *Scorer) gainOf(sure, slack points) accumulator {
	return accumulator((sure+slack*s.slackUnit)<<boundShift | slack<<wordBits)
}

// formGain is what a document gains if it holds a term in the form that earns the bonus.
func (s *Scorer) formGain(t *scoringTerm, l *lookup) accumulator {
	if !l.alwaysWritten && l.firstHolder == l.endHolder {
		return 0
	}
	return s.gainOf(t.formBonus, 0)
}

// pairGain is what a document may gain from the pairs in which a term is the lighter, given the
// term's contribution. It can only if it holds a heavier term.
func (s *Scorer) pairGain(t *scoringTerm, contribution points) accumulator {
	if t.pairSlack == 0 {
		return 0
	}
	return s.gainOf(0, points(float64(contribution)*t.pairSlack)+2)
}
