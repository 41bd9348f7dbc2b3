package rank

import (
	"math"
	"slices"

	"github.com/sealdex/sealdex/internal/search/query"
	"github.com/sealdex/sealdex/postings"
)

// setStatistics gives each target's plan its statistics, wherever those that a scorer would take
// from the target's own eligible documents will not do.
func (r *run) setStatistics() error {
	if len(r.after.statistics) > 0 {
		return r.restoreStatistics(r.after.statistics)
	}
	if r.q.NoStatistics || len(r.targets) == 1 && !r.hasCheck() && !r.q.Typos && !r.hasVector() {
		return nil
	}
	for _, t := range r.targets {
		statistics, err := t.statistics()
		if err != nil {
			return err
		}
		t.plan.Statistics = &statistics
	}
	if len(r.targets) > 1 {
		r.shareStatistics()
	}
	for _, t := range r.targets {
		t.discountTypos()
	}
	return nil
}

func (t *target) statistics() (postings.Statistics, error) {
	if t.allow != nil && !t.q.AllStatistics {
		return t.sampleStatistics()
	}
	statistics := t.sets().Statistics()
	statistics.Frequencies = slices.Clone(statistics.Frequencies)
	return statistics, nil
}

// A termKey names a term in a way that is the same for every target.
type termKey struct {
	kind        query.Kind
	text, field string
	correction  bool
}

func (t *target) termKey(i int) termKey {
	correction := i >= len(t.query.Terms)
	if correction {
		i = t.typos[i-len(t.query.Terms)].word.Term
	}
	term := t.query.Terms[i]
	return termKey{term.Kind, term.Text, term.Field, correction}
}

// shareStatistics makes scores compare, by giving every target the statistics of them all. Only
// the average length stays that of the corpus, or a message would always beat an article.
func (r *run) shareStatistics() {
	type lengths struct{ words, documents float64 }
	documents, frequencies, corpora := 0, map[termKey]int{}, map[string]lengths{}
	for _, t := range r.targets {
		own, sum := t.plan.Statistics, corpora[t.source.Corpus]
		documents += own.Documents
		sum.words += math.Round(own.AverageLength * float64(own.Documents))
		sum.documents += float64(own.Documents)
		corpora[t.source.Corpus] = sum
		for i, frequency := range own.Frequencies {
			frequencies[t.termKey(i)] += frequency
		}
	}
	for _, t := range r.targets {
		own := t.plan.Statistics
		own.Documents = documents
		if sum := corpora[t.source.Corpus]; sum.words > 0 {
			own.AverageLength = sum.words / sum.documents
		}
		for i := range own.Frequencies {
			own.Frequencies[i] = frequencies[t.termKey(i)]
		}
	}
}

// fullScore returns about what a document of average length scores for having each word once,
// spelt as it was typed.
func (t *target) fullScore() (score float64) {
	for _, w := range t.distinctWords() {
		rarity := 1.0
		if s := t.plan.Statistics; s != nil {
			rarity = postings.IDF(s.Frequencies[w.Term], s.Documents)
		}
		score += float64(t.plan.Terms[w.Term].Weight * rarity)
	}
	return score * (1 + t.plan.FormBonus)
}
