package convert

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/batch"
	"github.com/sealdex/sealdex/internal/pg/catalog"
)

// Scrub and Drop leave the old bytes in dead rows and free space. Only a rewrite into new files
// removes them, and it copies any dead row that some transaction might still see.

// NeedsRewrite reports whether the database's files may hold the table's plaintext.
func (t *Target) NeedsRewrite() bool { return t.Converting() && t.Record.StatisticsRewritten.IsZero() }

// Rewrite replaces the planner's samples, waits until nobody can see the old samples or the old
// rows, and copies what is live into new files. It notes its progress in the ledger.
func (v *Converter) Rewrite(tables []*Target) (steps []Step, err error) {
	tables = slices.DeleteFunc(slices.Clone(tables), func(t *Target) bool { return !t.NeedsRewrite() })
	if len(tables) == 0 {
		return nil, nil
	}
	for _, t := range tables {
		steps = append(steps, t.alter("replace the planner's samples", LockNone, "ANALYZE "+t.SQL())...)
	}
	steps = append(steps, Step{
		What: "wait until no transaction, standby or replication slot can see a dead row", Lock: LockNone,
		bare: true, sql: []string{"-- polls pg_stat_activity and pg_replication_slots"}, run: v.awaitOldSnapshots,
	})
	for _, t := range tables {
		if t.Record.Rewritten.IsZero() {
			heaps, err := v.rewriteHeaps(t)
			if err != nil {
				return nil, err
			}
			steps = append(steps, heaps...)
		}
	}
	steps = append(steps, v.rewriteCatalog("pg_statistic"), v.rewriteCatalog("pg_statistic_ext_data"))
	steps[len(steps)-1].then = func(ctx context.Context) error {
		var failed error
		for _, t := range tables {
			failed = errors.Join(failed, v.confirmStatistics(ctx, t))
		}
		return failed
	}
	return steps, nil
}

// This session's own xmin stands for the running and prepared transactions of every database.
const oldSnapshotsSQL = `
SELECT 'process ' || pid FROM pg_stat_activity
WHERE age(backend_xmin) > age($1::text::xid8::xid) AND (datname = current_database() OR datname IS NULL)
  AND pid NOT IN (SELECT pid FROM pg_stat_progress_vacuum) AND pid <> pg_backend_pid()
UNION ALL SELECT 'replication slot ' || slot_name FROM pg_replication_slots
WHERE greatest(age(xmin), age(catalog_xmin)) > age($1::text::xid8::xid)
UNION ALL SELECT 'transaction ' || pg_snapshot_xmin(pg_current_snapshot())
WHERE pg_snapshot_xmin(pg_current_snapshot()) < $1::text::xid8`

func (v *Converter) awaitOldSnapshots(ctx context.Context) error {
	// Postgres before 16 can be set to keep the dead rows of so many recent transactions.
	const horizon = `SELECT pg_snapshot_xmax(pg_current_snapshot())::text, coalesce(current_setting('vacuum_defer_cleanup_age', true), '0')`
	var now, deferred string
	if err := v.Pool.QueryRow(ctx, horizon).Scan(&now, &deferred); err != nil {
		return pg.Failure(err)
	}
	if deferred != "0" {
		return base.Errorf(base.ErrInvalid, "vacuum_defer_cleanup_age is %s, so a rewrite would copy dead rows with their plaintext; set it to 0 and reload, until this has run", deferred)
	}
	var holders []string
	err := v.Locks.Retry(ctx, func() (err error) {
		holders, err = pg.Collect(ctx, v.Pool, pgx.RowTo[string], oldSnapshotsSQL, now)
		if len(holders) > 0 {
			return batch.ErrBusy
		}
		return err
	})
	if errors.Is(err, batch.ErrBusy) {
		return base.Errorf(base.ErrUnavailable, "%s can still see the plaintext, so a rewrite would copy it; let that end or catch up, and run it again", holders[0])
	}
	return err
}

// rewriteHeaps goes a partition at a time. It uses CLUSTER, which is VACUUM FULL in index order,
// because that can run under SET LOCAL lock_timeout.
func (v *Converter) rewriteHeaps(t *Target) (steps []Step, err error) {
	for _, heap := range t.Heaps {
		if heap.AnyIndex == "" {
			return nil, base.Errorf(base.ErrInvalid, "%s has no unique index to rewrite it by; add a primary key", heap)
		}
		forget := "SET WITHOUT CLUSTER"
		if heap.ClusteredOn != "" {
			forget = "CLUSTER ON " + pg.Quote(heap.ClusteredOn)
		}
		steps = append(steps, t.alter(
			fmt.Sprintf("rewrite %s with its indexes and TOAST, which needs up to %d MiB of free disk", heap, heap.Bytes>>20+1), lockThrough,
			"CLUSTER "+heap.SQL()+" USING "+pg.Quote(heap.AnyIndex), "ALTER TABLE "+heap.SQL()+" "+forget)...)
	}
	if len(steps) > 0 {
		steps[len(steps)-1].then = func(ctx context.Context) error {
			return v.Note(ctx, t, func(r *Record) { r.Rewritten = Now() })
		}
	}
	return steps, nil
}

func (v *Converter) rewriteCatalog(name string) Step {
	relation := catalog.Relation{Schema: "pg_catalog", Name: name}
	vacuum := "VACUUM (FULL, SKIP_LOCKED) " + relation.SQL()
	return Step{
		What: "rewrite " + name, Lock: lockCatalog, bare: true, sql: []string{vacuum},
		run: func(ctx context.Context) error { return v.vacuum(ctx, relation, vacuum) },
	}
}

// vacuum looks at the file's number, since a VACUUM that is skipped reports success.
func (v *Converter) vacuum(ctx context.Context, relation catalog.Relation, sql string) error {
	const file = `SELECT pg_relation_filenode($1::text::regclass), pg_has_role(datdba, 'USAGE') FROM pg_database WHERE datname = current_database()`
	return v.Locks.Retry(ctx, func() error {
		var before, after uint32
		var allowed bool
		if err := v.Pool.QueryRow(ctx, file, relation.SQL()).Scan(&before, &allowed); err != nil {
			return err
		}
		if !allowed {
			return base.Errorf(base.ErrDenied, "only the database's owner may rewrite %s, which still holds samples of the plaintext; run rewrite again as that role", relation.Name)
		}
		if err := v.execUntimed(ctx, sql); err != nil {
			return err
		}
		if err := v.Pool.QueryRow(ctx, file, relation.SQL()).Scan(&after, nil); err != nil || after != before {
			return err
		}
		return batch.ErrBusy
	})
}

// confirmStatistics looks for live samples of the plaintext. ANALYZE leaves those of an empty table
// or partition, and of a column whose statistics target is zero.
func (v *Converter) confirmStatistics(ctx context.Context, t *Target) error {
	stale, err := pg.Collect(ctx, v.Pool, pgx.RowTo[string], `
		SELECT format('%s.%s.%s', schemaname, tablename, attname) FROM pg_stats
		JOIN pg_namespace n ON n.nspname = schemaname JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = tablename
		WHERE (c.oid = $1::text::regclass OR c.oid IN (SELECT relid FROM pg_partition_tree($1::text::regclass)))
		AND attname::text = ANY ($2) AND num_nonnulls(most_common_vals, histogram_bounds, most_common_elems) > 0 ORDER BY 1`,
		t.SQL(), t.PlaintextColumns())
	switch {
	case err != nil:
		return pg.Failure(err)
	case len(stale) > 0:
		return base.Errorf(base.ErrInvalid, "pg_statistic keeps samples of %s, which ANALYZE does not replace; run drop, and then rewrite again", strings.Join(stale, ", "))
	}
	return v.Note(ctx, t, func(r *Record) { r.Rewritten, r.StatisticsRewritten = cmp.Or(r.Rewritten, Now()), Now() })
}
