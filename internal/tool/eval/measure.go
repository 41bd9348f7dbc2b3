package eval

import (
	"maps"
	"math"
	"slices"
)

// ndcgDepth is the rank at which nDCG is cut.
const ndcgDepth = 10

// Options say how to run a set.
type Options struct {
	// K is the depth of recall.
	K int
	// Language is that of the corpus, by its Snowball name, or "none".
	Language string
	// Threaded lets a message gain from its neighbours in its conversation.
	Threaded bool
	// Authors tells each engine who wrote each document: Sealdex as its author tag, and Postgres as
	// words of its text.
	Authors bool
	// Check gives Sealdex's queries a Check that allows everything.
	Check bool
	// Operators makes Sealdex read the operators in a query as a search box does.
	Operators bool
	// Searched is called after each query.
	Searched func()
}

func (o Options) depth() int { return max(o.K, ndcgDepth) }

// Result is one ranker's means over the queries of a set.
type Result struct {
	Engine  string  `json:"engine"`
	Ranker  string  `json:"ranker"`
	Queries int     `json:"queries"`
	NDCG    float64 `json:"ndcg_at_10"`
	K       int     `json:"k"`
	Recall  float64 `json:"recall_at_k"`
}

// add takes one query's ranking into the means.
func (r *Result) add(q Query, ranked []string) {
	r.Queries++
	r.NDCG += (ndcg(q.Grades, ranked) - r.NDCG) / float64(r.Queries)
	r.Recall += (recall(q.Grades, ranked[:min(r.K, len(ranked))]) - r.Recall) / float64(r.Queries)
}

// ndcg has gains that are linear in the grade, as trec_eval's are.
func ndcg(grades map[string]float64, ranked []string) float64 {
	gains := make([]float64, len(ranked))
	for i, id := range ranked {
		gains[i] = grades[id]
	}
	ideal := slices.Sorted(maps.Values(grades))
	slices.Reverse(ideal)
	return discounted(gains) / discounted(ideal)
}

func discounted(gains []float64) (sum float64) {
	for i, gain := range gains[:min(ndcgDepth, len(gains))] {
		sum += gain / math.Log2(float64(i+2))
	}
	return sum
}

func recall(grades map[string]float64, ranked []string) float64 {
	found := 0
	for _, id := range ranked {
		if grades[id] > 0 {
			found++
		}
	}
	return float64(found) / float64(len(grades))
}
