package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sealdex/sealdex/internal/pg"
)

// Planning is a third of the time that a search spends in the database. So its two statements are
// prepared, but only if the host prepares its own, and only on a connection that has one server
// process to itself: a pooler announces a process ID of its own making.

// preparingKey holds, on such a connection, the time from which it uses prepared statements.
const preparingKey = "sealdex.preparing"

// A plan that was made for a tiny table is kept until the table is next analysed, however fast it
// grows. So after a slow statement a connection plans each one afresh for a while.
const slowStatement, planningPause = 100 * time.Millisecond, time.Minute

func markingDirect(first func(context.Context, *pgx.Conn) error) func(context.Context, *pgx.Conn) error {
	return func(ctx context.Context, conn *pgx.Conn) error {
		if first != nil {
			if err := first(ctx, conn); err != nil {
				return err
			}
		}
		var process int64
		err := conn.QueryRow(ctx, "SELECT pg_backend_pid()", pgx.QueryExecModeExec).Scan(&process)
		if process == int64(conn.PgConn().PID()) {
			conn.PgConn().CustomData()[preparingKey] = time.Time{}
		}
		return err
	}
}

// quickly runs one of a search's statements.
func (s *Store) quickly(ctx context.Context, work func(pg.Querier) error) error {
	return s.pool.AcquireFunc(ctx, func(held *pgxpool.Conn) error {
		conn, began := held.Conn(), time.Now()
		if from, direct := conn.PgConn().CustomData()[preparingKey].(time.Time); !direct || began.Before(from) {
			return work(conn)
		}
		err := work(preparing{conn})
		if time.Since(began) > slowStatement {
			conn.PgConn().CustomData()[preparingKey] = time.Now().Add(planningPause)
		}
		return err
	})
}

type preparing struct{ conn *pgx.Conn }

func (p preparing) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	return p.conn.Query(ctx, sql, append([]any{pgx.QueryExecModeCacheStatement}, args...)...)
}

func (p preparing) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	return p.conn.QueryRow(ctx, sql, append([]any{pgx.QueryExecModeCacheStatement}, args...)...)
}
