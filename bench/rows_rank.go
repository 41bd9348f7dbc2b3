package main

import (
	"fmt"
	"slices"

	"github.com/blevesearch/bleve/v2"

	"github.com/sealdex/sealdex/engine/search"
)

func init() {
	register(10, "rank", "ranking beside bleve", rankRows)
	register(11, "arrays", "ranking beside plain arrays", arraysRows)
	register(12, "chat", "ranking real chat beside bleve (needs -chat)", chatRows)
	register(13, "sizes", "ranking beside bleve at 10,000 and 100,000 messages", sizesRows)
}

func rankRows(b *bench) error {
	w := b.synthetic()
	if err := b.besideBleve("Rank, distinctive", w, w.distinctive, fasterBy(10), fasterBy(10)); err != nil {
		return err
	}
	return b.besideBleve("Rank, common", w, w.common, fasterBy(30), fasterBy(50))
}

func chatRows(b *bench) error {
	w, err := b.realChat()
	if err != nil {
		return err
	}
	b.note("Real chat has %d messages.", len(w.records))
	for _, m := range w.mixes() {
		if err := b.besideBleve("Rank, real chat, "+m.name, w, m, fasterBy(10), fasterBy(10)); err != nil {
			return err
		}
	}
	return nil
}

func sizesRows(b *bench) error {
	for _, n := range []int{10_000, 100_000} {
		w := b.newWorkload(syntheticChat(n, corpusSeed))
		for _, m := range w.mixes() {
			if err := b.besideBleve(fmt.Sprintf("Rank, %d,000 messages, %s", n/1000, m.name), w, m, target{}, target{}); err != nil {
				return err
			}
		}
	}
	return nil
}

// timeRank times Sealdex on a mix, in turn with any others, and holds its answers to the oracle.
func (w *workload) timeRank(m mix, others ...contestant) (timings, [][]search.Ranked, error) {
	in, err := w.sealdex()
	if err != nil {
		return nil, nil, err
	}
	ours := in.rankTrial("rank", m, search.Filter{})
	if err := alternate(append(others, ours)...); err != nil {
		return nil, nil, err
	}
	return ours.timings(), ours.answers, w.oracle().check(m, ours.answers)
}

func (b *bench) besideBleve(work string, w *workload, m mix, p50, p95 target) error {
	peer, err := w.bleve()
	if err != nil {
		return err
	}
	theirs := newTrial("bleve "+m.name, m.queries, peer.rank)
	ours, _, err := w.timeRank(m, theirs)
	if err != nil {
		return err
	}
	// Bleve has no bonuses, so it is held to plain BM25. It counts lengths, and splits and stems some real words, differently.
	const leastAgreement = 0.5
	plain := newTrial("arrays "+m.name, m.queries, w.oracle().rank)
	if err := plain.pass(0); err != nil {
		return err
	}
	agreement, matches := compareWithBleve(plain.answers, theirs.answers)
	if agreement < leastAgreement {
		return fmt.Errorf("%s: bleve returned only %.0f%% of plain BM25's hits, so they did not do the same work", work, 100*agreement)
	}
	b.add(percentiles(work, "bleve", ours, theirs.timings(), p50, p95, false)...)
	if p50 != (target{}) {
		b.note("%s: a query has %d matches at p50 and %d at p95, and bleve returns %.0f%% of plain BM25's hits.",
			work, matches[len(matches)/2], matches[len(matches)*95/100], 100*agreement)
	}
	return nil
}

// compareWithBleve returns the share of some hits that bleve has too, and its sorted match counts.
func compareWithBleve(answers [][]search.Ranked, results []*bleve.SearchResult) (agreement float64, matches []uint64) {
	var shared, all float64
	for i, result := range results {
		theirs := map[string]bool{}
		for _, hit := range result.Hits {
			theirs[hit.ID] = true
		}
		for _, hit := range answers[i] {
			if all++; theirs[hit.ID] {
				shared++
			}
		}
		matches = append(matches, result.Total)
	}
	slices.Sort(matches)
	return shared / all, matches
}

func arraysRows(b *bench) error {
	w := b.synthetic()
	for _, m := range w.mixes() {
		theirs := newTrial("arrays "+m.name, m.queries, w.oracle().rank)
		ours, _, err := w.timeRank(m, theirs)
		if err != nil {
			return err
		}
		var p50, p95 target
		if m.name == w.common.name {
			p50, p95 = fasterBy(1.5), fasterBy(3)
		}
		b.add(percentiles("Rank, "+m.name, "plain arrays", ours, theirs.timings(), p50, p95, false)...)
	}
	return nil
}
