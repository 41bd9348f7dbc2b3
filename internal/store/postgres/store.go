// Package postgres keeps an instance in a schema of a Postgres database. Its SQL is about the
// engine's own tables; for the host's it calls the packages under internal/pg.
//
// It depends on no session state, so it works through a pooler in transaction mode, and it never takes
// a connection from the host's pool. Start with migrations/001_initial.sql for the tables,
// and changes.go for the freshness check.
package postgres

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/coalesce"
	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/tracked"
	"github.com/sealdex/sealdex/internal/store"
)

// DefaultSchema holds the engine's tables unless Config names another.
const DefaultSchema = "sealdex"

// Config says where an instance lives. Exactly one of Pool and URL is set.
type Config struct {
	// Pool lends its configuration, and never a connection.
	Pool     *pgxpool.Pool
	URL      string
	Schema   string
	Declared schema.Schema

	// Untrack names the corpora that Upgrade and SQL are to stop tracking.
	Untrack []string
	// AlsoUpgrade, if set, gives further statements for the host's tables. They run before those
	// that guard and track them.
	AlsoUpgrade func(context.Context, pgx.Tx) (script string, err error)

	keyStore  bool // it has the tables of tenants and no others
	unguarded bool // for the tests of tracking, whose envelopes are any bytes
}

// Store is a store.Store in Postgres.
type Store struct {
	cfg    Config
	schema pg.Schema
	// Keys have a pool apart, since a seal may need one while every other connection is waiting
	// for that seal.
	pool, keyPool *pgxpool.Pool

	// Tenants come in thousands, and the keys have few connections, so these share round trips.
	tenantReads coalesce.Group[string, store.Tenant]
	tenantAdds  coalesce.Group[store.Tenant, bool]
	keyEvents   coalesce.Group[store.Event, struct{}]

	tracked *tracked.Set
	own     *ownReader
	headSQL string

	integrityKey atomic.Pointer[[]byte]
	closed       atomic.Bool
	fullAt       atomic.Int64 // when a write last found no room, in Unix nanoseconds
}

var _ store.Store = (*Store)(nil)

var (
	errClosed   = base.Errorf(base.ErrUnavailable, "the store is closed; open it again")
	errInactive = base.Errorf(base.ErrInvalid, "the store is not activated; prove the KEK first")
)

// connect returns a store that has not yet touched the database.
func connect(cfg Config) (_ *Store, err error) {
	cfg.Schema = cmp.Or(cfg.Schema, DefaultSchema)
	s := &Store{cfg: cfg, schema: pg.Schema(cfg.Schema)}
	if err := s.schema.Check(); err != nil {
		return nil, err
	}
	s.own, s.headSQL = newOwnReader(s.schema), s.schema.SQL(`SELECT {schema}.head($1, $2, $3, 2)`)
	s.tenantReads.Run, s.tenantAdds.Run, s.keyEvents.Run = s.readTenants, s.addTenants, s.appendEvents
	s.tracked = tracked.New(s.schema, cfg.Declared, func() []byte { return *s.integrityKey.Load() })
	if s.pool, s.keyPool, err = newPools(cfg); err != nil {
		return nil, err
	}
	return s, nil
}

// Open connects to an existing instance, and changes nothing.
func Open(ctx context.Context, cfg Config) (*Store, error) {
	s, err := connect(cfg)
	if err != nil {
		return nil, err
	}
	if err := s.checkInstance(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Store) checkInstance(ctx context.Context) error {
	version, err := s.version(ctx, s.keyPool)
	switch {
	case err != nil:
		return err
	case version == 0:
		return s.errNoInstance()
	case version < len(migrations):
		return base.Errorf(base.ErrNotInitialised, "schema %q is at migration %d and this release needs %d; run sealdex upgrade",
			s.cfg.Schema, version, len(migrations))
	}
	_, err = s.KeyState(ctx)
	return err
}

func (s *Store) errNoInstance() error {
	return base.Errorf(base.ErrNotInitialised, "schema %q of the database holds no instance; check the URL, or run sealdex init", s.cfg.Schema)
}

// Activate implements store.Store.
func (s *Store) Activate(ctx context.Context, integrityKey []byte) error {
	if s.closed.Load() {
		return errClosed
	}
	key := bytes.Clone(integrityKey)
	s.integrityKey.Store(&key)
	return ctx.Err()
}

// usable is the first step of every call but KeyState.
func (s *Store) usable(ctx context.Context) error {
	switch {
	case s.closed.Load():
		return errClosed
	case s.integrityKey.Load() == nil:
		return errInactive
	}
	return ctx.Err()
}

// Close implements store.Store. It leaves the host's pool open.
func (s *Store) Close() error {
	s.closed.Store(true)
	s.pool.Close()
	s.keyPool.Close()
	return nil
}

// NewPool returns connections like those of Store.Pool, for work that needs no instance.
// The caller closes them.
func NewPool(cfg Config) (*pgxpool.Pool, error) {
	pool, keyPool, err := newPools(cfg)
	if err != nil {
		return nil, err
	}
	keyPool.Close()
	return pool, nil
}

// Pool returns the store's own connections, for jobs over the host's tables.
func (s *Store) Pool() *pgxpool.Pool { return s.pool }

// Config returns the configuration, with its defaults filled in.
func (s *Store) Config() Config { return s.cfg }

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
