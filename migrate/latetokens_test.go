package migrate_test

import (
	"testing"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/internal/test/pgtest"
	"github.com/sealdex/sealdex/migrate"
)

func TestAColumnThatIsBlindedAfterItsConversionGetsItsTokens(t *testing.T) {
	t.Parallel()
	s := newSite(t, notesDDL+"; UPDATE notes SET body = NULL WHERE id = 1", notesDeclared)
	must(s.Run(t.Context(), offline))(t)
	s.redeclare(peopleDeclared)
	_, err := s.Run(t.Context(), offline)
	expectError(t, err, engine.ErrInvalid, `ALTER TABLE "public"."notes" ADD COLUMN "body_token" bytea`)

	pgtest.Exec(t, s.cfg.PostgresURL, "ALTER TABLE notes ADD COLUMN body_token bytea")
	s.expectNext(migrate.Backfill)
	must(s.Run(t.Context(), migrate.RunOptions{}))(t)
	s.expect("299", "SELECT count(DISTINCT body_token) FROM notes")
	must(s.Verify(t.Context()))(t) // which compares each token with its value
	s.expectNext("")
	if again := must(s.Run(t.Context(), offline))(t); again.Stages != nil {
		t.Errorf("a second run did %v", again.Stages)
	}
}
