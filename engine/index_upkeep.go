package engine

import "context"

// Flush stores the index's recent changes as a segment now, which the engine otherwise does in the
// background. Call it before a short-lived process that wrote much ends, to spare the next one
// the work.
func (ix *Index) Flush(ctx context.Context) error {
	return ix.change(ctx, "sealdex.flush", func(ctx context.Context) error { return ix.instance.Indexes.Flush(ctx, ix.name) })
}

// Compact flushes the index and merges its segments, so that none keeps a deleted record's words.
func (ix *Index) Compact(ctx context.Context) error {
	return ix.change(ctx, "sealdex.compact", func(ctx context.Context) error { return ix.instance.Indexes.Compact(ctx, ix.name) })
}

// Expunge erases what is left of the index's deleted records now, which the engine otherwise does
// within [IndexOptions.EraseAfter]. It rewrites only the segments that hold one, and overwrites the
// free space of an embedded store and of the cache. Call it before a short-lived process that deleted ends.
func (ix *Index) Expunge(ctx context.Context) error {
	return ix.change(ctx, "sealdex.expunge", func(ctx context.Context) error { return ix.instance.Indexes.Expunge(ctx, ix.name) })
}

// Expunge is [Index.Expunge] for every index.
func (e *Engine) Expunge(ctx context.Context) error {
	if err := e.ready(); err != nil {
		return err
	}
	return e.instance.Indexes.ExpungeAll(ctx)
}

// ExpungeOverdue is [Engine.Expunge] for what was deleted more than [IndexOptions.EraseAfter] ago. A
// running engine does that by itself, so it is for a process that ends before its first sweep. With
// nothing overdue it makes one query.
func (e *Engine) ExpungeOverdue(ctx context.Context) error {
	if err := e.ready(); err != nil {
		return err
	}
	return e.instance.Indexes.EraseOverdue(ctx)
}

// Reindex discards the index's segments and builds them again from its records. It mends the drift
// that [Engine.Verify] finds. Writes go on meanwhile, and searches wait.
func (ix *Index) Reindex(ctx context.Context) error {
	return ix.change(ctx, "sealdex.reindex", func(ctx context.Context) error { return ix.instance.Indexes.Reindex(ctx, ix.name) })
}

// IndexStatus describes an index.
type IndexStatus struct {
	Records  int `json:"records"`
	Segments int `json:"segments"`
	// Tombstones counts the deleted or replaced records whose words a segment still holds.
	Tombstones int `json:"tombstones"`
	// Unflushed counts the logged changes that no segment covers.
	Unflushed int `json:"unflushed"`
	// SealedBytes is the size of the stored segments, and MemoryBytes that of the loaded index.
	// A management reader gets zero for both: it could write a word and watch whether they grow.
	SealedBytes int64 `json:"sealed_bytes"`
	MemoryBytes int64 `json:"memory_bytes"`
	// Corrupt lists the records that did not open when they were indexed.
	Corrupt []string `json:"corrupt,omitempty"`
}

// Status loads the index and describes it.
func (ix *Index) Status(ctx context.Context) (status IndexStatus, err error) {
	err = ix.change(ctx, "sealdex.status", func(ctx context.Context) error {
		s, err := ix.instance.Indexes.Status(ctx, ix.name)
		status = IndexStatus(s)
		if ix.management() {
			status.SealedBytes, status.MemoryBytes = 0, 0
		}
		return err
	})
	return status, err
}
