package postgres

import (
	"bytes"
	"context"
	"slices"

	"github.com/sealdex/sealdex/internal/keyring/envelope"
	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/store"
)

// keyNames returns, once each, the first bytes of the envelopes, which name their keys.
func keyNames(envelopes [][]byte) (names [][]byte) {
	for _, sealed := range envelopes {
		id, ok := envelope.KeyID(sealed)
		if ok && !slices.ContainsFunc(names, func(name []byte) bool { return bytes.HasPrefix(sealed, name) }) {
			names = append(names, sealed[:1+len(id)])
		}
	}
	return names
}

// requireKeys fails with store.ErrUnknownKey unless the store has the key of each envelope. The WAL
// then has those keys before whatever the caller goes on to commit, so no restore or failover can
// keep the one and lose the other.
func (s *Store) requireKeys(ctx context.Context, q pg.Querier, envelopes ...[]byte) error {
	names := keyNames(envelopes)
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
