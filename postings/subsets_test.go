package postings_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sealdex/sealdex/postings"
)

func TestShortQueriesArePrunedExactlyAndPageWhole(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	const vocabulary = 400
	docs := randomDocuments(random, 900, vocabulary, 6)
	for i := range docs[:300] { // long enough to have positions, with the words mostly far apart
		d := &docs[3*i]
		for range 130 {
			d.terms = slices.Insert(d.terms, random.IntN(len(d.terms)+1), "and")
		}
		d.length += 130
	}
	l := divide(t, random, docs, 2)
	candidates := l.candidates(share(60, 1))
	for round := range 120 {
		q := withBonuses(random, randomQuery(random, 2+round%2, []int{4, 20, vocabulary}[round%3]))
		q.FormBonus, q.Proximity = 0.5, 1
		if round%5 == 0 {
			q.Boosted, q.Boost = l.candidates(share(20, 2)), 1.5
		}
		scorer := postings.NewScorer(l.scopes(share(100-round%4*10, 0)), q)
		checkTop(t, l, scorer, candidates, 1, 10, 100)

		all := l.all(scorer)
		if len(all) == 0 {
			continue
		}
		shown := random.IntN(len(all))
		last, rest := all[shown], all[shown+1:]
		after := postings.Position{Score: last.Score, Time: l[last.Scope].Time(last.Doc), ID: l.doc(last).id}
		if got, want := scorer.TopAfter(10, nil, &after), rest[:min(10, len(rest))]; !slices.Equal(got, want) {
			t.Fatalf("%+v, after %d hits:\n got %v\nwant %v", q, shown+1, got, want)
		}
	}
}

// The bounds that spare reading a long document's positions must allow for any place and distance.
func TestAPairIsFoundAtEveryOffsetOfTheFirstLongDocument(t *testing.T) {
	q := postings.Query{Terms: []postings.Term{{Text: "late", Weight: 2}, {Text: "fee", Weight: 1}}, Proximity: 1, Pairs: []postings.Pair{{A: 0, B: 1}}}
	for _, others := range []int{40, 520} { // positions of two bytes, and of three
		for late := range 40 {
			docs := make([]document, 1+others)
			for i := range docs {
				docs[i] = document{id: fmt.Sprint(i), time: -int64(i), length: 130, terms: slices.Repeat([]string{"and"}, 130)}
				a, b := 60, 90
				if i == 0 {
					a, b = late, late+[]int{5, 1, -5}[late%3]
					if b < 0 {
						b = late + 2
					}
				}
				docs[i].terms[a], docs[i].terms[b] = "late", "fee"
			}
			l := layout{newShard(t, docs)}
			scorer := postings.NewScorer(l.scopes(everyone), q)
			if hits := scorer.Top(2, nil); hits[0].Score != scorer.Score(0, 0) || hits[0].Score <= hits[1].Score {
				t.Fatalf("with the pair at %d, the hits are %v", late, hits)
			}
		}
	}
}
