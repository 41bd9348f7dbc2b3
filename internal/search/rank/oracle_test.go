package rank

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/search/analysis"
	"github.com/sealdex/sealdex/internal/search/query"
)

// The oracle answers a query the slow and obvious way, from the eligible records themselves.
type oracle struct {
	corpus    schema.Corpus
	tokenizer *analysis.Tokenizer
	records   []search.Record
	rejected  func(id string) bool
}

func frequency(terms []string, t query.Term) (tf float64) {
	for _, term := range terms {
		if term == t.Text || t.Prefix && strings.HasPrefix(term, t.Text) || slices.Contains(t.Stems, term) {
			tf++
		}
	}
	return tf
}

func holds(c query.Condition, q query.Query, terms []string) bool {
	switch c.Op {
	case query.Has:
		return frequency(terms, q.Terms[c.Term]) > 0
	case query.Not:
		return !holds(c.Of[0], q, terms)
	}
	for _, operand := range c.Of {
		if holds(operand, q, terms) == (c.Op == query.Any) {
			return c.Op == query.Any
		}
	}
	return c.Op == query.All
}

// bm25 scores the records whose terms match.
func (o oracle) bm25(parsed query.Query, noStatistics bool) map[string]float64 {
	k1, b := 1.2, 0.75
	if o.corpus.Thread != "" {
		k1, b = 0.9, 0.4
	}
	n, average := float64(len(o.records)), 0.0
	terms, lengths, df := make([][]string, len(o.records)), make([]int, len(o.records)), make([]float64, len(parsed.Terms))
	for i, rec := range o.records {
		terms[i], lengths[i] = o.tokenizer.Terms(nil, rec.Text)
		average += float64(lengths[i]) / n
		for j, t := range parsed.Terms {
			df[j] += min(1, frequency(terms[i], t))
		}
	}
	scores := map[string]float64{}
	for i, rec := range o.records {
		score := 0.0
		for j, t := range parsed.Terms {
			idf := math.Log(1 + (n-df[j]+0.5)/(df[j]+0.5))
			if noStatistics {
				idf, average = 1, 32
			}
			if tf := frequency(terms[i], t); tf > 0 {
				score += t.Weight * idf * tf * (k1 + 1) / (tf + k1*(1-b+b*float64(lengths[i])/average))
			}
		}
		if parsed.Where == nil && score > 0 || parsed.Where != nil && holds(*parsed.Where, parsed, terms[i]) {
			scores[rec.ID] = score
		}
	}
	return scores
}

// around returns the rest of a record's thread, each side with the nearest first.
func (o oracle) around(rec search.Record) (before, after []search.Record) {
	tag := o.corpus.Thread
	for _, other := range o.records {
		if tag != "" && (len(rec.Tags[tag]) == 0 || len(other.Tags[tag]) == 0 || slices.Min(rec.Tags[tag]) != slices.Min(other.Tags[tag])) {
			continue
		}
		if order := byTime(other, rec); order < 0 {
			before = append(before, other)
		} else if order > 0 {
			after = append(after, other)
		}
	}
	slices.SortFunc(before, func(a, b search.Record) int { return byTime(b, a) })
	slices.SortFunc(after, byTime)
	return before, after
}

func byTime(a, b search.Record) int {
	if c := a.Time.Compare(b.Time); c != 0 {
		return c
	}
	return strings.Compare(a.ID, b.ID)
}

var (
	quotation  = regexp.MustCompile(`"[^"]*"`)
	sourceWord = regexp.MustCompile(`\p{Han}|[A-Za-z+]+`)
)

// spelling returns the stems of a text's words, in order, each between spaces.
func (o oracle) spelling(text string) string {
	spelt := " "
	for _, word := range sourceWord.FindAllString(text, -1) {
		terms, _ := o.tokenizer.Terms(nil, word)
		spelt += terms[0] + " "
	}
	return spelt
}

// hasPhrases puts a made-up word in place of each of the query's phrases, gives the record that
// word if its text has the phrase, and then asks only about words.
func (o oracle) hasPhrases(q search.Query, rec search.Record) bool {
	terms, _ := o.tokenizer.Terms(nil, rec.Text)
	number := 1000
	parsed := query.Parse(o.tokenizer, quotation.ReplaceAllStringFunc(q.Text, func(phrase string) string {
		if len(sourceWord.FindAllString(phrase, -1)) < 2 {
			return phrase
		}
		number++
		if strings.Contains(o.spelling(rec.Text), o.spelling(phrase)) {
			terms = append(terms, fmt.Sprint(number))
		}
		return fmt.Sprintf(`"%d"`, number)
	}), query.Options{AllWords: q.AllWords})
	if parsed.Where == nil {
		return slices.ContainsFunc(parsed.Terms, func(t query.Term) bool { return frequency(terms, t) > 0 })
	}
	return holds(*parsed.Where, parsed, terms)
}

func (o oracle) textScores(q search.Query) map[string]float64 {
	parsed := query.Parse(o.tokenizer, q.Text, query.Options{AllWords: q.AllWords, Literal: q.Literal})
	own, scores := o.bm25(parsed, q.NoStatistics), map[string]float64{}
	matchesWithoutWords := parsed.Where != nil && !(&textRanking{query: parsed}).needsScoredTerm(*parsed.Where)
	for _, rec := range o.records {
		score, matches := own[rec.ID]
		if o.corpus.Thread != "" && !q.NoStatistics && !matchesWithoutWords && (matches || !parsed.Strict) {
			before, after := o.around(rec)
			for _, side := range [][]search.Record{before, after} {
				if len(side) > 0 && !o.rejected(side[0].ID) {
					score += 0.3 * own[side[0].ID]
				}
			}
			matches = score > 0
		}
		if matches && (!parsed.Verify || o.hasPhrases(q, rec)) || strings.TrimSpace(q.Text) == "" {
			scores[rec.ID] = score
		}
	}
	return scores
}

func (o oracle) cosines(q search.Query) map[string]float64 {
	scores := map[string]float64{}
	for _, rec := range o.records {
		if rec.Vector != nil && rec.Model == q.Model {
			var xy, xx, yy float64
			for i := range rec.Vector {
				x, y := float64(rec.Vector[i]), float64(q.Vector[i])
				xy, xx, yy = xy+x*y, xx+x*x, yy+y*y
			}
			scores[rec.ID] = xy / math.Sqrt(xx*yy)
		}
	}
	return scores
}

func (o oracle) shown(side []search.Record, n int) []search.Record {
	return slices.DeleteFunc(side[:min(n, len(side))], func(rec search.Record) bool { return o.rejected(rec.ID) })
}

func byRank(a, b search.Hit) int {
	return cmp.Or(cmp.Compare(b.Score, a.Score), b.Time.Compare(a.Time), strings.Compare(a.ID, b.ID))
}

func TestSearchAgreesWithTheOracle(t *testing.T) {
	forSeeds(t, 20, func(t *testing.T, d dice) {
		corpus, within := d.corpus(), d.rule(1)
		ix := newIndex(t, corpus)
		d.churn(t, ix, 4)
		o := oracle{corpus: corpus, tokenizer: ix.Ranker.Tokenizer(), records: ix.where(within.admits)}
		for range 10 {
			q := d.query()
			q.Filter, q.Rescore, o.rejected = within.filter, nil, func(string) bool { return false }
			if !q.NoStatistics && d.oneIn(2) {
				o.rejected = d.rejected()
				q.Check = rejecting(o.rejected)
			}
			want := o.textScores(q)
			if q.Vector != nil {
				q.Text, want = "", o.cosines(q)
			}
			best := ix.search(t, q).Hits
			for _, h := range best[:min(len(best), 5)] {
				before, after := o.around(h.Record)
				before = o.shown(before, q.Context)
				slices.Reverse(before)
				equal(t, describe(q)+": before "+h.ID, recordIDs(h.Before), recordIDs(before))
				equal(t, describe(q)+": after "+h.ID, recordIDs(h.After), recordIDs(o.shown(after, q.Context)))
			}

			page := q
			q.Limit, q.Context = idSpace, 0
			all := ix.search(t, q).Hits
			if !slices.IsSortedFunc(all, byRank) {
				t.Fatalf("%s: hits are out of order", describe(q))
			}
			equal(t, describe(page)+": the best", hitIDs(best), hitIDs(all[:min(len(all), cmp.Or(page.Limit, 20))]))
			for _, h := range all {
				if score, ok := want[h.ID]; !ok || o.rejected(h.ID) || !(math.Abs(score-h.Score) < 1e-6) {
					t.Fatalf("%s: %s %q scores %v; the oracle says %v, %t", describe(q), h.ID, h.Text, h.Score, score, ok)
				}
				delete(want, h.ID)
			}
			for id := range want {
				if !o.rejected(id) {
					t.Fatalf("%s: %s %q is missing", describe(q), id, ix.stored[id].Text)
				}
			}
		}
	})
}
