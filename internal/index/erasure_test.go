package index_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/index"
	"github.com/sealdex/sealdex/internal/index/cache"
	"github.com/sealdex/sealdex/internal/records"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/test/enginetest"
)

func cachedBytes(t *testing.T, dir string) []byte {
	return must(os.ReadFile(filepath.Join(dir, cache.FileName)))(t)
}

// segmentSample returns some bytes of an index's one sealed segment.
func segmentSample(t *testing.T, m *index.Manager, name store.Index) []byte {
	ids := must(m.Store.Segments(t.Context(), name))(t)
	return must(m.Store.Segment(t.Context(), name, ids[0]))(t)[40:80]
}

func TestCachedSegmentsGoWithAnIndexThatIsNotLoaded(t *testing.T) {
	for how, remove := range map[string]func(here, other *index.Manager){
		"dropped here": func(here, _ *index.Manager) { check(t, here.Drop(t.Context(), notes)) },
		"forgotten":    func(here, _ *index.Manager) { here.Forget(func(ns string) bool { return ns == notes.Namespace }) },
		"dropped elsewhere": func(here, other *index.Manager) {
			check(t, other.Drop(t.Context(), notes))
			sweeping := replica(t, here, func(cfg *index.Config) { cfg.SweepEvery, cfg.EraseAfter = time.Millisecond, time.Millisecond })
			eventually(t, "a pruned cache", func() bool { return len(here.Cache.Owners()) == 1 })
			sweeping.Close()
			here.Cache.Scrub(time.Now())
		},
	} {
		cfg, kept := enginetest.Embedded(t), store.Index{Namespace: "b", Corpus: "notes"}
		cfg.CacheDir = t.TempDir()
		m := managerOf(t, cfg)
		for _, name := range []store.Index{notes, kept} {
			put(t, m, name, "r", 50)
			check(t, m.Flush(t.Context(), name))
		}
		gone, stays := segmentSample(t, m, notes), segmentSample(t, m, kept)
		m.EvictAll()
		if !bytes.Contains(cachedBytes(t, cfg.CacheDir), gone) {
			t.Fatal("the segment was not cached")
		}
		remove(m, replica(t, m, func(cfg *index.Config) { cfg.Cache = nil }))
		if file := cachedBytes(t, cfg.CacheDir); bytes.Contains(file, gone) || !bytes.Contains(file, stays) {
			t.Errorf("%s: the cache has the wrong segments, of %v", how, m.Cache.Owners())
		}
	}
}

func TestAnEmbeddedStoreErasesByItself(t *testing.T) {
	for _, running := range []bool{true, false} {
		ctx, cfg := t.Context(), enginetest.Embedded(t)
		first := managerOf(t, cfg)
		put(t, first, notes, "r", 50)
		check(t, first.Flush(ctx, notes))
		secrets := [][]byte{segmentSample(t, first, notes), must(first.Store.Get(ctx, notes, []string{"r7"}))(t)[0].Envelope}
		inFiles := func() (n int) {
			files := slices.Concat(must(os.ReadFile(filepath.Join(cfg.Dir, "sealdex.db")))(t), must(os.ReadFile(filepath.Join(cfg.Dir, "sealdex.wal")))(t))
			for _, secret := range secrets {
				n += min(1, bytes.Count(files, secret))
			}
			return n
		}
		remove(t, first, notes, "r7")
		check(t, first.EraseOverdue(ctx))
		if inFiles() != len(secrets) {
			t.Fatal("what is not due has gone")
		}

		m := replica(t, first, func(cfg *index.Config) {
			cfg.EraseAfter = 20 * time.Millisecond
			if running {
				cfg.SweepEvery = time.Millisecond
			}
		})
		eventually(t, "nothing is left to erase", func() bool {
			if !running {
				check(t, m.EraseOverdue(ctx))
			}
			return must(m.Store.DeletedSince(ctx))(t).IsZero()
		})
		if left := inFiles(); left != 0 || count(t, m, notes) != 49 {
			t.Fatalf("%d of the old segment and the deleted record are in the files", left)
		}
	}
}

func TestANamespaceWithoutItsKeyIsNotSearchedAndFailsNoOther(t *testing.T) {
	for _, refusal := range []error{base.ErrErased, base.ErrLocked, base.ErrTenantOutage} {
		ctx, first, other := t.Context(), newManager(t), store.Index{Namespace: "b", Corpus: "notes"}
		var refusing atomic.Bool
		m := replica(t, first, func(cfg *index.Config) {
			cfg.SweepEvery, cfg.FlushAfter = time.Millisecond, time.Millisecond
			watchSealer(cfg, func(namespace, _ string) error {
				if namespace == notes.Namespace && refusing.Load() {
					return refusal
				}
				return nil
			})
		})
		put(t, first, notes, "r", 3)
		count(t, m, notes)
		refusing.Store(true)
		for _, staleness := range []time.Duration{0, time.Hour} {
			_, err := m.Rank(ctx, &index.Request{Targets: targets(notes, ""), Query: search.Query{Text: "apple", MaxStaleness: staleness}})
			if !errors.Is(err, refusal) {
				t.Fatalf("a search from memory gave %v; want %v", err, refusal)
			}
		}
		put(t, first, notes, "new", 1)
		// The second flush is in a later sweep than the first, whose outcome is then known.
		for range 2 {
			put(t, m, other, "r", 1)
			eventually(t, "a flush of the other", func() bool { return len(must(m.Store.Changes(ctx, other, store.Cursor{}))(t).Entries) == 0 })
		}
		check(t, m.Stats().MaintenanceError)
		check(t, m.Drop(ctx, notes))
	}
}

// A stuck sealer waits for a custodian that never answers.
type stuck struct {
	records.Sealer
	asked *atomic.Int64
}

func (s stuck) Usable(ctx context.Context) error {
	s.asked.Add(1)
	<-ctx.Done()
	return ctx.Err()
}

func TestADeadCustodianIsWaitedForOnceInARound(t *testing.T) {
	t.Parallel()
	first, other := unflushed(t), store.Index{Namespace: "other/a", Corpus: "notes"}
	for n := range 5 {
		put(t, first, store.Index{Namespace: fmt.Sprint("dead/", n), Corpus: "notes"}, "r", 1)
	}
	put(t, first, other, "r", 1)
	var asked atomic.Int64
	m := replica(t, first, func(cfg *index.Config) {
		cfg.Schema.Tenants = schema.Tenants{Enabled: true, Separator: "/"}
		cfg.Sealer = func(namespace string) records.Sealer {
			if namespace == other.Namespace {
				return first.Sealer(namespace)
			}
			return stuck{first.Sealer(namespace), &asked}
		}
	})
	check(t, m.ExpungeAll(t.Context()))
	if backlogs := must(m.Store.Backlogs(t.Context()))(t); asked.Load() != 1 || len(backlogs) != 5 {
		t.Fatalf("it was asked %d times, and these are left: %v", asked.Load(), backlogs)
	}
}
