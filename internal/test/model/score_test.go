package model

import (
	"math"
	"slices"
	"strings"

	"github.com/sealdex/sealdex/engine/search"
)

// scores holds the score of every record that a search should find, by ID.
type scores map[string]float64

// bm25 scores the records that have a question's words, with statistics over the eligible ones.
func (m model) bm25(q question) scores {
	k1, b := 1.2, 0.75
	if m.threaded {
		k1, b = 0.9, 0.4
	}
	eligible := m.eligible(q)
	var total float64
	holders := map[string]float64{}
	for _, rec := range eligible {
		words := strings.Fields(rec.Text)
		total += float64(len(words))
		slices.Sort(words)
		for _, word := range slices.Compact(words) {
			holders[word]++
		}
	}

	own, n := scores{}, float64(len(eligible))
	for _, rec := range eligible {
		if !q.hasWords(rec) {
			continue
		}
		length := float64(len(strings.Fields(rec.Text)))
		for _, word := range q.sought() {
			if holds(rec, word) {
				tf := float64(strings.Count(rec.Text, word))
				idf := math.Log(1 + (n-holders[word]+0.5)/(holders[word]+0.5))
				own[rec.ID] += idf * tf * (k1 + 1) / (tf + k1*(1-b+b*length*n/total))
			}
		}
	}
	return own
}

// byText adds to each message a share of its neighbours' scores. A loose question, which is only
// bare words, then finds a message by its neighbours alone.
func (m model) byText(q question) scores {
	own, found := m.bm25(q), scores{}
	loose := !q.allWords && len(q.phrase) == 0 && len(q.minus) == 0
	for _, rec := range m.eligible(q) {
		score := own[rec.ID]
		if m.threaded {
			before, after := m.around(q, rec, 1)
			for _, neighbour := range slices.Concat(before, after) {
				score += 0.3 * own[neighbour.ID]
			}
		}
		if q.matches(rec) || loose && score > 0 {
			found[rec.ID] = score
		}
	}
	return found
}

// byVector gives the cosine of each eligible record that the question's model embedded.
func (m model) byVector(q question) scores {
	found := scores{}
	for _, rec := range m.eligible(q) {
		if rec.Model == q.embedder {
			found[rec.ID] = dot(rec.Vector, q.vector) / math.Sqrt(dot(rec.Vector, rec.Vector)*dot(q.vector, q.vector))
		}
	}
	return found
}

func dot(a, b []float32) (sum float64) {
	for i := range a {
		sum += float64(a[i]) * float64(b[i])
	}
	return sum
}

// fuse is reciprocal rank fusion. What a minus excludes is in neither ranking.
func fuse(q question, rankings ...[]search.Hit) scores {
	found := scores{}
	for _, hits := range rankings {
		rank := 0.0
		for _, hit := range hits {
			if !holds(hit.Record, q.minus...) {
				rank++
				found[hit.ID] += 1 / (60 + rank)
			}
		}
	}
	return found
}
