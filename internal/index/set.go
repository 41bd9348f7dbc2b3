// Package index keeps the indexes of an instance: it loads them, catches them up with the change
// log, searches them, and flushes, compacts and evicts them.
//
// Records are the truth, and a log entry means "read this ID again". An index in memory is the
// stored manifest's segments plus a tail made from the log. Any replica may store its tail by
// swapping the manifest; each replica, that one too, then adopts the new manifest and reads what
// is left of the log. Nothing else passes between them.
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
	store.Notes
}

// Config is what a Set works with. Only Cache, Takeover and IdleSweepEvery may be zero.
type Config struct {
	Store  Store
	Sealer records.Sealer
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

// Set is every index of one instance, as one process sees them.
type Set struct {
	Config

	started time.Time
	ctx     context.Context // ends at Close
	stop    context.CancelFunc
	workers sync.WaitGroup

	mu     sync.RWMutex
	loaded map[store.Index]*loaded
	memory int64

	upkeep     upkeep
	dimensions sync.Map // the name of a note to an int

	cacheHits, cacheMisses atomic.Int64
}

var errClosed = base.Errorf(base.ErrInvalid, "the engine is closed; open it again")

// New returns a Set and starts its upkeep.
func New(cfg Config) *Set {
	s := &Set{Config: cfg, started: time.Now(), loaded: map[store.Index]*loaded{}}
	s.ctx, s.stop = context.WithCancel(context.Background())
	s.upkeep.wake = make(chan struct{}, 1)
	s.upkeep.written = map[store.Index]int{}
	s.Touch()
	s.spawn(s.keepUp)
	return s
}

// Close stops the upkeep and drops every index. The log holds whatever was not flushed.
func (s *Set) Close() {
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	s.workers.Wait()
	s.EvictAll()
}

// spawn runs work until it ends or the Set is closed, and reports whether it began.
func (s *Set) spawn(work func(context.Context)) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.ctx.Err() != nil {
		return false
	}
	s.workers.Go(func() { work(s.ctx) })
	return true
}

// clock returns t as a monotonic number that fits an atomic.
func (s *Set) clock(t time.Time) int64 { return int64(t.Sub(s.started)) }

// index returns the index in memory, making an empty place for it if there is none.
func (s *Set) index(name store.Index) (*loaded, error) {
	s.mu.RLock()
	ix := s.loaded[name]
	s.mu.RUnlock()
	if ix != nil {
		return ix, nil
	}
	ranker, err := rank.New(s.Schema.Corpora[name.Corpus])
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if ix = s.loaded[name]; ix == nil {
		ix = &loaded{
			set: s, name: name, made: s.clock(time.Now()), ranker: ranker, codec: s.codec(name),
			reading: make(turn, 1), writing: make(turn, 1),
		}
		s.loaded[name] = ix
	}
	return ix, nil
}

func (s *Set) codec(name store.Index) *records.Codec {
	return records.NewCodec(s.Sealer, s.Schema, name)
}

// What an index holds besides its segments, in bytes: for itself, for each log entry, and for
// each row that did not open.
const indexOverhead, entryOverhead, unreadableOverhead = 2048, 32, 256

// account counts an index's present size, and evicts the least recently used others while the
// budget is passed. An index that passes it alone stays, since it is in use.
func (s *Set) account(ix *loaded) {
	st := ix.state.Load()
	size := indexOverhead + int64(entryOverhead*len(st.consumed)+unreadableOverhead*len(st.unreadable)+st.foldBytes) + ix.ranker.Size()
	for _, p := range st.pieces {
		size += int64(p.Segment.Size())
	}
	if size == ix.size.Load() {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.loaded[ix.name] != ix {
		return
	}
	if s.memory += size - ix.size.Swap(size); s.memory <= s.MemoryBytes {
		return
	}
	// Those that nobody has searched go first, so a sweep over many namespaces spares the rest.
	byUse := slices.SortedFunc(maps.Values(s.loaded), func(a, b *loaded) int {
		return cmp.Compare(a.searched.Load(), b.searched.Load())
	})
	// Making more room than is needed spares the next loads this sort.
	for _, other := range byUse {
		if other != ix && s.memory > s.MemoryBytes-s.MemoryBytes/16 {
			s.evictLocked(other)
		}
	}
}

// evictLocked forgets an index. Calls that are using it finish undisturbed.
func (s *Set) evictLocked(ix *loaded) {
	delete(s.loaded, ix.name)
	s.memory -= ix.size.Load()
}

func (s *Set) evictIf(unwanted func(*loaded) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, ix := range s.loaded {
		if unwanted(ix) {
			s.evictLocked(ix)
		}
	}
}

// EvictAll drops every index from memory.
func (s *Set) EvictAll() { s.evictIf(func(*loaded) bool { return true }) }
