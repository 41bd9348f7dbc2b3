package postgres

import (
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sealdex/sealdex/internal/store"
)

// Unchanged implements store.Indexes. It sends each index's freshness check in one batch.
func (s *Store) Unchanged(ctx context.Context, since map[store.Index]store.Cursor) (map[store.Index]bool, error) {
	if err := s.usable(ctx); err != nil {
		return nil, err
	}
	indexes, unchanged := slices.Collect(maps.Keys(since)), map[store.Index]bool{}
	err := s.read(ctx, s.pool, func() error {
		var batch pgx.Batch
		for _, ix := range indexes {
			position := since[ix].Position
			batch.Queue(s.headSQL, ix.Namespace, ix.Corpus, pgtype.Text{String: position, Valid: position != ""})
		}
		results := s.pool.SendBatch(ctx, &batch)
		defer results.Close()
		for _, ix := range indexes {
			h, err := s.readHead(ctx, batched{results}, ix, since[ix].Position)
			if err != nil {
				return err
			}
			unchanged[ix] = h.unchanged(since[ix])
		}
		return results.Close()
	})
	return unchanged, err
}

// batched answers each query with the next result of a batch that has been sent already.
type batched struct{ results pgx.BatchResults }

func (b batched) Query(context.Context, string, ...any) (pgx.Rows, error) { return b.results.Query() }
func (b batched) QueryRow(context.Context, string, ...any) pgx.Row        { return b.results.QueryRow() }
