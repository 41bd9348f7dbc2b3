package index_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/index"
	"github.com/sealdex/sealdex/internal/records"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/expect"
)

var (
	check = enginetest.Check
	notes = store.Index{Namespace: "a", Corpus: "notes"}
)

// A watched store calls before ahead of some of its methods, and fails with what that returns.
type watched struct {
	store.Store
	before func(method string) error
}

func (w watched) Changes(ctx context.Context, ix store.Index, since store.Cursor) (store.Changes, error) {
	if err := w.before("Changes"); err != nil {
		return store.Changes{}, err
	}
	return w.Store.Changes(ctx, ix, since)
}

func (w watched) Scan(ctx context.Context, ix store.Index, after string, limit int) ([]store.Row, error) {
	if err := w.before(fmt.Sprint("Scan ", limit)); err != nil {
		return nil, err
	}
	return w.Store.Scan(ctx, ix, after, limit)
}

func (w watched) Commit(ctx context.Context, ix store.Index, c store.Commit) error {
	if err := w.before("Commit"); err != nil {
		return err
	}
	return w.Store.Commit(ctx, ix, c)
}

func newManager(t *testing.T) *index.Manager {
	return enginetest.Parts(enginetest.Create(t, enginetest.Embedded(t))).Indexes
}

// replica returns another Manager over the same store.
func replica(t *testing.T, of *index.Manager, change func(*index.Config)) *index.Manager {
	cfg := of.Config
	change(&cfg)
	s := index.New(cfg)
	t.Cleanup(s.Close)
	return s
}

func writer(m *index.Manager) *records.Store {
	return &records.Store{Sealer: m.Sealer, Schema: m.Schema, Rows: m.Store.(records.Rows), Indexes: m}
}

func put(t *testing.T, s *index.Manager, name store.Index, prefix string, n int) {
	recs := make([]search.Record, n)
	for i := range recs {
		recs[i] = search.Record{ID: fmt.Sprint(prefix, i), Text: "apple"}
	}
	check(t, writer(s).Put(t.Context(), name, recs, records.Writer{}))
}

var eventually = expect.Eventually

func TestAPanicInTheBackgroundIsAnError(t *testing.T) {
	first := newManager(t)
	put(t, first, notes, "r", 3)
	for _, where := range []string{"Changes", "Commit", "Scan 16"} {
		s := replica(t, first, func(cfg *index.Config) {
			cfg.SweepEvery, cfg.FlushAfter = time.Millisecond, 0
			cfg.Store = watched{cfg.Store.(store.Store), func(method string) error {
				if method == where {
					panic("apple")
				}
				return nil
			}}
		})
		eventually(t, "a failed sweep", func() bool { return s.Stats().MaintenanceError != nil })
		s.Close()
		if message := s.Stats().MaintenanceError.Error(); !strings.Contains(message, "watched") || strings.Contains(message, "apple") {
			t.Errorf("a panic in %s became %q", where, message)
		}
	}
}

func TestCompactErasesThoughItsMergeIsOvertaken(t *testing.T) {
	ctx, other := t.Context(), newManager(t)
	put(t, other, notes, "large", 50)
	check(t, other.Flush(ctx, notes))
	put(t, other, notes, "small", 1)
	check(t, writer(other).Delete(ctx, notes, []string{"large7", "large8"}, records.Writer{}, func([]string) error { return nil }))
	check(t, other.Flush(ctx, notes))

	readings := 0
	s := replica(t, other, func(cfg *index.Config) {
		cfg.Store = watched{cfg.Store.(store.Store), func(string) error {
			if readings++; readings != 2 { // the merge has been made, and not yet committed
				return nil
			}
			return writer(other).Delete(ctx, notes, []string{"small0"}, records.Writer{}, func([]string) error { return nil })
		}}
	})
	check(t, s.Compact(ctx, notes))
	// Only the record that was deleted meanwhile may be left.
	if status := enginetest.Must(s.Status(ctx, notes))(t); status.Records != 48 || status.Tombstones > 1 {
		t.Fatalf("got %+v", status)
	}
}

func TestMaintainingManyIndexesSparesTheOneThatIsSearched(t *testing.T) {
	ctx, first := t.Context(), newManager(t)
	put(t, first, notes, "r", 5)
	size := enginetest.Must(first.Status(ctx, notes))(t).MemoryBytes
	s := replica(t, first, func(cfg *index.Config) { cfg.MemoryBytes = 4 * size })
	enginetest.Must(s.Count(ctx, notes, search.Filter{}))(t)
	for n := range 8 {
		name := store.Index{Namespace: fmt.Sprint(n), Corpus: "notes"}
		put(t, s, name, "r", 5)
		check(t, s.Flush(ctx, name))
	}
	before := s.Stats()
	enginetest.Must(s.Count(ctx, notes, search.Filter{}))(t)
	if before.MemoryBytes > s.MemoryBytes || s.Stats().CacheMisses != before.CacheMisses {
		t.Fatalf("the search took the stats from %+v to %+v", before, s.Stats())
	}
}

func TestAFlushThatFailsDoesNotAskForAnother(t *testing.T) {
	ctx, first := t.Context(), newManager(t)
	var commits atomic.Int32
	s := replica(t, first, func(cfg *index.Config) {
		cfg.FlushRecords, cfg.MemoryBytes = 2, 1
		cfg.Store = watched{cfg.Store.(store.Store), func(method string) error {
			if method != "Commit" {
				return nil
			}
			commits.Add(1)
			return base.Errorf(base.ErrUnavailable, "the disk is full")
		}}
	})
	// Each evicts the other, so each flush loads its index again.
	for _, name := range []store.Index{notes, {Namespace: "b", Corpus: "notes"}} {
		put(t, first, name, "old", 1)
		check(t, first.Flush(ctx, name))
		put(t, first, name, "new", 2)
		if s.Flush(ctx, name) == nil {
			t.Fatal("the flush succeeded")
		}
	}
	put(t, s, notes, "newer", 2)
	eventually(t, "a flush in the background", func() bool { return s.Stats().MaintenanceError != nil })
	s.Close()
	if commits.Load() != 3 {
		t.Fatalf("three flushes tried %d commits", commits.Load())
	}
}

func TestMaintenanceComesToRestAfterEraseAfterIsRaised(t *testing.T) {
	ctx, first := t.Context(), newManager(t)
	hasty := replica(t, first, func(cfg *index.Config) { cfg.EraseAfter = 50 * time.Millisecond })
	put(t, hasty, notes, "r", 50)
	check(t, hasty.Flush(ctx, notes))
	check(t, writer(hasty).Delete(ctx, notes, []string{"r7"}, records.Writer{}, func([]string) error { return nil }))
	check(t, hasty.Flush(ctx, notes))

	s := replica(t, first, func(cfg *index.Config) { cfg.SweepEvery = time.Millisecond })
	eventually(t, "an end to the backlog", func() bool { return len(enginetest.Must(s.Store.Backlogs(ctx))(t)) == 0 })
}

func TestASweepForgetsTheCountsOfQuietIndexes(t *testing.T) {
	s := replica(t, newManager(t), func(cfg *index.Config) { cfg.SweepEvery = time.Millisecond })
	put(t, s, notes, "r", 1)
	eventually(t, "no count is kept", func() bool { return s.Counted() == 0 })
}

func TestATailMergeCountsTowardsTheBudget(t *testing.T) {
	s := newManager(t)
	var growth []int64
	for i := range 5 {
		before := s.Stats().MemoryBytes
		put(t, s, notes, fmt.Sprint(i, "-"), 100)
		_, err := s.Count(t.Context(), notes, search.Filter{})
		check(t, err)
		growth = append(growth, s.Stats().MemoryBytes-before)
	}
	// The first segment is stored, and the fourth in the tail starts a merge of them all.
	if growth[4] < 2*growth[3] {
		t.Errorf("memory grew by %v", growth)
	}
}
