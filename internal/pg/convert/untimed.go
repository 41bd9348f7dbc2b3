package convert

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sealdex/sealdex/internal/pg"
)

const timeoutsSQL = `SELECT name, setting FROM pg_settings WHERE name IN ('statement_timeout', 'transaction_timeout') AND setting <> '0'`

// execUntimed runs a statement that no transaction may hold, such as CREATE INDEX CONCURRENTLY, free
// of the timeouts of the role and the database.
//
// SET LOCAL needs a transaction, so the session's own settings are lifted and put back. Behind a
// pooler those three statements must reach one server connection, and leave it as they found it.
// They are sent at once, in a pipeline, since a pooler keeps the connection until it has passed on
// every answer that is due.
func (v *Converter) execUntimed(ctx context.Context, statement string) error {
	return v.Pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
		timeouts, err := pg.Collect(ctx, conn, pgx.RowToStructByPos[struct{ Name, Setting string }], timeoutsSQL)
		if err != nil {
			return err
		}
		if len(timeouts) == 0 {
			_, err := conn.Exec(ctx, statement)
			return err
		}
		statements := []string{statement}
		for _, t := range timeouts {
			statements = append([]string{"SET " + t.Name + " = 0"}, statements...)
			statements = append(statements, fmt.Sprintf("SET %s = %s", t.Name, t.Setting))
		}
		return execPipeline(ctx, conn.Conn().PgConn(), statements)
	})
}

// execPipeline runs each statement in a transaction of its own, even after one has failed.
func execPipeline(ctx context.Context, conn *pgconn.PgConn, statements []string) error {
	pipeline := conn.StartPipeline(ctx)
	for _, statement := range statements {
		pipeline.SendQueryParams(statement, nil, nil, nil, nil)
		pipeline.SendPipelineSync()
	}
	flushed := pipeline.Flush()
	return errors.Join(flushed, pipeline.Close())
}
