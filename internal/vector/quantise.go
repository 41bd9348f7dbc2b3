package vector

import "math"

// rounding says how a unit vector u was rounded to the integers c:
//
//	u = step·c + e, and |e| = lost
//
// For a query u with rounded form û = step·c, and a row v with v̂ likewise,
//
//	u·v − û·v̂ = u·(v − v̂) + (u − û)·v̂
//
// and by Cauchy–Schwarz, with |u| = 1 and |v̂| ≤ 1 + lost(v),
//
//	|u·v − û·v̂| ≤ lost(v) + lost(u)·(1 + lost(v))
//
// The sum in û·v̂ is of integers and is exact. lost is measured, not estimated, so the bound holds
// for any data: rows that round badly cost time, never correctness.
type rounding struct{ step, lost float64 }

// slack covers float64's own rounding, in the bound and in the exact score. Each is a sum of at
// most 2^14 terms whose magnitudes add up to about 1, and so is off by less than 2^-38.
const slack = 0x1p-30

// bounds returns an interval that holds the cosine of two vectors whose codes have this dot product.
func bounds(query, row rounding, dot int32) (low, high float64) {
	estimate := query.step * row.step * float64(dot)
	margin := row.lost + query.lost*(1+row.lost) + slack
	return estimate - margin, estimate + margin
}

// queryLevels is the largest code that a query may use if its dot product with any row is to fit
// an int32. It is at least 1,032, so a query loses far less than a row does.
func queryLevels(dimensions int) int {
	return min(math.MaxInt16, math.MaxInt32/(math.MaxInt8*dimensions))
}

// quantise rounds v, whose length is norm, to codes between -levels and levels.
func quantise[Code int8 | int16](codes []Code, v []float32, norm float64, levels int) rounding {
	const signBit = 1 << 31
	var largest uint32 // finite magnitudes order as their bits do
	for _, x := range v {
		largest = max(largest, math.Float32bits(x)&^signBit)
	}
	scale := float64(levels) / float64(math.Float32frombits(largest))

	var squares float64
	codes = codes[:len(v)]
	for i, x := range v {
		scaled := float64(x) * scale
		code := math.RoundToEven(scaled)
		codes[i] = Code(code)
		squares += (scaled - code) * (scaled - code)
	}
	step := 1 / (scale * norm)
	return rounding{step: step, lost: step * math.Sqrt(squares)}
}
