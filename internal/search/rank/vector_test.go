package rank

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/search/indexer"
)

func embedded(records []search.Record, vectors ...[]float32) []search.Record {
	for i, v := range vectors {
		records[i].Vector = v
	}
	return records
}

var east = search.Query{Vector: []float32{1, 0}}

func TestVectorsAreLoadedOnceAndCounted(t *testing.T) {
	records := embedded(messages("a", "b", "c", "d"), []float32{1, 1}, []float32{1, 0}, []float32{1, 0})
	records[2].Model = "next"
	ix := newIndex(t, plain, records[:3]...)
	ix.rank(t, east)
	size := ix.Ranker.Size()
	ix.put(t, records[3])
	equalIDs(t, "hits", hitIDs(ix.search(t, east).Hits), "m001 m000")
	equalIDs(t, "loaded", slices.Sorted(slices.Values(ix.loaded)), "m000 m001")
	if size < 2*2*4 || ix.Ranker.Size() != size {
		t.Fatalf("sizes %d and %d", size, ix.Ranker.Size())
	}

	old := ix.Source
	ix.publish(nil)
	_, err := Rank(t.Context(), &old, nil, east)
	must(t, err)
	equal(t, "size once the segment has gone", ix.Ranker.Size(), 0)
}

func TestAnInterruptedLoadResumes(t *testing.T) {
	const n = 3 * fetchBatch
	ix := newIndex(t, plain, embedded(messages(make([]string, n)...), slices.Repeat([][]float32{{1, 2}}, n)...)...)
	load, attempts := ix.Load, 0
	for err := context.Canceled; err != nil; attempts++ {
		if !errors.Is(err, context.Canceled) || attempts > 5 {
			t.Fatalf("attempt %d: %v", attempts, err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		ix.Load = func(ctx context.Context, ids []string) (Fetched, error) {
			defer cancel()
			return load(ctx, ids)
		}
		_, err = Rank(ctx, &ix.Source, nil, east)
		cancel()
	}
	equal(t, "records loaded", len(ix.loaded), n)
}

func TestAVectorOfAnotherLengthIsCorrupt(t *testing.T) {
	records := embedded(messages("a", "b", "c"), []float32{1, 1}, []float32{1, 0, 0}, []float32{1, 0})
	ix := newIndex(t, plain, records...)
	res := ix.search(t, east)
	equalIDs(t, "hits", hitIDs(res.Hits), "m002 m000")
	equalIDs(t, "corrupt", res.Corrupt, "m001")
	equalIDs(t, "outside the filter", ix.search(t, search.Query{Vector: east.Vector, Filter: search.IDs("m000")}).Corrupt, "")
	equalIDs(t, "rejected", ix.search(t, search.Query{Vector: east.Vector, Check: denying("m001")}).Corrupt, "")

	declared := newIndex(t, schema.Corpus{Dimensions: map[string]int{"": 2}})
	for _, ix := range []*index{ix, declared} {
		for _, v := range [][]float32{{1, 0, 0}, {1}} {
			if _, err := Rank(t.Context(), &ix.Source, nil, search.Query{Vector: v}); !errors.Is(err, base.ErrInvalid) {
				t.Errorf("a query of %d dimensions: %v", len(v), err)
			}
		}
	}
}

func TestACorruptVectorIsReportedUntilItIsRepaired(t *testing.T) {
	records := embedded(messages("a", "b", "c"), []float32{1, 1}, []float32{1, 0})
	text, vectors := newIndex(t, plain, messages("a", "b", "c")...), newIndex(t, plain, records[:2]...)
	vectors.damaged["m001"] = true
	vectors.View = NewView(vectors.View.parts, []Unreadable{{ID: "m002"}, {ID: "orphan"}})
	res := searchBoth(t, text, vectors, east)
	equalIDs(t, "hits", hitIDs(res.Hits), "m000")
	equalIDs(t, "corrupt", res.Corrupt, "m001 m002")
	equalIDs(t, "outside the filter", searchBoth(t, text, vectors, search.Query{Vector: east.Vector, Filter: search.IDs("m000")}).Corrupt, "")

	clear(vectors.damaged)
	equalIDs(t, "repaired", hitIDs(searchBoth(t, text, vectors, east).Hits), "m001 m000")

	delete(vectors.stored, "m001")
	_, err := Rank(t.Context(), &text.Source, &vectors.Source, east)
	if stale, ok := errors.AsType[*StaleError](err); !ok || stale.Source != &vectors.Source {
		t.Fatalf("a deleted embedding: %v", err)
	}
}

func TestHybridFusesRanks(t *testing.T) {
	ix := newIndex(t, plain, embedded(messages("grub grub", "grub menu", "bootloader draft", "lunch"),
		nil, []float32{1, 1}, []float32{1, 0}, []float32{0, 1})...)
	res := ix.search(t, search.Query{Text: "grub", Vector: east.Vector})
	equalIDs(t, "hits", hitIDs(res.Hits), "m001 m002 m000 m003")
	for i, want := range []float64{2.0 / 62, 1.0 / 61, 1.0 / 61, 1.0 / 63} {
		equal(t, "score", res.Hits[i].Score, want)
	}
	equalIDs(t, "with a minus", hitIDs(ix.search(t, search.Query{Text: "grub -draft", Vector: east.Vector}).Hits), "m001 m000 m003")
}

func TestAFilterCannotSeeTheEnginesTags(t *testing.T) {
	ix := newIndex(t, plain, embedded(messages("a"), []float32{1, 0})...)
	equalIDs(t, "hits", hitIDs(ix.search(t, search.Query{Filter: search.Tag(indexer.VectorTag(""), "2")}).Hits), "")
}
