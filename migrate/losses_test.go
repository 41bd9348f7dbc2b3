package migrate_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/migrate"
)

const (
	peopleDDL = `CREATE TABLE notes (id bigint PRIMARY KEY, body text UNIQUE, seen boolean);
		INSERT INTO notes SELECT n, 'note ' || n FROM generate_series(1, 9) n`
	peopleDeclared = notesDeclared + "\nblind.body = { purpose = 'notes.token', into = 'body_token' }"
)

func (s *site) expectNote(id int, want string) {
	s.t.Helper()
	if got := s.note(id); got != want {
		s.t.Errorf("row %d reads as %q, want %q", id, got, want)
	}
}

func (s *site) expectNext(want migrate.Stage) {
	s.t.Helper()
	if got := must(s.Status(s.t.Context()))(s.t).Tables[0].Next; got != want {
		s.t.Errorf("status suggests %q, want %q", got, want)
	}
}

// interruptAt returns a Migrator whose context ends as it comes to a step.
func (s *site) interruptAt(what string) (*migrate.Migrator, context.Context) {
	ctx, stop := context.WithCancel(s.t.Context())
	s.t.Cleanup(stop)
	return s.with(migrate.Options{OnStep: func(step migrate.Step) {
		if strings.HasPrefix(step.What, what) {
			stop()
		}
	}}), ctx
}

func TestComputingWithTheEmptyColumnErasesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t, notesDDL, notesDeclared)
	s.advance(migrate.Expand)
	s.exec("UPDATE notes SET body_sealed = $1 WHERE id = 1", s.seal("notes.body", engine.Key(1), "sealed"))
	s.expectRefusal("23514", "UPDATE notes SET body = body || '!' WHERE id = 1")
	s.expectRefusal("23514", "UPDATE notes SET body_sealed = coalesce($1, body_sealed) WHERE id = 2", nil)
	s.expectNote(1, "sealed")
	s.expectNote(2, "note 2")
	s.exec("UPDATE notes SET body_sealed = NULL WHERE id = 1; UPDATE notes SET body = NULL WHERE id = 2")
	s.expectNote(1, "NULL")
	s.expectNote(2, "NULL")

	s = newSite(t, peopleDDL, peopleDeclared)
	s.advance(through(migrate.Scrub)...)
	m, ctx := s.interruptAt("open each")
	if _, err := m.Revert(ctx); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	s.expectRefusal("23514", "UPDATE notes SET body = lower(body)")
	s.advance(migrate.Revert)
	s.expectRefusal("23514", "UPDATE notes SET body_sealed = coalesce($1, body_sealed), body_token = coalesce($1, body_token)", nil)
	s.expectNote(2, "note 2")
}

func TestAChangedKeyNeverKeepsItsOldEnvelope(t *testing.T) {
	t.Parallel()
	for ddl, declared := range map[string]string{notesDDL: notesDeclared, peopleDDL: peopleDeclared} {
		s := newSite(t, ddl, declared)
		s.advance(through(migrate.Backfill)...)
		s.exec("UPDATE notes SET id = -1 WHERE id = 1")
		s.expectNote(-1, "note 1")

		s.advance(migrate.Backfill, migrate.Enforce)
		s.expectRefusal("23514", "UPDATE notes SET id = -2 WHERE id = 2")
		s.exec("UPDATE notes SET id = -2, body_sealed = $1 WHERE id = 2", s.seal("notes.body", engine.Key(-2), "note 2"))
		s.advance(migrate.Verify, migrate.Scrub)
		s.expectNote(-2, "note 2")
	}
}

func TestRevertKeepsAnEnvelopeThatItsPlaintextDoesNotMatch(t *testing.T) {
	t.Parallel()
	s := newSite(t, "CREATE TABLE notes (id bigint PRIMARY KEY, body_sealed bytea)", notesDeclared)
	s.exec("INSERT INTO notes VALUES (1, $1)", s.seal("notes.body", engine.Key(1), canary))
	s.exec("ALTER TABLE notes ADD body text NOT NULL DEFAULT ''")
	expectError(t, s.try(migrate.Revert), engine.ErrCorrupt, "differs from its plaintext")
	s.expectNext(migrate.Revert)
	expectError(t, s.try(migrate.FinishRevert), engine.ErrInvalid, "run revert")
	s.expectSealed(1, canary)
}

func TestRevertAfterDropWaitsForAReleaseThatReadsPlaintext(t *testing.T) {
	t.Parallel()
	s := newSite(t, notesDDL, notesDeclared)
	s.advance(through(migrate.Drop)...)
	if report := must(s.Revert(t.Context()))(t); report.Remaining != 300 {
		t.Errorf("the report is %+v", report)
	}
	s.expectSealed(5, "note 5") // as release N+2 reads it
	s.expectGate(releaseN)
	s.expectNext(migrate.Revert)
	s.advance(migrate.Revert)
	s.expect("note 5", "SELECT body FROM notes WHERE id = 5")
	s.expectNext(migrate.FinishRevert)
}

func TestFinishRestoresTheIndexesThatRevertDidNotReach(t *testing.T) {
	t.Parallel()
	s := newSite(t, peopleDDL, peopleDeclared)
	s.advance(through(migrate.Enforce)...)
	s.exec("ALTER TABLE notes RENAME body TO words")
	s.redeclare(strings.NewReplacer(".body =", ".words =", `"body"`, `"words"`).Replace(peopleDeclared))
	s.advance(migrate.Expand, migrate.Scrub)
	m, ctx := s.interruptAt("restore notes_body_key")
	if _, err := m.Revert(ctx); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	s.advance(migrate.FinishRevert)
	s.expectRefusal("23505", "INSERT INTO notes VALUES (0, 'note 1')")
}

func TestAStageThatStopsHalfwayLeavesNoConstraintInTheWay(t *testing.T) {
	t.Parallel()
	s := newSite(t, notesDDL, notesDeclared)
	s.advance(through(migrate.Backfill)...)
	s.deploy(releaseN1)
	reader := must(s.pool.Begin(t.Context()))(t)
	defer func() { _ = reader.Rollback(t.Context()) }()
	stubborn := s.with(migrate.Options{LockTimeout: time.Millisecond, GiveUpAfter: time.Millisecond, OnStep: func(step migrate.Step) {
		if step.What == "refuse plaintext" {
			must(reader.Exec(t.Context(), "SELECT FROM notes"))(t)
		}
	}})
	_, err := stubborn.Enforce(t.Context(), releaseN1)
	expectError(t, err, engine.ErrUnavailable, "other transactions")
	check(t, reader.Rollback(t.Context()))
	s.advance(migrate.Expand)
	s.exec("UPDATE notes SET body = 'release N again' WHERE id = 1")

	s.advance(migrate.Backfill)
	m, ctx := s.interruptAt("refuse plaintext")
	if _, err := m.Enforce(ctx, releaseN1); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	s.exec("UPDATE notes SET body = 'and again' WHERE id = 1")

	// As a kill leaves it.
	s.exec("ALTER TABLE notes ADD CONSTRAINT sealdex_hold CHECK (body IS NULL OR body_sealed IS NOT NULL) NOT VALID")
	s.advance(migrate.Revert)
}

func TestPlanNamesWhatWouldLapseUnnoticed(t *testing.T) {
	t.Parallel()
	const table = "CREATE TABLE notes (id bigint PRIMARY KEY, seq int, body text);"
	s := newSite(t, table, notesDeclared)
	for _, c := range []struct{ ddl, declared, want string }{
		{table + "CREATE UNIQUE INDEX u ON notes (seq) INCLUDE (body)", notesDeclared, "scrub: public.notes: index u "},
		{table + "ALTER TABLE notes ADD sum text UNIQUE GENERATED ALWAYS AS (md5(body)) STORED", notesDeclared + "\ndrop = ['sum']", "scrub: public.notes: index notes_sum_key "},
		{"CREATE DOMAIN label AS text DEFAULT 'none'; CREATE TABLE notes (id bigint PRIMARY KEY, body label)", notesDeclared, "expand: public.notes: body has"},
		{table + `CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.body := NEW.seq; RETURN NEW; END';
			CREATE TRIGGER zzz BEFORE UPDATE ON notes FOR EACH ROW EXECUTE FUNCTION f()`, notesDeclared, "expand: public.notes: trigger zzz "},
		{table, strings.Replace(notesDeclared, "text =", `where = "BODY <> ''", text =`, 1), "expand: public.notes: its index block reads body"},
		{table, strings.Replace(notesDeclared, "text =", `tags = ["body"], text =`, 1), "expand: public.notes: its index block reads body"},
		{table, strings.Replace(notesDeclared, "text =", `where = "seq::text <> 'a body'", text =`, 1), ""},
	} {
		s.exec("DROP TABLE notes;" + c.ddl)
		s.redeclare(c.declared)
		blockers := strings.Join(must(s.Plan(t.Context()))(t).Blockers, "\n")
		if !strings.HasPrefix(blockers, c.want) || c.want == "" && blockers != "" {
			t.Errorf("with %s%s\nthe blockers are %q", c.ddl, c.declared, blockers)
		}
	}
}

func TestATagFromAClearKeyWaitsForBackfill(t *testing.T) {
	t.Parallel()
	const untracked = `
		[table.notes]
		key = ["id"]
		seal.body = { purpose = "notes.body", into = "body_sealed" }
		seal.meta = { purpose = "notes.meta", into = "meta_sealed", clear = ["to"], clear_into = "meta_clear" }
		`
	const tracked = untracked + `index = { corpus = "notes", namespace = "'all'", text = ["body"], tag.to = "meta_clear -> 'to'" }`
	s := newSite(t, notesDDL+`; ALTER TABLE notes ADD meta jsonb; UPDATE notes SET meta = '{"to": "ann"}' WHERE id = 7`, untracked)
	s.redeclare(tracked)
	expectError(t, s.try(migrate.Expand), engine.ErrInvalid, "without the block")
	s.redeclare(untracked)
	s.advance(through(migrate.Backfill)...)
	s.redeclare(tracked)
	s.advance(through(migrate.Drop)...)
	if got := enginetest.IDs(t, s.eng.Index("all", "notes"), search.Query{Text: "note", Filter: search.Tag("to", "ann")}); !slices.Equal(got, []string{"7"}) {
		t.Errorf("the tag admits %q", got)
	}
}
