package index_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/index"
	"github.com/sealdex/sealdex/internal/records"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/test/enginetest"
)

func randomVector(random *rand.Rand, dimensions int) []float32 {
	v := make([]float32, dimensions)
	for i := range v {
		v[i] = random.Float32() - 0.5
	}
	return v
}

// wantNearest compares a search by vector with the cosines of the records of its model.
func wantNearest(t *testing.T, m *index.Manager, live map[string]search.Record, model string, query []float32) {
	t.Helper()
	cosines := map[string]float64{}
	for id, rec := range live {
		if rec.Model != model {
			continue
		}
		var dot, a, b float64
		for i, x := range rec.Vector {
			dot, a, b = dot+float64(x)*float64(query[i]), a+float64(x)*float64(x), b+float64(query[i])*float64(query[i])
		}
		cosines[id] = dot / math.Sqrt(a*b)
	}
	hits := must(m.Rank(t.Context(), &index.Request{Targets: targets(notes, ""), Query: search.Query{Vector: query, Model: model, Limit: 1000}}))(t).Hits
	if len(hits) != len(cosines) {
		t.Fatalf("got %d hits; want %d", len(hits), len(cosines))
	}
	for _, hit := range hits {
		if want, ok := cosines[hit.ID]; !ok || math.Abs(hit.Score-want) > 1e-12 {
			t.Fatalf("%s scores %v; want %v", hit.ID, hit.Score, want)
		}
		delete(cosines, hit.ID)
	}
}

func putVectors(t *testing.T, m *index.Manager, live map[string]search.Record, random *rand.Rand, prefix string, n, dimensions int) {
	recs := make([]search.Record, n)
	for i := range recs {
		recs[i] = search.Record{ID: fmt.Sprint(prefix, i), Text: "apple", Vector: randomVector(random, dimensions)}
		live[recs[i].ID] = recs[i]
	}
	check(t, writer(m).Put(t.Context(), notes, recs, records.Writer{}))
}

func TestVectorsLoadFromBlocksAndSurviveACompaction(t *testing.T) {
	const dimensions, perBlock = 16384, 33 // which makes a block too large to be worth merging
	ctx, first, random, live := t.Context(), newManager(t), rand.New(rand.NewPCG(1, 1)), map[string]search.Record{}
	for _, prefix := range []string{"a", "b", "c"} {
		putVectors(t, first, live, random, prefix, perBlock, dimensions)
		check(t, first.Flush(ctx, notes))
	}
	var opened opens
	m, query := replica(t, first, opened.watch), randomVector(random, dimensions)
	wantOpened := func(when string, segments int64) {
		t.Helper()
		if got := opened.segments.Swap(0); got != segments || opened.records.Load() != 0 {
			t.Fatalf("%s: opened %d segments and blocks, and %d records; want %d and none", when, got, opened.records.Load(), segments)
		}
	}
	count(t, m, notes)
	wantOpened("without a search by vector", 3)
	textOnly := m.Stats().MemoryBytes
	wantNearest(t, m, live, "", query)
	wantOpened("for the first", 3)
	if counted := m.Stats().MemoryBytes - textOnly; counted < 3*perBlock*dimensions*5 {
		t.Fatalf("the vectors count for %d bytes", counted)
	}

	check(t, first.Compact(ctx, notes))
	wantNearest(t, m, live, "", query)
	wantOpened("after another replica's compaction", 1)

	remove(t, first, notes, "b7")
	delete(live, "b7")
	before := must(m.Store.Segments(ctx, notes))(t)
	check(t, m.Compact(ctx, notes))
	wantNearest(t, m, live, "", query)
	wantOpened("after its own, of a deleted record", 0)
	replaced := slices.DeleteFunc(before, func(id uuid.UUID) bool { return slices.Contains(must(m.Store.Segments(ctx, notes))(t), id) })
	if len(replaced) != 2 {
		t.Fatalf("%d of the segment and its blocks were replaced; want the segment and one block", len(replaced))
	}
}

func TestVectorsStayExactWhileTwoReplicasWriteAndMerge(t *testing.T) {
	enginetest.OnBothStores(t, func(t *testing.T, cfg engine.Config) {
		ctx, first, random, live := t.Context(), managerOf(t, cfg), rand.New(rand.NewPCG(2, 2)), map[string]search.Record{}
		replicas := []*index.Manager{first, replica(t, first, func(*index.Config) {})}
		for range 120 {
			m, id, size := replicas[random.IntN(2)], fmt.Sprint(random.IntN(30)), 2+random.IntN(2)
			switch random.IntN(12) {
			case 0:
				remove(t, m, notes, id)
				delete(live, id)
			case 1:
				check(t, m.Flush(ctx, notes))
			case 2:
				check(t, m.Compact(ctx, notes))
			case 3:
				m.EvictAll()
			case 4:
				check(t, m.Rewrite(ctx, notes))
			case 5, 6, 7:
				wantNearest(t, m, live, fmt.Sprint(size), randomVector(random, size))
			default:
				live[id] = search.Record{ID: id, Model: fmt.Sprint(size), Vector: randomVector(random, size)}
				check(t, writer(m).Put(ctx, notes, []search.Record{live[id]}, records.Writer{}))
			}
		}
		if found := must(first.Verify(ctx, notes))(t); found.Segments.Corrupt != nil || found.Drift != nil {
			t.Fatalf("got %+v", found)
		}
	})
}

func TestALostBlockIsFoundAgain(t *testing.T) {
	ctx, first, random, live := t.Context(), newManager(t), rand.New(rand.NewPCG(3, 3)), map[string]search.Record{}
	putVectors(t, first, live, random, "r", 20, 4)
	check(t, first.Flush(ctx, notes))
	query := randomVector(random, 4)

	// Another replica merges it away, after this one has read the manifest.
	var opened opens
	m := replica(t, first, opened.watch)
	count(t, m, notes)
	check(t, first.Rewrite(ctx, notes))
	stale := index.Request{Targets: targets(notes, ""), Query: search.Query{Vector: query, MaxStaleness: time.Hour}}
	if hits := must(m.Rank(ctx, &stale))(t).Hits; len(hits) != 20 || opened.records.Load() != 0 {
		t.Fatalf("got %d hits, and opened %d records", len(hits), opened.records.Load())
	}

	// It is missing from the store, which a search mends, and so does a merge.
	for _, meet := range []func(){func() { wantNearest(t, m, live, "", query) }, func() { check(t, m.Rewrite(ctx, notes)) }} {
		head := must(m.Store.Changes(ctx, notes, store.Cursor{}))(t)
		plain := must(m.Sealer("a").OpenInPlace(ctx, index.ManifestPurpose, records.Key(notes, head.Cursor.Head.Manifest.String()), head.Manifest))(t)
		check(t, m.Store.Stage(ctx, notes, head.Cursor.Head, store.Segment{ID: must(index.DecodeManifest(plain))(t).Segments[0].Vectors[0].ID}))
		if found := must(m.Verify(ctx, notes))(t); len(found.Segments.Corrupt) != 1 {
			t.Fatalf("verify found %+v", found)
		}
		meet()
		if found := must(m.Verify(ctx, notes))(t); found.Segments.Corrupt != nil || found.Segments.Opened != 2 {
			t.Fatalf("afterwards, verify found %+v", found)
		}
	}
}
