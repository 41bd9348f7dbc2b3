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
func (m *Manager) Status(ctx context.Context, name store.Index) (Status, error) {
	ix, err := m.index(name)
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
	for _, seg := range st.segments {
		status.Records += seg.live()
		if !seg.inTail() {
			status.Segments++
			status.Tombstones += seg.Deleted.Count()
			status.SealedBytes += int64(bucket(frameHeader + len(seg.Segment.Bytes())))
		}
	}
	return status, nil
}

// Stats describes the whole Manager, from memory.
type Stats struct {
	Loaded                 int
	MemoryBytes            int64
	Lag                    int // log entries that no segment covers, as far as this process knows
	CacheHits, CacheMisses int64
	MaintenanceError       error // of the last round of maintenance
}

// Stats never touches the store.
func (m *Manager) Stats() Stats {
	stats := Stats{CacheHits: m.cacheHits.Load(), CacheMisses: m.cacheMisses.Load()}
	m.mu.Lock()
	stats.Loaded, stats.MemoryBytes = len(m.indexes), m.memory
	for _, ix := range m.indexes {
		if st := ix.state.Load(); st != nil {
			stats.Lag += len(st.consumed)
		}
	}
	m.mu.Unlock()
	m.maintenance.mu.Lock()
	defer m.maintenance.mu.Unlock()
	stats.Lag, stats.MaintenanceError = max(stats.Lag, m.maintenance.backlog), m.maintenance.failure
	return stats
}
