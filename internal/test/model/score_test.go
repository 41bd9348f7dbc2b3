package model

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/sealdex/sealdex/engine/search"
)

// scores holds the score of every record that a search should find, by ID.
type scores map[string]float64

// A term is one of a question's distinct words.
type term struct {
	word    string
	weight  float64 // its IDF, once for each time that it was typed
	holders int
	bare    bool // it was typed outside the phrase
}

// A scorer is a question with its statistics, which are over the eligible records.
type scorer struct {
	question
	terms          []term
	k1, b, average float64
	// The bonuses for a word's spelling, and for two words' closeness.
	form, near float64
}

func length(rec search.Record) float64 { return float64(len(strings.Fields(rec.Text))) }

func (m model) scorer(q question) scorer {
	s := scorer{question: q, k1: 1.2, b: 0.75}
	if m.threaded {
		s.k1, s.b = 0.9, 0.4
	}
	eligible := m.eligible(q)
	n := float64(len(eligible))
	for _, rec := range eligible {
		s.average += length(rec)
	}
	s.average /= n
	for _, word := range q.sought() {
		if slices.ContainsFunc(s.terms, func(t term) bool { return t.word == word }) {
			continue
		}
		t := term{word: word, bare: slices.Contains(q.words, word)}
		for _, rec := range eligible {
			if holds(rec, word) {
				t.holders++
			}
		}
		typed := float64(strings.Count(strings.Join(q.sought(), " "), word))
		t.weight = typed * math.Log(1+(n-float64(t.holders)+0.5)/(float64(t.holders)+0.5))
		s.terms = append(s.terms, t)
	}
	s.form, s.near = 0.05, 0.25
	if words := float64(len(s.terms)); words >= 1 && words <= 3 {
		s.form, s.near = 1/words, 1/max(words-1, 1)
	}
	return s
}

func (s scorer) bm25(t term, tf, length float64) float64 {
	if tf == 0 {
		return 0
	}
	return t.weight * tf * (s.k1 + 1) / (tf + s.k1*(1-s.b+s.b*length/s.average))
}

// pairs calls each with every two terms that gain from being near each other, the lighter first.
func (s scorer) pairs(each func(lighter, other term)) {
	for i, earlier := range s.terms {
		for _, later := range s.terms[i+1:] {
			switch {
			case !earlier.bare && !later.bare:
			case earlier.weight < later.weight:
				each(earlier, later)
			default:
				each(later, earlier)
			}
		}
	}
}

// bonuses are what a record earns by its own words: for their spelling, and for being near each other.
func (s scorer) bonuses(rec search.Record) (sum float64) {
	for _, t := range s.terms {
		if t.bare && holds(rec, t.word) {
			sum += s.form * t.weight
		}
	}
	words := strings.Fields(rec.Text)
	s.pairs(func(lighter, other term) {
		var nearness float64
		for at, word := range words {
			for d := 1; d <= 5 && word == lighter.word; d++ {
				if at >= d && words[at-d] == other.word || at+d < len(words) && words[at+d] == other.word {
					nearness += 1 / float64(d*d)
					break
				}
			}
		}
		sum += s.near * s.bm25(lighter, nearness, length(rec))
	})
	return sum
}

// forAllWords puts a record that has all of a short question's words before one that has some. It is
// the most that any could otherwise score. A word that no eligible record has is not asked for.
func (s scorer) forAllWords(rec search.Record) (most float64) {
	allQuoted := !slices.ContainsFunc(s.terms, func(t term) bool { return t.bare })
	if len(s.terms) > 3 || s.allWords || allQuoted {
		return 0
	}
	s.terms = slices.DeleteFunc(slices.Clone(s.terms), func(t term) bool { return t.holders == 0 })
	if len(s.terms) < 2 || slices.ContainsFunc(s.terms, func(t term) bool { return !holds(rec, t.word) }) {
		return 0
	}
	for _, t := range s.terms {
		most += t.weight * (s.k1 + 1)
		if t.bare {
			most += s.form * t.weight
		}
	}
	s.pairs(func(lighter, _ term) { most += s.near * lighter.weight * (s.k1 + 1) })
	return most
}

// byText scores a message as if it also held a share of its neighbours' words. A loose question, which
// is only bare words, then finds a message by its neighbours alone.
func (m model) byText(q question) scores {
	s, found := m.scorer(q), scores{}
	loose := !q.allWords && len(q.phrase) == 0 && len(q.minus) == 0
	for _, rec := range m.eligible(q) {
		var before, after []search.Record
		if m.threaded {
			before, after = m.around(q, rec, 2)
			slices.Reverse(before)
		}
		// A missing neighbour is as long as the record itself, and one that does not match has no words.
		lent := func(of func(search.Record) float64, missing float64) float64 {
			sum := of(rec)
			for _, side := range [][]search.Record{before, after} {
				for i, share := range []float64{0.3, 0.15} {
					if i < len(side) {
						sum += share * of(side[i])
					} else {
						sum += share * missing
					}
				}
			}
			return sum
		}
		score := s.bonuses(rec) + s.forAllWords(rec)
		for _, t := range s.terms {
			tf := lent(func(from search.Record) float64 {
				if !q.matches(from) {
					return 0
				}
				return float64(strings.Count(from.Text, t.word))
			}, 0)
			score += s.bm25(t, tf, lent(length, length(rec))/1.9)
		}
		if q.matches(rec) || loose && score > 0 {
			found[rec.ID] = score
		}
	}
	return found
}

// byVector gives the cosine of each eligible record that the question's model embedded.
func (m model) byVector(q question) scores {
	found := scores{}
	for _, rec := range m.eligible(q) {
		if rec.Model == q.embedder {
			found[rec.ID] = dot(rec.Vector, q.vector) / math.Sqrt(dot(rec.Vector, rec.Vector)*dot(q.vector, q.vector))
		}
	}
	return found
}

func dot(a, b []float32) (sum float64) {
	for i := range a {
		sum += float64(a[i]) * float64(b[i])
	}
	return sum
}

// byBoth gives half to words, as a share of a good match, and half to meaning, from the least similar
// record to the most. What a minus excludes is in neither ranking.
func (m model) byBoth(q question) scores {
	text, cosines := m.byText(q), m.byVector(q)
	maps.DeleteFunc(cosines, func(id string, _ float64) bool { return holds(m.records[id], q.minus...) })
	var good float64
	s := m.scorer(q)
	for _, t := range s.terms {
		good += t.weight * (1 + s.form)
	}
	for _, score := range text {
		good = max(good, score)
	}
	least, most := math.Inf(1), math.Inf(-1)
	for _, cosine := range cosines {
		least, most = min(least, cosine), max(most, cosine)
	}

	found := scores{}
	for id, score := range text {
		found[id] = 0.5 * score / good
	}
	for id, cosine := range cosines {
		if least == most {
			found[id] += 0.5
		} else {
			found[id] += 0.5 * (cosine - least) / (most - least)
		}
	}
	return found
}
