package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/internal/store"
)

// Note implements store.Notes.
func (s *Store) Note(ctx context.Context, name string) (value []byte, err error) {
	if err := s.usable(ctx); err != nil {
		return nil, err
	}
	err = s.read(ctx, s.pool, func() error {
		return s.pool.QueryRow(ctx, s.schema.SQL(`SELECT (SELECT body FROM {schema}.notes WHERE name = $1)`), name).Scan(&value)
	})
	return value, err
}

// SwapNote implements store.Notes.
func (s *Store) SwapNote(ctx context.Context, name string, old, next []byte) error {
	return s.write(ctx, s.pool, func(tx pgx.Tx) error {
		switch {
		case old == nil && next == nil:
			return s.swap(ctx, tx, `SELECT WHERE NOT EXISTS (SELECT FROM {schema}.notes WHERE name = $1)`, name)
		case old == nil:
			return s.swap(ctx, tx, `INSERT INTO {schema}.notes VALUES ($1, $2) ON CONFLICT DO NOTHING`, name, next)
		case next == nil:
			return s.swap(ctx, tx, `DELETE FROM {schema}.notes WHERE name = $1 AND body = $2`, name, old)
		}
		return s.swap(ctx, tx, `UPDATE {schema}.notes SET body = $3 WHERE name = $1 AND body = $2`, name, old, next)
	})
}

// swap runs a compare-and-swap, which has lost when it touches no row.
func (s *Store) swap(ctx context.Context, tx pgx.Tx, statement string, args ...any) error {
	done, err := tx.Exec(ctx, s.schema.SQL(statement), args...)
	if err == nil && done.RowsAffected() == 0 {
		return store.ErrConflict
	}
	return err
}
