package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"runtime/pprof"
	"slices"
	"time"

	"github.com/sealdex/sealdex/engine/search"
)

func init() {
	register(25, "lucene", "each kind of query, and a rebuild, beside Lucene on real messages and on transcripts of them", luceneRows)
}

const (
	luceneTop     = 10 // as in lucene/Peer.java
	steadyFor     = 3 * time.Second
	longestWarmUp = 15 * time.Second
	lucenePasses  = 7
	rebuildRounds = 3
)

// A queryKind is one row, on each corpus.
type queryKind struct {
	name     string
	queries  []string
	ours     func(text string) search.Query
	theirs   string // a kind that lucene/Peer.java knows
	p50, p95 target
	// leastShared is the share of Lucene's hits that Sealdex must have too. The two stem and rank a
	// little differently, so this only shows that they answer the same question.
	leastShared float64
}

// queryKinds draws queries from records, and passages from texts that are long enough.
func queryKinds(records, long []search.Record) []queryKind {
	someWords := drawQueries(records, func(string) bool { return false })
	anyOf := func(text string) search.Query { return search.Query{Text: text} }
	allOf := func(text string) search.Query { return search.Query{Text: text, AllWords: true} }
	phrase := func(text string) search.Query { return search.Query{Text: `"` + text + `"`} }
	prefix := func(text string) search.Query { return search.Query{Text: text + "*"} }
	literal := func(text string) search.Query { return search.Query{Text: text, Literal: true} }
	level := fasterBy(1)
	return []queryKind{
		{"Any of two or three words", someWords, anyOf, "any", fasterBy(10), level, 0.3},
		{"All of two or three words", someWords, allOf, "all", fasterBy(5), level, 0.3},
		{"A phrase of two words", drawFromTexts(records, adjacent(2, false)), phrase, "phrase", fasterBy(3), level, 0.3},
		{"A phrase of four stop words", drawFromTexts(records, adjacent(4, true)), phrase, "phrase", fasterBy(3), level, 0.3},
		{"A prefix of three letters", drawFromTexts(records, startOfWord), prefix, "prefix", level, within(2), 0}, // Lucene does not rank these
		{"The words of a passage", drawFromTexts(long, passage), literal, "any", fasterBy(4), level, 0.3},
	}
}

func luceneRows(b *bench) error {
	classPath, err := luceneClassPath()
	if err != nil {
		return err
	}
	messages, err := b.realChat()
	if err != nil {
		return err
	}
	long := b.newWorkload(transcripts(messages.records))
	if err := b.besideLucene(classPath, "messages", messages, long.records); err != nil {
		return err
	}
	b.note("Lucene has EnglishAnalyzer with no stop list, positions, one segment, no query cache and a warm compiler, and reads no IDs. "+
		"Both engines rank the best %d on one thread, in turn, and each query counts its best of %d passes. "+
		"A transcript is %d real messages. Lucene indexes texts that are already in memory, on one thread; "+
		"a rebuild also reads and opens each record, and may use every processor.", luceneTop, lucenePasses, transcriptMessages)
	return b.besideLucene(classPath, "transcripts", long, long.records)
}

func (b *bench) besideLucene(classPath, corpus string, w *workload, long []search.Record) (err error) {
	in, err := w.sealdex()
	if err != nil {
		return err
	}
	peer, err := b.startLucene(classPath, w.records)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, peer.stop()) }()
	if _, err := peer.index(); err != nil { // to warm it
		return err
	}
	rebuild, err := medians(rebuildRounds, w.timeRebuild, peer.index)
	if err != nil {
		return err
	}
	places := make(map[string]int, len(w.records))
	for i, r := range w.records {
		places[r.ID] = i
	}
	for _, kind := range queryKinds(w.records, long) {
		work := kind.name + ", " + corpus
		ours, theirs, err := bestOfPasses(
			func() (pass, error) { return in.pass(work, kind, places) },
			func() (pass, error) { return peer.pass(kind.theirs, kind.queries) },
		)
		if err != nil {
			return err
		}
		if err := kind.check(ours, theirs); err != nil {
			return fmt.Errorf("%s: %w", work, err)
		}
		b.add(percentiles(work, "Lucene", ours.timings(), theirs.timings(), kind.p50, kind.p95, corpus == "messages")...)
	}
	b.add(row{"Rebuild, " + corpus, "Lucene's indexing", duration(rebuild[0]), duration(rebuild[1]), fasterBy(2), false})
	return nil
}

// A pass has an answer to each query of a kind.
type pass []answer

type answer struct {
	took  time.Duration
	texts []int // the places of the hits among the records
}

func (p pass) timings() timings {
	took := make(timings, len(p))
	for i, a := range p {
		took[i] = a.took
	}
	slices.Sort(took)
	return took
}

// faster keeps the quicker answer to each query.
func (p pass) faster(next pass) pass {
	for i, a := range p {
		if a.took < next[i].took {
			next[i] = a
		}
	}
	return next
}

// warmUp runs passes until Java's compiler has stopped making them faster.
func warmUp(run func() (pass, error)) error {
	best := time.Duration(math.MaxInt64)
	for start, improved := time.Now(), time.Now(); time.Since(improved) < steadyFor && time.Since(start) < longestWarmUp; {
		answers, err := run()
		if err != nil {
			return err
		}
		if took := answers.timings().p50(); took < best-best/20 {
			best, improved = took, time.Now()
		}
	}
	return nil
}

// bestOfPasses warms Lucene, and then runs the two in turn.
func bestOfPasses(sealdex, lucene func() (pass, error)) (ours, theirs pass, err error) {
	if err := warmUp(lucene); err != nil {
		return nil, nil, err
	}
	runtime.GC()
	for range lucenePasses {
		a, ourErr := sealdex()
		b, theirErr := lucene()
		if err := errors.Join(ourErr, theirErr); err != nil {
			return nil, nil, err
		}
		ours, theirs = ours.faster(a), theirs.faster(b)
	}
	return ours, theirs, nil
}

// pass runs each query once, from its text to ranked IDs.
func (in *instance) pass(label string, kind queryKind, places map[string]int) (answers pass, err error) {
	ix := in.messages()
	pprof.Do(context.Background(), pprof.Labels("timed", label), func(context.Context) {
		for _, text := range kind.queries {
			q := kind.ours(text)
			q.Limit = luceneTop
			var ranking search.Ranking
			start := time.Now()
			ranking, err = ix.Rank(in.ctx, q)
			a := answer{took: time.Since(start)}
			if err != nil {
				return
			}
			for _, hit := range ranking.Hits {
				a.texts = append(a.texts, places[hit.ID])
			}
			answers = append(answers, a)
		}
	})
	return answers, err
}

// check requires a hit for each query, which was drawn from a text, and about the hits that Lucene has.
func (kind queryKind) check(ours, theirs pass) error {
	var found, wanted, shared float64
	for i, a := range ours {
		if len(a.texts) == 0 {
			return fmt.Errorf("%q has no hits", kind.queries[i])
		}
		found, wanted = found+float64(len(a.texts)), wanted+float64(len(theirs[i].texts))
		for _, text := range theirs[i].texts {
			if slices.Contains(a.texts, text) {
				shared++
			}
		}
	}
	if found < 0.9*wanted || wanted < 0.9*found || shared < kind.leastShared*wanted {
		return fmt.Errorf("there are %.0f hits, and %.0f from Lucene, with %.0f in common", found, wanted, shared)
	}
	return nil
}
