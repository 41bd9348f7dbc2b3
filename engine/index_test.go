package engine_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base/limit"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/test/enginetest"
)

func numbered(n int, text string) search.Record { return inRoom(fmt.Sprintf("r%04d", n), "hall", text) }

func many(count int, text string) []search.Record {
	records := make([]search.Record, count)
	for n := range records {
		records[n] = numbered(n, text)
	}
	return records
}

// exported returns the IDs that All yields, and those that it reports as corrupt.
func exported(t *testing.T, ix *engine.Index) (ids, corrupt []string) {
	t.Helper()
	for rec, err := range ix.All(t.Context()) {
		if errors.Is(err, engine.ErrCorrupt) && rec.ID != "" {
			corrupt = append(corrupt, rec.ID)
			continue
		}
		check(t, err)
		ids = append(ids, rec.ID)
	}
	slices.Sort(ids)
	return ids, corrupt
}

func TestARecordComesBackWhole(t *testing.T) {
	enginetest.OnBothStores(t, func(t *testing.T, cfg engine.Config) {
		want := search.Record{
			ID: "'; DROP TABLE --\n é", Text: "NUL \x00 and 漢字 survive", Time: day(2).Add(123456789),
			Tags: search.Tags{"to": {"b", "a"}, "empty": {""}}, Data: []byte("\xffopaque"),
			Vector: []float32{1, -2.5}, Model: "small",
		}
		eng := enginetest.Create(t, cfg)
		check(t, eng.Index("a", "notes").Put(t.Context(), want))
		check(t, eng.Close())

		ix := enginetest.Open(t, cfg).Index("a", "notes")
		hits := must(ix.Search(t.Context(), words("surviving")))(t).Hits
		if got := must(ix.Get(t.Context(), want.ID))(t); !reflect.DeepEqual(got, want) || len(hits) != 1 || !reflect.DeepEqual(hits[0].Record, want) {
			t.Fatalf("got %+v and %+v", got, hits)
		}
		wantIDs(t, hitIDs(t, ix, words("opaque")))
	})
}

func TestReplaceDeletePurgeAndDrop(t *testing.T) {
	enginetest.OnBothStores(t, func(t *testing.T, cfg engine.Config) {
		ctx, eng := t.Context(), enginetest.Create(t, cfg)
		ix, neighbour := eng.Index("a", "notes"), eng.Index("b", "notes")
		check(t, neighbour.Put(ctx, search.Record{ID: "1", Text: "apple", Time: day(1)}))
		for n := 1; n <= 4; n++ {
			check(t, ix.Put(ctx, search.Record{ID: fmt.Sprint(n), Text: "apple", Time: day(n)}))
		}
		check(t, ix.Flush(ctx))

		check(t, ix.Put(ctx, search.Record{ID: "1", Text: "overwritten", Time: day(1)}, search.Record{ID: "1", Text: "pear", Time: day(9)}))
		check(t, ix.Delete(ctx, "4", "never there"))
		wantIDs(t, hitIDs(t, ix, words("apple overwritten")), "3", "2")
		wantKind(t, failure(ix.Get(ctx, "4")), engine.ErrNotFound)

		if purged := must(ix.Purge(ctx, day(3)))(t); purged != 1 {
			t.Fatalf("purged %d records; want the one from before day 3", purged)
		}
		ids, _ := exported(t, ix)
		wantIDs(t, ids, "1", "3")

		check(t, ix.Drop(ctx))
		wantIDs(t, hitIDs(t, ix, search.Query{}))
		wantIDs(t, hitIDs(t, neighbour, words("apple")), "1")
		if names := must(eng.Indexes(ctx))(t); !slices.Equal(names, []engine.IndexName{{Namespace: "b", Corpus: "notes"}}) {
			t.Fatalf("the indexes are %v", names)
		}
	})
}

func TestFiveHundredBetterMatchesDoNotHideAnEligibleOne(t *testing.T) {
	ix := enginetest.Create(t, enginetest.Embedded(t)).Index("a", "notes")
	check(t, ix.Put(t.Context(), append(many(500, "invoice invoice"), inRoom("mine", "study", "a long note that has an invoice somewhere"))...))

	wantIDs(t, hitIDs(t, ix, search.Query{Text: "invoice", Limit: 1, Filter: search.Tag("room", "study")}), "mine")
	wantIDs(t, hitIDs(t, ix, search.Query{Text: "invoice", Limit: 1, Check: func(_ context.Context, ids []string) ([]string, error) {
		return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return id != "mine" }), nil
	}}), "mine")
	if n := must(ix.Withheld(t.Context(), search.Query{Text: "invoice", Filter: search.Tag("room", "study")}))(t); n != 500 {
		t.Fatalf("%d matches were withheld", n)
	}
}

func TestARecordMadePrivateAfterRankingIsNotReturned(t *testing.T) {
	enginetest.OnBothStores(t, func(t *testing.T, cfg engine.Config) {
		ix := enginetest.Create(t, cfg).Index("a", "notes")
		check(t, ix.Put(t.Context(), inRoom("1", "hall", "plan"), inRoom("2", "hall", "plan"), inRoom("3", "hall", "the other plan")))
		q := search.Query{Text: "plan", Limit: 2, Filter: search.Tag("room", "hall")}
		q.Check = func(ctx context.Context, ids []string) ([]string, error) {
			return ids, ix.Put(ctx, inRoom("1", "study", "plan"))
		}
		wantIDs(t, hitIDs(t, ix, q), "2", "3")
	})
}

func TestARecordMovedInTheStoreIsCorruptAndTheRestSurvive(t *testing.T) {
	enginetest.OnBothStores(t, func(t *testing.T, cfg engine.Config) {
		ctx, eng := t.Context(), enginetest.Create(t, cfg)
		ix := eng.Index("a", "notes")
		check(t, ix.Put(ctx, inRoom("1", "hall", "apple"), inRoom("2", "hall", "apple")))
		check(t, eng.Index("b", "notes").Put(ctx, inRoom("1", "hall", "apple of another namespace")))
		raw := enginetest.Parts(eng).Store
		foreign := must(raw.Get(ctx, store.Index{Namespace: "b", Corpus: "notes"}, []string{"1"}))(t)
		check(t, raw.Write(ctx, store.Index{Namespace: "a", Corpus: "notes"}, []store.Write{{ID: "1", Envelope: foreign[0].Envelope}}))

		for _, step := range []func(context.Context) error{ix.Flush, ix.Reindex} {
			check(t, step(ctx))
			wantIDs(t, hitIDs(t, ix, words("apple")), "2")
			wantIDs(t, must(ix.Search(ctx, words("apple")))(t).Corrupt, "1")
		}
		wantKind(t, failure(ix.Get(ctx, "1")), engine.ErrCorrupt)
		wantKind(t, failure(ix.Purge(ctx, day(0))), engine.ErrCorrupt)
		ids, corrupt := exported(t, ix)
		wantIDs(t, append(ids, corrupt...), "2", "1")
		report, err := eng.Verify(ctx, engine.VerifyOptions{})
		wantKind(t, err, engine.ErrCorrupt)
		if got := report.Purposes["sealdex.record"]; got.Opened != 2 || len(got.Corrupt) != 1 || got.Corrupt[0].Index.Namespace != "a" {
			t.Fatalf("Verify reports %+v", got)
		}

		check(t, ix.Put(ctx, inRoom("1", "hall", "apple")))
		wantIDs(t, must(ix.Search(ctx, words("apple")))(t).Corrupt)
		must(eng.Verify(ctx, engine.VerifyOptions{}))(t)
	})
}

func TestABadRecordFailsItsWholeBatch(t *testing.T) {
	cfg := enginetest.Embedded(t)
	cfg.Schema.Corpora = map[string]schema.Corpus{"notes": {Dimensions: map[string]int{"small": 2}}}
	eng := enginetest.Create(t, cfg)
	ix := eng.Index("a", "notes")
	for name, bad := range map[string]search.Record{
		"no ID":           {Text: "canary"},
		"long ID":         {ID: strings.Repeat("i", limit.ID+1)},
		"NUL in the ID":   {ID: "a\x00b"},
		"long text":       {ID: "1", Text: strings.Repeat("canary ", limit.Text/7+1)},
		"not UTF-8":       {ID: "1", Text: "canary \xff"},
		"long data":       {ID: "1", Data: make([]byte, limit.Data+1)},
		"far time":        {ID: "1", Time: time.Unix(1<<40, 0)},
		"long tag":        {ID: "1", Tags: search.Tags{"to": {strings.Repeat("canary", limit.TagValue)}}},
		"many tags":       {ID: "1", Tags: search.Tags{"to": make([]string, limit.TagValues+1)}},
		"zero vector":     {ID: "1", Vector: []float32{0, 0}, Model: "small"},
		"infinite vector": {ID: "1", Vector: []float32{1, float32(math.Inf(1))}, Model: "small"},
		"other dimension": {ID: "1", Vector: []float32{1, 2, 3}, Model: "small"},
		"long vector":     {ID: "1", Vector: slices.Repeat([]float32{1}, limit.Dimensions+1)},
	} {
		if err := ix.Put(t.Context(), numbered(1, "good"), bad); !errors.Is(err, engine.ErrInvalid) || strings.Contains(err.Error(), "canary") {
			t.Errorf("%s: got %.200v", name, err)
		}
	}
	wantIDs(t, hitIDs(t, ix, search.Query{}))
	wantKind(t, eng.Index("a\x00notes", "x").Put(t.Context(), numbered(1, "good")), engine.ErrInvalid)
	wantKind(t, ix.PutTx(t.Context(), nil, numbered(1, "good")), engine.ErrInvalid)
	wantKind(t, failure(ix.Search(t.Context(), words(strings.Repeat("q", limit.Query+1)))), engine.ErrInvalid)
}

func TestTheLargestTextIsStoredAndFound(t *testing.T) {
	enginetest.OnBothStores(t, func(t *testing.T, cfg engine.Config) {
		ix := enginetest.Create(t, cfg).Index("a", "notes")
		check(t, ix.Put(t.Context(), numbered(1, strings.Repeat(" ", 16<<20-6)+"needle")))
		if hits := must(ix.Search(t.Context(), words("needle")))(t).Hits; len(hits) != 1 || len(hits[0].Text) != 16<<20 {
			t.Fatalf("got %d hits", len(hits))
		}
	})
}
