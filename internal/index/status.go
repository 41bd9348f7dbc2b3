package index

import (
	"context"

	"github.com/sealdex/sealdex/internal/store"
)

// Status describes one index. Package engine documents the fields.
type Status struct {
	Records, Segments, Tombstones, Unflushed int
	SealedBytes, MemoryBytes                 int64
	Corrupt                                  []string
}

// Status loads an index and describes it.
func (s *Set) Status(ctx context.Context, name store.Index) (Status, error) {
	ix, err := s.index(name)
	if err != nil {
		return Status{}, err
	}
	st, err := ix.current(ctx, toRead)
	if err != nil {
		return Status{}, err
	}
	status := Status{
		Unflushed:   len(st.consumed),
		MemoryBytes: ix.size.Load(),
		Corrupt:     st.unreadableIDs(),
	}
	for _, p := range st.pieces {
		status.Records += p.live()
		if !p.inTail() {
			status.Segments++
			status.Tombstones += p.deleted()
			status.SealedBytes += int64(bucket(frameHeader + len(p.Segment.Bytes())))
		}
	}
	return status, nil
}

// Stats describes the whole Set, from memory.
type Stats struct {
	Loaded                 int
	MemoryBytes            int64
	Lag                    int // log entries that no segment covers, as far as this process knows
	CacheHits, CacheMisses int64
	UpkeepError            error // of the last round of upkeep
}

// Stats never touches the store.
func (s *Set) Stats() Stats {
	stats := Stats{CacheHits: s.cacheHits.Load(), CacheMisses: s.cacheMisses.Load()}
	s.mu.RLock()
	stats.Loaded, stats.MemoryBytes = len(s.loaded), s.memory
	for _, ix := range s.loaded {
		if st := ix.state.Load(); st != nil {
			stats.Lag += len(st.consumed)
		}
	}
	s.mu.RUnlock()
	s.upkeep.mu.Lock()
	defer s.upkeep.mu.Unlock()
	stats.Lag, stats.UpkeepError = max(stats.Lag, s.upkeep.backlog), s.upkeep.failure
	return stats
}
