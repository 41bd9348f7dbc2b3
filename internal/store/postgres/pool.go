package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg"
)

const (
	minConns, maxConns = 4, 16
	keyConns           = 2
	// maxIdle is short so that an idle engine holds no connection, and its database can suspend.
	maxIdle        = time.Minute
	connectTimeout = 15 * time.Second
)

// newPools makes the store's pools. They connect when first used.
func newPools(cfg Config) (pool, keyPool *pgxpool.Pool, err error) {
	var host *pgxpool.Config
	switch {
	case (cfg.Pool == nil) == (cfg.URL == ""):
		return nil, nil, base.Errorf(base.ErrInvalid, "Postgres needs a pool or a URL; give exactly one")
	case cfg.Pool != nil:
		host = cfg.Pool.Config()
	default:
		if host, err = pgxpool.ParseConfig(cfg.URL); err != nil {
			// The parser's message repeats the URL.
			return nil, nil, base.Errorf(base.ErrInvalid, "the Postgres URL cannot be used; write it as postgres://user:password@host:port/database, and check any file that it names")
		}
	}
	if pool, err = clonePool(host, min(max(host.MaxConns, minConns), maxConns)); err != nil {
		return nil, nil, err
	}
	if keyPool, err = clonePool(host, keyConns); err != nil {
		pool.Close()
		return nil, nil, err
	}
	return pool, keyPool, nil
}

// clonePool keeps what the host needs in order to connect, and drops what concerns its requests.
func clonePool(host *pgxpool.Config, size int32) (*pgxpool.Pool, error) {
	cfg := host.Copy()
	cfg.MaxConns, cfg.MinConns, cfg.MinIdleConns = size, 0, 0
	cfg.MaxConnIdleTime, cfg.HealthCheckPeriod = maxIdle, maxIdle/2
	cfg.PrepareConn, cfg.AfterRelease = nil, nil
	cfg.BeforeAcquire = nil //nolint:staticcheck // deprecated, but a host may still set it

	conn := cfg.ConnConfig
	if conn.DefaultQueryExecMode == pgx.QueryExecModeCacheStatement && conn.StatementCacheCapacity > 0 {
		cfg.AfterConnect = markingDirect(cfg.AfterConnect)
	}
	// A tracer would see wrapped keys, and plaintext during a conversion.
	conn.Tracer, conn.OnNotice = nil, nil
	// One round trip and binary values, with nothing prepared on the server.
	conn.DefaultQueryExecMode, conn.DescriptionCacheCapacity = pgx.QueryExecModeCacheDescribe, 512
	if conn.ValidateConnect == nil {
		// Of several hosts in the URL, this finds the one that a failover has promoted.
		conn.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsPrimary
	}
	if conn.ConnectTimeout == 0 {
		conn.ConnectTimeout = connectTimeout
	}
	pool, err := pgxpool.NewWithConfig(context.Background(), cfg)
	return pool, pg.Failure(err)
}

// Transactions state their isolation, and writes their durability, because the host's role or
// database may have other defaults. The timeout frees the locks of a replica that has frozen.
var (
	snapshot = pgx.TxOptions{BeginQuery: "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"}
	// unhurried is for reading a whole table, which a timeout meant for requests would cut short.
	unhurried = pgx.TxOptions{BeginQuery: snapshot.BeginQuery + ";" + pg.NoTimeouts}
	// planning is for working out DDL, which tries some and takes it back.
	planning = pgx.TxOptions{BeginQuery: "BEGIN ISOLATION LEVEL READ COMMITTED;" + pg.NoTimeouts}
	durable  = pgx.TxOptions{BeginQuery: `BEGIN ISOLATION LEVEL READ COMMITTED;
		SET LOCAL idle_in_transaction_session_timeout = '30s';
		SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'`}
)

// read runs work, which changes nothing. When a connection turns out to be dead the rest probably
// are too, as after a restart, so it tries once more on a new one.
func (s *Store) read(ctx context.Context, pool *pgxpool.Pool, work func() error) error {
	err := work()
	if ctx.Err() == nil && pg.Disconnected(err) {
		pool.Reset()
		err = work()
	}
	return s.failure(ctx, err)
}

// write runs work in a transaction. It never tries again: the commit may have happened.
func (s *Store) write(ctx context.Context, pool *pgxpool.Pool, work func(pgx.Tx) error) error {
	if err := s.usable(ctx); err != nil {
		return err
	}
	err := pgx.BeginTxFunc(ctx, pool, durable, work)
	// A new connection may reach a server, or have settings, that take writes.
	if ctx.Err() == nil && (pg.Disconnected(err) || pg.RefusedAs(err, "25006")) {
		pool.Reset()
	}
	if pg.RefusedAs(err, diskFull) {
		s.fullAt.Store(time.Now().UnixNano())
	}
	return s.failure(ctx, err)
}

func (s *Store) failure(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case s.closed.Load():
		return errClosed
	}
	return pg.Failure(err)
}
