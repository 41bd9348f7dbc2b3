// Package pg is what all code that speaks to Postgres shares: quoting, a few predicates, and errors
// that are safe to show. Its folders hold everything that knows the host's tables.
package pg

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Querier is a pool, a connection or a transaction.
type Querier interface {
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

// Collect runs a query and returns its rows.
func Collect[T any](ctx context.Context, q Querier, scan pgx.RowToFunc[T], sql string, args ...any) ([]T, error) {
	rows, _ := q.Query(ctx, sql, args...) // the rows report its error
	return pgx.CollectRows(rows, scan)
}

// ScanSettings begins a transaction that reads all of a host's rows. Row security would hide some
// without a word, and the text of a value or of a cursor must not depend on the role's settings.
const ScanSettings = `SET LOCAL row_security = off; SET LOCAL statement_timeout = 0; SET LOCAL jit = off;
SET LOCAL DateStyle = 'ISO, YMD'; SET LOCAL IntervalStyle = 'postgres'; SET LOCAL TimeZone = 'UTC';
SET LOCAL extra_float_digits = 1; SET LOCAL bytea_output = 'hex';`
