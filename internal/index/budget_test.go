package index_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/index"
	"github.com/sealdex/sealdex/internal/records"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/test/enginetest"
)

// unflushed returns a manager that flushes nothing by itself.
func unflushed(t *testing.T) *index.Manager {
	cfg := enginetest.Embedded(t)
	cfg.Indexes.FlushRecords, cfg.Indexes.SweepEvery = math.MaxInt32, time.Hour
	return managerOf(t, cfg)
}

func TestALargeBuildIsCutAndKeepsNoVectors(t *testing.T) {
	const n, dimensions = 160, 16384
	ctx, first, random, live := t.Context(), unflushed(t), rand.New(rand.NewPCG(4, 4)), map[string]search.Record{}
	putVectors(t, first, live, random, "r", n, dimensions)
	m := replica(t, first, func(cfg *index.Config) { cfg.MemoryBytes = 32 << 20 })
	status := must(m.Status(ctx, notes))(t)
	if status.Records != n || status.Segments < 3 || status.MemoryBytes > 1<<20 {
		t.Fatalf("got %+v", status)
	}
	wantNearest(t, m, live, "", randomVector(random, dimensions))
}

func TestAFailedCommitLeavesNothingStaged(t *testing.T) {
	ctx, first := t.Context(), unflushed(t)
	putVectors(t, first, map[string]search.Record{}, rand.New(rand.NewPCG(5, 5)), "r", 80, 16384)
	commits := 0
	m := replica(t, first, func(cfg *index.Config) {
		cfg.MemoryBytes = 32 << 20
		cfg.Store = watched{cfg.Store.(store.Store), func(method string) error {
			if method == "Commit" {
				commits++
			}
			if method == "Commit" && commits > 1 && len(must(first.Store.Segments(ctx, notes))(t)) > 0 {
				return errReadOnly
			}
			return nil
		}}
	})
	if err := m.Flush(ctx, notes); !errors.Is(err, errReadOnly) || len(must(m.Store.Segments(ctx, notes))(t)) != 0 {
		t.Fatalf("after %v, the store has %v", err, must(m.Store.Segments(ctx, notes))(t))
	}
}

func TestBuildsWaitTheirTurnAndASmallOneDoesNot(t *testing.T) {
	const large, n = 4, 64
	first, random := unflushed(t), rand.New(rand.NewPCG(6, 6))
	name := func(i int) store.Index { return store.Index{Namespace: fmt.Sprint(i), Corpus: "notes"} }
	for i := range large {
		recs := make([]search.Record, n)
		for r := range recs {
			recs[r] = search.Record{ID: fmt.Sprint(r), Vector: randomVector(random, 8192)}
		}
		check(t, writer(first).Put(t.Context(), name(i), recs, records.Writer{}))
	}
	put(t, first, notes, "r", 500)

	// Only a large job stages a block, and the first to do so is held up there.
	var staging atomic.Int64
	proceed := make(chan struct{})
	m := replica(t, first, func(cfg *index.Config) {
		cfg.MemoryBytes = 32 << 20
		cfg.Store = onStage{cfg.Store, func() { staging.Add(1); <-proceed }}
	})
	var searches sync.WaitGroup
	for i := range 2 * large {
		searches.Go(func() {
			if got, err := m.Count(t.Context(), name(i%large), search.Filter{}); got != n {
				t.Errorf("got %d, %v", got, err)
			}
		})
	}
	eventually(t, "a large build", func() bool { return staging.Load() > 0 })
	small, together, counted := count(t, m, notes), staging.Load(), m.Stats().MemoryBytes
	close(proceed)
	searches.Wait()
	if small != 500 || together != 1 || counted < 4<<20 || counted > m.MemoryBytes || staging.Load() != large {
		t.Fatalf("%d of %d builds ran together in %d bytes, and the small index has %d", together, staging.Load(), counted, small)
	}
}

type onStage struct {
	index.Store
	before func()
}

func (s onStage) Stage(ctx context.Context, ix store.Index, head store.Head, seg store.Segment) error {
	s.before()
	return s.Store.Stage(ctx, ix, head, seg)
}

func TestAnIndexIsNotEvictedWhileItIsBuilt(t *testing.T) {
	first, other := unflushed(t), store.Index{Namespace: "b", Corpus: "notes"}
	put(t, first, notes, "r", 10)
	put(t, first, other, "r", 10)
	var opened atomic.Int64
	ctx, cancel := context.WithCancel(t.Context())
	proceed := make(chan struct{})
	m := replica(t, first, func(cfg *index.Config) {
		cfg.MemoryBytes = 1
		watchSealer(cfg, func(namespace, purpose string) error {
			if namespace == notes.Namespace && purpose == records.Purpose && opened.Add(1) == 1 {
				cancel()
				<-proceed
			}
			return nil
		})
	})
	_, err := m.Count(ctx, notes, search.Filter{})
	count(t, m, other)
	loaded := m.Stats().Loaded
	close(proceed)
	if n := count(t, m, notes); err == nil || loaded != 2 || n != 10 || opened.Load() != 10 {
		t.Fatalf("%d indexes stayed, and %d records were opened to find %d", loaded, opened.Load(), n)
	}
}

func TestAnIndexOverTheBudgetIsNotEvictedByOthers(t *testing.T) {
	ctx, first := t.Context(), unflushed(t)
	put(t, first, notes, "r", 2000)
	size := must(first.Status(ctx, notes))(t).MemoryBytes
	var opened opens
	m := replica(t, first, func(cfg *index.Config) {
		cfg.MemoryBytes = size / 2
		opened.watch(cfg)
	})
	for n := range 30 {
		name := store.Index{Namespace: fmt.Sprint(n), Corpus: "notes"}
		count(t, m, notes)
		put(t, first, name, "r", 50)
		count(t, m, name)
	}
	if stats := m.Stats(); opened.segments.Load() != 1 || stats.Loaded < 3 || stats.MemoryBytes > size+size/16+m.MemoryBytes {
		t.Fatalf("it was loaded %d times, leaving %+v", opened.segments.Load(), stats)
	}
}
