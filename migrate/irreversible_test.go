package migrate_test

import (
	"strings"
	"testing"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/migrate"
)

func TestAValueIsDiscardedOnlyIfThatIsDeclared(t *testing.T) {
	t.Parallel()
	unsaid := strings.Replace(goalsDeclared, ", discard_plaintext = true", "", 1)
	s := newSite(t, goalsDDL+"; INSERT INTO goals (objective, digest) VALUES ('one', 'first')", unsaid)
	s.advance(through(migrate.Verify)...)
	expectError(t, s.try(migrate.Enforce), engine.ErrInvalid, "digest would be erased for good")

	s.redeclare(goalsDeclared)
	s.advance(migrate.Enforce)
	s.redeclare(unsaid) // as a conversion stands that an earlier release enforced
	expectError(t, s.try(migrate.Scrub), engine.ErrInvalid, "discard_plaintext = true")
	check(t, s.eng.Keys().Rotate(t.Context()))
	_, err := s.Reencrypt(t.Context())
	expectError(t, err, engine.ErrInvalid, "discard_plaintext = true")
	s.expect("1", "SELECT count(digest) FROM goals")
}

func TestScrubAndDropNeedASecondCopyOfTheKEK(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t, notesDDL, notesDeclared), t.Context()
	s.advance(through(migrate.Enforce)...)
	_, err := migrator(s.eng).Scrub(ctx)
	expectError(t, err, engine.ErrInvalid, "sealdex escrow create")
	s.expect("300", "SELECT count(body) FROM notes")

	must(must(migrate.New(s.eng, migrate.Options{KEKKeptElsewhere: true}))(t).Scrub(ctx))(t)
	s.deploy(releaseN2)
	expectError(t, migrator(s.eng).Drop(ctx, releaseN2), engine.ErrInvalid, "sealdex escrow create")
	check(t, s.eng.Keys().RecordEscrow(ctx, engine.Escrow{KEK: must(s.eng.Keys().List(ctx))(t).KEK, Holders: []string{"the safe"}}))
	check(t, migrator(s.eng).Drop(ctx, releaseN2))
}

func TestRowsThatNoSearchWouldFindBlockScrub(t *testing.T) {
	t.Parallel()
	declared := strings.Replace(notesDeclared, `"'all'"`, `"team"`, 1)
	s := newSite(t, notesDDL+"; ALTER TABLE notes ADD team text DEFAULT 'a'", declared)
	s.advance(through(migrate.Enforce)...)
	s.exec("UPDATE notes SET team = CASE WHEN id > 1 THEN '' END WHERE id <= 30")
	expectError(t, s.try(migrate.Scrub), engine.ErrInvalid, "will find: 30")
	report, err := s.Verify(t.Context())
	expectError(t, err, engine.ErrInvalid, "will find: 30")
	if report.Indexes[0].Unindexed != 30 {
		t.Errorf("the report is %+v", report)
	}

	s.redeclare(strings.Replace(declared, "text =", `where = "team <> ''", text =`, 1))
	check(t, engine.Upgrade(t.Context(), s.cfg))
	s.advance(migrate.Verify, migrate.Scrub)
}

func TestForcedRowSecurityIsABlocker(t *testing.T) {
	t.Parallel()
	s := newSite(t, notesDDL, notesDeclared)
	s.exec("CREATE POLICY few ON notes USING (id < 10); ALTER TABLE notes ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")
	if blockers := must(s.Plan(t.Context()))(t).Blockers; len(blockers) != 1 || !strings.Contains(blockers[0], "forced row-level security") {
		t.Errorf("the blockers are %q", blockers)
	}
	s.cfg = asNewRole(t, s.cfg, "ALTER ROLE {role} BYPASSRLS; GRANT postgres TO {role}")
	s.redeclare(notesDeclared)
	s.advance(through(migrate.Verify)...)
	s.expect("300", "SELECT count(body_sealed) FROM notes")
}
