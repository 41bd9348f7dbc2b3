package postings_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sealdex/sealdex/postings"
)

// A chunk is summed in one of three ways: when it has few postings, when most are single, and when
// many are repeated.
func TestAGroupScoresAsOneTermHoweverItsPostingsLie(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(10, 10))
	repetitive := randomDocuments(random, 9000, 120, 12)
	for i := 0; i < 3000; i += 7 {
		d, repeats := &repetitive[i], i%50
		d.terms, d.length = append(slices.Repeat([]string{word(1 + i%2*10)}, repeats), d.terms...), d.length+repeats
	}
	for _, l := range []layout{
		largeLayout(),
		{newShard(t, repetitive)},
		{newShard(t, repetitive[:1500]), newShard(t, randomDocuments(random, 3000, largeVocabulary, 5))},
	} {
		for _, prefix := range []string{"w", "w1", "w29", "w290"} {
			q := postings.Query{Terms: []postings.Term{{Text: prefix, FormPrefix: true, Weight: 1}}}
			checkScores(t, l, share(30, 0), q)
		}
		someForms := []postings.Form{{Term: "w1", Written: "w1"}, {Term: "w1", Written: "w1s"}, {Term: "w11", Written: "w11"}, {Term: "w11", Written: "w11s"}}
		checkScores(t, l, share(30, 0), postings.Query{Terms: []postings.Term{{Forms: someForms, Weight: 1}}})
	}
}
