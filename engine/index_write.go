package engine

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/records"
)

// Put stores the records, all or none, each in place of any with its ID. When it returns they are
// durable, and every later search on any replica sees them.
func (ix *Index) Put(ctx context.Context, recs ...search.Record) error {
	return ix.put(ctx, recs, records.Writer{})
}

// PutTx is Put inside the caller's transaction, on the engine's own database. It takes effect if
// and when that commits.
func (ix *Index) PutTx(ctx context.Context, tx pgx.Tx, recs ...search.Record) error {
	return ix.put(ctx, recs, records.Writer{InTx: true, Tx: tx})
}

func (ix *Index) put(ctx context.Context, recs []search.Record, via records.Writer) error {
	return ix.change(ctx, "sealdex.put", func(ctx context.Context) error {
		return ix.instance.Records.Put(ctx, ix.name, recs, via)
	})
}

// Delete removes the records, all or none. An ID that no record has is no error.
func (ix *Index) Delete(ctx context.Context, ids ...string) error {
	return ix.delete(ctx, ids, records.Writer{})
}

// DeleteTx is Delete inside the caller's transaction.
func (ix *Index) DeleteTx(ctx context.Context, tx pgx.Tx, ids ...string) error {
	return ix.delete(ctx, ids, records.Writer{InTx: true, Tx: tx})
}

func (ix *Index) delete(ctx context.Context, ids []string, via records.Writer) error {
	return ix.change(ctx, "sealdex.delete", func(ctx context.Context) error {
		return ix.instance.Records.Delete(ctx, ix.name, ids, via, func(ids []string) error { return ix.recordDeletion(ctx, "delete", ids) })
	})
}

// Purge deletes the records whose time is before the one given, and returns how many. If it fails
// part of the way, the count is of those already gone. A record whose time cannot be read is kept,
// and reported with [ErrCorrupt] once the rest are purged.
func (ix *Index) Purge(ctx context.Context, before time.Time) (purged int, err error) {
	err = ix.change(ctx, "sealdex.purge", func(ctx context.Context) (err error) {
		purged, err = ix.instance.Records.Purge(ctx, ix.name, before, func(ids []string) error { return ix.recordDeletion(ctx, "purge", ids) })
		return err
	})
	return purged, err
}

// Drop deletes every record of the index, and its segments, in one step.
func (ix *Index) Drop(ctx context.Context) error {
	return ix.change(ctx, "sealdex.drop", func(ctx context.Context) error {
		if err := ix.recordDeletion(ctx, "drop", nil); err != nil {
			return err
		}
		return ix.instance.Indexes.Drop(ctx, ix.name)
	})
}
