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
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/guard"
	"github.com/sealdex/sealdex/internal/pg/tracked"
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
	return table == "migrations" || table == "tracked_tables" || slices.ContainsFunc(migrations, func(sql string) bool {
		return strings.Contains(sql, " TABLE {schema}."+table+" (")
	})
}

// lockTimeout is short because the host's writers queue behind DDL that waits for a lock.
const lockTimeout = "SET LOCAL lock_timeout = '3s'"

// version returns the last migration applied, or 0. It is 0 too in a copy of the schema without its
// rows, until migrationSQL has recorded what the copy has.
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

// CREATE SCHEMA IF NOT EXISTS would ask for a right that the owner of an existing one may lack.
const beforeMigrations = `BEGIN
    IF to_regnamespace({schema name}) IS NULL THEN
        CREATE SCHEMA {schema};
    END IF;
    CREATE TABLE IF NOT EXISTS {schema}.migrations (
        version    integer PRIMARY KEY,
        applied_at timestamptz NOT NULL DEFAULT pg_catalog.now()
    );
    -- A copy of the schema without its rows has had migrations, and lists none.
    IF to_regclass({changes}) IS NOT NULL AND NOT EXISTS (SELECT FROM {schema}.migrations) THEN
        IF to_regclass({log_index}) IS NULL THEN
            RAISE object_not_in_prerequisite_state USING MESSAGE = 'the engine''s tables have no keys yet, so a restore is under way';
        END IF;
        INSERT INTO {schema}.migrations (version) VALUES (1);
        IF to_regproc({last_migration}) IS NOT NULL THEN
            INSERT INTO {schema}.migrations (version) SELECT pg_catalog.generate_series(2, {schema}.last_migration());
        END IF;
    END IF;
END`

// Unlike a row, the function last_migration is part of such a copy.
const eachMigration = `BEGIN
INSERT INTO {schema}.migrations (version) VALUES (%[1]d) ON CONFLICT DO NOTHING;
IF NOT FOUND THEN RETURN; END IF;

%[2]s
CREATE OR REPLACE FUNCTION {schema}.last_migration() RETURNS integer LANGUAGE sql AS 'SELECT %[1]d';
END`

// migrationSQL returns the migrations after a version. Each does nothing where it has been applied.
func (s *Store) migrationSQL(after int) string {
	if after == len(migrations) {
		return ""
	}
	name := func(object string) string { return pg.Literal(s.schema.Object(object)) }
	fill := strings.NewReplacer("{schema}", pg.Quote(s.cfg.Schema), "{schema name}", pg.Literal(pg.Quote(s.cfg.Schema)), "{log_index}", name("changes_pkey"),
		"{changes}", name("changes"), "{events}", name("events"), "{pending}", name("pending"),
		"{has_key}", name("has_key"), "{last_migration}", name("last_migration"))
	script := "DO " + pg.DollarQuoted(fill.Replace(beforeMigrations)) + ";\n"
	for number := after + 1; number <= len(migrations); number++ {
		script += fmt.Sprintf("\n-- Migration %d\nDO %s;\n", number, pg.DollarQuoted(fill.Replace(fmt.Sprintf(eachMigration, number, migrations[number-1]))))
	}
	return script
}

// hostSQL returns, in order, what gives the statements for the host's tables: for all of them, or
// for those that need it.
func (s *Store) hostSQL(version int, all bool) (parts []func(context.Context, pgx.Tx) (string, error)) {
	if s.cfg.AlsoUpgrade != nil {
		parts = append(parts, s.cfg.AlsoUpgrade)
	}
	parts = append(parts, func(ctx context.Context, tx pgx.Tx) (string, error) {
		return s.tracked.UpgradeSQL(ctx, tx, tracked.Upgrade{Migration: version, All: all, Untrack: s.cfg.Untrack})
	})
	if s.cfg.unguarded {
		return parts
	}
	return append(parts, func(ctx context.Context, tx pgx.Tx) (string, error) {
		return guard.UpgradeSQL(ctx, tx, s.schema, s.cfg.Declared, all)
	})
}

// administer runs work in a transaction that excludes every other Create and Upgrade.
func administer(ctx context.Context, cfg Config, work func(s *Store, tx pgx.Tx, version int) error) error {
	s, err := connect(cfg)
	if err != nil {
		return err
	}
	defer s.Close()
	err = pgx.BeginTxFunc(ctx, s.pool, durable, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, fmt.Sprintf("%s SELECT pg_advisory_xact_lock(%d); %s", pg.NoTimeouts, s.schema.Lock("upgrade"), lockTimeout)); err != nil {
			return err
		}
		version, err := s.version(ctx, tx)
		if err != nil {
			return err
		}
		return work(s, tx, version)
	})
	return needsOwner(s.failure(ctx, err))
}

// migrate runs only the DDL that is needed, so a role without the right to any passes when none is.
// The same holds of upgradeHost.
func (s *Store) migrate(ctx context.Context, tx pgx.Tx, version int) error {
	if _, err := tx.Exec(ctx, s.migrationSQL(version)); err != nil {
		return err
	}
	_, err := s.version(ctx, tx) // a copy may turn out to be a later release's
	return err
}

func (s *Store) upgradeHost(ctx context.Context, tx pgx.Tx) error {
	for _, part := range s.hostSQL(len(migrations), false) {
		script, err := part(ctx, tx)
		if err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, script); err != nil {
			return err
		}
	}
	return nil
}

// Upgrade applies the migrations that are due, and guards and tracks the tables as declared, in
// one transaction. It fails as unavailable, rather than wait, when a table is busy.
func Upgrade(ctx context.Context, cfg Config) error {
	return administer(ctx, cfg, func(s *Store, tx pgx.Tx, version int) error {
		if err := s.migrate(ctx, tx, version); err != nil {
			return err
		}
		return s.upgradeHost(ctx, tx)
	})
}

// SQL returns Upgrade as a script, and changes nothing. The script suits a database at any earlier
// migration that has the same tables, and may be run again.
//
// It is a single statement, so it is all or nothing whether or not a transaction surrounds it. A
// COMMIT of its own would end a migration tool's transaction early.
func SQL(ctx context.Context, cfg Config) (script string, err error) {
	s, err := connect(cfg)
	if err != nil {
		return "", err
	}
	defer s.Close()
	if err := pgx.BeginTxFunc(ctx, s.pool, planning, func(tx pgx.Tx) error {
		version, err := s.version(ctx, tx)
		if err != nil {
			return err
		}
		for _, part := range s.hostSQL(version, true) {
			more, err := part(ctx, tx)
			if err != nil {
				return err
			}
			script += more
		}
		return nil
	}); err != nil {
		return "", needsOwner(s.failure(ctx, err))
	}
	script = lockTimeout + ";\n" + s.migrationSQL(0) + script
	return "-- This is one statement, which takes effect wholly or not at all.\n" +
		"DO " + pg.DollarQuoted("BEGIN EXECUTE "+pg.DollarQuoted(script)+"; END") + ";\n", nil
}

// needsOwner corrects the advice in a refusal of work that no grant to the running role allows.
// A refusal by row-level security has its own advice, and stays as it is.
func needsOwner(err error) error {
	refused, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || refused.Code != "42501" || strings.Contains(refused.Message, "row-level security") {
		return err
	}
	return base.Errorf(base.ErrDenied, "Postgres: %w; run this as the role that owns the engine's schema and the declared tables", refused)
}

// Create makes an instance, and whatever Upgrade would, all or nothing.
func Create(ctx context.Context, cfg Config, state store.KeyState) error {
	return administer(ctx, cfg, func(s *Store, tx pgx.Tx, version int) error {
		switch held, err := s.holdsInstance(ctx, tx, version); {
		case err != nil:
			return err
		case held:
			return base.Errorf(base.ErrAlreadyExists, "schema %q already holds an instance; open it, or choose another schema", s.cfg.Schema)
		}
		if err := pg.CheckEncoding(ctx, tx); err != nil {
			return err
		}
		if err := s.migrate(ctx, tx, version); err != nil {
			return err
		}
		if err := s.checkEmpty(ctx, tx); err != nil {
			return err
		}
		if err := guard.CheckNothingSealed(ctx, tx, s.schema, s.cfg.Declared); err != nil {
			return err
		}
		if err := s.upgradeHost(ctx, tx); err != nil {
			return err
		}
		return s.writeKeys(ctx, tx, state, nil)
	})
}

func (s *Store) holdsInstance(ctx context.Context, tx pgx.Tx, version int) (held bool, err error) {
	switch {
	case version == 0:
		return false, nil
	case version < len(migrations): // its descriptor has other columns than readKeys asks for
		err = tx.QueryRow(ctx, s.schema.SQL(`SELECT EXISTS (SELECT FROM {schema}.descriptor)`)).Scan(&held)
		return held, err
	}
	_, err = s.readKeys(ctx, tx, "")
	if errors.Is(err, base.ErrNotInitialised) {
		return false, nil
	}
	return err == nil, err
}

// checkEmpty refuses a schema that has kept some of another instance, as a partial restore might.
func (s *Store) checkEmpty(ctx context.Context, tx pgx.Tx) error {
	var used bool
	err := tx.QueryRow(ctx, s.schema.SQL(`
		SELECT EXISTS (SELECT FROM {schema}.descriptor) OR EXISTS (SELECT FROM {schema}.content_keys) OR EXISTS (SELECT FROM {schema}.records)`)).Scan(&used)
	if used {
		return base.Errorf(base.ErrRecoveryRequired, "schema %q has part of an instance, which new keys would not open; restore all of it from a backup", s.cfg.Schema)
	}
	return err
}
