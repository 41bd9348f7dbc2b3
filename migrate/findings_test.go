package migrate_test

import (
	"strings"
	"testing"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/migrate"
)

const partitionedDDL = `CREATE TABLE notes (id bigint, body text, day date DEFAULT '2025-01-01', PRIMARY KEY (id, day)) PARTITION BY RANGE (day);
	CREATE TABLE early PARTITION OF notes FOR VALUES FROM ('2025-01-01') TO ('2026-01-01'); CREATE TABLE late PARTITION OF notes DEFAULT;
	INSERT INTO notes SELECT n, 'note ' || n FROM generate_series(1, 9) n`

// expectFinding checks what the engine's Verify says, which for "" is nothing.
func (s *site) expectFinding(want string) {
	s.t.Helper()
	report, err := s.eng.Verify(s.t.Context(), engine.VerifyOptions{})
	if want == "" {
		check(s.t, err)
	} else if err == nil || !strings.Contains(err.Error()+strings.Join(report.Problems, ""), want) || strings.Contains(err.Error(), "delete") {
		s.t.Fatalf("verify gave %v, %q; want %q", err, report.Problems, want)
	}
}

func TestRowsThatShareAKeyBlockAConversion(t *testing.T) {
	t.Parallel()
	const twin, shared = "INSERT INTO notes (id, body, day) VALUES (1, 'twin', '2026-06-01')", "record keys that several rows share: 1"
	s := newSite(t, partitionedDDL+";"+twin, notesDeclared)
	if blockers := must(s.Plan(t.Context()))(t).Blockers; len(blockers) != 1 || !strings.Contains(blockers[0], shared) {
		t.Errorf("the blockers are %q", blockers)
	}
	expectError(t, s.try(migrate.Expand), engine.ErrInvalid, shared)
	s.exec("DELETE FROM late")
	s.advance(migrate.Expand)
	s.exec(twin)
	s.advance(migrate.Backfill)
	expectError(t, s.try(migrate.Verify), engine.ErrInvalid, shared)
	expectError(t, s.try(migrate.Enforce), engine.ErrInvalid, shared)
	s.expectFinding(shared)
	s.exec("UPDATE late SET id = 10")
	s.advance(migrate.Backfill, migrate.Verify)
	s.expectFinding("")
}

func TestAKeyThatWasChangedInADetachedPartitionCanBePutBack(t *testing.T) {
	t.Parallel()
	for _, stage := range []migrate.Stage{migrate.Scrub, migrate.Drop} {
		s := newSite(t, partitionedDDL, notesDeclared)
		s.advance(through(stage)...)
		s.exec(`ALTER TABLE notes DETACH PARTITION early; UPDATE early SET id = id + 5000;
			ALTER TABLE notes ATTACH PARTITION early FOR VALUES FROM ('2025-01-01') TO ('2026-01-01')`)
		s.expectFinding("put the row's key back")
		s.expectRefusal("23514", "UPDATE notes SET id = id - 4000")
		s.exec("UPDATE notes SET id = id - 5000")
		s.expectFinding("")
	}
}

func TestVerifyFindsAWrongTokenAndBackfillMendsIt(t *testing.T) {
	t.Parallel()
	for _, ddl := range []string{peopleDDL, peopleDDL + "; ALTER TABLE notes ALTER body SET NOT NULL"} {
		s := newSite(t, ddl, peopleDeclared)
		s.advance(through(migrate.Drop)...)
		s.sealOnly(1, "another")
		if ddl == peopleDDL {
			s.exec("UPDATE notes SET body_token = NULL WHERE id = 2")
		}
		s.expectFinding("run sealdex migrate backfill")
		if report := must(s.Backfill(t.Context(), ""))(t); report.Remaining != 0 {
			t.Errorf("the report is %+v", report)
		}
		s.expectFinding("")
		s.expect("1", "SELECT id FROM notes WHERE body_token = $1", must(s.eng.Blind(t.Context(), "notes.token", []byte("another")))(t))
		if ddl == peopleDDL {
			s.exec("UPDATE notes SET body_sealed = NULL WHERE id = 3")
			s.expectFinding("set the token to NULL")
		}
	}
}
