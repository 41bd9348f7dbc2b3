package migrate_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/migrate"
)

func (s *site) await(condition string) {
	s.t.Helper()
	for s.text(condition) != "true" {
		time.Sleep(2 * time.Millisecond)
	}
}

func (s *site) expectSealed(id int, want string) {
	s.t.Helper()
	if got := s.read("notes.body", engine.Key(id), "SELECT body_sealed, NULL FROM notes WHERE id = $1", id); got != want {
		s.t.Errorf("the envelope of row %d holds %q, want %q", id, got, want)
	}
}

func TestAnEditBetweenABatchsReadAndItsWrite(t *testing.T) {
	t.Parallel()
	s := newSite(t, notesDDL, notesDeclared)
	s.advance(migrate.Expand)
	// This holds each batch's UPDATE before its first row, while the test has the advisory lock.
	s.exec(`CREATE FUNCTION pause() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			PERFORM pg_advisory_xact_lock_shared(1); RETURN NULL; END $$;
		CREATE TRIGGER pause BEFORE UPDATE ON notes WHEN (current_setting('sealdex.migrating', true) = 'on') EXECUTE FUNCTION pause()`)
	gate := must(s.pool.Begin(t.Context()))(t)
	must(gate.Exec(t.Context(), "SELECT pg_advisory_xact_lock(1)"))(t)

	done := make(chan error, 2)
	go func() {
		_, err := s.with(migrate.Options{Workers: 1, LockTimeout: time.Minute}).Backfill(t.Context(), "nightly-1")
		done <- err
	}()
	const waiting = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
	s.await("(" + waiting + ") = 1")
	go func() {
		_, err := s.pool.Exec(t.Context(), "UPDATE notes SET body = 'edited' WHERE id = 5")
		done <- err
	}()
	s.await("(" + waiting + ") = 2 OR EXISTS (SELECT FROM notes WHERE body = 'edited')")
	check(t, gate.Commit(t.Context()))
	check(t, errors.Join(<-done, <-done))

	if got := s.note(5); got != "edited" {
		t.Errorf("the row reads as %q", got)
	}
	s.advance(migrate.Backfill)
	s.expectSealed(5, "edited")
}

func TestAnEditAndAnInsertBehindTheCursor(t *testing.T) {
	t.Parallel()
	s := newSite(t, notesDDL, notesDeclared)
	s.advance(migrate.Expand)
	report := must(s.with(migrate.Options{BatchRows: 100, Workers: 1, Progress: func(p migrate.Progress) {
		if p.Pass == 1 && p.Examined == 100 {
			s.expectSealed(5, "note 5")
			s.exec("UPDATE notes SET body = 'edited' WHERE id = 5; INSERT INTO notes VALUES (0, 'late')")
			s.expectSealed(5, "NULL")
		}
	}}).Backfill(t.Context(), "nightly-1"))(t)

	s.expectSealed(5, "edited")
	s.expectSealed(0, "late")
	if report.Remaining != 0 || report.Values["notes.body"] != 302 {
		t.Errorf("the report is %+v", report)
	}
}

func TestBackfillPassesOverALockedRowAndSaysSo(t *testing.T) {
	t.Parallel()
	s := newSite(t, notesDDL, notesDeclared)
	s.advance(migrate.Expand)
	tx := must(s.pool.Begin(t.Context()))(t)
	must(tx.Exec(t.Context(), "UPDATE notes SET body = 'edited' WHERE id = 5"))(t)
	if report := must(s.Backfill(t.Context(), "nightly-1"))(t); report.Remaining != 1 {
		t.Errorf("the report is %+v", report)
	}
	check(t, tx.Commit(t.Context()))
	expectError(t, s.try(migrate.Enforce), engine.ErrInvalid, `"5" of notes (it has no envelope)`)
	s.advance(migrate.Backfill, migrate.Enforce)
	s.expectSealed(5, "edited")
}

func TestBatchesAreBoundedInBytesAndByTheThrottle(t *testing.T) {
	t.Parallel()
	for body, c := range map[string]struct {
		rate int
		want []int64
	}{
		"repeat('x', 5 << 20)": {0, []int64{2, 4, 4}},
		"'small'":              {3, []int64{3}},
	} {
		s := newSite(t, "CREATE TABLE notes (id bigint PRIMARY KEY, body text); INSERT INTO notes SELECT generate_series(1, 4), "+body, notesDeclared)
		s.advance(migrate.Expand)
		ctx, stop := context.WithCancel(t.Context())
		var examined []int64
		_, err := s.with(migrate.Options{Workers: 1, RowsPerSecond: c.rate, Progress: func(p migrate.Progress) {
			if examined = append(examined, p.Examined); c.rate > 0 {
				stop() // in the pause that follows
			}
		}}).Backfill(ctx, "nightly-1")
		if stop(); !slices.Equal(examined, c.want) || (err != nil) != (c.rate > 0) {
			t.Errorf("with %s, the batches ended at %v and the error is %v", body, examined, err)
		}
	}
}

func TestTwoBackfillsDoNotShareACursor(t *testing.T) {
	t.Parallel()
	s := newSite(t, notesDDL, notesDeclared)
	s.advance(migrate.Expand)
	_, err := s.with(migrate.Options{BatchRows: 50, Progress: func(migrate.Progress) { s.advance(migrate.Backfill) }}).Backfill(t.Context(), "nightly-1")
	expectError(t, err, engine.ErrInUse, "another process")
	s.expect("300", "SELECT count(body_sealed) FROM notes")
}

func TestPlaintextWrittenAfterEnforceHasChecked(t *testing.T) {
	t.Parallel()
	s := newSite(t, notesDDL, notesDeclared)
	s.advance(through(migrate.Backfill)...)
	s.deploy(releaseN1)
	steps := 0
	_, err := s.with(migrate.Options{OnStep: func(migrate.Step) {
		if steps++; steps == 2 {
			s.exec("UPDATE notes SET body = $1 WHERE id = 5", canary)
		}
	}}).Enforce(t.Context(), releaseN1)
	expectError(t, err, engine.ErrInvalid, "plaintext was written during the check")

	s.exec("UPDATE notes SET body = 'release N still works' WHERE id = 6")
	check(t, migrate.CanRun(t.Context(), s.cfg, releaseN))
}

func TestAWriteThatBackfillSetsOffIsNotTakenForItsOwn(t *testing.T) {
	t.Parallel()
	s := newSite(t, notesDDL, notesDeclared)
	s.advance(migrate.Expand)
	s.exec(`CREATE FUNCTION summarise() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN UPDATE notes SET body = 'summary' WHERE id = 1; RETURN NULL; END $$;
		CREATE TRIGGER summarise AFTER UPDATE ON notes FOR EACH ROW WHEN (NEW.id = 300 AND current_setting('sealdex.migrating', true) = 'on') EXECUTE FUNCTION summarise()`)
	expectHits(t, s.eng.Index("all", "notes"), "summary")
	s.advance(migrate.Backfill)
	s.expectSealed(1, "summary")
	expectHits(t, s.eng.Index("all", "notes"), "summary", "1")
}

func TestEveryWayOfWritingLeavesOneValue(t *testing.T) {
	t.Parallel()
	s := newSite(t, notesDDL, notesDeclared)
	s.advance(migrate.Expand)
	starts := map[string]string{
		"plaintext": "SELECT $1::bigint, 'old', NULL::bytea WHERE $2::bytea IS NOT NULL",
		"envelope":  "SELECT $1::bigint, NULL, $2::bytea",
		"both":      "SELECT $1::bigint, 'old', $2::bytea",
	}
	ambiguous := map[string]string{"body = ''": "envelope", "body = 'new', body_sealed = old": "plaintext"}
	id := 1000
	for set, want := range map[string]string{
		"body = 'new'":                           "new",
		"body = ''":                              "",
		"body_sealed = new":                      "new",
		"body = NULL, body_sealed = new":         "new",
		"body = 'new', body_sealed = NULL":       "new",
		"body = 'old', body_sealed = NULL":       "old",
		"body = NULL, body_sealed = NULL":        "NULL",
		"body = NULL, body_sealed = old":         "old", // a retry
		"body = 'new', body_sealed = old":        "new", // a whole row written back
		"body = body, body_sealed = new":         "new",
		"body = body, body_sealed = body_sealed": "old",
		"seen = true":                            "old",
	} {
		for start, values := range starts {
			id++
			before, after := s.seal("notes.body", engine.Key(id), "old"), s.seal("notes.body", engine.Key(id), "new")
			tx := must(s.pool.Begin(t.Context()))(t)
			must(tx.Exec(t.Context(), "SET LOCAL sealdex.migrating = 'on'"))(t)
			must(tx.Exec(t.Context(), "INSERT INTO notes (id, body, body_sealed) "+values, id, before))(t)
			check(t, tx.Commit(t.Context()))
			update, want := "UPDATE notes SET "+set+` FROM (SELECT $2::bytea, $3::bytea) v("old", "new") WHERE id = $1`, want
			if ambiguous[set] == start {
				s.expectRefusal("23514", update, id, before, after)
				want = "old"
			} else {
				s.exec(update, id, before, after)
			}
			if got := s.note(id); got != want {
				t.Errorf("SET %s on a row with %s reads as %q, want %q", set, start, got, want)
			}
		}
	}
	// A copied row must not keep an envelope that is bound to the original's key.
	s.advance(migrate.Backfill)
	s.exec("INSERT INTO notes SELECT -id, body, seen, body_sealed FROM notes WHERE id = 5")
	if got := s.note(-5); got != "note 5" {
		t.Errorf("the copy reads as %q", got)
	}
	s.advance(migrate.Backfill, migrate.Verify)
}

func TestNotNullAndDefaultsHoldAcrossBothColumns(t *testing.T) {
	t.Parallel()
	for _, defaulted := range []string{"'untitled'", "md5(random()::text)"} {
		s := newSite(t, "CREATE TABLE notes (id bigint PRIMARY KEY, seen boolean, body text NOT NULL DEFAULT "+defaulted+")", notesDeclared)
		s.advance(migrate.Expand)
		s.exec("INSERT INTO notes (id) VALUES (1)")
		s.exec("INSERT INTO notes (id, body_sealed) VALUES (2, $1)", s.seal("notes.body", engine.Key(2), "mine"))
		if s.note(1) == "NULL" || s.note(2) != "mine" {
			t.Errorf("with the default %s, the rows read as %q and %q", defaulted, s.note(1), s.note(2))
		}
		s.expectRefusal("23514", "UPDATE notes SET body = body || '!' WHERE id = 2") // which would lose the value

		s.advance(migrate.Backfill, migrate.Enforce)
		s.exec("INSERT INTO notes (id, body_sealed) VALUES (3, $1)", s.seal("notes.body", engine.Key(3), "mine"))
		s.exec("UPDATE notes SET seen = true") // on a row that scrub has yet to reach
		for _, sql := range []string{"INSERT INTO notes (id, body) VALUES (4, $1)", "UPDATE notes SET body = $1"} {
			if detail := s.expectRefusal("23514", sql, canary); detail != "" {
				t.Errorf("the refusal quotes the row: %s", detail)
			}
		}
		s.expectRefusal("23514", "SET LOCAL session_replication_role = replica; UPDATE notes SET body = 'with no trigger'")
		s.advance(migrate.Verify, migrate.Scrub, migrate.Drop)
		s.expectRefusal("23502", "INSERT INTO notes (id) VALUES (5)")
	}
}

func (s *site) expectRefusal(code, sql string, args ...any) (detail string) {
	s.t.Helper()
	_, err := s.pool.Exec(s.t.Context(), sql, args...)
	refused, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || refused.Code != code {
		s.t.Fatalf("%s gave %v, want SQLSTATE %s", sql, err, code)
	}
	return refused.Detail
}
