package postgres

import (
	"context"
	"io"

	"github.com/sealdex/sealdex/internal/base"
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
