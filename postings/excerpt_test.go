package postings_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sealdex/sealdex/postings"
)

func TestAnExcerptAgreesWithTheDocumentsItTook(t *testing.T) {
	random, s := rand.New(rand.NewPCG(8, 8)), largeLayout()[0]
	var taken []*document
	excerpt := s.index.Scope(nil, nil).Excerpt(func(yield func(uint32) bool) {
		for _, doc := range random.Perm(len(s.docs)) {
			if !yield(uint32(doc)) {
				return
			}
			taken = append(taken, &s.docs[doc])
		}
	})
	if len(taken) < 500 || len(taken) > len(s.docs)/20 {
		t.Fatalf("it took %d of %d documents", len(taken), len(s.docs))
	}
	for range 200 {
		terms := randomQuery(random, 1+random.IntN(3), largeVocabulary).Terms
		var want []int
		for place, d := range taken {
			if slices.ContainsFunc(terms, func(term postings.Term) bool { return term.Weight > 0 && frequency(d, &term) > 0 }) {
				want = append(want, place)
			}
		}
		plain := !slices.ContainsFunc(terms, func(term postings.Term) bool { return term.FormPrefix || term.Forms != nil })
		sought, settled := s.index.Scope(nil, nil).Seek(terms)
		if got := slices.Collect(excerpt.Having(nil, sought).All); plain && !settled || settled && !slices.Equal(got, want) {
			t.Fatalf("%+v: got %v, %v; want %v", terms, got, settled, want)
		}
	}
}

func TestAnExcerptDoesNotSettleATermThatOccursWithNoForm(t *testing.T) {
	var b postings.Builder
	b.Add(postings.Field{Words: numbers(&b, "email")})
	b.Add(postings.Field{Words: numbers(&b, "e", "mail"), Derived: []uint32{b.Number("email", "")}})
	encoded, err := b.AppendIndex(nil, []uint32{0, 1})
	if err != nil {
		t.Fatal(err)
	}
	x, err := postings.Open(encoded, 2)
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]bool{"email": false, "mail": true} {
		if _, settled := x.Scope(nil, nil).Seek([]postings.Term{{Text: text, Weight: 1}}); settled != want {
			t.Errorf("%s: settled is %v", text, settled)
		}
	}
}
