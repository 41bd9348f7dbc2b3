// Package pg is what all code that speaks to Postgres shares: quoting, a few predicates, and errors
// that are safe to show. Its folders hold everything that knows the host's tables.
package pg

import (
	"context"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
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

// NoTimeouts lifts, for a transaction, the limits that were meant for the host's requests. Postgres
// has transaction_timeout from version 17.
const NoTimeouts = `SET LOCAL statement_timeout = 0;
SELECT pg_catalog.set_config('transaction_timeout', '0', true) WHERE pg_catalog.current_setting('transaction_timeout', true) IS NOT NULL;`

// ScanSettings begins a transaction that reads all of a host's rows. Row security would hide some
// without a word, and the text of a value or of a cursor must not depend on the role's settings.
const ScanSettings = NoTimeouts + `
SET LOCAL row_security = off; SET LOCAL jit = off;
SET LOCAL DateStyle = 'ISO, YMD'; SET LOCAL IntervalStyle = 'postgres'; SET LOCAL TimeZone = 'UTC';
SET LOCAL extra_float_digits = 1; SET LOCAL bytea_output = 'hex';`

// IsText reports whether Postgres can hold s as text.
func IsText(s string) bool { return utf8.ValidString(s) && strings.IndexByte(s, 0) < 0 }

// Distinct returns a sorted copy without repeats.
func Distinct(values []string) []string {
	values = slices.Clone(values)
	slices.Sort(values)
	return slices.Compact(values)
}

// Time returns the zero time for NULL, and for infinity a time past any that an index holds.
func Time(t pgtype.Timestamptz) time.Time {
	if t.InfinityModifier == pgtype.Infinity {
		return time.Date(9999, time.December, 31, 0, 0, 0, 0, time.UTC)
	}
	return t.Time.UTC()
}
