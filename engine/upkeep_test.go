package engine_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/test/enginetest"
)

var notes = store.Index{Namespace: "a", Corpus: "notes"}

func head(t *testing.T, eng *engine.Engine) store.Changes {
	return must(enginetest.Parts(eng).Store.Changes(t.Context(), notes, store.Cursor{}))(t)
}

// A logbook collects an engine's log.
type logbook struct {
	mu    sync.Mutex
	lines bytes.Buffer
}

func (l *logbook) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lines.Write(line)
}

func (l *logbook) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lines.String()
}

func (l *logbook) logger() *slog.Logger {
	return slog.New(slog.NewTextHandler(l, &slog.HandlerOptions{Level: slog.LevelDebug}))
}

func TestADamagedIndexIsRebuiltToTheSameAnswer(t *testing.T) {
	enginetest.OnBothStores(t, func(t *testing.T, cfg engine.Config) {
		var log logbook
		cfg.Logger = log.logger()
		ctx, eng := t.Context(), enginetest.Create(t, cfg)
		parts, ix := enginetest.Parts(eng), eng.Index("a", "notes")
		for n := range 30 {
			check(t, ix.Put(ctx, numbered(n, strings.Repeat("apple ", n%4)+strings.Repeat("pear ", n%7))))
			if n%10 == 5 {
				check(t, ix.Delete(ctx, numbered(n-3, "").ID))
				check(t, ix.Flush(ctx))
			}
		}
		want := must(ix.Search(ctx, words("apple pear")))(t)

		for name, damage := range map[string]func(*store.Commit){
			"deleted segments": func(*store.Commit) {},
			"corrupt manifest": func(c *store.Commit) { c.Manifest[len(c.Manifest)/2] ^= 1 },
			"moved manifest":   func(c *store.Commit) { c.ManifestID = uuid.New() },
			"corrupt segments": func(c *store.Commit) {
				plain := must(parts.Ring.Open(ctx, "sealdex.manifest", "a\x00notes\x00"+c.ManifestID.String(), c.Manifest))(t)
				for _, rest := range strings.Split(string(plain), `{"id":"`)[1:] {
					c.Add = append(c.Add, store.Segment{ID: uuid.MustParse(rest[:36]), Envelope: c.Manifest})
				}
				check(t, parts.Store.Commit(ctx, notes, store.Commit{Base: c.Base, ManifestID: c.ManifestID, Manifest: c.Manifest}))
			},
		} {
			now, warnings := head(t, eng), strings.Count(log.String(), "rebuilding")
			c := store.Commit{Base: now.Cursor.Head, ManifestID: now.Cursor.Head.Manifest, Manifest: now.Manifest}
			damage(&c)
			check(t, parts.Store.Commit(ctx, notes, c))
			parts.Indexes.EvictAll()

			if got := must(ix.Search(ctx, words("apple pear")))(t); !reflect.DeepEqual(got, want) {
				t.Fatalf("%s: got %+v\nwant %+v", name, got, want)
			}
			if strings.Count(log.String(), "rebuilding") != warnings+1 {
				t.Fatalf("%s: the log does not tell of one rebuild:\n%s", name, &log)
			}
			must(eng.Verify(ctx, engine.VerifyOptions{}))(t)
		}
	})
}

func TestAnIndexThatNobodySearchesIsFlushedAndMerged(t *testing.T) {
	enginetest.OnBothStores(t, func(t *testing.T, cfg engine.Config) {
		cfg.Indexes = engine.IndexOptions{FlushRecords: 2}
		eng := enginetest.Create(t, cfg)
		ix := eng.Index("a", "notes")
		for n := 0; n < 40; n += 2 {
			check(t, ix.Put(t.Context(), numbered(n, "apple"), numbered(n+1, "pear")))
			eventually(t, "a flush", func() bool { return len(head(t, eng).Entries) == 0 })
		}
		if status := must(ix.Status(t.Context()))(t); status.Records != 40 || status.Segments > 13 {
			t.Fatalf("after 20 flushes: %+v", status)
		}
	})
}

func TestDeletedWordsLeaveALoneSegmentInTime(t *testing.T) {
	enginetest.OnBothStores(t, func(t *testing.T, cfg engine.Config) {
		eng := enginetest.Create(t, cfg)
		ix := eng.Index("a", "notes")
		check(t, ix.Put(t.Context(), many(100, "apple")...))
		check(t, ix.Flush(t.Context()))
		check(t, ix.Delete(t.Context(), "r0007"))
		check(t, eng.Close())

		// Nothing but time asks this engine to do anything.
		cfg.Indexes = engine.IndexOptions{SweepEvery: time.Millisecond, FlushAfter: time.Millisecond, EraseAfter: 50 * time.Millisecond}
		eng = enginetest.Open(t, cfg)
		eventually(t, "an end to the backlog", func() bool { return len(must(enginetest.Parts(eng).Store.Backlogs(t.Context()))(t)) == 0 })
		if status := must(eng.Index("a", "notes").Status(t.Context()))(t); status.Records != 99 || status.Tombstones != 0 || status.Unflushed != 0 {
			t.Fatalf("got %+v", status)
		}
	})
}

func TestIndexesAreEvictedByBudgetAndWhenIdle(t *testing.T) {
	cfg := enginetest.Embedded(t)
	eng := enginetest.Create(t, cfg)
	for n := range 12 {
		check(t, eng.Index(fmt.Sprint(n), "notes").Put(t.Context(), many(50, "apple")...))
	}
	size := must(eng.Index("0", "notes").Status(t.Context()))(t).MemoryBytes
	check(t, eng.Close())

	cfg.Indexes.MemoryBytes = 4 * size
	eng = enginetest.Open(t, cfg)
	if loaded := eng.Stats().LoadedIndexes; loaded != 0 {
		t.Fatalf("%d indexes were loaded before use", loaded)
	}
	for n := range 24 {
		if hits := hitIDs(t, eng.Index(fmt.Sprint(n%12), "notes"), words("apple")); len(hits) != 20 {
			t.Fatalf("got %d hits", len(hits))
		}
		if stats := eng.Stats(); stats.MemoryBytes > cfg.Indexes.MemoryBytes || stats.LoadedIndexes == 0 {
			t.Fatalf("with a budget of %d: %+v", cfg.Indexes.MemoryBytes, stats)
		}
	}
	check(t, eng.Close())

	cfg.Indexes = engine.IndexOptions{EvictAfter: time.Millisecond, SweepEvery: time.Millisecond}
	eng = enginetest.Open(t, cfg)
	hitIDs(t, eng.Index("0", "notes"), words("apple"))
	eventually(t, "an eviction", func() bool { return eng.Stats().LoadedIndexes == 0 && eng.Stats().MemoryBytes == 0 })
}

func unstemmed(cfg engine.Config) engine.Config {
	cfg.Schema.Corpora = map[string]schema.Corpus{"notes": {Language: "none"}}
	return cfg
}

func TestAChangeOfAnalyserRebuildsTheIndex(t *testing.T) {
	cfg := enginetest.Embedded(t)
	eng := enginetest.Create(t, cfg)
	check(t, eng.Index("a", "notes").Put(t.Context(), inRoom("1", "hall", "running")))
	check(t, eng.Index("a", "notes").Flush(t.Context()))
	check(t, eng.Close())

	ix := enginetest.Open(t, unstemmed(cfg)).Index("a", "notes")
	wantIDs(t, hitIDs(t, ix, words("run")))
	wantIDs(t, hitIDs(t, ix, words("running")), "1")
}

func TestTheTwoSidesOfADeployDoNotRebuildOverEachOther(t *testing.T) {
	cfg := enginetest.Postgres(t)
	ctx, eng := t.Context(), enginetest.Create(t, cfg)
	old, next := eng.Index("a", "notes"), enginetest.Open(t, unstemmed(cfg)).Index("a", "notes")
	for n := range 3 {
		check(t, old.Put(ctx, numbered(n, "running")))
		check(t, old.Flush(ctx))
		manifest := head(t, eng).Cursor.Head.Manifest
		check(t, next.Put(ctx, numbered(10+n, "running")))

		wantKind(t, next.Flush(ctx), engine.ErrInUse)
		if a, b := hitIDs(t, old, words("run")), hitIDs(t, next, words("running")); len(a) != 2*(n+1) || !reflect.DeepEqual(a, b) {
			t.Fatalf("the two sides find %v and %v", a, b)
		}
		if head(t, eng).Cursor.Head.Manifest != manifest {
			t.Fatal("the new side replaced the old one's manifest")
		}
	}
	check(t, next.Reindex(ctx))
	check(t, next.Flush(ctx))
	wantKind(t, old.Flush(ctx), engine.ErrInUse)
}

func TestAWriterAlwaysFindsItsOwnWriteAmidUpkeep(t *testing.T) {
	enginetest.OnBothStores(t, func(t *testing.T, cfg engine.Config) {
		cfg.Indexes = engine.IndexOptions{FlushRecords: 5}
		ctx, eng := t.Context(), enginetest.Create(t, cfg)
		ix := eng.Index("a", "notes")
		var group sync.WaitGroup
		for _, writer := range []string{"ant", "bee", "cat"} {
			group.Go(func() {
				for n := range 40 {
					err := ix.Put(ctx, inRoom(writer, writer, fmt.Sprint(n)))
					res, failed := ix.Rank(ctx, search.Query{Text: fmt.Sprint(n), Filter: search.Tag("room", writer)})
					if err != nil || failed != nil || len(res.Hits) != 1 {
						t.Errorf("%s, write %d: %v, %v, %v", writer, n, err, failed, res.Hits)
						return
					}
				}
			})
		}
		for range 4 {
			check(t, ix.Compact(ctx))
			must(eng.Verify(ctx, engine.VerifyOptions{}))(t)
			check(t, ix.Reindex(ctx))
		}
		group.Wait()
	})
}
