package postings_test

import (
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
