package canary

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sealdex/sealdex/internal/pg"
)

// source is a query whose first column says which row the others are of.
type source struct {
	Name, Query string
}

// Outside tables, text reaches a dump or a reader through these.
var catalogSources = []source{
	{"pg_stats", `SELECT format('%I.%I.%I', schemaname, tablename, attname), most_common_vals, histogram_bounds, most_common_elems
		FROM pg_stats WHERE schemaname <> 'pg_catalog'`},
	{"pg_stats_ext", `SELECT statistics_name, most_common_vals FROM pg_stats_ext`},
	{"pg_stats_ext_exprs", `SELECT statistics_name, most_common_vals, histogram_bounds, most_common_elems FROM pg_stats_ext_exprs`},
	{"pg_proc", `SELECT oid, prosrc FROM pg_proc WHERE oid >= 16384`},
	{"pg_description", `SELECT objoid, description FROM pg_description WHERE objoid >= 16384`},
	{"pg_attrdef", `SELECT adrelid::regclass, pg_get_expr(adbin, adrelid) AS expression FROM pg_attrdef`},
	{"pg_views", `SELECT viewname, definition FROM pg_views WHERE schemaname NOT IN ('pg_catalog', 'information_schema')`},
	{"pg_enum", `SELECT enumtypid::regtype, enumlabel FROM pg_enum`},
}

// Database searches every row of every table and materialised view, large objects, and the
// planner's statistics. The search runs here, so that the server never learns what is sought.
// A table that the role may not read in full is an error.
func (m *Matcher) Database(ctx context.Context, pool *pgxpool.Pool) ([]Finding, error) {
	found := tally{matcher: m}
	sources, err := list[source](ctx, pool, `
		SELECT format('%s.%s', nspname, relname), format('SELECT ''ctid '' || ctid, * FROM ONLY %I.%I', nspname, relname)
		FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
		WHERE relkind IN ('r', 'm') AND relispopulated AND nspname !~ '^(pg_|information_schema$)' ORDER BY 1`)
	if err != nil {
		return nil, pg.Failure(err)
	}
	for _, s := range append(sources, catalogSources...) {
		if err := found.query(ctx, pool, s); err != nil {
			return nil, fmt.Errorf("reading %s: %w", m.Withhold(s.Name), pg.Failure(err))
		}
	}
	return found.blobs(ctx, pool, `SELECT 'large object ' || oid, oid::text FROM pg_largeobject_metadata ORDER BY oid`, `SELECT lo_get($1::text::oid, $2, $3)`)
}

// read runs work in a transaction that neither row security nor the role's timeouts can cut short.
func read(ctx context.Context, pool *pgxpool.Pool, work func(pgx.Tx) error) error {
	return pgx.BeginTxFunc(ctx, pool, pgx.TxOptions{BeginQuery: "BEGIN READ ONLY;" + pg.ScanSettings}, work)
}

func list[T any](ctx context.Context, pool *pgxpool.Pool, sql string) (found []T, err error) {
	err = read(ctx, pool, func(tx pgx.Tx) error {
		found, err = pg.Collect(ctx, tx, pgx.RowToStructByPos[T], sql)
		return err
	})
	return found, err
}

func (t *tally) query(ctx context.Context, pool *pgxpool.Pool, s source) error {
	return read(ctx, pool, func(tx pgx.Tx) error {
		rows, _ := tx.Query(ctx, s.Query, pgx.QueryExecModeExec) // which returns every type as text
		defer rows.Close()
		for rows.Next() {
			values := rows.RawValues()
			for i := 1; i < len(values); i++ {
				if forms := t.matcher.Forms(values[i]); len(forms) > 0 {
					t.count(s.Name+"."+rows.FieldDescriptions()[i].Name, forms, t.matcher.Withhold(string(values[0])))
				}
			}
		}
		return rows.Err()
	})
}

// Files searches the database's live files on the server: heaps, TOAST, indexes and catalogues,
// dead rows and free space included. It needs a superuser.
func (m *Matcher) Files(ctx context.Context, pool *pgxpool.Pool) ([]Finding, error) {
	if _, err := pool.Exec(ctx, "BEGIN;"+pg.NoTimeouts+"CHECKPOINT; COMMIT"); err != nil {
		return nil, pg.Failure(err)
	}
	// A relation is kept in files of a gigabyte: NAME, NAME.1 and so on.
	const files = `
		SELECT CASE WHEN owner.oid IS NULL THEN 'file of ' || c.oid::regclass ELSE 'TOAST file of ' || owner.oid::regclass END,
		       pg_relation_filepath(c.oid) || CASE WHEN segment > 0 THEN '.' || segment ELSE '' END
		FROM pg_class c LEFT JOIN pg_class owner ON owner.reltoastrelid = c.oid,
		     generate_series(0, (pg_relation_size(c.oid) - 1) / pg_size_bytes(current_setting('segment_size'))) segment
		WHERE pg_relation_size(c.oid) > 0 AND c.relpersistence <> 't' ORDER BY 1, segment`
	found := tally{matcher: m}
	return found.blobs(ctx, pool, files, `SELECT pg_read_binary_file($1, $2, $3::int, true)`)
}

// blobs searches each (name, handle) that a query gives. readRange returns a range of a handle's bytes.
func (t *tally) blobs(ctx context.Context, pool *pgxpool.Pool, handles, readRange string) ([]Finding, error) {
	blobs, err := list[struct{ Name, Handle string }](ctx, pool, handles)
	if err != nil {
		return nil, pg.Failure(err)
	}
	for _, blob := range blobs {
		window := overlap{matcher: t.matcher}
		for offset := int64(0); ; offset += pieceSize {
			var piece []byte
			err := read(ctx, pool, func(tx pgx.Tx) error { return tx.QueryRow(ctx, readRange, blob.Handle, offset, pieceSize).Scan(&piece) })
			if err != nil {
				return nil, fmt.Errorf("reading %s: %w", t.matcher.Withhold(blob.Name), pg.Failure(err))
			}
			t.count(blob.Name, window.next(piece), fmt.Sprintf("MiB %d", offset/pieceSize))
			if len(piece) < pieceSize {
				break
			}
		}
	}
	return t.findings, nil
}
