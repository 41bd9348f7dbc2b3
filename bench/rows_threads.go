package main

import (
	"fmt"
	"math/rand"
	"slices"
	"strings"
	"time"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
)

func init() {
	register(25, "threads", "threads, phrases and long queries on real chat, beside Postgres (needs -chat)", threadRows)
}

const (
	longQueryWords = 200
	longQueries    = 20 // Postgres takes about a second over each
)

func threadRows(b *bench) error {
	w, err := b.realChat()
	if err != nil {
		return err
	}
	database, err := b.newDatabase()
	if err != nil {
		return err
	}
	peer, err := b.newFullText(database, w.records)
	if err != nil {
		return err
	}
	threaded := schema.Schema{Corpora: map[string]schema.Corpus{"messages": {Thread: conversationTag}}}
	embedded, err := b.newInstance(engine.Config{Schema: threaded})
	if err != nil {
		return err
	}
	onPostgres, err := b.newInstance(engine.Config{Schema: threaded, PostgresURL: database})
	if err != nil {
		return err
	}
	for _, in := range []*instance{embedded, onPostgres} {
		if err := fill(b.ctx, in.messages(), w.records); err != nil {
			return err
		}
	}

	const against = "Postgres full-text search"
	oracle := w.oracle().threaded()
	var distinctive timings // Postgres's
	for _, m := range append(w.mixes(), drawLongQueries(w.records)) {
		ours := embedded.rankTrial("threaded", m, search.Filter{})
		theirs, err := peer.rankTrial(m, anyWord)
		if err != nil {
			return err
		}
		unthreaded, _, err := w.timeRank(m, theirs, ours)
		if err != nil {
			return err
		}
		if err := oracle.check(m, ours.answers); err != nil {
			return err
		}
		work := "Threaded rank, real chat, " + m.name
		b.add(percentiles(work, against, ours.timings(), theirs.timings(), fasterBy(5), fasterBy(1), false)...)
		b.add(percentiles(work, "itself, unthreaded", ours.timings(), unthreaded, within(4), within(4), false)...)
		if m.name == w.distinctive.name {
			distinctive = theirs.timings()
		}
	}
	if err := b.phraseRows(w, peer, embedded, onPostgres); err != nil {
		return err
	}

	ours, answers, err := embedded.timeRankAfterWrites(w.distinctive, w.records)
	if err != nil {
		return err
	}
	if err := oracle.check(w.distinctive, answers); err != nil {
		return err
	}
	b.add(percentiles("Threaded rank, each just after a write", against, ours, distinctive, target{}, target{}, false)...)
	b.note("In the rows for threads and phrases both sides return %d IDs, unless the row says otherwise, and Postgres ranks without neighbours. "+
		"A phrase is two adjacent words of a message, neither a stop word. There are %d queries of %d words, from consecutive messages.",
		topK, longQueries, longQueryWords)
	return nil
}

func (b *bench) phraseRows(w *workload, peer *fullText, embedded, onPostgres *instance) error {
	const against = "Postgres full-text search"
	phrases := drawPhrases(w.records)
	ourIDs, ourHits := embedded.rankTrial("embedded", phrases, search.Filter{}), onPostgres.searchTrial(phrases, fewOpened)
	theirIDs, err := peer.rankTrial(phrases, webSearch)
	if err != nil {
		return err
	}
	theirHits, err := peer.searchTrial(phrases, webSearch, fewOpened)
	if err != nil {
		return err
	}
	if err := alternate(ourIDs, theirIDs, ourHits, theirHits); err != nil {
		return err
	}
	if err := checkPhrases(ourIDs.answers, theirIDs.answers); err != nil {
		return err
	}
	for i, hits := range ourHits.answers {
		ranked := ourIDs.answers[i]
		if !slices.EqualFunc(hits, ranked[:min(len(ranked), fewOpened)], func(h search.Hit, r search.Ranked) bool { return h.ID == r.ID }) {
			return fmt.Errorf("%s has other hits on Postgres than embedded", phrases.queries[i])
		}
	}
	b.add(percentiles("Two-word phrase, real chat, embedded", against, ourIDs.timings(), theirIDs.timings(), fasterBy(5), fasterBy(1), false)...)
	b.add(percentiles("Two-word phrase, whole search on Postgres, 20 opened", against, ourHits.timings(), theirHits.timings(), fasterBy(1), fasterBy(2), false)...)
	return checkHits(w, phrases, fewOpened, ourHits.answers)
}

// timeRankAfterWrites puts one of the last records again before each query, so the answers are
// those of the index at rest. The time covers indexing that record, and not putting it.
func (in *instance) timeRankAfterWrites(m mix, records []search.Record) (took timings, answers [][]search.Ranked, err error) {
	ix := in.messages()
	for i, text := range m.queries {
		if err := ix.Put(in.ctx, records[len(records)-1-i%len(records)]); err != nil {
			return nil, nil, err
		}
		start := time.Now()
		ranking, err := ix.Rank(in.ctx, search.Query{Text: text, Limit: topK})
		if err != nil {
			return nil, nil, err
		}
		took, answers = append(took, time.Since(start)), append(answers, ranking.Hits)
	}
	slices.Sort(took)
	return took, answers, nil
}

func isPlainWord(word string) bool {
	return !strings.ContainsFunc(word, func(r rune) bool { return r < 'a' || r > 'z' })
}

func drawLongQueries(records []search.Record) mix {
	m, random := mix{name: fmt.Sprint(longQueryWords, " words")}, rand.New(rand.NewSource(corpusSeed))
	for range longQueries {
		var words []string
		for i := random.Intn(len(records)); len(words) < longQueryWords; i++ {
			for word := range strings.FieldsSeq(strings.ToLower(records[i%len(records)].Text)) {
				if isPlainWord(word) {
					words = append(words, word)
				}
			}
		}
		m.queries = append(m.queries, strings.Join(words[:longQueryWords], " "))
	}
	return m
}

func drawPhrases(records []search.Record) mix {
	m, random := mix{name: "phrases"}, rand.New(rand.NewSource(corpusSeed))
	unfit := func(word string) bool { return !isPlainWord(word) || stopWords[word] }
	for _, i := range random.Perm(len(records)) {
		var phrases []string
		for words := strings.Fields(strings.ToLower(records[i].Text)); len(words) >= 2; words = words[1:] {
			if !slices.ContainsFunc(words[:2], unfit) {
				phrases = append(phrases, `"`+words[0]+" "+words[1]+`"`)
			}
		}
		if len(phrases) > 0 {
			m.queries = append(m.queries, phrases[random.Intn(len(phrases))])
		}
		if len(m.queries) == queriesInMix {
			break
		}
	}
	return m
}

// checkPhrases compares the answers that neither side cut short. Sealdex finds a few more, since
// it splits paths and the like into words.
func checkPhrases(ours [][]search.Ranked, theirs [][]string) error {
	const leastAgreement = 0.9
	var shared, either float64
	for i, hits := range ours {
		if len(hits) == 0 {
			return fmt.Errorf("phrase %d does not find the message that it came from", i+1)
		}
		if len(hits) == topK && len(theirs[i]) == topK {
			continue
		}
		either += float64(len(theirs[i]))
		for _, hit := range hits {
			if slices.Contains(theirs[i], hit.ID) {
				shared++
			} else {
				either++
			}
		}
	}
	if shared < leastAgreement*either {
		return fmt.Errorf("the two sides share only %.0f%% of their hits for phrases", 100*shared/either)
	}
	return nil
}
