package vector

import "math"

// rounding says how a unit vector v was rounded to the integers c:
//
//	v = v̂ + o + e, where v̂ = step·c and |e| = lost
//
// o holds a row's outliers, which are kept exactly and have the code zero. A query u has none, so
//
//	u·v − (û·v̂ + u·o) = u·e + (u − û)·v̂
//
// e is zero at the outliers, so it meets only u′, the rest of u. By Cauchy–Schwarz, and since
// |v̂| ≤ 1 + lost(v),
//
//	|u·v − (û·v̂ + u·o)| ≤ |u′|·lost(v) + lost(u)·(1 + lost(v))
//
// The sum in û·v̂ is of integers and is exact. lost is measured, not estimated, so the bound holds
// for any data: rows that round badly cost time, never correctness.
type rounding struct{ step, lost float64 }

// slack covers float64's own rounding, in the bound and in the exact score. Each is a sum of at
// most 2^14 terms whose magnitudes add up to about 1, and so is off by less than 2^-38.
const slack = 0x1p-30

// outlier is a component of more than outlierRatio times its row's root mean square. Many models
// have a few in every vector, which would leave the rest only a handful of codes. Without them a
// row loses at most outlierRatio/254, and fewer than one component in twenty can be one.
type outlier struct {
	dimension int32
	value     float32
}

const outlierRatio = 4.5

// quantise rounds v, whose length is norm, to codes between -levels and levels. It leaves out the
// components whose magnitude is above ceiling, and appends them to outliers.
func quantise[Code int8 | int16](codes []Code, outliers []outlier, v []float32, norm, ceiling float64, levels int) (rounding, []outlier) {
	largest, most := uint32(1), magnitude(float32(min(ceiling, math.MaxFloat32)))
	for _, x := range v {
		if size := magnitude(x); size > largest && size <= most {
			largest = size
		}
	}
	scale := float64(levels) / float64(math.Float32frombits(largest))

	var squares float64
	codes = codes[:len(v)]
	for i, x := range v {
		if magnitude(x) > most {
			codes[i], outliers = 0, append(outliers, outlier{int32(i), x})
			continue
		}
		scaled := float64(x) * scale
		code := scaled + wholeOnly - wholeOnly
		codes[i] = Code(code)
		squares += (scaled - code) * (scaled - code)
	}
	step := 1 / (scale * norm)
	return rounding{step: step, lost: step * math.Sqrt(squares)}, outliers
}

// wholeOnly is too large to have a fraction, so adding it rounds. That is faster than math.Round.
const wholeOnly = 0x1.8p52

// magnitude orders finite values by size, in integer arithmetic.
func magnitude(x float32) uint32 { return math.Float32bits(x) &^ (1 << 31) }

// probe is a query, ready for the first pass.
type probe struct {
	values []float32
	norm   float64
	codes  []int16
	rounding
}

func newProbe(query []float32, norm float64) *probe {
	// The finest codes whose dot product with any row fits an int32: at least 1,032 levels.
	levels := min(math.MaxInt16, math.MaxInt32/(math.MaxInt8*len(query)))
	p := &probe{values: query, norm: norm, codes: make([]int16, padded(len(query)))}
	p.rounding, _ = quantise(p.codes, nil, query, norm, math.Inf(1), levels)
	return p
}

// bounds returns an interval that holds the cosine of a row, given the dot product of the codes.
func (p *probe) bounds(m *Matrix, row int, dot int32) (low, high float64) {
	r := &m.rows[row]
	estimate := p.step * r.step * float64(dot)
	elsewhere := 1.0 // |u′|
	if r.outliersFrom < r.outliersTo {
		var sum, squares float64
		for _, o := range m.outliers[r.outliersFrom:r.outliersTo] {
			x := float64(p.values[o.dimension])
			sum, squares = sum+x*float64(o.value), squares+x*x
		}
		estimate += sum / (p.norm * r.norm)
		elsewhere = math.Sqrt(1 + slack - squares/(p.norm*p.norm))
	}
	margin := elsewhere*r.lost + p.lost*(1+r.lost) + slack
	return estimate - margin, estimate + margin
}

// cosine is the exact score of a row.
func (p *probe) cosine(m *Matrix, row int) float64 {
	return max(-1, min(1, floatDot(p.values, m.Row(row))/(p.norm*m.rows[row].norm)))
}
