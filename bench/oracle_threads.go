package main

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/search/query"
)

// The documented ranking of a threaded corpus.
const chatK1, chatLengthShare, neighbourShare = 0.9, 0.4, 0.3

// A threadOracle scores every match, and lends to every neighbour.
type threadOracle struct {
	*plainArrays
	lengths    []float64 // by document, as a multiple of the average
	neighbours map[string][]string
}

func newThreadOracle(w *workload) *threadOracle {
	o := &threadOracle{plainArrays: w.arrays(), neighbours: map[string][]string{}}
	for _, norm := range o.norms {
		o.lengths = append(o.lengths, (norm/k1-1+lengthShare)/lengthShare)
	}
	latest := map[string]string{}
	for _, r := range slices.SortedFunc(slices.Values(w.records), func(a, b search.Record) int {
		return cmp.Or(a.Time.Compare(b.Time), strings.Compare(a.ID, b.ID))
	}) {
		thread := r.Tags.Get(conversationTag)
		if before, ok := latest[thread]; ok {
			o.neighbours[before], o.neighbours[r.ID] = append(o.neighbours[before], r.ID), []string{before}
		}
		latest[thread] = r.ID
	}
	return o
}

func (o *threadOracle) matching(text string) map[string]float64 {
	own := map[string]float64{}
	for _, term := range query.Parse(o.tokenizer, text, query.Options{}).Terms {
		list := o.postings[term.Text]
		n, df := float64(len(o.ids)), float64(len(list))
		weight := term.Weight * (chatK1 + 1) * math.Log(1+(n-df+0.5)/(df+0.5))
		for _, at := range list {
			tf := float64(at.tf)
			own[o.ids[at.doc]] += weight * tf / (tf + chatK1*(1-chatLengthShare+chatLengthShare*o.lengths[at.doc]))
		}
	}
	scores := maps.Clone(own)
	for id, score := range own {
		for _, neighbour := range o.neighbours[id] {
			scores[neighbour] += neighbourShare * score
		}
	}
	return scores
}

// check holds each hit to its own score, and to the score that its place should have.
func (o *threadOracle) check(m mix, answers [][]search.Ranked) error {
	const rounding = 1e-9
	for i, got := range answers {
		scores := o.matching(m.queries[i])
		best := slices.Sorted(maps.Values(scores))
		slices.Reverse(best)
		if want := min(topK, len(best)); len(got) != want {
			return fmt.Errorf("%q has %d hits, and should have %d", m.queries[i], len(got), want)
		}
		for place, hit := range got {
			if math.Abs(hit.Score-scores[hit.ID]) > rounding || math.Abs(hit.Score-best[place]) > rounding {
				return fmt.Errorf("hit %d of %q is %v, and should score %v", place+1, m.queries[i], hit, best[place])
			}
			delete(scores, hit.ID) // so that it cannot come twice
		}
	}
	return nil
}
