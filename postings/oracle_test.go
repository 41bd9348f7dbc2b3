package postings_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/sealdex/sealdex/postings"
)

type document struct {
	id     string
	time   int64
	length int
	terms  []string
}

// A shard is an index beside the documents that it was made of, in its own numbering.
type shard struct {
	index   *postings.Index
	encoded []byte
	docs    []document
}

func (s *shard) Time(doc uint32) int64                { return s.docs[doc].time }
func (s *shard) AppendID(b []byte, doc uint32) []byte { return append(b, s.docs[doc].id...) }

func byTie(a, b *document) int {
	if a.time != b.time {
		return cmp.Compare(b.time, a.time)
	}
	return strings.Compare(a.id, b.id)
}

// indexOrder sorts positions as an index numbers their documents.
func indexOrder(docs []document, positions []uint32) []uint32 {
	slices.SortFunc(positions, func(i, j uint32) int {
		if a, b := &docs[i], &docs[j]; a.length == b.length {
			return byTie(a, b)
		}
		return docs[i].length - docs[j].length
	})
	return positions
}

type fataler interface {
	Fatalf(format string, args ...any)
}

func numbers(b *postings.Builder, terms ...string) (all []uint32) {
	for _, term := range terms {
		all = append(all, b.Number(term, term))
	}
	return all
}

// field makes source words of the first terms, some in a second form, and derives the rest.
func (d *document) field(b *postings.Builder) postings.Field {
	f := postings.Field{Derived: numbers(b, d.terms[d.length:]...)}
	for i, term := range d.terms[:d.length] {
		f.Words = append(f.Words, b.Number(term, term+[]string{"", "s"}[(i+d.length)%2]))
	}
	return f
}

func newShard(t fataler, docs []document) *shard {
	var b postings.Builder
	order := make([]uint32, len(docs))
	for i, d := range docs {
		b.Add(d.field(&b))
		order[i] = uint32(i)
	}
	s := &shard{docs: make([]document, len(docs))}
	for doc, position := range indexOrder(docs, order) {
		s.docs[doc] = docs[position]
	}
	var err error
	if s.encoded, err = b.AppendIndex(nil, order); err != nil {
		t.Fatalf("encoding: %v", err)
	}
	if s.index, err = postings.Open(s.encoded, len(docs)); err != nil {
		t.Fatalf("opening: %v", err)
	}
	return s
}

// where returns the set of the shard's documents that pass a test.
func (s *shard) where(test func(*document) bool) *postings.Set {
	set := postings.NewSet(len(s.docs))
	for doc := range s.docs {
		if test(&s.docs[doc]) {
			set.Add(uint32(doc))
		}
	}
	return set
}

func word(rank int) string { return fmt.Sprint("w", rank) }

// randomDocuments draws words by Zipf's law, and times from so few values that many tie.
func randomDocuments(random *rand.Rand, n, vocabulary, meanLength int) []document {
	zipf, words := rand.NewZipf(random, 1.1, 2, uint64(vocabulary-1)), make([]string, vocabulary)
	for i := range words {
		words[i] = word(i)
	}
	docs := make([]document, n)
	for i := range docs {
		terms := make([]string, int(random.ExpFloat64()*float64(meanLength)))
		for j := range terms {
			terms[j] = words[zipf.Uint64()]
		}
		length := max(0, len(terms)-random.IntN(2)) // a word may give several terms
		docs[i] = document{id: fmt.Sprint(i), time: random.Int64N(int64(n)/4+1) - 3, length: length, terms: terms}
	}
	return docs
}

func frequency(d *document, term *postings.Term) (tf int) {
	for _, t := range d.terms {
		if term.Forms == nil && (t == term.Text || term.FormPrefix && strings.HasPrefix(t, term.Text)) || slices.Contains(term.Forms, postings.Form{Term: t, Written: t}) {
			tf++
		}
	}
	return tf
}

// exhaustive is BM25 as the textbook has it. It returns the score of each document.
func exhaustive(docs []*document, q postings.Query) []float64 {
	k1, b, average := cmp.Or(q.K1, 1.2), cmp.Or(q.B, 0.75), 32.0
	n, total := float64(len(docs)), 0.0
	for _, d := range docs {
		total += float64(d.length)
	}
	if !q.NoStatistics && total > 0 {
		average = total / n
	}
	scores, tfs := make([]float64, len(docs)), make([]float64, len(docs))
	for _, term := range q.Terms {
		df := 0.0
		for i, d := range docs {
			tfs[i] = float64(frequency(d, &term))
			df += min(tfs[i], 1)
		}
		idf := math.Log(1 + (n-df+0.5)/(df+0.5))
		if q.NoStatistics {
			idf = 1
		}
		for i, tf := range tfs {
			if tf > 0 {
				scores[i] += term.Weight * idf * tf * (k1 + 1) / (tf + k1*(1-b+b*float64(docs[i].length)/average))
			}
		}
	}
	return scores
}
