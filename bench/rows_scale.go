package main

import (
	"flag"
	"fmt"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
)

var (
	large         = flag.Bool("large", false, "also measure ten times the size, which takes minutes and about 8 GiB")
	namespaceSize = flag.Int("namespace-size", 3000, "the `messages` in each of the 1,000 namespaces")
)

func init() {
	register(90, "namespaces", "the heap with 1,000 namespaces and a budget of 256 MiB", namespacesRows)
	register(91, "large", "ten times the size (needs -large)", largeRows)
}

func largeRows(b *bench) error {
	if !*large {
		return skipped("it needs -large")
	}
	usual, err := scaleFigures(b.synthetic())
	if err != nil {
		return err
	}
	tenfold, err := scaleFigures(b.newWorkload(syntheticChat(10*b.size, corpusSeed)))
	if err != nil {
		return err
	}
	for i, r := range tenfold {
		r.work, r.against, r.theirs = "Ten times the size, "+r.work, "itself, usual size", usual[i].ours
		b.add(r)
	}
	return nil
}

// scaleFigures returns rows that lack the figure to compare with.
func scaleFigures(w *workload) ([]row, error) {
	rebuild, err := w.timeRebuild()
	if err != nil {
		return nil, err
	}
	resident, err := w.resident()
	if err != nil {
		return nil, err
	}
	rows := []row{
		{work: "rebuild", ours: duration(rebuild), target: within(12)},
		{work: "resident", ours: memory(resident), target: within(12)},
	}
	for _, m := range w.mixes() {
		took, _, err := w.timeRank(m)
		if err != nil {
			return nil, err
		}
		rows = append(rows, percentiles("rank, "+m.name, "", took, took, within(10), within(10), false)...)
	}
	return rows, nil
}

const (
	namespaces = 1000
	budget     = 256 << 20
	// sampleEvery is how many namespaces are used between measurements of the heap.
	sampleEvery = 50
)

// namespacesRows writes each namespace and then searches each twice over, so that every search
// must load an index and evict another.
func namespacesRows(b *bench) error {
	if *namespaceSize < smallestSize {
		return fmt.Errorf("-namespace-size must be at least %d", smallestSize)
	}
	w := b.newWorkload(syntheticChat(*namespaceSize, corpusSeed))
	oracle := w.oracle()
	before, peak := liveHeap(), int64(0)
	in, err := b.newInstance(engine.Config{Indexes: engine.IndexOptions{MemoryBytes: budget}})
	if err != nil {
		return err
	}
	defer in.Close()
	for turn := range 3 * namespaces {
		ix := in.Index(fmt.Sprint("agent-", turn%namespaces), "messages")
		if turn < namespaces {
			err = fill(b.ctx, ix, w.records)
		} else {
			err = checkOne(b, ix, oracle, w.common.queries[turn%len(w.common.queries)])
		}
		if err != nil {
			return err
		}
		if turn%sampleEvery == sampleEvery-1 {
			peak = max(peak, liveHeap()-before)
		}
	}
	status, err := in.Index("agent-0", "messages").Status(b.ctx)
	if err != nil {
		return err
	}
	b.add(row{"1,000 namespaces, peak live heap", "the budget", memory(peak), memory(budget), within(1.5), false})
	b.note("Each namespace has %d messages, and all of them loaded would take %s. Live heap is what a collection leaves.",
		*namespaceSize, memory(namespaces*status.MemoryBytes))
	return nil
}

func checkOne(b *bench, ix *engine.Index, oracle *oracle, text string) error {
	ranking, err := ix.Rank(b.ctx, search.Query{Text: text, Limit: topK})
	if err != nil {
		return err
	}
	return oracle.check(mix{queries: []string{text}}, [][]search.Ranked{ranking.Hits})
}
