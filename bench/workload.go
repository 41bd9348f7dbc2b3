package main

import (
	"math/rand"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/blevesearch/bleve/v2/analysis"
	"github.com/blevesearch/bleve/v2/analysis/lang/en"

	"github.com/sealdex/sealdex/engine/search"
)

const (
	queriesInMix = 200
	topK         = 200
	// distinctiveShare is the largest share of messages that may hold a distinctive word.
	distinctiveShare = 0.01
)

// A workload is messages, queries drawn from them, and the engines that hold them.
type workload struct {
	records             []search.Record
	distinctive, common mix

	// These are made on first use, and must not be changed.
	sealdex func() (*instance, error) // embedded and compacted
	bleve   func() (*bleveIndex, error)
	oracle  func() *oracle
}

// A mix is queries of two or three words of one message, with spaces between. Any word may match.
type mix struct {
	name    string
	queries []string
}

func (w *workload) mixes() []mix { return []mix{w.distinctive, w.common} }

func (b *bench) newWorkload(records []search.Record) *workload {
	holders := map[string]int{}
	for _, r := range records {
		for _, word := range queryWords(r.Text) {
			holders[word]++
		}
	}
	limit := int(distinctiveShare * float64(len(records)))
	return &workload{
		records:     records,
		distinctive: mix{"distinctive", drawQueries(records, func(word string) bool { return holders[word] > limit })},
		common:      mix{"common", drawQueries(records, func(string) bool { return false })},
		sealdex:     sync.OnceValues(func() (*instance, error) { return b.filledInstance(records) }),
		bleve:       sync.OnceValues(func() (*bleveIndex, error) { return b.newBleve(records) }),
		oracle:      sync.OnceValue(func() *oracle { return newOracle(records) }),
	}
}

func drawQueries(records []search.Record, unfit func(word string) bool) (queries []string) {
	random := rand.New(rand.NewSource(corpusSeed))
	for _, i := range random.Perm(len(records)) {
		words := slices.DeleteFunc(queryWords(records[i].Text), unfit)
		random.Shuffle(len(words), func(i, j int) { words[i], words[j] = words[j], words[i] })
		if n := 2 + len(queries)%2; len(words) >= n {
			queries = append(queries, strings.Join(words[:n], " "))
		}
		if len(queries) == queriesInMix {
			break
		}
	}
	return queries
}

// stopWords are those of bleve, and the few more that Postgres has.
var stopWords = func() analysis.TokenMap {
	words := analysis.NewTokenMap()
	for line := range strings.Lines(string(en.EnglishStopWords) + "\ncan don just now s t will") {
		words.LoadLine(line)
	}
	return words
}()

// queryWords returns the distinct words of a text that every engine reads alike: those of letters
// alone, less the stop words.
func queryWords(text string) (words []string) {
	for field := range strings.FieldsSeq(strings.ToLower(text)) {
		word := strings.TrimFunc(field, unicode.IsPunct)
		if word != "" && !stopWords[word] && !strings.ContainsFunc(word, func(r rune) bool { return r < 'a' || r > 'z' }) {
			words = append(words, word)
		}
	}
	slices.Sort(words)
	return slices.Compact(words)
}
