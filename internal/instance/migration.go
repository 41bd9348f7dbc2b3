package instance

import (
	"context"
	"io"
	"time"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/internal/index"
	"github.com/sealdex/sealdex/internal/instance/audit"
	"github.com/sealdex/sealdex/internal/keyring"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/store/postgres"
)

// Migration is all that package migrate may ask of an open engine.
type Migration interface {
	// Declared returns the host's declaration, and Retention how long its backups are kept.
	Declared() schema.Schema
	Retention() time.Duration
	// Keys returns the ring, which seals the host's columns and keeps the oldest allowed release.
	Keys() *keyring.Ring
	// Database returns the store that shares a database with the host's tables, if there is one.
	Database() (*postgres.Store, bool)
	// AuditRead records that content is about to be written out as plaintext.
	AuditRead(ctx context.Context, by audit.Caller, e store.Event) error
	// BuildIndex brings an index's segments up to date, and checks them against its records.
	BuildIndex(ctx context.Context, name store.Index) (index.Findings, error)
}

// Of returns the instance behind an *engine.Engine. Package engine sets it, so that the engine need
// export no method that is for migrate alone.
var Of func(eng io.Closer) Migration

// Declared implements [Migration].
func (in *Instance) Declared() schema.Schema { return in.Schema }

// Retention implements [Migration].
func (in *Instance) Retention() time.Duration { return in.BackupRetention }

// Keys implements [Migration].
func (in *Instance) Keys() *keyring.Ring { return in.Ring }

// Database implements [Migration].
func (in *Instance) Database() (*postgres.Store, bool) {
	db, ok := in.Store.(*postgres.Store)
	return db, ok
}

// AuditRead implements [Migration].
func (in *Instance) AuditRead(ctx context.Context, by audit.Caller, e store.Event) error {
	return in.Audit.Read(ctx, by, e)
}

// BuildIndex implements [Migration].
func (in *Instance) BuildIndex(ctx context.Context, name store.Index) (index.Findings, error) {
	if err := in.Indexes.Flush(ctx, name); err != nil {
		return index.Findings{}, err
	}
	return in.Indexes.Verify(ctx, name)
}
