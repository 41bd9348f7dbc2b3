package engine_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base/limit"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

func embedding(id string, dimensions int) search.Record {
	return search.Record{ID: id, Model: "a-telling-model", Vector: slices.Repeat([]float32{1}, dimensions)}
}

func TestAModelsLengthIsThatOfTheVectorsInTheIndex(t *testing.T) {
	enginetest.OnBothStores(t, func(t *testing.T, cfg engine.Config) {
		ctx, eng := t.Context(), enginetest.Create(t, cfg)
		ix := eng.Index("a", "notes")
		check(t, ix.Put(ctx, embedding("1", 2), embedding("2", 2)))
		wantKind(t, ix.Put(ctx, embedding("3", 3)), engine.ErrInvalid)
		wantKind(t, ix.Put(ctx, embedding("1", 3)), engine.ErrInvalid)
		check(t, eng.Index("b", "notes").Put(ctx, embedding("1", 3)))

		check(t, ix.Put(ctx, embedding("1", 3), embedding("2", 3)))
		wantKind(t, ix.Put(ctx, embedding("3", 2)), engine.ErrInvalid)
		check(t, ix.Delete(ctx, "1", "2"))
		check(t, ix.Put(ctx, embedding("3", 4)))
		check(t, ix.Drop(ctx))
		check(t, ix.Put(ctx, embedding("4", 5)))
		wantIDs(t, hitIDs(t, ix, search.Query{Model: "a-telling-model", Vector: embedding("", 5).Vector}), "4")

		var stored []byte
		if cfg.Dir == "" {
			stored = pgtest.Dump(t, cfg.PostgresURL)
		} else {
			stored = must(os.ReadFile(filepath.Join(cfg.Dir, "sealdex.wal")))(t)
		}
		if !bytes.Contains(stored, []byte("vectors/")) || bytes.Contains(stored, []byte("telling")) {
			t.Error("the model's name is in the clear, or its note was not looked at")
		}
	})
}

func TestARolledBackVectorFixesNoLength(t *testing.T) {
	cfg := enginetest.Postgres(t)
	ctx, ix := t.Context(), enginetest.Create(t, cfg).Index("a", "notes")
	tx := must(pgtest.Pool(t, cfg.PostgresURL).Begin(ctx))(t)
	check(t, ix.PutTx(ctx, tx, embedding("1", 2)))
	second := ix.PutTx(ctx, tx, embedding("2", 3))
	check(t, tx.Rollback(ctx))
	wantKind(t, second, engine.ErrInvalid)
	check(t, ix.Put(ctx, embedding("1", 3)))
	wantKind(t, ix.Put(ctx, embedding("2", 2)), engine.ErrInvalid)
}

func TestDeletingFromAnAbsentIndexDoesNotMakeIt(t *testing.T) {
	ctx, eng := t.Context(), enginetest.Create(t, enginetest.Embedded(t))
	ix := eng.Index("misspelt", "notes")
	check(t, errors.Join(ix.Delete(ctx, "1"), failure(ix.Purge(ctx, day(1))), ix.Flush(ctx), ix.Expunge(ctx)))
	if names := must(eng.Indexes(ctx))(t); len(names) != 0 {
		t.Fatalf("got %v", names)
	}
}

func TestFieldsComeBackInOrder(t *testing.T) {
	ctx, ix := t.Context(), enginetest.Create(t, enginetest.Embedded(t)).Index("a", "notes")
	want := search.Record{ID: "1", Text: "body", Time: day(1), Fields: []search.Field{{Name: "title", Text: "é"}, {Name: "empty"}, {Name: "abstract", Text: "a"}}}
	check(t, ix.Put(ctx, want))
	if got := must(ix.Get(ctx, "1"))(t); !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v", got)
	}
	for name, fields := range map[string][]search.Field{
		"no name":   {{Text: "canary"}},
		"one name":  {{Name: "a", Text: "canary"}, {Name: "a"}},
		"not UTF-8": {{Name: "a", Text: "canary\xff"}},
		"too many":  make([]search.Field, limit.Fields+1),
		"too long":  {{Name: "a", Text: strings.Repeat("x", limit.Text)}},
	} {
		if err := ix.Put(ctx, search.Record{ID: "2", Text: "x", Fields: fields}); !errors.Is(err, engine.ErrInvalid) || strings.Contains(err.Error(), "canary") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
