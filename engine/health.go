package engine

import (
	"context"
	"fmt"
)

// Health returns nil when the engine is unlocked, its store answers and takes writes, a key store
// that is kept apart answers and is this instance's, and its last background flush or compaction
// succeeded. On Postgres it is one short transaction, which fails on a standby, a read-only database
// and a full disk. It calls no custodian.
func (e *Engine) Health(ctx context.Context) error {
	if err := e.instance.Ring.Locked(); err != nil {
		return err
	}
	if err := e.instance.Store.Health(ctx); err != nil {
		return err
	}
	if err := e.instance.Ring.CheckKeyStore(ctx); err != nil {
		return fmt.Errorf("checking the key store: %w", err)
	}
	if err := e.instance.Indexes.Stats().MaintenanceError; err != nil {
		return fmt.Errorf("indexes are not being flushed: %w", err)
	}
	return nil
}

// Stats is what one process knows of itself. The engine's gauges report the same.
type Stats struct {
	LoadedIndexes int
	// MemoryBytes is what counts against [IndexOptions.MemoryBytes].
	MemoryBytes int64
	// Lag counts the logged changes that no stored segment covers. Searches see them all the same.
	Lag int
	// CacheHits and CacheMisses count the segments that were read locally, and from the store.
	CacheHits, CacheMisses int64
	// SealsLeft is how many more values the active key of each class may seal.
	SealsLeft map[string]int64
}

// Stats answers from memory, but for Lag: while the engine is in use, that takes one query, for
// which it waits a second at most.
func (e *Engine) Stats() Stats { return Stats(e.instance.Stats()) }
