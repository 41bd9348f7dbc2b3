package main

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"math/rand"
	"os"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/engine/search"
)

// The shape of synthetic chat.
const (
	corpusSeed = 1

	stopShare    = 0.38
	vocabulary   = 40_000
	zipfS, zipfV = 1.05, 1.5

	meanWords                   = 24
	pasteShare                  = 0.02
	shortestPaste, longestPaste = 150, 450

	conversationTag      = "conversation"
	conversationMessages = 100 // on average
	openConversations    = 8   // whose messages interleave
)

// commonStopWords, commonest first, are stop words to every engine here.
var commonStopWords = strings.Fields(`the i to a you and it is that of in for this on my have with be
	not but do are was so we if what at me your as or they just how there from about an all when up
	out no then he some them has had by our been does which were more here any why she their`)

// contentWord spells a word that no stemmer changes.
func contentWord(rank int) string {
	const consonants, vowels = "bdfgklmnprstvz", "aeiou"
	const syllables = len(consonants) * len(vowels)
	var word []byte
	for n := rank + syllables; n > 0; n /= syllables {
		word = append(word, consonants[n%len(consonants)], vowels[n%syllables/len(consonants)])
	}
	return string(word) + "k"
}

// syntheticChat returns n messages, oldest first. Times are whole microseconds, as in Postgres.
func syntheticChat(n int, seed int64) []search.Record {
	random := rand.New(rand.NewSource(seed))
	content := rand.NewZipf(random, zipfS, zipfV, vocabulary-1)
	stop := rand.NewZipf(random, zipfS, zipfV, uint64(len(commonStopWords)-1))
	words := make([]string, vocabulary)
	for rank := range words {
		words[rank] = contentWord(rank)
	}
	conversations := make([]search.Tags, n/conversationMessages+openConversations)
	for i := range conversations {
		conversations[i] = search.Tags{conversationTag: {fmt.Sprintf("c%05d", i)}}
	}

	records, at := make([]search.Record, n), time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)
	var text []string
	for i := range records {
		text = text[:0]
		for range messageLength(random) {
			if random.Float64() < stopShare {
				text = append(text, commonStopWords[stop.Uint64()])
			} else {
				text = append(text, words[content.Uint64()])
			}
		}
		at = at.Add(time.Duration(1+random.Int63n(200_000_000)) * time.Microsecond)
		records[i] = search.Record{
			ID:   uuid.Must(uuid.NewRandomFromReader(random)).String(),
			Text: strings.Join(text, " "),
			Time: at,
			Tags: conversations[i/conversationMessages+random.Intn(openConversations)],
		}
	}
	return records
}

// messageLength gives ordinary messages a geometric length, such that all average meanWords.
func messageLength(random *rand.Rand) int {
	if random.Float64() < pasteShare {
		return shortestPaste + random.Intn(longestPaste-shortestPaste+1)
	}
	const ordinary = (meanWords - pasteShare*(shortestPaste+longestPaste)/2) / (1 - pasteShare)
	return 1 + int(random.ExpFloat64()*(ordinary-0.5))
}

// readChat reads real messages.
func readChat(path string) ([]search.Record, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	lines, err := gzip.NewReader(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var records []search.Record
	for decoder := json.NewDecoder(lines); decoder.More(); {
		var m struct {
			ID, Text, Conversation string
			Time                   time.Time
		}
		if err := decoder.Decode(&m); err != nil {
			return nil, fmt.Errorf("%s, message %d: %w", path, len(records)+1, err)
		}
		records = append(records, search.Record{ID: m.ID, Text: m.Text, Time: m.Time, Tags: search.Tags{conversationTag: {m.Conversation}}})
	}
	if len(records) < smallestSize {
		return nil, fmt.Errorf("%s has fewer than %d messages", path, smallestSize)
	}
	return records, nil
}
