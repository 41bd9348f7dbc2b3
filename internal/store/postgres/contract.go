package postgres

import (
	"context"
	"io"
	"maps"
	"slices"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store"
)

// Health implements store.Maintenance.
func (s *Store) Health(ctx context.Context) error {
	_, err := s.Note(ctx, "health")
	return err
}

// Shared implements store.Maintenance.
func (*Store) Shared() bool { return true }

// Check implements store.Maintenance. The server looks after its own files.
func (*Store) Check(ctx context.Context) error { return ctx.Err() }

// Vacuum implements store.Maintenance. The server vacuums by itself.
func (*Store) Vacuum(ctx context.Context) error { return ctx.Err() }

// Backup implements store.Maintenance.
func (*Store) Backup(context.Context, io.Writer) error {
	return base.Errorf(base.ErrInvalid, "this instance is in Postgres; back it up with its database")
}

// Columns implements store.HostTables.
func (s *Store) Columns() (columns []store.Column) {
	for _, table := range slices.Sorted(maps.Keys(s.cfg.Declared.Tables)) {
		for name, sealed := range s.cfg.Declared.Tables[table].Seal {
			columns = append(columns, store.Column{Table: table, Name: name, Purpose: sealed.Purpose})
		}
	}
	return columns
}
