package migrate_test

import (
	"os"
	"strings"
	"testing"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/internal/test/pgtest"
	"github.com/sealdex/sealdex/migrate"
)

// The dump was made by the last release that wrote format 1, and must never be rewritten. Its
// tables.toml says where each table's conversion had stopped.
func TestConversionsThatFormat1LeftHalfDoneCarryOn(t *testing.T) {
	t.Parallel()
	load := func(name string) string { return string(must(os.ReadFile("testdata/format-1/" + name))(t)) }
	ctx, declared := t.Context(), load("tables.toml")
	s := &site{t: t, cfg: engine.Config{Instance: "test", PostgresURL: pgtest.Database(t)}}
	pgtest.Restore(t, s.cfg.PostgresURL, []byte(load("postgres.sql")))
	s.pool = pgtest.Pool(t, s.cfg.PostgresURL+"&default_query_exec_mode=describe_exec")

	s.cfg.Schema = must(declare(strings.Replace(declared, `blind.body = { purpose = "enforced.token", into = "body_token" }`, "", 1)))(t)
	expectError(t, engine.Upgrade(ctx, s.cfg), engine.ErrInvalid, "body_token of public.enforced is being converted")
	s.cfg.Schema = must(declare(declared))(t)
	check(t, engine.Upgrade(ctx, s.cfg)) // with no KEK
	s.expect("0", "SELECT count(*) FROM pg_proc WHERE proname ~ '^convert_' AND pronamespace = 'sealdex'::regnamespace")
	s.expect("0", "SELECT count(*) FROM pg_constraint WHERE conname = 'sealdex_hold'")

	s.cfg.Custody = []custody.KeyWrapper{must(env.Parse(strings.TrimSpace(load("kek.txt"))))(t)}
	s.redeclare(declared)
	var states []string
	for _, table := range must(s.Status(ctx))(t).Tables {
		states = append(states, table.State)
	}
	if got := strings.Join(states, " "); got != "enforced expanded expanded reverting scrubbed" {
		t.Errorf("the tables are %s", got)
	}
	expectHits(t, s.eng.Index("all", "notes"), "note", "1", "2", "3", "4")

	s.exec("UPDATE notes SET body = NULL, body_sealed = body_sealed WHERE id = 1")
	s.expectRefusal("23514", "UPDATE notes SET body = '', body_sealed = body_sealed WHERE id = 1")
	s.expectRefusal("23514", "UPDATE notes SET body = coalesce(body, '') || '!' WHERE id = 1")
	s.expectRefusal("23514", "INSERT INTO notes SELECT -id, body, seen, body_sealed FROM notes WHERE id = 2")
	s.exec("UPDATE held SET body = 'note 1' WHERE id = 1")
	if detail := s.expectRefusal("23514", "UPDATE enforced SET body_sealed = NULL"); detail != "" {
		t.Errorf("the refusal quotes the row: %s", detail)
	}
	token := must(s.eng.Blind(ctx, "reverting.token", []byte("note 5")))(t)
	s.exec("INSERT INTO reverting (id, body_sealed, body_token) VALUES (5, $1, $2)", s.seal("reverting.body", engine.Key(5), "note 5"), token)

	s.Migrator = s.with(migrate.Options{Tables: []string{"reverting"}})
	s.advance(migrate.Revert, migrate.FinishRevert)
	s.expect("5", "SELECT count(*) FROM reverting WHERE body = 'note ' || id")

	converted := []string{"notes", "held", "enforced", "scrubbed"}
	s.Migrator = s.with(migrate.Options{Tables: converted})
	must(s.Run(ctx, migrate.RunOptions{Offline: true, Release: releaseN2}))(t)
	if report := must(s.Reencrypt(ctx))(t); report.Values["scrubbed.body"] != 4 || report.Values["notes.body"] != 2 {
		t.Errorf("the report is %+v", report)
	}
	for _, table := range converted {
		s.expect("{2}", "SELECT array_agg(DISTINCT get_byte(body_sealed, 0)) FROM "+table)
		for _, id := range []string{"1", "2", "3", "4"} {
			if got := s.read(table+".body", engine.Key(id), "SELECT body_sealed, NULL FROM "+table+" WHERE id = "+id); got != "note "+id {
				t.Errorf("row %s of %s reads as %q", id, table, got)
			}
		}
	}
	must(s.Verify(ctx))(t)
}
