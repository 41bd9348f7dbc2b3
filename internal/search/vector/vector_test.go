package vector

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/limit"
)

func gaussian(r *rand.Rand, dimensions int) []float32 {
	v := make([]float32, dimensions)
	for i := range v {
		v[i] = float32(r.NormFloat64())
	}
	return v
}

// shapes make a vector, some of them by changing a base that a whole matrix shares.
var shapes = map[string]func(r *rand.Rand, base []float32) []float32{
	"gaussian":   func(r *rand.Rand, base []float32) []float32 { return gaussian(r, len(base)) },
	"duplicates": func(_ *rand.Rand, base []float32) []float32 { return base },
	"near ties": func(r *rand.Rand, base []float32) []float32 {
		v, noise := gaussian(r, len(base)), float32(math.Pow(10, -float64(2+r.IntN(5))))
		for i := range v {
			v[i] = base[i] + noise*v[i]
		}
		return v
	},
	"one huge component": func(r *rand.Rand, base []float32) []float32 {
		v := gaussian(r, len(base))
		v[0] = float32(math.Pow(10, 2+3*r.Float64()))
		return v
	},
	"tiny and huge norms": func(r *rand.Rand, base []float32) []float32 {
		v, scale := gaussian(r, len(base)), []float32{1e-42, 1e-30, 1e30, 5e37}[r.IntN(4)]
		v[0] = 1
		for i := range v {
			v[i] *= scale
		}
		return v
	},
	"sparse": func(r *rand.Rand, base []float32) []float32 {
		v := make([]float32, len(base))
		for range 3 {
			v[r.IntN(len(v))] = float32(r.NormFloat64())
		}
		return v
	},
	// As in the embeddings of many real models, every vector leans the same way.
	"shared outliers": func(r *rand.Rand, base []float32) []float32 {
		v := gaussian(r, len(base))
		v[0] -= float32(math.Sqrt(float64(len(v))))
		v[len(v)/2] += 8
		return v
	},
	// Every component rounds the same way, so the error lines up with a query and meets its bound.
	"aligned errors": func(r *rand.Rand, base []float32) []float32 {
		v := slices.Repeat([]float32{float32(40+r.IntN(3)) + 0.49 + 0.02*r.Float32()}, len(base))
		v[r.IntN(len(v))] = 127
		return v
	},
}

func oracle(a, b []float32) float64 {
	var dot, aa, bb float64
	for i := range a {
		x, y := float64(a[i]), float64(b[i])
		dot, aa, bb = dot+x*y, aa+x*x, bb+y*y
	}
	return dot / math.Sqrt(aa) / math.Sqrt(bb)
}

func matrixOf(t testing.TB, rows ...[]float32) *Matrix {
	m := NewMatrix(len(rows[0]), 0)
	for _, row := range rows {
		if err := m.Append(row); err != nil {
			t.Fatal(err)
		}
	}
	return m
}

func usePortableKernels(t testing.TB) {
	dots, sums := fourDots, laneSums
	fourDots, laneSums = portableFourDots, portableLaneSums
	t.Cleanup(func() { fourDots, laneSums = dots, sums })
}

func TestTopKEqualsBruteForce(t *testing.T) {
	for _, kernels := range []string{"native", "portable"} {
		for name, shape := range shapes {
			t.Run(kernels+"/"+name, func(t *testing.T) {
				if kernels == "portable" {
					usePortableKernels(t)
				}
				for _, dimensions := range []int{1, 2, 3, 17, 64, 65, 200} {
					checkAgainstOracle(t, rand.New(rand.NewPCG(1, uint64(dimensions))), shape, dimensions)
				}
			})
		}
	}
}

func checkAgainstOracle(t *testing.T, r *rand.Rand, shape func(*rand.Rand, []float32) []float32, dimensions int) {
	const tolerance = 1e-13
	base := gaussian(r, dimensions)
	var parts []Part
	for _, size := range []int{batch + 30, 1, 40} {
		rows := make([][]float32, size)
		for i := range rows {
			rows[i] = shape(r, base)
		}
		parts = append(parts, Part{Matrix: matrixOf(t, rows...)})
	}
	parts[0].Eligible = func(row int) bool { return row%3 != 0 }

	for _, query := range [][]float32{shape(r, base), gaussian(r, dimensions), slices.Repeat([]float32{1}, dimensions)} {
		cosines := map[[2]int]float64{}
		var descending []float64
		for p, part := range parts {
			for _, row := range part.appendEligible(nil, 0, part.Matrix.Len()) {
				cosine := oracle(query, part.Matrix.Row(row))
				cosines[[2]int{p, row}] = cosine
				descending = append(descending, cosine)
			}
		}
		slices.Sort(descending)
		slices.Reverse(descending)

		all, err := TopK(t.Context(), query, math.MaxInt, parts)
		if err != nil || len(all) != len(cosines) {
			t.Fatalf("%d dimensions: %d of %d rows, %v", dimensions, len(all), len(cosines), err)
		}
		for i, hit := range all {
			own, eligible := cosines[[2]int{hit.Part, hit.Row}]
			if !eligible || !(math.Abs(hit.Score-own) <= tolerance && math.Abs(hit.Score-descending[i]) <= tolerance) {
				t.Fatalf("%d dimensions: hit %d is %+v; its cosine is %v and that place's is %v", dimensions, i, hit, own, descending[i])
			}
		}
		for _, k := range []int{1, 20} {
			want := k
			for want < len(all) && all[want].Score == all[k-1].Score {
				want++
			}
			if got, err := TopK(t.Context(), query, k, parts); err != nil || !slices.Equal(got, all[:want]) {
				t.Fatalf("%d dimensions: top %d is %v, %v; want %v", dimensions, k, got, err, all[:want])
			}
		}
	}
}

func TestBoundsHoldTheCosine(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	closest := 0.0
	for _, dimensions := range []int{1, 5, 516, 1536, limit.Dimensions} {
		// Equal components make the largest dot product that codes can have.
		vectors := [][]float32{slices.Repeat([]float32{1}, dimensions), slices.Repeat([]float32{-3}, dimensions)}
		for _, name := range []string{"gaussian", "one huge component", "tiny and huge norms", "sparse", "aligned errors"} {
			vectors = append(vectors, shapes[name](r, vectors[0]))
		}
		m := matrixOf(t, vectors...)
		rows, dots := Part{}.appendEligible(nil, 0, m.Len()), make([]int32, m.Len())
		for q, query := range vectors {
			probe := newProbe(query, m.rows[q].norm)
			codeDots(dots, probe.codes, m.codes, rows)
			for row, dot := range dots {
				low, high := probe.bounds(m, row, dot)
				cosine := oracle(query, vectors[row])
				if !(low <= cosine && cosine <= high) {
					t.Errorf("%d dimensions, vectors %d and %d: %v is outside [%v, %v]", dimensions, q, row, cosine, low, high)
				}
				closest = max(closest, math.Abs(2*cosine-low-high)/(high-low))
			}
		}
	}
	if closest < 0.95 {
		t.Errorf("the worst error was %.2f of its bound, so this data would not catch a bound that is too tight", closest)
	}
}

func TestKernelsGiveTheSameBits(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	var queries [][]float32
	var parts []Part
	var native [][]Hit
	for dimensions := 1; dimensions < 200; dimensions += 3 {
		query := gaussian(r, dimensions)
		part := Part{Matrix: matrixOf(t, gaussian(r, dimensions), gaussian(r, dimensions), gaussian(r, dimensions))}
		hits, _ := TopK(t.Context(), query, 2, []Part{part})
		queries, parts, native = append(queries, query), append(parts, part), append(native, hits)
	}
	usePortableKernels(t)
	for i, query := range queries {
		if hits, _ := TopK(t.Context(), query, 2, parts[i:i+1]); len(hits) < 2 || !slices.Equal(hits, native[i]) {
			t.Errorf("%d dimensions: portable %v, native %v", len(query), hits, native[i])
		}
	}
}

func TestFirstPassRulesOutMostRows(t *testing.T) {
	for _, name := range []string{"gaussian", "shared outliers"} {
		r := rand.New(rand.NewPCG(4, 4))
		rows := make([][]float32, 1000)
		for i := range rows {
			rows[i] = shapes[name](r, make([]float32, 768))
		}
		m := matrixOf(t, rows...)
		candidates, err := shortlist(t.Context(), newProbe(rows[0], m.rows[0].norm), 10, []Part{{Matrix: m}})
		if err != nil || len(candidates) < 10 || len(candidates) > 150 {
			t.Errorf("%s: %d candidates for the best 10 of 1,000, %v", name, len(candidates), err)
		}
	}
}

func TestBadVectorsAreRefused(t *testing.T) {
	m := matrixOf(t, []float32{1, 2})
	for name, v := range map[string][]float32{
		"empty":        nil,
		"zero":         {0, float32(math.Copysign(0, -1))},
		"NaN":          {1, float32(math.NaN())},
		"infinite":     {float32(math.Inf(-1)), 1},
		"too long":     slices.Repeat([]float32{1}, limit.Dimensions+1),
		"other length": {1, 2, 3},
	} {
		_, searching := TopK(t.Context(), v, 1, []Part{{Matrix: m}})
		if appending := m.Append(v); !errors.Is(appending, base.ErrInvalid) || !errors.Is(searching, base.ErrInvalid) {
			t.Errorf("%s: Append gave %v and TopK %v", name, appending, searching)
		}
		if err := Check(v); errors.Is(err, base.ErrInvalid) == (name == "other length") {
			t.Errorf("%s: Check gave %v", name, err)
		}
	}
	if m.Len() != 1 {
		t.Errorf("refused vectors left %d rows", m.Len())
	}
}

func TestTopKHonoursItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := TopK(ctx, []float32{1}, 1, []Part{{Matrix: matrixOf(t, []float32{1})}}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkMatrix(b *testing.B) {
	r := rand.New(rand.NewPCG(5, 5))
	rows := make([][]float32, 10000)
	for i := range rows {
		rows[i] = gaussian(r, 1536)
	}
	parts, query := []Part{{Matrix: matrixOf(b, rows...)}}, gaussian(r, 1536)
	search := func(b *testing.B) {
		for b.Loop() {
			if _, err := TopK(b.Context(), query, 20, parts); err != nil {
				b.Fatal(err)
			}
		}
	}
	b.Run("top 20", search)
	b.Run("top 20, portable", func(b *testing.B) { usePortableKernels(b); search(b) })
	b.Run("fill", func(b *testing.B) {
		for b.Loop() {
			m := NewMatrix(1536, len(rows))
			for _, row := range rows {
				if err := m.Append(row); err != nil {
					b.Fatal(err)
				}
			}
		}
	})
}
