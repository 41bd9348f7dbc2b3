package migrate_test

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
	"github.com/sealdex/sealdex/migrate"
)

// limitTime gives new sessions whichever of the two timeouts the server has.
func limitTime(t testing.TB, url string) {
	pgtest.Exec(t, url, `DO $$ DECLARE timeout text; BEGIN
		FOR timeout IN SELECT name FROM pg_settings WHERE name IN ('statement_timeout', 'transaction_timeout') LOOP
			EXECUTE format('ALTER DATABASE %I SET %I = 3000', current_database(), timeout);
		END LOOP; END $$`)
}

// outlast holds a lock until something has waited for it for longer than those timeouts.
func (s *site) outlast(lock string, work func() error) {
	s.t.Helper()
	tx := must(s.pool.BeginTx(s.t.Context(), pgx.TxOptions{IsoLevel: pgx.RepeatableRead}))(s.t)
	defer func() { _ = tx.Rollback(s.t.Context()) }()
	must(tx.Exec(s.t.Context(), "SELECT set_config(name, '0', true) FROM pg_settings WHERE name = 'transaction_timeout';"+lock))(s.t)
	done := make(chan error, 1)
	go func() { done <- work() }()
	for s.text(`EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock' AND query_start < now() - interval '3.2s')`) != "true" {
		select {
		case err := <-done:
			s.t.Fatalf("it ended while the lock was held: %v", err)
		case <-time.After(100 * time.Millisecond):
		}
	}
	check(s.t, tx.Commit(s.t.Context()))
	check(s.t, <-done)
}

func TestTheRolesTimeoutsDoNotCutAnIndexBuildShort(t *testing.T) {
	t.Parallel()
	for _, route := range []string{"direct", "pgbouncer"} {
		t.Run(route, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, peopleDDL, peopleDeclared)
			limitTime(t, s.cfg.PostgresURL)
			if route == "pgbouncer" {
				s.cfg.PostgresURL = pgtest.Bouncer(t, s.cfg.PostgresURL)
			}
			s.redeclare(peopleDeclared)
			// A concurrent build waits for every older snapshot.
			s.outlast("SELECT FROM pg_class", func() error { return s.Expand(t.Context(), releaseN) })
			s.expect("{t}", "SELECT array_agg(indisvalid) FROM pg_index WHERE indexrelid::regclass::text LIKE '%token%'")

			host := pgtest.Pool(t, s.cfg.PostgresURL+"&default_query_exec_mode=exec")
			for range 4 { // a transaction each, so that each has a server connection of its own
				tx := must(host.Begin(t.Context()))(t)
				defer func() { _ = tx.Rollback(t.Context()) }()
				var timeout string
				if check(t, tx.QueryRow(t.Context(), "SHOW statement_timeout").Scan(&timeout)); timeout != "3s" {
					t.Errorf("a session of the host's has the timeout %s", timeout)
				}
			}
		})
	}
}

func TestTheRolesTimeoutsDoNotCutAScanShort(t *testing.T) {
	t.Parallel()
	s := newSite(t, notesDDL+"; UPDATE notes SET body = '"+canary+"' WHERE id = 1", "")
	limitTime(t, s.cfg.PostgresURL)
	var found []migrate.Finding
	s.outlast("LOCK TABLE notes", func() (err error) {
		found, err = must(migrate.NewScanner(t.Context(), canary, nil))(t).Database(t.Context(), s.cfg)
		return err
	})
	if len(found) == 0 {
		t.Error("the scan found nothing")
	}
}

func TestAFailedIndexBuildLeavesNoInvalidIndex(t *testing.T) {
	t.Parallel()
	s := newSite(t, peopleDDL, peopleDeclared)
	s.exec("ALTER TABLE notes ADD body_token bytea DEFAULT 'the same'")
	expectError(t, s.try(migrate.Expand), engine.ErrInvalid, "23505")
	s.expect("0", "SELECT count(*) FROM pg_index WHERE NOT indisvalid")
}

func TestRewriteRefusesWhileCleanupIsDeferred(t *testing.T) {
	// Postgres 16 removed the setting, so use an older server where the system has one.
	if older, _ := filepath.Glob("/usr/lib/postgresql/1[45]/bin/initdb"); older != nil {
		t.Setenv("SEALDEX_TOOLS", filepath.Dir(filepath.Dir(older[0])))
	}
	cfg := enginetest.Embedded(t)
	cfg.Dir, cfg.PostgresURL = "", pgtest.Start(t).Database(t)
	s := siteAt(t, cfg, notesDDL+"; UPDATE notes SET body = '"+canary+"' WHERE id = 1", notesDeclared)
	if s.text("current_setting('vacuum_defer_cleanup_age', true)") == "NULL" {
		t.Skip("this server cannot defer cleanup")
	}
	deferBy := func(age string) {
		s.exec("ALTER SYSTEM SET vacuum_defer_cleanup_age = " + age)
		s.exec("SELECT pg_reload_conf()")
		s.await("current_setting('vacuum_defer_cleanup_age') = '" + age + "'")
	}
	s.advance(through(migrate.Drop)...)
	deferBy("500")
	expectError(t, s.try(migrate.Rewrite), engine.ErrInvalid, "vacuum_defer_cleanup_age")
	s.expectNext(migrate.Rewrite)
	deferBy("0")
	s.advance(migrate.Rewrite)
	if found := must(must(migrate.NewScanner(t.Context(), canary, nil))(t).Files(t.Context(), s.cfg))(t); len(found) > 0 {
		t.Errorf("the canary remains: %+v", found)
	}
}

func TestNoStageRunsInAnotherEncoding(t *testing.T) {
	t.Parallel()
	s := newSite(t, notesDDL, notesDeclared)
	s.advance(migrate.Expand)
	s.cfg.PostgresURL += "&client_encoding=LATIN1"
	s.redeclare(notesDeclared)
	expectError(t, s.try(migrate.Backfill), engine.ErrInvalid, "LATIN1")
	_, err := s.Run(t.Context(), migrate.RunOptions{})
	expectError(t, err, engine.ErrInvalid, "LATIN1")
	s.advance(migrate.Revert) // the way out stays open
}
