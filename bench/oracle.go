package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/search/analysis"
	"github.com/sealdex/sealdex/internal/search/query"
)

// The documented ranking, besides BM25.
const (
	chatK1, chatLengthShare = 0.9, 0.4

	formBonus, proximity, nearby = 0.05, 0.25, 5
	maxBonusWords, shortQuery    = 8, 3
)

// neighbourShares are those of the two messages before a message, its own, and those of the two after.
var neighbourShares = [...]float64{0.15, 0.3, 1, 0.3, 0.15}

// An oracle ranks queries of bare words as the docs say, by scoring every match.
type oracle struct {
	*plainArrays
	numbers map[string]int                // by ID
	words   [][]string                    // each document's source words, as terms
	written map[writtenTerm][]uint32      // the documents that have each
	around  [][len(neighbourShares)]int32 // each document's neighbours, or -1; nil without threads
}

type writtenTerm struct{ term, form string }

func newOracle(records []search.Record) *oracle {
	o := &oracle{plainArrays: newPlainArrays(records), numbers: map[string]int{}, written: map[writtenTerm][]uint32{}}
	for doc, r := range o.records {
		words := make([]string, 0, int(o.lengths[doc]))
		for token := range o.tokenizer.Tokens(r.Text, analysis.Plain) {
			key := writtenTerm{token.Term, token.Form}
			if docs := o.written[key]; len(docs) == 0 || docs[len(docs)-1] != uint32(doc) {
				o.written[key] = append(docs, uint32(doc))
			}
			if token.Word {
				words = append(words, token.Term)
			}
		}
		o.words, o.numbers[r.ID] = append(o.words, words), doc
	}
	return o
}

// threaded returns the oracle of the same records in a corpus that has threads.
func (o oracle) threaded() *oracle {
	threads := map[string][]int32{}
	for doc, r := range o.records {
		name := r.Tags.Get(conversationTag)
		threads[name] = append(threads[name], int32(doc))
	}
	o.around = make([][len(neighbourShares)]int32, len(o.records))
	for _, thread := range threads {
		slices.SortFunc(thread, func(a, b int32) int {
			return cmp.Or(o.records[a].Time.Compare(o.records[b].Time), strings.Compare(o.records[a].ID, o.records[b].ID))
		})
		padded := slices.Concat([]int32{-1, -1}, thread, []int32{-1, -1})
		for i, doc := range thread {
			copy(o.around[doc][:], padded[i:])
		}
	}
	return &o
}

func (o *oracle) saturated(tf, length float64) float64 {
	k1, b := k1, lengthShare
	if o.around != nil {
		k1, b = chatK1, chatLengthShare
	}
	return tf * (k1 + 1) / (tf + k1*(1-b+b*length/o.averageLength))
}

// addTerm adds a term's BM25 to the scores.
func (o *oracle) addTerm(scores []float64, list []posting, weight float64) {
	if o.around == nil {
		for _, at := range list {
			scores[at.doc] += weight * o.saturated(float64(at.tf), o.lengths[at.doc])
		}
		return
	}
	lent := map[int32]float64{}
	for _, at := range list {
		for i, doc := range o.around[at.doc] {
			lent[doc] += neighbourShares[i] * float64(at.tf)
		}
	}
	delete(lent, -1)
	for doc, tf := range lent {
		var length, shares float64
		for i, neighbour := range o.around[doc] {
			if neighbour < 0 {
				neighbour = doc
			}
			length, shares = length+neighbourShares[i]*o.lengths[neighbour], shares+neighbourShares[i]
		}
		scores[doc] += weight * o.saturated(tf, length/shares)
	}
}

func (o *oracle) closeness(doc uint32, lighter, heavier string) (sum float64) {
	words := o.words[doc]
	for i, word := range words {
		for distance := 1; word == lighter && distance <= nearby; distance++ {
			if i >= distance && words[i-distance] == heavier || i+distance < len(words) && words[i+distance] == heavier {
				sum += 1 / float64(distance*distance)
				break
			}
		}
	}
	return sum
}

// scores returns the score of each document.
func (o *oracle) scores(text string) []float64 {
	q, scores := query.Parse(o.tokenizer, text, query.Options{}), make([]float64, len(o.records))
	weights, ceiling, most := make([]float64, len(q.Terms)), o.saturated(math.MaxFloat32, 0), 0.0
	for i, term := range q.Terms {
		if list := o.postings[term.Text]; len(list) > 0 {
			weights[i] = term.Weight * o.idf(len(list))
			o.addTerm(scores, list, weights[i])
			most += weights[i] * ceiling
		}
	}
	var words []query.Word
	for _, word := range q.Words {
		if !slices.ContainsFunc(words, func(w query.Word) bool { return w.Term == word.Term }) {
			words = append(words, word)
		}
	}
	if len(words) > maxBonusWords {
		return scores
	}

	short, formBonus, proximity := len(words) <= shortQuery, formBonus, proximity
	if short {
		formBonus, proximity = 1/float64(len(words)), 1/float64(max(len(words)-1, 1))
	}
	words = slices.DeleteFunc(words, func(w query.Word) bool { return weights[w.Term] == 0 })
	slices.SortStableFunc(words, func(a, b query.Word) int { return cmp.Compare(weights[b.Term], weights[a.Term]) })
	held := make([]int, len(o.records))
	for i, word := range words {
		term, weight := q.Terms[word.Term].Text, weights[word.Term]
		for _, doc := range o.written[writtenTerm{term, word.Form}] {
			scores[doc] += formBonus * weight
		}
		for _, at := range o.postings[term] {
			for _, heavier := range words[:min(i, i*held[at.doc])] {
				scores[at.doc] += proximity * weight * o.saturated(o.closeness(at.doc, term, q.Terms[heavier.Term].Text), o.lengths[at.doc])
			}
			held[at.doc]++
		}
		most += weight * (formBonus + float64(i)*proximity*ceiling)
	}
	for doc, n := range held {
		if short && n > 1 && n == len(words) {
			scores[doc] += most
		}
	}
	return scores
}

// check holds each hit to its own score, and to the score that its place should have.
func (o *oracle) check(m mix, answers [][]search.Ranked) error {
	const rounding = 1e-7
	for i, got := range answers {
		scores := o.scores(m.queries[i])
		best := slices.DeleteFunc(slices.Clone(scores), func(score float64) bool { return score == 0 })
		slices.Sort(best)
		slices.Reverse(best)
		if want := min(topK, len(best)); len(got) != want {
			return fmt.Errorf("%q has %d hits, and should have %d", m.queries[i], len(got), want)
		}
		for place, hit := range got {
			doc, known := o.numbers[hit.ID]
			if !known || math.Abs(hit.Score-scores[doc]) > rounding || math.Abs(hit.Score-best[place]) > rounding {
				return fmt.Errorf("hit %d of %q is %v, and should score %v", place+1, m.queries[i], hit, best[place])
			}
			scores[doc] = 0 // so that it cannot come twice
		}
	}
	return nil
}
