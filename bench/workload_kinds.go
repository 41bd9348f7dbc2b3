package main

import (
	"fmt"
	"math/rand"
	"slices"
	"strings"

	"github.com/sealdex/sealdex/engine/search"
)

const (
	transcriptMessages = 100
	passageWords       = 60
	prefixLetters      = 3
)

// transcripts joins messages by the hundred, as an agent's prompts and tool results are long.
func transcripts(messages []search.Record) (joined []search.Record) {
	for some := range slices.Chunk(messages, transcriptMessages) {
		texts := make([]string, len(some))
		for i, m := range some {
			texts[i] = m.Text
		}
		joined = append(joined, search.Record{ID: fmt.Sprintf("t%06d", len(joined)), Text: strings.Join(texts, "\n"), Time: some[0].Time})
	}
	return joined
}

// drawFromTexts makes a query of each of some records, in a fixed random order. draw is given the
// words from a random place in the record to its end, and returns "" if they will not do.
func drawFromTexts(records []search.Record, draw func(words []string) string) (queries []string) {
	random := rand.New(rand.NewSource(corpusSeed))
	const attempts = 1000 * queriesInMix
	for n := 0; n < attempts && len(queries) < queriesInMix; n++ {
		words := strings.Fields(strings.ToLower(records[random.Intn(len(records))].Text))
		if len(words) == 0 {
			continue
		}
		if query := draw(words[random.Intn(len(words)):]); query != "" {
			queries = append(queries, query)
		}
	}
	return queries
}

// adjacent draws n words side by side, of letters alone, that are all stop words or none.
func adjacent(n int, stop bool) func([]string) string {
	unfit := func(word string) bool {
		return stopWords[word] != stop || strings.ContainsFunc(word, func(r rune) bool { return r < 'a' || r > 'z' })
	}
	return func(words []string) string {
		if len(words) < n || slices.ContainsFunc(words[:n], unfit) {
			return ""
		}
		return strings.Join(words[:n], " ")
	}
}

func startOfWord(words []string) string {
	if word := adjacent(1, false)(words); len(word) > prefixLetters {
		return word[:prefixLetters]
	}
	return ""
}

// passage leaves out the stop words, which Sealdex would drop and Lucene would have to score.
func passage(words []string) string {
	if len(words) < passageWords {
		return ""
	}
	return strings.Join(queryWords(strings.Join(words[:passageWords], " ")), " ")
}
