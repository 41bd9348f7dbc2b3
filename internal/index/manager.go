package index

import (
	"context"
	"log/slog"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/semaphore"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/index/cache"
	"github.com/sealdex/sealdex/internal/records"
	"github.com/sealdex/sealdex/internal/search/rank"
	"github.com/sealdex/sealdex/internal/store"
)

// Store is what indexes need of a store.
type Store interface {
	store.Records
	store.Indexes
	store.Erasure
	DropSegments(context.Context, store.Index) error
}

// Config is what a Manager works with. Only Cache, IdleSweepEvery, Takeover and HedgeAfter may be zero.
type Config struct {
	Store  Store
	Sealer func(namespace string) records.Sealer
	Cache  *cache.Cache
	Schema schema.Schema
	Log    *slog.Logger

	MemoryBytes    int64
	FlushRecords   int
	FlushAfter     time.Duration
	EvictAfter     time.Duration
	EraseAfter     time.Duration
	SweepEvery     time.Duration
	IdleSweepEvery time.Duration
	// Takeover is how long another variant's manifest must have stood before it is replaced, so
	// that the two sides of a deploy do not rebuild over each other.
	Takeover time.Duration
	// HedgeAfter is how long a read of the store may be silent before it is made a second time.
	HedgeAfter time.Duration
}

// Manager is every index of one instance, as one process sees them.
type Manager struct {
	Config

	// hedged is Store for the calls that others wait behind, which no caller's deadline bounds.
	hedged Store

	started time.Time
	ctx     context.Context // ends at Close
	stop    context.CancelFunc
	workers sync.WaitGroup

	mu      sync.Mutex
	indexes map[store.Index]*Index
	budget  budget

	maintenance maintenance
	lag         lag

	cacheHits, cacheMisses atomic.Int64
}

var errClosed = base.Errorf(base.ErrInvalid, "the engine is closed; open it again")

// New returns a Manager and starts its maintenance.
func New(cfg Config) *Manager {
	m := &Manager{Config: cfg, started: time.Now(), indexes: map[store.Index]*Index{}}
	m.ctx, m.stop = context.WithCancel(context.Background())
	m.maintenance.wake = make(chan struct{}, 1)
	m.maintenance.written = map[store.Index]int{}
	m.budget.small, m.budget.large = semaphore.NewWeighted(smallJobs), semaphore.NewWeighted(1)
	m.hedged = cfg.Store
	if cfg.HedgeAfter > 0 {
		m.hedged = hedgedStore{cfg.Store, cfg.HedgeAfter}
	}
	m.Touch()
	m.spawn(m.maintenanceLoop)
	return m
}

// Close stops the maintenance and drops every index. The log holds whatever was not flushed.
func (m *Manager) Close() {
	m.mu.Lock()
	m.stop()
	m.mu.Unlock()
	m.workers.Wait()
	m.EvictAll()
}

// spawn runs work until it ends or the Manager is closed, and reports whether it began.
func (m *Manager) spawn(work func(context.Context)) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.ctx.Err() != nil {
		return false
	}
	m.workers.Go(func() { work(m.ctx) })
	return true
}

// clock returns t as a monotonic number that fits an atomic.
func (m *Manager) clock(t time.Time) int64 { return int64(t.Sub(m.started)) }

// acquire returns the index in memory, making an empty place for it if there is none. Until it is
// released the budget does not evict it, so that nobody starts a second build beside one under way.
func (m *Manager) acquire(name store.Index) (*Index, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.indexes[name] == nil {
		ranker, err := rank.New(m.corpus(name.Corpus))
		if err != nil {
			return nil, err
		}
		sealer := m.Sealer(name.Namespace)
		m.indexes[name] = &Index{
			manager: m, name: name, made: m.clock(time.Now()), ranker: ranker,
			sealer: sealer, codec: records.NewCodec(sealer, m.Schema, name),
			reading: semaphore.NewWeighted(1), writing: semaphore.NewWeighted(1),
			loading: semaphore.NewWeighted(1), retrying: semaphore.NewWeighted(1),
		}
	}
	ix := m.indexes[name]
	ix.users.Add(1)
	return ix, nil
}

func (ix *Index) release() {
	ix.users.Add(-1)
	ix.account()
}

// corpus returns a corpus's declaration, in which each text column of a tracked table is a field.
func (m *Manager) corpus(name string) schema.Corpus {
	corpus := m.Schema.Corpora[name]
	for _, table := range m.Schema.Tables {
		if table.Index == nil || table.Index.Corpus != name {
			continue
		}
		fields := map[string]schema.Field{}
		for _, column := range table.Index.Text {
			fields[column] = schema.Field{}
		}
		maps.Copy(fields, corpus.Fields)
		corpus.Fields = fields
	}
	return corpus
}

// detached runs long work in the background, and then releases the lock that the caller holds. The
// work goes on if the caller stops waiting: otherwise searches with a short deadline would never get
// a large index loaded.
func (ix *Index) detached(ctx context.Context, held *semaphore.Weighted, work func(context.Context) error) error {
	done := make(chan error, 1)
	finish := func(err error) {
		held.Release(1)
		ix.release()
		done <- err
	}
	ix.users.Add(1)
	started := ix.manager.spawn(func(ctx context.Context) {
		finish(guarded(func() error { return work(ctx) }))
	})
	if !started {
		finish(errClosed)
	}
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// EvictAll drops every index from memory.
func (m *Manager) EvictAll() { m.evictIf(func(*Index) bool { return true }) }

// Forget drops the indexes of some namespaces from memory, and their segments from the cache.
func (m *Manager) Forget(picks func(namespace string) bool) {
	m.forget(func(name store.Index) bool { return picks(name.Namespace) })
}

func (m *Manager) forget(picks func(store.Index) bool) {
	m.evictIf(func(ix *Index) bool { return picks(ix.name) })
	m.Cache.DeleteFunc(func(owner store.Index, _ uuid.UUID) bool { return picks(owner) })
	m.Cache.Scrub(time.Now())
}

// Drop removes an index and its records. It needs no key.
func (m *Manager) Drop(ctx context.Context, name store.Index) error {
	return m.write(ctx, name, func(ctx context.Context, _ *Index) error {
		if err := m.Store.Drop(ctx, name); err != nil {
			return err
		}
		m.Touch()
		m.forget(func(other store.Index) bool { return other == name })
		return nil
	})
}
