package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/sealdex/sealdex/engine/search"
)

func init() {
	register(70, "vectors", "the exact top 20 of 10,000 vectors of 1,536 dimensions", vectorRows)
}

const (
	vectorCount      = 10000
	vectorDimensions = 1536
	vectorQueries    = 100
	nearestK         = 20
	vectorModel      = "bench"
)

// embeddings are unit vectors, and an instance that holds them under their row numbers.
type embeddings struct {
	vectors, queries [][]float32
	in               *instance
}

func vectorRows(b *bench) error {
	if simdDot == nil {
		return skipped("its float32 peer needs AVX2")
	}
	even, err := b.newEmbeddings(nil)
	if err != nil {
		return err
	}
	// Real models' vectors share a direction, much of it in a few components. That is the hard
	// case for a quantised pass: the cosines lie close together and the components do not.
	lean := unitVector(rand.New(rand.NewPCG(corpusSeed, 1)), nil)
	lean[100], lean[700], lean[1200] = -1.4, 0.45, 0.3
	leaning, err := b.newEmbeddings(lean)
	if err != nil {
		return err
	}
	b.note("Vectors are Gaussian. Leaning ones add a shared direction with three large components, for a mean cosine of about 0.75. " +
		"The cold load is the first search after opening, which unseals and quantises every vector.")

	for _, set := range []struct {
		*embeddings
		work string
	}{{even, "Exact top 20 vectors"}, {leaning, "Exact top 20 leaning vectors"}} {
		scan := floatScan{slices.Concat(set.vectors...), simdDot}
		if err := set.compare(b, set.work, "SIMD float32 scan", scan.nearest, fasterBy(4)); err != nil {
			return err
		}
	}
	if err := even.coldLoad(b); err != nil {
		return err
	}
	peer, err := b.newPgvector(even.vectors)
	if err != nil {
		return err
	}
	return even.compare(b, "Exact top 20 vectors", "pgvector without an index", peer.nearest, fasterBy(20))
}

// unitVector returns the direction of lean plus Gaussian noise of length about 1.
func unitVector(r *rand.Rand, lean []float32) []float32 {
	v := make([]float32, vectorDimensions)
	copy(v, lean)
	for i := range v {
		v[i] += float32(r.NormFloat64() / math.Sqrt(vectorDimensions))
	}
	norm := float32(math.Sqrt(exactDot(v, v)))
	for i := range v {
		v[i] /= norm
	}
	return v
}

func exactDot(a, b []float32) (sum float64) {
	for i := range a {
		sum += float64(a[i]) * float64(b[i])
	}
	return sum
}

func (b *bench) newEmbeddings(lean []float32) (e *embeddings, err error) {
	r := rand.New(rand.NewPCG(corpusSeed, 0))
	e = &embeddings{}
	records := make([]search.Record, vectorCount)
	for row := range records {
		e.vectors = append(e.vectors, unitVector(r, lean))
		records[row] = search.Record{ID: strconv.Itoa(row), Vector: e.vectors[row], Model: vectorModel}
	}
	for range vectorQueries {
		e.queries = append(e.queries, unitVector(r, lean))
	}
	e.in, err = b.filledInstance(records)
	return e, err
}

func (e *embeddings) rank(query []float32) ([]search.Ranked, error) {
	ranking, err := e.in.messages().Rank(e.in.ctx, search.Query{Vector: query, Model: vectorModel, Limit: nearestK})
	return ranking.Hits, err
}

// compare times a peer, and checks that at each place its row has the cosine that Sealdex gave.
func (e *embeddings) compare(b *bench, work, against string, peer func([]float32) ([]int, error), t target) error {
	sealdex, other := newTrial("vectors", e.queries, e.rank), newTrial(against, e.queries, peer)
	if err := alternate(sealdex, other); err != nil {
		return err
	}
	ours, hits, theirs, rows := sealdex.timings(), sealdex.answers, other.timings(), other.answers
	const float32Rounding = 1e-5
	for q, query := range e.queries {
		agree := slices.EqualFunc(hits[q], rows[q], func(hit search.Ranked, row int) bool {
			own, err := strconv.Atoi(hit.ID)
			return err == nil && math.Abs(hit.Score-exactDot(query, e.vectors[own])) < float32Rounding &&
				math.Abs(hit.Score-exactDot(query, e.vectors[row])) < float32Rounding
		})
		if !agree || len(hits[q]) != nearestK {
			return fmt.Errorf("vector query %d: Sealdex and the %s disagree", q, against)
		}
	}
	b.add(percentiles(work, against, ours, theirs, t, target{}, false)...)
	return nil
}

func (e *embeddings) coldLoad(b *bench) error {
	searchOnce := func() (time.Duration, error) {
		return timeOnce("vector load", func() error {
			_, err := e.rank(e.queries[0])
			return err
		})
	}
	took, err := medians(3, func() (time.Duration, error) {
		if err := e.in.reopen(); err != nil {
			return 0, err
		}
		return searchOnce()
	}, searchOnce)
	if err != nil {
		return err
	}
	b.add(row{work: "Cold load of the vectors", against: "itself, loaded", ours: duration(took[0]), theirs: duration(took[1])})
	return nil
}
