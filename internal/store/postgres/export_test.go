package postgres

import (
	"context"

	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/store"
)

// GetWith runs the statement of an earlier Get on a connection whose work the test can count.
func (s *Store) GetWith(ctx context.Context, q pg.Querier, ix store.Index, ids []string) error {
	_, _, err := s.tracked.Held(ix.Corpus).Get(ctx, q, ix, ids, false)
	return err
}

// CheckWith does the same for the freshness check.
func (s *Store) CheckWith(ctx context.Context, q pg.Querier, ix store.Index, since store.Cursor) error {
	_, err := s.readHead(ctx, q, ix, since.Position)
	return err
}

// Unguarded lets a test of tracking write any bytes as an envelope.
func (c Config) Unguarded() Config {
	c.unguarded = true
	return c
}
