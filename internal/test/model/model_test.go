package model

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/sealdex/sealdex/engine/search"
)

// A model is one index: its records by ID. It shares no code with the engine.
type model map[string]search.Record

// A question is a search in terms that both the model and the engine can take.
type question struct {
	words    []string
	allWords bool
	minus    string
	rooms    []string // nil admits any
	since    time.Time
	limit    int
}

func (q question) query() search.Query {
	out := search.Query{Text: strings.Join(q.words, " "), AllWords: q.allWords, Limit: q.limit, Filter: search.Since(q.since)}
	if q.minus != "" {
		out.Text += " -" + q.minus
	}
	if q.rooms != nil {
		out.Filter = search.And(out.Filter, search.Tag("room", q.rooms...))
	}
	return out
}

func occurrences(rec search.Record, word string) (n float64) {
	for w := range strings.FieldsSeq(rec.Text) {
		if w == word {
			n++
		}
	}
	return n
}

// scores returns the BM25 score of every match, with statistics over the eligible records.
func (m model) scores(q question) map[string]float64 {
	const k1, b = 1.2, 0.75
	var eligible []search.Record
	var words float64
	holders := map[string]float64{}
	for _, rec := range m {
		if rec.Time.Before(q.since) || q.rooms != nil && !slices.Contains(q.rooms, rec.Tags.Get("room")) {
			continue
		}
		eligible = append(eligible, rec)
		fields := strings.Fields(rec.Text)
		words += float64(len(fields))
		slices.Sort(fields)
		for _, word := range slices.Compact(fields) {
			holders[word]++
		}
	}

	scores, n := map[string]float64{}, float64(len(eligible))
	for _, rec := range eligible {
		score, found := 0.0, 0
		for _, word := range q.words {
			if tf := occurrences(rec, word); tf > 0 {
				idf := math.Log(1 + (n-holders[word]+0.5)/(holders[word]+0.5))
				score += idf * tf * (k1 + 1) / (tf + k1*(1-b+b*float64(len(strings.Fields(rec.Text)))*n/words))
				found++
			}
		}
		if (found == len(q.words) || found > 0 && !q.allWords) && occurrences(rec, q.minus) == 0 {
			scores[rec.ID] = score
		}
	}
	return scores
}

// judge returns what is wrong with an answer. Scores may differ from the model's by rounding.
func (m model) judge(q question, res search.Results) error {
	const rounding = 1e-9
	left := m.scores(q)
	if len(res.Hits) != min(q.limit, len(left)) || len(res.Corrupt) > 0 {
		return fmt.Errorf("%d hits and %d corrupt, of %d matches", len(res.Hits), len(res.Corrupt), len(left))
	}
	for _, hit := range res.Hits {
		if want, ok := left[hit.ID]; !ok || math.Abs(hit.Score-want) > rounding || !same(hit.Record, m[hit.ID]) {
			return fmt.Errorf("got %+v; the model has %+v with the score %v", hit, m[hit.ID], want)
		}
		delete(left, hit.ID)
	}
	if !slices.IsSortedFunc(res.Hits, func(a, b search.Hit) int {
		return cmp.Or(cmp.Compare(b.Score, a.Score), b.Time.Compare(a.Time), cmp.Compare(a.ID, b.ID))
	}) {
		return fmt.Errorf("the hits are out of order: %+v", res.Hits)
	}
	for id, score := range left {
		last := res.Hits[len(res.Hits)-1]
		winsTie := m[id].Text == last.Text && cmp.Or(last.Time.Compare(m[id].Time), cmp.Compare(id, last.ID)) < 0
		if score > last.Score+rounding || winsTie {
			return fmt.Errorf("%+v, with the score %v, should come before %+v", m[id], score, last)
		}
	}
	return nil
}

func same(a, b search.Record) bool {
	return a.ID == b.ID && a.Text == b.Text && a.Time.Equal(b.Time) && slices.Equal(a.Tags["room"], b.Tags["room"])
}
