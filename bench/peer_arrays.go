package main

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/search/analysis"
	"github.com/sealdex/sealdex/internal/search/query"
)

const k1, lengthShare = 1.2, 0.75

// plainArrays is BM25 with no compression and no pruning: an array of postings for each term, an
// array of scores and a heap. It has Sealdex's analyser, and none of its bonuses.
type plainArrays struct {
	tokenizer      *analysis.Tokenizer
	ids            []string // newest first, so that a tie goes to the smaller number
	records        []search.Record
	lengths, norms []float64
	averageLength  float64
	postings       map[string][]posting

	scores  []float64
	matches []uint32
}

type posting struct {
	doc, tf uint32
}

type scored struct {
	score float64
	doc   uint32
}

func (a scored) worse(b scored) bool { return a.score < b.score || a.score == b.score && a.doc > b.doc }

func newPlainArrays(records []search.Record) *plainArrays {
	english, _ := analysis.New("english") // it fails only for an unknown name
	p := &plainArrays{tokenizer: english.NewTokenizer(), postings: map[string][]posting{}, scores: make([]float64, len(records))}
	records = slices.Clone(records)
	slices.SortFunc(records, func(a, b search.Record) int { return cmp.Or(b.Time.Compare(a.Time), strings.Compare(a.ID, b.ID)) })
	p.records = records
	var terms []string
	var length, total int
	for doc, r := range records {
		terms, length = p.tokenizer.Terms(terms[:0], r.Text)
		for _, term := range terms {
			if list := p.postings[term]; len(list) > 0 && list[len(list)-1].doc == uint32(doc) {
				list[len(list)-1].tf++
			} else {
				p.postings[term] = append(list, posting{uint32(doc), 1})
			}
		}
		p.ids, p.lengths, total = append(p.ids, r.ID), append(p.lengths, float64(length)), total+length
	}
	p.averageLength = float64(total) / float64(len(records))
	for _, length := range p.lengths {
		p.norms = append(p.norms, k1*(1-lengthShare+lengthShare*length/p.averageLength))
	}
	return p
}

func (p *plainArrays) idf(df int) float64 {
	return math.Log(1 + (float64(len(p.ids)-df)+0.5)/(float64(df)+0.5))
}

// score fills scores and matches.
func (p *plainArrays) score(text string) {
	p.matches = p.matches[:0]
	for _, term := range query.Parse(p.tokenizer, text, query.Options{}).Terms {
		list := p.postings[term.Text]
		weight := term.Weight * (k1 + 1) * p.idf(len(list))
		for _, at := range list {
			if p.scores[at.doc] == 0 {
				p.matches = append(p.matches, at.doc)
			}
			p.scores[at.doc] += weight * float64(at.tf) / (float64(at.tf) + p.norms[at.doc])
		}
	}
}

func (p *plainArrays) rank(text string) ([]search.Ranked, error) {
	p.score(text)
	heap := make([]scored, topK) // the worst is on top, and any match beats a zero
	for _, doc := range p.matches {
		if s := (scored{p.scores[doc], doc}); heap[0].worse(s) {
			sink(heap, s)
		}
		p.scores[doc] = 0
	}
	ranked := make([]search.Ranked, min(topK, len(p.matches)))
	for last := topK - 1; last >= 0; last-- {
		if last < len(ranked) {
			ranked[last] = search.Ranked{ID: p.ids[heap[0].doc], Score: heap[0].score}
		}
		if last > 0 {
			sink(heap[:last], heap[last])
		}
	}
	return ranked, nil
}

// sink puts s in place of the top of the heap.
func sink(heap []scored, s scored) {
	i := 0
	for child := 1; child < len(heap); i, child = child, 2*child+1 {
		if child+1 < len(heap) && heap[child+1].worse(heap[child]) {
			child++
		}
		if !heap[child].worse(s) {
			break
		}
		heap[i] = heap[child]
	}
	heap[i] = s
}
