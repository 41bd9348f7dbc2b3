package postgres

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/guard"
	"github.com/sealdex/sealdex/internal/store"
)

//go:embed migrations/*.sql
var migrationFiles embed.FS

// migrations are numbered from 1, and never change once released.
var migrations = []string{migration(1), migration(2)}

// migration joins the files of one number, which have a subject each, in order of name.
func migration(number int) string {
	var parts []string
	names, _ := fs.Glob(migrationFiles, fmt.Sprintf("migrations/%03d_*.sql", number))
	for _, name := range names {
		part, _ := migrationFiles.ReadFile(name) // embedded files always read
		parts = append(parts, string(part))
	}
	return strings.Join(parts, "\n")
}

// Owns reports whether a table of that name in the engine's schema is the engine's. A host may
// keep its own tables in the same schema.
func Owns(table string) bool {
	return table == "migrations" || slices.ContainsFunc(migrations, func(sql string) bool {
		return strings.Contains(sql, " TABLE {schema}."+table+" (")
	})
}

// lockTimeout is short because the host's writers queue behind DDL that waits for a lock.
const lockTimeout = "SET LOCAL lock_timeout = '3s'"

// version returns the last migration applied, or 0.
func (s *Store) version(ctx context.Context, q pg.Querier) (version int, err error) {
	var exists, standby bool
	err = q.QueryRow(ctx, `SELECT to_regclass($1) IS NOT NULL, pg_is_in_recovery()`, s.schema.Object("migrations")).Scan(&exists, &standby)
	if err == nil && exists {
		err = q.QueryRow(ctx, s.schema.SQL(`SELECT coalesce(max(version), 0) FROM {schema}.migrations`)).Scan(&version)
	}
	switch {
	case err != nil:
		return 0, s.failure(ctx, err)
	case standby:
		return 0, base.Errorf(base.ErrUnavailable, "the server is a standby, which may lag; connect to the primary")
	case version > len(migrations):
		return 0, base.Errorf(base.ErrNewerFormat, "schema %q is at migration %d and this release knows %d; upgrade Sealdex", s.cfg.Schema, version, len(migrations))
	}
	return version, nil
}

// migrationSQL returns the migrations after a version. Each does nothing where it has been applied.
func (s *Store) migrationSQL(after int) string {
	if after == len(migrations) {
		return ""
	}
	// CREATE SCHEMA IF NOT EXISTS would ask for a right that the owner of an existing one may lack.
	script := "DO " + pg.DollarQuoted(fmt.Sprintf("BEGIN\n    IF to_regnamespace(%s) IS NULL THEN\n        CREATE SCHEMA %s;\n    END IF;\nEND",
		pg.Literal(pg.Quote(s.cfg.Schema)), pg.Quote(s.cfg.Schema))) + s.schema.SQL(`;
CREATE TABLE IF NOT EXISTS {schema}.migrations (
    version    integer PRIMARY KEY,
    applied_at timestamptz NOT NULL DEFAULT pg_catalog.now()
);
`)
	fill := strings.NewReplacer("{schema}", pg.Quote(s.cfg.Schema), "{log_index}", pg.Literal(s.schema.Object("changes_pkey")))
	for i, migration := range migrations[after:] {
		script += fmt.Sprintf("\n-- Migration %d\nDO %s;\n", after+i+1, pg.DollarQuoted(fill.Replace(fmt.Sprintf(
			"BEGIN\nINSERT INTO {schema}.migrations (version) VALUES (%d) ON CONFLICT DO NOTHING;\nIF NOT FOUND THEN RETURN; END IF;\n\n%sEND",
			after+i+1, migration))))
	}
	return script
}

// administer runs work in a transaction that excludes every other Create and Upgrade.
func administer(ctx context.Context, cfg Config, work func(s *Store, tx pgx.Tx, version int) error) error {
	s, err := connect(cfg)
	if err != nil {
		return err
	}
	defer s.Close()
	return s.failure(ctx, pgx.BeginTxFunc(ctx, s.pool, durable, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, fmt.Sprintf("SELECT pg_advisory_xact_lock(%d); %s", s.schema.Lock("upgrade"), lockTimeout)); err != nil {
			return err
		}
		version, err := s.version(ctx, tx)
		if err != nil {
			return err
		}
		return work(s, tx, version)
	}))
}

// upgrade runs only the DDL that is needed, so a role without the right to any passes when none is.
func (s *Store) upgrade(ctx context.Context, tx pgx.Tx, version int) error {
	if _, err := tx.Exec(ctx, s.migrationSQL(version)); err != nil {
		return err
	}
	script, err := s.tracked.UpgradeSQL(ctx, tx, true, false)
	if err == nil {
		_, err = tx.Exec(ctx, script)
	}
	return err
}

// Upgrade applies the migrations that are due and tracks the tables as declared, in one
// transaction. It fails as unavailable, rather than wait, when a table is busy.
func Upgrade(ctx context.Context, cfg Config) error {
	return administer(ctx, cfg, func(s *Store, tx pgx.Tx, version int) error { return s.upgrade(ctx, tx, version) })
}

// SQL returns Upgrade as a script, and changes nothing. The script suits a database at any earlier
// migration that has the same tables, and may be run again.
func SQL(ctx context.Context, cfg Config) (script string, err error) {
	s, err := connect(cfg)
	if err != nil {
		return "", err
	}
	defer s.Close()
	if err := pgx.BeginTxFunc(ctx, s.pool, snapshot, func(tx pgx.Tx) error {
		version, err := s.version(ctx, tx)
		if err == nil {
			script, err = s.tracked.UpgradeSQL(ctx, tx, version > 0, true)
		}
		return err
	}); err != nil {
		return "", s.failure(ctx, err)
	}
	return "-- Run this in one transaction.\n" + lockTimeout + ";\n" + s.migrationSQL(0) + script, nil
}

// Create makes an instance, and whatever Upgrade would, all or nothing.
func Create(ctx context.Context, cfg Config, state store.KeyState) error {
	return administer(ctx, cfg, func(s *Store, tx pgx.Tx, version int) error {
		if version > 0 {
			switch _, err := s.readKeys(ctx, tx, ""); {
			case err == nil:
				return base.Errorf(base.ErrAlreadyExists, "schema %q already holds an instance; open it, or choose another schema", s.cfg.Schema)
			case !errors.Is(err, base.ErrNotInitialised):
				return err
			}
		}
		if err := guard.CheckNothingSealed(ctx, tx, s.schema, s.cfg.Declared); err != nil {
			return err
		}
		if err := s.upgrade(ctx, tx, version); err != nil {
			return err
		}
		return s.writeKeys(ctx, tx, state, nil)
	})
}
