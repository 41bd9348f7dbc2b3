package migrate_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
	"github.com/sealdex/sealdex/migrate"
)

func TestStagesRefuseToRunOutOfTurn(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t, notesDDL, notesDeclared), t.Context()
	expectError(t, s.try(migrate.Backfill), engine.ErrInvalid, "needs expand first")
	expectError(t, s.Expand(ctx, 0), engine.ErrInvalid, "release")
	s.advance(migrate.Expand)

	_, err := s.Backfill(ctx, "")
	expectError(t, err, engine.ErrInvalid, "no recovery point")
	s.expect("0", "SELECT count(body_sealed) FROM notes")
	s.advance(migrate.Backfill)

	expectError(t, s.try(migrate.Scrub), engine.ErrInvalid, "needs enforce first")
	_, err = s.Enforce(ctx, releaseN)
	expectError(t, err, engine.ErrInvalid, "still writes plaintext")
	_, err = s.Enforce(ctx, releaseN1)
	expectError(t, err, engine.ErrInvalid, "has never opened the instance")
	s.advance(migrate.Enforce)

	expectError(t, s.try(migrate.Scrub), engine.ErrInvalid, "no clean verify")
	for _, stage := range []migrate.Stage{migrate.Drop, migrate.Rewrite} {
		expectError(t, s.try(stage), engine.ErrInvalid, "needs scrub first")
	}
	expectError(t, s.try(migrate.FinishRevert), engine.ErrInvalid, "run revert first")
	s.expect("300", "SELECT count(body) FROM notes")

	s.exec(`UPDATE sealdex.notes SET body = overlay(body PLACING 'N' FROM position('nightly' IN body)) WHERE name = 'migrate/ledger'`)
	expectError(t, s.try(migrate.Scrub), engine.ErrCorrupt, "ledger has been altered")
}

func TestAWrongKEKStopsTheJobBeforeItWrites(t *testing.T) {
	t.Parallel()
	s := newSite(t, notesDDL, notesDeclared)
	s.advance(migrate.Expand)
	cfg := s.cfg
	cfg.Custody = []custody.KeyWrapper{enginetest.KEK(t)}
	eng, err := engine.Open(t.Context(), cfg)
	expectError(t, err, engine.ErrRecoveryRequired, "KEK")
	_, err = migrate.New(eng, migrate.Options{})
	expectError(t, err, engine.ErrInvalid, "no engine")

	// Nor does an engine that has lost its keys write.
	must(s.eng.Keys().Destroy(t.Context(), "test"))(t)
	if err := s.try(migrate.Backfill); err == nil {
		t.Error("a destroyed instance ran a backfill")
	}
	s.expect("0", "SELECT count(body_sealed) FROM notes")
}

func badKeys(report migrate.Report) (keys []string) {
	for _, row := range report.BadRows {
		keys = append(keys, row.Key)
	}
	return slices.Sorted(slices.Values(keys))
}

func TestABadRowIsReportedByKeyAndBlocksEnforce(t *testing.T) {
	t.Parallel()
	s := newSite(t, notesDDL+"; UPDATE notes SET body = '"+canary+"' WHERE id IN (17, 203)", notesDeclared)
	s.advance(through(migrate.Verify)...)
	pgtest.Damage(t, s.cfg.PostgresURL, `SET LOCAL session_replication_role = replica;
		UPDATE notes SET body_sealed = (SELECT body_sealed FROM notes WHERE id = 203) WHERE id = 17;
		UPDATE notes SET body = 'changed unseen' WHERE id = 203`)

	s.deploy(releaseN1)
	report, err := s.Enforce(t.Context(), releaseN1)
	expectError(t, err, engine.ErrCorrupt, "bad rows: 2")
	if !slices.Equal(badKeys(report), []string{"17", "203"}) || strings.Contains(fmt.Sprint(report), canary) {
		t.Errorf("the report is %+v", report)
	}
	if table := must(s.Status(t.Context()))(t).Tables[0]; table.State != "expanded" || s.oldest() != releaseN {
		t.Errorf("enforce went ahead: %+v", table)
	}
	expectError(t, s.try(migrate.Verify), engine.ErrCorrupt, "bad rows: 2")

	s.exec("UPDATE notes SET body = body WHERE id IN (17, 203)")
	s.advance(migrate.Backfill, migrate.Enforce)
	expectError(t, s.try(migrate.Scrub), engine.ErrInvalid, "no clean verify") // the last one was not

	// Scrub keeps the only good copy of a value whose envelope has gone bad since.
	s.advance(migrate.Verify)
	s.exec(`ALTER TABLE notes DISABLE TRIGGER USER; DO $$ DECLARE name text := (SELECT conname FROM pg_constraint WHERE conname LIKE 'sealdex_no_plaintext%');
		BEGIN EXECUTE 'ALTER TABLE notes DROP CONSTRAINT ' || name; UPDATE notes SET body_sealed = '\x01' WHERE id = 17;
		EXECUTE 'ALTER TABLE notes ADD CONSTRAINT ' || name || ' CHECK (body IS NULL) NOT VALID'; END $$; ALTER TABLE notes ENABLE TRIGGER USER`)
	expectError(t, s.try(migrate.Scrub), engine.ErrCorrupt, `"17"`)
	s.expect("{17}", "SELECT array_agg(id) FROM notes WHERE body IS NOT NULL")
}

func TestRowsThatCannotBeSealedDoNotStopTheRest(t *testing.T) {
	t.Parallel()
	s := newSite(t, `
		CREATE TABLE notes (n int PRIMARY KEY, id bigint, body text, v real[]);
		INSERT INTO notes SELECT n, nullif(n, 4), '`+canary+`', CASE n WHEN 9 THEN '{1,NULL}'::real[] END FROM generate_series(1, 120) n;
		ALTER TABLE notes ADD CHECK (n <> 50) NOT VALID;
		CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			IF NEW.n = 60 THEN RAISE 'not %', NEW.body; ELSIF NEW.n = 70 THEN NEW.body := upper(NEW.body); END IF; RETURN NEW; END $$;
		CREATE TRIGGER meddle BEFORE UPDATE ON notes FOR EACH ROW WHEN (current_setting('sealdex.migrating', true) = 'on') EXECUTE FUNCTION meddle()`, `
		[table.notes]
		key = ["id"]
		seal.body = { purpose = "notes.body", into = "body_sealed" }
		seal.v = { purpose = "notes.v", into = "v_sealed" }`)
	s.advance(migrate.Expand)
	report, err := s.Backfill(t.Context(), "nightly-1")
	expectError(t, err, engine.ErrCorrupt, "bad rows: 5")
	if !slices.Equal(badKeys(report), []string{"", "50", "60", "70", "9"}) || report.Remaining != 0 || strings.Contains(fmt.Sprint(report), canary) {
		t.Errorf("the report is %+v", report)
	}
	s.expect("{4,9,50,60,70}", "SELECT array_agg(n ORDER BY n) FROM notes WHERE body_sealed IS NULL")
}

func TestVerifyNoticesASearchThatHasGotWorse(t *testing.T) {
	t.Parallel()
	s := newSite(t, `CREATE TABLE notes (id bigint PRIMARY KEY, body text, words tsvector GENERATED ALWAYS AS (to_tsvector('english', body)) STORED);
		INSERT INTO notes SELECT n, CASE WHEN n <= 10 THEN 'printers' ELSE 'a printer' END FROM generate_series(1, 30) n`, notesDeclared+"\ndrop = ['words']")
	s.advance(through(migrate.Backfill)...)
	if found := must(s.Verify(t.Context(), "printer", "absent"))(t).Indexes[0]; found.Queries != 2 || found.OldMatches != 30 || found.Found != 30 {
		t.Errorf("the comparison is %+v", found)
	}
	s.redeclare(notesDeclared + "\ndrop = ['words']\n[corpus.notes]\nlanguage = 'none'")
	check(t, s.eng.Index("all", "notes").Reindex(t.Context()))
	_, err := s.Verify(t.Context(), "printer")
	expectError(t, err, engine.ErrInvalid, "finds 20 of the 30 matches")
}

func TestDDLWaitsItsTurnWithoutHoldingUpTheHost(t *testing.T) {
	t.Parallel()
	s := newSite(t, notesDDL, notesDeclared)
	reader := must(s.pool.Begin(t.Context()))(t)
	must(reader.Exec(t.Context(), "SELECT FROM notes"))(t)
	err := s.with(migrate.Options{LockTimeout: 5 * time.Millisecond, GiveUpAfter: 50 * time.Millisecond}).Expand(t.Context(), releaseN)
	expectError(t, err, engine.ErrUnavailable, "other transactions")

	done := make(chan error)
	go func() {
		done <- s.with(migrate.Options{LockTimeout: 50 * time.Millisecond}).Expand(t.Context(), releaseN)
	}()
	s.await("EXISTS (SELECT FROM pg_locks WHERE relation = 'notes'::regclass AND NOT granted)")
	s.exec("UPDATE notes SET seen = true WHERE id = 1") // queued behind a wait with no timeout, this would never return
	check(t, reader.Commit(t.Context()))
	check(t, <-done)
}

func TestRewriteSaysWhatItCannotErase(t *testing.T) {
	t.Parallel()
	s := newSite(t, notesDDL+"; ANALYZE notes; ALTER TABLE notes ALTER COLUMN body SET STATISTICS 0", notesDeclared)
	s.advance(through(migrate.Enforce)...)
	dump := must(s.pool.Begin(t.Context()))(t)
	must(dump.Exec(t.Context(), "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1"))(t)
	s.advance(migrate.Scrub)
	expectError(t, s.with(migrate.Options{GiveUpAfter: 50 * time.Millisecond}).Rewrite(t.Context()), engine.ErrUnavailable, "can still see the plaintext")
	check(t, dump.Commit(t.Context()))

	expectError(t, s.try(migrate.Rewrite), engine.ErrInvalid, "keeps samples of public.notes.body")
	if status := must(s.Status(t.Context()))(t); !slices.Equal(status.Tables[0].Residue, []string{"samples in the planner's statistics"}) || !status.Erased.IsZero() {
		t.Errorf("the status is %+v", status)
	}
	s.advance(migrate.Drop, migrate.Rewrite)
	if status := must(s.Status(t.Context()))(t); status.Erased.IsZero() || !status.BackupsExpire.IsZero() || len(status.BeyondReach) == 0 {
		t.Errorf("the status is %+v", status)
	}
}

func TestPlanChangesNothingAndItsSQLDoesTheWork(t *testing.T) {
	t.Parallel()
	s := newSite(t, notesDDL, notesDeclared)
	before, plan := s.definition(), must(s.Plan(t.Context()))(t)
	var planned []migrate.Stage
	for _, step := range plan.Steps {
		planned = append(planned, step.Stage)
	}
	if !slices.Equal(slices.Compact(planned), stages) || s.definition() != before {
		t.Fatalf("the plan has the stages %v, or changed something", planned)
	}
	for _, stage := range stages {
		for _, step := range plan.Steps {
			if step.Stage == stage {
				pgtest.Exec(t, s.cfg.PostgresURL, step.SQL) // as the host's own migration tool would
			}
			if step.Stage == stage && stage == migrate.Scrub && strings.HasPrefix(step.SQL, "--") {
				s.advance(migrate.Enforce, migrate.Scrub)
			}
		}
		if stage == migrate.Expand || stage == migrate.Backfill || stage == migrate.Verify {
			s.advance(stage)
		}
	}
	s.expectSealed(5, "note 5")
	s.expect("{id,seen,body_sealed}", "SELECT array_agg(attname ORDER BY attnum) FROM pg_attribute WHERE attrelid = 'notes'::regclass AND attnum > 0 AND NOT attisdropped")
}

func TestPlanNamesWhatIsInTheWay(t *testing.T) {
	t.Parallel()
	s := newSite(t, goalsDDL, goalsDeclared)
	for _, c := range []struct{ add, want, remove string }{
		{"CREATE UNIQUE INDEX u ON goals (objective)", "expand: public.goals: index u cannot constrain", "DROP INDEX u"},
		{"ALTER TABLE goals ADD digest_token text", "expand: public.goals: digest_token exists and is not bytea", "ALTER TABLE goals DROP digest_token"},
		{"CREATE TABLE heir () INHERITS (goals)", "expand: public.goals: only a table", "DROP TABLE heir"},
		{"CREATE UNIQUE INDEX u ON goals (substring(digest FOR 4))", "enforce: public.goals: index u asks more", "DROP INDEX u"},
		{"CREATE TABLE c (a text, d bytea, CONSTRAINT f FOREIGN KEY (a, d) REFERENCES goals (agent, digest))", "enforce: public.goals: foreign key f", "DROP TABLE c"},
		{"ALTER TABLE goals ADD size int GENERATED ALWAYS AS (length(objective)) STORED", "enforce: public.goals: generated column size", "ALTER TABLE goals DROP size"},
		{"CREATE POLICY p ON goals USING (objective <> '')", "enforce: public.goals: policy p", "DROP POLICY p ON goals"},
		{"CREATE MATERIALIZED VIEW m AS SELECT objective FROM goals", "scrub: public.goals: materialized view public.m holds a copy", "DROP MATERIALIZED VIEW m"},
		{"CREATE VIEW v AS SELECT objective FROM goals", "drop: public.goals: view public.v names objective", "DROP VIEW v"},
		{`CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.objective := trim(NEW.objective); RETURN NEW; END';
			CREATE TRIGGER g BEFORE INSERT ON goals FOR EACH ROW EXECUTE FUNCTION f()`, "drop: public.goals: trigger g names objective", "DROP FUNCTION f CASCADE"},
	} {
		s.exec(c.add)
		if blockers := must(s.Plan(t.Context()))(t).Blockers; len(blockers) == 0 || !strings.HasPrefix(blockers[0], c.want) {
			t.Errorf("after %s the blockers are %q", c.add, blockers)
		}
		if strings.HasPrefix(c.want, "expand") {
			expectError(t, s.try(migrate.Expand), engine.ErrInvalid, c.want)
		}
		s.exec(c.remove)
	}
	if blockers := must(s.Plan(t.Context()))(t).Blockers; len(blockers) > 0 {
		t.Errorf("the blockers are %q", blockers)
	}
}

func TestAConversionSurvivesRenamesAndTakesAFurtherColumn(t *testing.T) {
	t.Parallel()
	const declared = "[table.%s]\nkey = ['id']\nseal.%s = { purpose = 'notes.body', into = '%s' }\n"
	s := newSite(t, notesDDL+"; ALTER TABLE notes ADD title text DEFAULT 'a title'", fmt.Sprintf(declared, "notes", "body", "body_sealed"))
	s.advance(through(migrate.Verify)...)
	s.exec("ALTER TABLE notes RENAME TO memos; ALTER TABLE memos RENAME body TO words; ALTER TABLE memos RENAME body_sealed TO locked")
	s.redeclare(fmt.Sprintf(declared, "memos", "words", "locked"))
	s.advance(migrate.Expand)
	s.exec("UPDATE memos SET words = 'edited' WHERE id = 6")
	must(s.Backfill(t.Context(), ""))(t) // the recovery point has come along
	s.advance(migrate.Enforce)

	s.redeclare(fmt.Sprintf(declared, "memos", "words", "locked") + "seal.title = { purpose = 'memos.title', into = 'title_sealed' }")
	s.advance(migrate.Expand)
	s.expectGate(releaseN1)
	_, err := s.Backfill(t.Context(), "")
	expectError(t, err, engine.ErrInvalid, "no recovery point")
	s.advance(stages[1:]...)
	if got := s.read("notes.body", engine.Key(5), "SELECT locked, NULL FROM memos WHERE id = 5"); got != "note 5" {
		t.Errorf("the row reads as %q", got)
	}
}

func TestReencryptATableThatNeverHadPlaintext(t *testing.T) {
	t.Parallel()
	s := newSite(t, "CREATE TABLE notes (id bigint PRIMARY KEY, body_sealed bytea)", notesDeclared)
	check(t, must(migrate.Cover(t.Context(), s.cfg))(t).Err())
	if status := must(s.Status(t.Context()))(t); status.Tables[0].State != "sealed" || status.Tables[0].Residue != nil || status.BeyondReach != nil {
		t.Errorf("the status is %+v", status)
	}
	for id := range 50 {
		s.exec("INSERT INTO notes VALUES ($1, $2)", id, s.seal("notes.body", engine.Key(id), fmt.Sprint("note ", id)))
	}
	pgtest.Damage(t, s.cfg.PostgresURL, "INSERT INTO notes VALUES (-1, NULL); INSERT INTO notes SELECT -2, body_sealed FROM notes WHERE id = 0")
	oldKey := s.text("SELECT substring(body_sealed FROM 2 FOR 16) FROM notes WHERE id = 0")
	check(t, s.eng.Keys().Rotate(t.Context()))

	ctx, interrupt := context.WithCancel(t.Context())
	_, err := s.with(migrate.Options{BatchRows: 10, Progress: func(migrate.Progress) { interrupt() }}).Reencrypt(ctx)
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("an interrupted job gave %v", err)
	}
	s.exec("UPDATE notes SET body_sealed = $1 WHERE id = 40", s.seal("notes.body", engine.Key(40), "edited"))
	report, err := s.Reencrypt(t.Context())
	expectError(t, err, engine.ErrCorrupt, `"-2"`)
	if report.Values["notes.body"] != 31 {
		t.Errorf("the second run should do the 31 rows that the first did not, and reports %+v", report)
	}
	s.expect("{-2}", "SELECT array_agg(id) FROM notes WHERE substring(body_sealed FROM 2 FOR 16)::text = $1", oldKey)
	s.expectSealed(7, "note 7")
	s.expectSealed(40, "edited")

	// It has a way out too, given a column to put the plaintext in.
	s.exec("DELETE FROM notes WHERE id = -2")
	expectError(t, s.try(migrate.Revert), engine.ErrInvalid, "never had the column body")
	s.exec("ALTER TABLE notes ADD body text")
	s.advance(migrate.Revert, migrate.FinishRevert)
	s.expect("edited", "SELECT body FROM notes WHERE id = 40")
}

func TestRowSecurityHidesNoRowFromAnOrdinaryOwner(t *testing.T) {
	t.Parallel()
	cfg := enginetest.Postgres(t)
	role := "owner_" + strings.ToLower(rand.Text())
	pgtest.Exec(t, cfg.PostgresURL, fmt.Sprintf(`CREATE ROLE %s LOGIN; GRANT ALL ON SCHEMA public TO %[1]s;
		DO $$ BEGIN EXECUTE format('GRANT CREATE ON DATABASE %%I TO %[1]s', current_database()); END $$`, role))
	cfg.PostgresURL = strings.Replace(cfg.PostgresURL, "postgres@", role+"@", 1)
	s := siteAt(t, cfg, notesDDL+"; CREATE POLICY few ON notes USING (id < 10); ALTER TABLE notes ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY", notesDeclared)
	expectError(t, s.try(migrate.Expand), engine.ErrInvalid, "forced row-level security")
	_, err := must(migrate.NewScanner(t.Context(), canary, nil))(t).Database(t.Context(), s.cfg)
	expectError(t, err, engine.ErrDenied, "public.notes")

	s.exec("ALTER TABLE notes NO FORCE ROW LEVEL SECURITY")
	s.advance(migrate.Expand)
	s.exec("ALTER TABLE notes FORCE ROW LEVEL SECURITY")
	expectError(t, s.try(migrate.Backfill), engine.ErrDenied, "BYPASSRLS")
	s.exec("ALTER TABLE notes NO FORCE ROW LEVEL SECURITY")
	s.advance(through(migrate.Drop)...)
	expectError(t, s.try(migrate.Rewrite), engine.ErrDenied, "only the database's owner")
	s.expectSealed(300, "note 300")
}
