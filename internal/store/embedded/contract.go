package embedded

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store"
)

// Health implements store.Maintenance.
func (s *Store) Health(ctx context.Context) error {
	if err := s.Stopped(); err != nil {
		return err
	}
	_, err := s.Note(ctx, "health")
	return err
}

// Shared implements store.Maintenance. One process holds the folder at a time.
func (*Store) Shared() bool { return false }

// WriteTx implements store.Records.
func (*Store) WriteTx(context.Context, pgx.Tx, store.Index, []store.Write) error {
	return base.Errorf(base.ErrInvalid, "a write in a transaction needs a Postgres store; use Put or Delete")
}

// Columns implements store.HostTables. A folder holds none of the host's tables.
func (*Store) Columns() []store.Column { return nil }

// ScanColumn implements store.HostTables.
func (*Store) ScanColumn(context.Context, string, string, int, func(string, []byte) error) error {
	return base.Errorf(base.ErrInvalid, "a host's tables are in Postgres, and this instance is not; configure the store with postgres")
}

// CheckTracking implements store.HostTables.
func (*Store) CheckTracking(ctx context.Context) ([]string, error) { return nil, ctx.Err() }
