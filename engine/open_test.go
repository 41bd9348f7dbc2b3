package engine_test

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

// stored returns every byte of a store.
func stored(t *testing.T, cfg engine.Config) (all []byte) {
	if cfg.Dir == "" {
		// pg_dump brackets its output with a random key.
		return regexp.MustCompile(`(?m)^\\(un)?restrict .*$`).ReplaceAll(pgtest.Dump(t, cfg.PostgresURL), nil)
	}
	for _, entry := range must(os.ReadDir(cfg.Dir))(t) {
		all = append(append(all, entry.Name()...), must(os.ReadFile(filepath.Join(cfg.Dir, entry.Name())))(t)...)
	}
	return all
}

func TestOpenNeverCreatesAndCreateNeverReplaces(t *testing.T) {
	enginetest.OnBothStores(t, func(t *testing.T, cfg engine.Config) {
		empty := stored(t, cfg)
		wantKind(t, failure(engine.Open(t.Context(), cfg)), engine.ErrNotInitialised)
		if !bytes.Equal(stored(t, cfg), empty) {
			t.Fatal("Open wrote to an empty store")
		}

		eng := enginetest.Create(t, cfg)
		check(t, eng.Index("a", "notes").Put(t.Context(), inRoom("1", "hall", "kept")))
		check(t, eng.Close())
		wantKind(t, failure(engine.Create(t.Context(), cfg)), engine.ErrAlreadyExists)
		wantIDs(t, hitIDs(t, enginetest.Open(t, cfg).Index("a", "notes"), words("kept")), "1")
	})
}

func TestAWrongKEKOrInstanceNeedsRecoveryAndChangesNothing(t *testing.T) {
	enginetest.OnBothStores(t, func(t *testing.T, cfg engine.Config) {
		eng := enginetest.Create(t, cfg)
		check(t, eng.Index("a", "notes").Put(t.Context(), inRoom("1", "hall", "kept")))
		check(t, eng.Close())
		before := stored(t, cfg)

		wrong, missing, other := cfg, cfg, cfg
		wrong.Custody = []custody.KeyWrapper{enginetest.KEK(t)}
		missing.Custody = []custody.KeyWrapper{must(env.Open(t.Context(), "file:"+filepath.Join(t.TempDir(), "gone")))(t)}
		other.Instance = "other"
		for _, bad := range []engine.Config{wrong, missing, other} {
			wantKind(t, failure(engine.Open(t.Context(), bad)), engine.ErrRecoveryRequired)
		}
		if !bytes.Equal(stored(t, cfg), before) {
			t.Fatal("a failed Open changed the store")
		}
	})
}

func TestAnEmbeddedStoreHasOneHolder(t *testing.T) {
	cfg := enginetest.Embedded(t)
	eng := enginetest.Create(t, cfg)
	wantKind(t, failure(engine.Open(t.Context(), cfg)), engine.ErrInUse)
	check(t, eng.Close())
	enginetest.Open(t, cfg)
}

func TestEveryProblemOfAConfigurationIsReported(t *testing.T) {
	cfg := engine.Config{
		Dir: t.TempDir(), PostgresURL: "postgres://user:hunter2@127.0.0.1/db",
		Schema:  schema.Schema{Corpora: map[string]schema.Corpus{"notes": {Language: "klingon"}}},
		Keys:    engine.KeyOptions{MaxSeals: 1<<32 + 1},
		Indexes: engine.IndexOptions{SweepEvery: -time.Second},
	}
	err := failure(engine.Create(t.Context(), cfg))
	wantKind(t, err, engine.ErrInvalid)
	for _, problem := range []string{"instance ID", "custody", "one store", "corpus notes", "2^32", "SweepEvery"} {
		if !strings.Contains(err.Error(), problem) {
			t.Errorf("%q is not reported in:\n%v", problem, err)
		}
	}
	if strings.Contains(err.Error(), "hunter2") {
		t.Error("the error holds the password")
	}
}

// everyCall returns one of each call that reaches keys or the store.
func everyCall(t *testing.T, eng *engine.Engine) map[string]func(context.Context) error {
	ix, field := eng.Index("a", "notes"), must(eng.Field("notes.body"))(t)
	sealed := must(field.Seal(t.Context(), engine.Key(1), []byte("value")))(t)
	check(t, ix.Put(t.Context(), inRoom("1", "hall", "kept")))
	return map[string]func(context.Context) error{
		"Put":     func(ctx context.Context) error { return ix.Put(ctx, inRoom("2", "hall", "more")) },
		"Delete":  func(ctx context.Context) error { return ix.Delete(ctx, "1") },
		"Get":     func(ctx context.Context) error { return failure(ix.Get(ctx, "1")) },
		"Search":  func(ctx context.Context) error { return failure(ix.Search(ctx, words("kept"))) },
		"Count":   func(ctx context.Context) error { return failure(ix.Count(ctx, search.Filter{})) },
		"Compact": ix.Compact,
		"Drop":    ix.Drop,
		"Indexes": func(ctx context.Context) error { return failure(eng.Indexes(ctx)) },
		"Verify":  func(ctx context.Context) error { return failure(eng.Verify(ctx, engine.VerifyOptions{})) },
		"Health":  eng.Health,
		"Seal":    func(ctx context.Context) error { return failure(field.Seal(ctx, engine.Key(1), []byte("value"))) },
		"Open":    func(ctx context.Context) error { return failure(field.Open(ctx, engine.Key(1), sealed)) },
		"Blind":   func(ctx context.Context) error { return failure(eng.Blind(ctx, "notes.hash", []byte("value"))) },
	}
}

func TestAClosedEngineRefusesEveryCall(t *testing.T) {
	enginetest.OnBothStores(t, func(t *testing.T, cfg engine.Config) {
		eng := enginetest.Create(t, withPurposes(cfg))
		calls := everyCall(t, eng)
		check(t, eng.Close())
		for name, call := range calls {
			t.Run(name, func(t *testing.T) { wantKind(t, call(t.Context()), engine.ErrInvalid) })
		}
	})
}

func TestEveryCallHonoursACancelledContext(t *testing.T) {
	enginetest.OnBothStores(t, func(t *testing.T, cfg engine.Config) {
		eng := enginetest.Create(t, withPurposes(cfg))
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		for name, call := range everyCall(t, eng) {
			t.Run(name, func(t *testing.T) { wantKind(t, call(cancelled), context.Canceled) })
		}
		wantIDs(t, hitIDs(t, eng.Index("a", "notes"), search.Query{}), "1")
	})
}

func TestABackupTakenDuringWritesRestores(t *testing.T) {
	cfg := enginetest.Embedded(t)
	eng := enginetest.Create(t, cfg)
	ix := eng.Index("a", "notes")
	check(t, ix.Put(t.Context(), inRoom("first", "hall", "pelican")))

	ctx, stop := context.WithCancel(t.Context())
	writer := make(chan struct{})
	go func() {
		defer close(writer)
		for n := 0; ix.Put(ctx, numbered(n, "heron"), numbered(n+1, "heron")) == nil; n += 2 {
		}
	}()
	eventually(t, "a write", func() bool { return len(hitIDs(t, ix, words("heron"))) > 0 })
	var backup bytes.Buffer
	check(t, eng.Backup(t.Context(), &backup))
	stop()
	<-writer
	if bytes.Contains(backup.Bytes(), []byte("pelican")) {
		t.Fatal("the backup holds plaintext")
	}

	cfg.Dir = filepath.Join(t.TempDir(), "restored")
	check(t, engine.Restore(t.Context(), cfg.Dir, &backup))
	restored := enginetest.Open(t, cfg)
	must(restored.Verify(t.Context(), engine.VerifyOptions{}))(t)
	wantIDs(t, hitIDs(t, restored.Index("a", "notes"), words("pelican")), "first")
	if n := must(restored.Index("a", "notes").Count(t.Context(), search.Filter{}))(t); n < 3 || n%2 != 1 {
		t.Fatalf("the backup holds %d records, which is not the first and whole batches", n)
	}
}
