package model

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/sealdex/sealdex/engine/search"
)

// A model is one index, as a map of records. It answers by the rules of docs/search.md, the slow
// and obvious way, and shares no code with the engine.
type model struct {
	records  map[string]search.Record
	threaded bool
}

// A question is a search in terms that both the model and the engine can take.
type question struct {
	words    []string
	allWords bool
	phrase   []string
	minus    []string // a word or a phrase to exclude

	vector   []float32
	embedder string

	rooms   []string // nil admits any
	since   time.Time
	limit   int
	context int
}

func (q question) query() search.Query {
	parts := slices.Clone(q.words)
	if len(q.phrase) > 0 {
		parts = append(parts, `"`+strings.Join(q.phrase, " ")+`"`)
	}
	if len(q.minus) == 1 {
		parts = append(parts, "-"+q.minus[0])
	} else if len(q.minus) > 1 {
		parts = append(parts, `-"`+strings.Join(q.minus, " ")+`"`)
	}
	filter := search.Since(q.since)
	if q.rooms != nil {
		filter = search.And(filter, search.Tag("room", q.rooms...))
	}
	return search.Query{
		Text: strings.Join(parts, " "), AllWords: q.allWords, Vector: q.vector, Model: q.embedder,
		Filter: filter, Limit: q.limit, Context: q.context,
	}
}

// sought are the words that score.
func (q question) sought() []string { return slices.Concat(q.words, q.phrase) }

// holds reports whether the words stand side by side in a record. No record holds no words.
func holds(rec search.Record, words ...string) bool {
	return len(words) > 0 && strings.Contains(" "+rec.Text+" ", " "+strings.Join(words, " ")+" ")
}

// matches reports whether a record answers a question's text by itself.
func (q question) matches(rec search.Record) bool {
	switch {
	case holds(rec, q.minus...), len(q.phrase) > 0 && !holds(rec, q.phrase...):
		return false
	case q.allWords:
		return !slices.ContainsFunc(q.words, func(word string) bool { return !holds(rec, word) })
	}
	return len(q.words) == 0 || len(q.phrase) > 0 || slices.ContainsFunc(q.words, func(word string) bool { return holds(rec, word) })
}

// eligible returns the records that pass the filter, by time and then ID.
func (m model) eligible(q question) (records []search.Record) {
	for _, rec := range m.records {
		if !rec.Time.Before(q.since) && (q.rooms == nil || slices.Contains(q.rooms, rec.Tags.Get("room"))) {
			records = append(records, rec)
		}
	}
	slices.SortFunc(records, func(a, b search.Record) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.ID, b.ID)) })
	return records
}

// around returns up to n eligible records on each side of one in its thread, oldest first.
func (m model) around(q question, rec search.Record, n int) (before, after []search.Record) {
	thread := m.eligible(q)
	if m.threaded {
		if rec.Tags.Get("thread") == "" {
			return nil, nil
		}
		thread = slices.DeleteFunc(thread, func(other search.Record) bool { return other.Tags.Get("thread") != rec.Tags.Get("thread") })
	}
	at := slices.IndexFunc(thread, func(other search.Record) bool { return other.ID == rec.ID })
	return thread[max(0, at-n):at], thread[at+1 : min(len(thread), at+1+n)]
}

func same(a, b search.Record) bool {
	return a.ID == b.ID && a.Text == b.Text && a.Time.Equal(b.Time) &&
		slices.Equal(a.Tags["room"], b.Tags["room"]) && slices.Equal(a.Tags["thread"], b.Tags["thread"]) &&
		slices.Equal(a.Vector, b.Vector) && a.Model == b.Model
}
