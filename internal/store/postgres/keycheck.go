package postgres

import (
	"context"

	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/guard"
	"github.com/sealdex/sealdex/internal/store"
)

// requireKeys fails with store.ErrUnknownKey unless the store has the key of each envelope. The WAL
// then has those keys before whatever the caller goes on to commit, so no restore or failover can
// keep the one and lose the other.
func (s *Store) requireKeys(ctx context.Context, q pg.Querier, envelopes ...[]byte) error {
	names := guard.KeyNames(envelopes)
	if names == nil {
		return nil
	}
	var missing bool
	err := q.QueryRow(ctx, s.schema.SQL(`SELECT EXISTS (SELECT FROM unnest($1::bytea[]) header WHERE NOT {schema}.has_key(header))`), names).Scan(&missing)
	if missing {
		return store.ErrUnknownKey
	}
	return err
}
