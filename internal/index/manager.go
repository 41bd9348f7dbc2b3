package index

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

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
}

// Config is what a Manager works with. Only Cache, Takeover and IdleSweepEvery may be zero.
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
}

// Manager is every index of one instance, as one process sees them.
type Manager struct {
	Config

	started time.Time
	ctx     context.Context // ends at Close
	stop    context.CancelFunc
	workers sync.WaitGroup

	mu      sync.Mutex
	indexes map[store.Index]*Index
	memory  int64

	maintenance maintenance

	cacheHits, cacheMisses atomic.Int64
}

var errClosed = base.Errorf(base.ErrInvalid, "the engine is closed; open it again")

// New returns a Manager and starts its maintenance.
func New(cfg Config) *Manager {
	m := &Manager{Config: cfg, started: time.Now(), indexes: map[store.Index]*Index{}}
	m.ctx, m.stop = context.WithCancel(context.Background())
	m.maintenance.wake = make(chan struct{}, 1)
	m.maintenance.written = map[store.Index]int{}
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

// index returns the index in memory, making an empty place for it if there is none.
func (m *Manager) index(name store.Index) (*Index, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.indexes[name] == nil {
		ranker, err := rank.New(m.Schema.Corpora[name.Corpus])
		if err != nil {
			return nil, err
		}
		sealer := m.Sealer(name.Namespace)
		m.indexes[name] = &Index{
			manager: m, name: name, made: m.clock(time.Now()), ranker: ranker,
			sealer: sealer, codec: records.NewCodec(sealer, m.Schema, name),
			reading: semaphore.NewWeighted(1), writing: semaphore.NewWeighted(1),
		}
	}
	return m.indexes[name], nil
}

// What an index holds besides its segments, in bytes: for itself, for each log entry, and for
// each row that did not open.
const indexOverhead, entryOverhead, unreadableOverhead = 2048, 32, 256

// account counts an index's present size, and evicts the least recently used others while the
// budget is passed. An index that passes it alone stays, since it is in use.
func (m *Manager) account(ix *Index) {
	st := ix.state.Load()
	size := indexOverhead + int64(entryOverhead*len(st.consumed)+unreadableOverhead*len(st.unreadable)+st.mergeBytes) + ix.ranker.Size()
	for _, seg := range st.segments {
		size += int64(seg.Segment.Size())
	}
	if size == ix.size.Load() {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.indexes[ix.name] != ix {
		return
	}
	m.memory += size - ix.size.Swap(size)
	if m.memory <= m.MemoryBytes {
		return
	}
	// Those that nobody has searched go first, so a sweep over many namespaces spares the rest.
	byUse := slices.SortedFunc(maps.Values(m.indexes), func(a, b *Index) int {
		return cmp.Compare(a.searched.Load(), b.searched.Load())
	})
	// Making more room than is needed spares the next loads this sort.
	for _, other := range byUse {
		if other != ix && m.memory > m.MemoryBytes-m.MemoryBytes/16 {
			m.evictLocked(other)
		}
	}
}

// evictLocked forgets an index. Calls that are using it finish undisturbed.
func (m *Manager) evictLocked(ix *Index) {
	delete(m.indexes, ix.name)
	m.memory -= ix.size.Load()
}

func (m *Manager) evictIf(unwanted func(*Index) bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, ix := range m.indexes {
		if unwanted(ix) {
			m.evictLocked(ix)
		}
	}
}

// EvictAll drops every index from memory.
func (m *Manager) EvictAll() { m.evictIf(func(*Index) bool { return true }) }

// Drop removes an index and its records.
func (m *Manager) Drop(ctx context.Context, name store.Index) error {
	return m.write(ctx, name, func(ix *Index) error {
		if err := m.Store.Drop(ctx, name); err != nil {
			return err
		}
		ix.forgetSegments(&state{})
		m.evictIf(func(other *Index) bool { return other.name == name })
		return nil
	})
}
