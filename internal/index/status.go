package index

import (
	"context"
	"math/bits"

	"github.com/sealdex/sealdex/internal/store"
)

// Status describes one index. Package engine documents the fields.
type Status struct {
	Records, Segments, Tombstones, Unflushed int
	SealedBytes, MemoryBytes                 int64
	Corrupt                                  []string
}

// Status loads an index and describes it.
func (m *Manager) Status(ctx context.Context, name store.Index) (status Status, err error) {
	err = m.withState(ctx, name, func(ix *Index, st *state) error {
		status = Status{Unflushed: len(st.consumed), MemoryBytes: ix.size.Load(), Corrupt: st.unreadableIDs()}
		for _, seg := range st.segments {
			status.Records += seg.live()
			if !seg.inTail() {
				status.Segments++
				status.Tombstones += seg.Deleted.Count()
				status.SealedBytes += coarse(bytesOf(seg))
			}
		}
		return nil
	})
	return status, err
}

// coarse rounds a size up by the Padmé rule, as an envelope does, so that it tells no more than the
// store can see.
func coarse(size int64) int64 {
	exponent := bits.Len64(uint64(size)) - 1
	mask := int64(1)<<max(0, exponent-bits.Len(uint(exponent))) - 1
	return (size + mask) &^ mask
}

// Stats describes the whole Manager, from memory.
type Stats struct {
	Loaded                 int
	MemoryBytes            int64 // of indexes and jobs
	CacheHits, CacheMisses int64
	MaintenanceError       error // of the last round of maintenance
}

// Stats never touches the store.
func (m *Manager) Stats() Stats {
	stats := Stats{CacheHits: m.cacheHits.Load(), CacheMisses: m.cacheMisses.Load()}
	m.mu.Lock()
	stats.Loaded, stats.MemoryBytes = len(m.indexes), m.budget.indexes+m.budget.jobs
	m.mu.Unlock()
	m.maintenance.mu.Lock()
	defer m.maintenance.mu.Unlock()
	stats.MaintenanceError = m.maintenance.failure
	return stats
}
