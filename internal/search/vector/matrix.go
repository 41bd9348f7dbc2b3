// Package vector finds the exact nearest rows by cosine.
//
// A scan is limited by memory, so a [Matrix] keeps a copy of each row at one byte a component.
// [TopK] scans that copy, bounds each row's cosine from both sides, and reads the float32s of only
// those rows that the bounds cannot rule out. The proof of the bounds is in quantise.go.
package vector

import (
	"math"
	"slices"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/limit"
)

// Check refuses a vector that is empty, too long, all zeros, or holds NaN or an infinity.
func Check(v []float32) error {
	_, err := checkedNorm(v)
	return err
}

// checkedNorm returns the length of v. In float64 the square of a finite float32 neither overflows
// nor vanishes, so the one sum shows every fault.
func checkedNorm(v []float32) (float64, error) {
	if len(v) == 0 || len(v) > limit.Dimensions {
		return 0, base.Errorf(base.ErrInvalid, "the vector has %d dimensions; give 1 to %d", len(v), limit.Dimensions)
	}
	squares := floatDot(v, v)
	switch {
	case math.IsNaN(squares) || math.IsInf(squares, 0):
		return 0, base.Errorf(base.ErrInvalid, "the vector holds NaN or an infinity; embed the text again")
	case squares == 0:
		return 0, base.Errorf(base.ErrInvalid, "the vector is all zeros, so it has no direction; embed the text again")
	}
	return math.Sqrt(squares), nil
}

// Matrix holds vectors of one length. Once filled, it may be searched concurrently.
type Matrix struct {
	dimensions int
	values     []float32
	codes      []int8 // each row padded with zeros to a whole number of blocks
	outliers   []outlier
	rows       []rowFacts
}

type rowFacts struct {
	rounding
	norm                     float64
	outliersFrom, outliersTo int
}

// NewMatrix returns an empty matrix with room for about rows vectors; it grows past that.
func NewMatrix(dimensions, rows int) *Matrix {
	return &Matrix{
		dimensions: dimensions,
		values:     make([]float32, 0, rows*dimensions),
		codes:      make([]int8, 0, rows*padded(dimensions)),
		rows:       make([]rowFacts, 0, rows),
	}
}

// Append copies v in as row Len(). It refuses what Check does, and another length.
func (m *Matrix) Append(v []float32) error {
	if err := m.checkLength(v); err != nil {
		return err
	}
	norm, err := checkedNorm(v)
	if err != nil {
		return err
	}
	start, width := len(m.codes), padded(m.dimensions)
	m.codes = slices.Grow(m.codes, width)[:start+width]
	ceiling := outlierRatio * norm / math.Sqrt(float64(len(v)))
	rounded, outliers := quantise(m.codes[start:], m.outliers, v, norm, ceiling, math.MaxInt8)
	m.rows = append(m.rows, rowFacts{rounded, norm, len(m.outliers), len(outliers)})
	m.values, m.outliers = append(m.values, v...), outliers
	return nil
}

func (m *Matrix) checkLength(v []float32) error {
	if len(v) != m.dimensions {
		return base.Errorf(base.ErrInvalid, "the vector has %d dimensions and this model's have %d; use the same model for both",
			len(v), m.dimensions)
	}
	return nil
}

// Len is the number of rows.
func (m *Matrix) Len() int { return len(m.rows) }

// Dimensions is the length of each row.
func (m *Matrix) Dimensions() int { return m.dimensions }

// Row returns row i exactly as it was appended. Do not change it.
func (m *Matrix) Row(i int) []float32 {
	end := (i + 1) * m.dimensions
	return m.values[i*m.dimensions : end : end]
}

// Size is the bytes held.
func (m *Matrix) Size() int64 {
	return 4*int64(cap(m.values)) + int64(cap(m.codes)) + 8*int64(cap(m.outliers)) + 40*int64(cap(m.rows))
}
