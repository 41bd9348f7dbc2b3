package postings_test

import (
	"cmp"
	"hash/fnv"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/sealdex/sealdex/postings"
)

// A ranked hit can be compared between layouts.
type ranked struct {
	id    string
	score float64
}

type layout []*shard

func (l layout) scopes(eligible func(*document) bool) (scopes []*postings.Scope) {
	for _, s := range l {
		scopes = append(scopes, s.index.Scope(s.where(eligible), s))
	}
	return scopes
}

func (l layout) doc(h postings.Hit) *document { return &l[h.Scope].docs[h.Doc] }

func (l layout) ranked(hits []postings.Hit) (out []ranked) {
	for _, h := range hits {
		out = append(out, ranked{l.doc(h).id, h.Score})
	}
	return out
}

// all returns every match, unpruned, and sorted without the help of the package.
func (l layout) all(s *postings.Scorer) (hits []postings.Hit) {
	for i := range l {
		for doc := range s.Matching(i).All() {
			if score := s.Score(i, doc); score > 0 {
				hits = append(hits, postings.Hit{Score: score, Scope: uint32(i), Doc: doc})
			}
		}
	}
	slices.SortFunc(hits, func(a, b postings.Hit) int {
		if a.Score != b.Score {
			return cmp.Compare(b.Score, a.Score)
		}
		return byTie(l.doc(a), l.doc(b))
	})
	return hits
}

// share passes about that many hundredths of the documents.
func share(percent int, salt byte) func(*document) bool {
	return func(d *document) bool {
		h := fnv.New32a()
		h.Write(append([]byte{salt}, d.id...))
		return int(h.Sum32()%100) < percent
	}
}

func randomQuery(random *rand.Rand, terms, vocabulary int) postings.Query {
	q := postings.Query{NoStatistics: random.IntN(6) == 0}
	if random.IntN(4) == 0 {
		q.K1, q.B = 0.9, []float64{0.4, 1}[random.IntN(2)]
	}
	pick := func() string { return word(int(math.Pow(float64(vocabulary+5), random.Float64())) - 1) }
	for range terms {
		term := postings.Term{Text: pick(), Weight: []float64{1, 1, 1, 1, 1, 2, 0.3, 0}[random.IntN(8)]}
		if random.IntN(20) == 0 {
			term.FormPrefix = true
		}
		if random.IntN(20) == 0 {
			a, b := pick(), pick()
			term.Forms = []postings.Form{{Term: a, Written: a}, {Term: a, Written: a + "s"}, {Term: b, Written: b}, {Term: b, Written: b + "s"}}
		}
		q.Terms = append(q.Terms, term)
	}
	return q
}

// withBonuses adds what the exhaustive scorer does not know, and pruning must allow for.
func withBonuses(random *rand.Rand, q postings.Query) postings.Query {
	q.FormBonus, q.Proximity, q.AllBonus = 0.05, 0.3, float64(random.IntN(2))
	var each []postings.Condition
	for i := range q.Terms[:min(len(q.Terms), 4)] {
		q.Terms[i].Written, q.Terms[i].Words = q.Terms[i].Text, 1<<i
		q.Pairs, each = append(q.Pairs, postings.Pair{A: i / 2, B: i}), append(each, postings.Condition{Term: i})
	}
	if op := []postings.Op{postings.Any, postings.Any, postings.All, postings.Phrase}[random.IntN(4)]; op != postings.Any {
		q.Where, q.AllBonus = &postings.Condition{Op: op, Of: each}, 0
	}
	return q
}

// checkScores holds the score of each document to the exhaustive scorer.
func checkScores(t fataler, l layout, eligible func(*document) bool, q postings.Query) {
	var docs []*document
	var places []postings.Hit
	for i, s := range l {
		for doc := range s.where(eligible).All() {
			docs, places = append(docs, &s.docs[doc]), append(places, postings.Hit{Scope: uint32(i), Doc: doc})
		}
	}
	scorer := postings.NewScorer(l.scopes(eligible), q)
	for i, score := range exhaustive(docs, q) {
		h := places[i]
		if h.Score = scorer.Score(int(h.Scope), h.Doc); math.Abs(h.Score-score) > 1e-9 {
			t.Fatalf("%+v: document %s scores %v, want %v", q, docs[i].id, h.Score, score)
		}
	}
}

// checkTop holds pruned search to the unpruned, with and without candidates.
func checkTop(t fataler, l layout, scorer *postings.Scorer, candidates []*postings.Set, ks ...int) {
	all := l.all(scorer)
	confined := slices.DeleteFunc(slices.Clone(all), func(h postings.Hit) bool { return !candidates[h.Scope].Contains(h.Doc) })
	for _, k := range ks {
		if got, want := scorer.Top(k, nil), all[:min(k, len(all))]; !slices.Equal(got, want) {
			t.Fatalf("top %d:\n got %v\nwant %v", k, got, want)
		}
		if got, want := scorer.Top(k, candidates), confined[:min(k, len(confined))]; !slices.Equal(got, want) {
			t.Fatalf("top %d of the candidates:\n got %v\nwant %v", k, got, want)
		}
	}
}

func (l layout) candidates(test func(*document) bool) (sets []*postings.Set) {
	for _, s := range l {
		sets = append(sets, s.where(test))
	}
	return sets
}

func divide(t fataler, random *rand.Rand, docs []document, shards int) (l layout) {
	for ; shards > 1; shards-- {
		n := random.IntN(len(docs) + 1)
		l, docs = append(l, newShard(t, docs[:n])), docs[n:]
	}
	return append(l, newShard(t, docs))
}

func everyone(*document) bool { return true }

func TestRankingIsExactAndIgnoresLayoutAndIneligibleDocuments(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		vocabulary := rapid.IntRange(1, 60).Draw(t, "vocabulary")
		docs := randomDocuments(random, rapid.IntRange(0, 400).Draw(t, "documents"), vocabulary, rapid.IntRange(1, 12).Draw(t, "length"))
		l := divide(t, random, docs, rapid.IntRange(1, 5).Draw(t, "shards"))
		eligible := share(100-rapid.IntRange(0, 100).Draw(t, "hidden"), 0)
		q := randomQuery(random, rapid.IntRange(0, 12).Draw(t, "terms"), vocabulary)
		k := rapid.IntRange(1, 50).Draw(t, "k")

		checkScores(t, l, eligible, q)
		scorer := postings.NewScorer(l.scopes(eligible), q)
		checkTop(t, l, scorer, l.candidates(share(50, 1)), k, math.MaxInt)
		for i, term := range q.Terms {
			want := l[0].where(func(d *document) bool { return eligible(d) && frequency(d, &term) > 0 })
			if got := scorer.Having(0, i); !slices.Equal(slices.Collect(got.All()), slices.Collect(want.All())) {
				t.Fatalf("Having(%+v) is wrong", term)
			}
		}

		// An earlier scorer lends the groups that are the same, in the scopes that are, and no others.
		scopes, again := l.scopes(eligible), q
		other := postings.Query{Terms: slices.Clone(q.Terms)}
		for i, term := range randomQuery(random, len(q.Terms)/2, vocabulary).Terms {
			other.Terms[2*i].Text, other.Terms[2*i].Forms = term.Text, term.Forms
		}
		again.Earlier = postings.NewScorer(append(l[:1].scopes(share(30, 3)), scopes[1:]...), other)
		if got, want := postings.NewScorer(scopes, again).Top(k, nil), scorer.Top(k, nil); !slices.Equal(got, want) {
			t.Fatalf("after an earlier scorer: %v\n without: %v", got, want)
		}

		alone := layout{newShard(t, slices.DeleteFunc(docs, func(d document) bool { return !eligible(&d) }))}
		want := alone.ranked(postings.NewScorer(alone.scopes(everyone), q).Top(k, nil))
		if got := l.ranked(scorer.Top(k, nil)); !slices.Equal(got, want) {
			t.Fatalf("filtered: %v\n   alone: %v", got, want)
		}
	})
}

const largeVocabulary = 3000

// largeLayout has two chunks, bitmap containers and enough postings for narrow windows.
var largeLayout = sync.OnceValue(func() layout {
	docs := randomDocuments(rand.New(rand.NewPCG(1, 1)), 84_000, largeVocabulary, 7)
	return layout{newShard(log.Default(), docs[:80_000]), newShard(log.Default(), docs[80_000:])}
})

func TestPruningIsExactOnDenseTerms(t *testing.T) {
	t.Parallel()
	random, rounds := rand.New(rand.NewPCG(2, 2)), 8
	if os.Getenv("SEALDEX_SOAK") != "" {
		rounds = 500
	}
	l := largeLayout()
	checkScores(t, l, share(90, 0), postings.Query{Terms: []postings.Term{{Text: "w0", Weight: 1}, {Text: "w20", Weight: 1, FormPrefix: true}}})
	candidates := l.candidates(share(40, 1))
	for _, percent := range []int{100, 50} {
		usual := l.scopes(share(percent, 0))
		for round := range rounds {
			scopes := usual
			terms, vocabulary := 1+round%4, []int{8, 300}[round/4%2]
			if round%8 == 7 {
				terms, vocabulary = 150, largeVocabulary
			}
			q := randomQuery(random, terms, vocabulary)
			if terms > 4 {
				scopes = l.scopes(share(percent/10, 0)) // since the reference looks each document up in each list
			} else if random.IntN(4) > 0 {
				q = withBonuses(random, q)
			}
			checkTop(t, l, postings.NewScorer(scopes, q), candidates, 1, 10, 200, 3000)
		}
	}
}

func TestTiesAtTheCutGoToTheNewerAndThenTheSmallerID(t *testing.T) {
	docs := randomDocuments(rand.New(rand.NewPCG(3, 3)), 15_000, 1, 0)
	for i := range docs {
		docs[i].terms, docs[i].length = []string{"same"}, 1
	}
	l := layout{newShard(t, docs[:6000]), newShard(t, docs[6000:12_000]), newShard(t, docs[12_000:])}
	scorer := postings.NewScorer(l.scopes(everyone), postings.Query{Terms: []postings.Term{{Text: "same", Weight: 1}}})
	checkTop(t, l, scorer, l.candidates(share(80, 0)), 1, 200)
}

func TestAPhraseIsFoundAmongThousandsThatHaveOnlyItsWords(t *testing.T) {
	for _, padding := range []int{0, 130} { // short documents are scanned, and long ones have positions
		docs := randomDocuments(rand.New(rand.NewPCG(6, 6)), 14_001>>min(padding, 1), 1, 0)
		apart := append([]string{"fee", "was", "late"}, slices.Repeat([]string{"and"}, padding)...)
		for i := range docs {
			docs[i].terms, docs[i].length = apart, len(apart)
		}
		docs[77].terms, docs[77].length = append(slices.Clone(apart), "fee", "late", "fee"), len(apart)+3
		l := layout{newShard(t, docs)}
		q := postings.Query{Terms: []postings.Term{{Text: "late", Weight: 1}, {Text: "fee", Weight: 1}}, Proximity: 1, Pairs: []postings.Pair{{A: 0, B: 1}}}
		checkTop(t, l, postings.NewScorer(l.scopes(everyone), q), l.candidates(share(80, 0)), 1, 200)
		q.Where = &postings.Condition{Op: postings.Phrase, Of: []postings.Condition{{Term: 0}, {Term: 1}}}
		if hits := l.ranked(postings.NewScorer(l.scopes(everyone), q).Top(10, nil)); len(hits) != 1 || hits[0].id != "77" {
			t.Errorf("with %d words of padding, the hits are %v", padding, hits)
		}
	}
}

func TestWithoutStatisticsOtherDocumentsChangeNoScore(t *testing.T) {
	mine := document{id: "mine", length: 3, terms: []string{"w0", "w0", "w7"}}
	q := postings.Query{NoStatistics: true, Terms: []postings.Term{{Text: "w0", Weight: 1}, {Text: "w1", Weight: 40}, {Text: "w7", Weight: 1}}}
	score := func(others []document) float64 {
		l := layout{newShard(t, []document{mine}), newShard(t, others)}
		return postings.NewScorer(l.scopes(everyone), q).Score(0, 0)
	}
	if alone, among := score(nil), score(randomDocuments(rand.New(rand.NewPCG(4, 4)), 500, 20, 9)); alone != among || alone == 0 {
		t.Errorf("alone it scores %v, and among others %v", alone, among)
	}
}

func TestOddArgumentsAreHarmless(t *testing.T) {
	s := newShard(t, randomDocuments(rand.New(rand.NewPCG(5, 5)), 200, 5, 5))
	few := postings.NewSet(10)
	few.Not()
	for _, odd := range []float64{math.NaN(), math.Inf(1), math.Inf(-1), -1, math.SmallestNonzeroFloat64, math.MaxFloat64} {
		q := postings.Query{K1: odd, B: odd, Terms: []postings.Term{{Text: "w0", Weight: odd}, {Text: "w1", Weight: 1}}}
		scorer := postings.NewScorer([]*postings.Scope{s.index.Scope(nil, nil), s.index.Scope(few, nil)}, q)
		hits := scorer.Top(5, []*postings.Set{postings.NewSet(1 << 20)})
		for _, h := range append(hits, scorer.Top(5, nil)...) {
			if math.IsNaN(h.Score) || math.IsInf(h.Score, 0) || h.Scope == 1 && h.Doc >= 10 {
				t.Errorf("with %v: %+v", odd, h)
			}
		}
		if scorer.Top(-1, nil) != nil || scorer.Score(2, 0) != 0 || scorer.Score(0, 200) != 0 ||
			scorer.Matching(-1).Count() != 0 || scorer.Having(0, 2).Count() != 0 {
			t.Error("an argument out of range found something")
		}
	}
}
