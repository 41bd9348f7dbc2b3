package tracked_test

import (
	"strings"
	"testing"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
	. "github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
	"github.com/sealdex/sealdex/migrate"
)

func TestUntrackingIsAskedForByName(t *testing.T) {
	h := newHost(t, chatDDL, schema.Index{Namespace: orgOfRoom})
	h.say("messages", 1, 1)
	older := h.cfg
	older.Schema = schema.Schema{}
	wantError(t, engine.Upgrade(t.Context(), older), engine.ErrInvalid, `--untrack "c"`)
	_, err := engine.UpgradeSQL(t.Context(), older)
	wantError(t, err, engine.ErrInvalid, `--untrack "c"`)
	wantError(t, engine.Upgrade(t.Context(), h.cfg, engine.Untrack("c")), engine.ErrInvalid, "still declared")
	h.want("a", all, "1")

	for range 2 {
		Check(t, engine.Upgrade(t.Context(), older, engine.Untrack("c")))
	}
	var left int
	Check(t, h.pool.QueryRow(t.Context(), `
		SELECT (SELECT count(*) FROM pg_trigger WHERE tgname ~ '^sealdex_') + (SELECT count(*) FROM pg_proc WHERE proname ~ '^sealdex_')
			+ (SELECT count(*) FROM sealdex.placements)`).Scan(&left))
	if left != 0 {
		t.Errorf("%d triggers, functions and placements are left", left)
	}
}

func TestPlaintextRowsAreNeverLeftUnfoundInSilence(t *testing.T) {
	h := newHost(t, `CREATE TABLE messages (id int PRIMARY KEY, body text, sealed bytea); INSERT INTO messages VALUES (1, 'hello')`, schema.Index{Namespace: "'a'"})
	_, err := h.ranked("a", all)
	wantError(t, err, engine.ErrNotInitialised, "migrate expand")
	h.wantProblem("migrate expand")

	Check(t, Must(migrate.New(h.Engine, migrate.Options{}))(t).Expand(t.Context(), 1))
	h.want("a", all, "1")

	// Neither an older configuration nor a newer one loses the marker.
	changed := h.cfg
	changed.Schema = schema.Schema{}
	wantError(t, engine.Upgrade(t.Context(), changed), engine.ErrInvalid, "--untrack")
	wantError(t, engine.Upgrade(t.Context(), changed, engine.Untrack("c")), engine.ErrInUse, "being converted")
	h.cfg.Schema = declare(schema.Index{Namespace: "'a'", Tags: []string{"id"}})
	Check(t, engine.Upgrade(t.Context(), h.cfg))
	h = h.at(h.cfg.PostgresURL)
	h.exec(`INSERT INTO messages VALUES (2, 'hello')`)
	h.want("a", all, "1", "2")
	h.exec(`UPDATE messages SET body = 'goodbye' WHERE id = 2`)
	h.want("a", all, "1")
	h.wantSound()

	h.exec(`UPDATE sealdex.tracked_tables SET conversion = NULL`) // as the first release could leave it
	h.wantProblem("migrate expand")
}

func TestRowsWithoutANamespaceAreCountedUntilDeclared(t *testing.T) {
	h := newHost(t, chatDDL, schema.Index{Namespace: "agent"})
	for id, agent := range []any{"a", "", nil, strings.Repeat("x", 256)} {
		h.exec(`INSERT INTO messages (id, agent, sealed) VALUES ($1, $2, $3)`, id, agent, h.seal(id))
	}
	h.exec(`INSERT INTO messages (id, agent) VALUES (9, NULL)`) // with nothing to find
	h.wantProblem("NULL, empty or too long: 3;")

	h.cfg.Schema = declare(schema.Index{Namespace: "agent", Where: "length(agent) BETWEEN 1 AND 100"})
	Check(t, engine.Upgrade(t.Context(), h.cfg))
	h.at(h.cfg.PostgresURL).wantSound()
}

func TestARoleThatMayNotSeeEveryRowIsRefused(t *testing.T) {
	h := newHost(t, chatDDL+`CREATE ROLE app LOGIN`, schema.Index{Namespace: "agent", TagExpressions: roomTags})
	t.Cleanup(func() { pgtest.Exec(t, h.cfg.PostgresURL, "DROP OWNED BY app; DROP ROLE app") })
	h.exec(`GRANT USAGE ON SCHEMA sealdex TO app; GRANT ALL ON ALL TABLES IN SCHEMA public, sealdex TO app`)
	h.say("messages", 1, 1)
	app := h.at(strings.Replace(h.cfg.PostgresURL, "postgres@", "app@", 1))
	app.want("a", all, "1")

	for _, step := range []struct {
		sql    string
		hidden bool
	}{
		{`ALTER TABLE messages ENABLE ROW LEVEL SECURITY`, true},
		{`CREATE POLICY own ON messages USING (agent = current_setting('app.agent', true))`, true},
		{`CREATE POLICY others ON messages TO postgres USING (true)`, true},
		{`CREATE POLICY engine ON messages FOR SELECT TO app USING (true)`, false},
		{`CREATE POLICY narrow ON messages AS RESTRICTIVE USING (id > 1)`, true},
		{`DROP POLICY narrow ON messages; ALTER TABLE rooms ENABLE ROW LEVEL SECURITY`, true},
		{`ALTER ROLE app BYPASSRLS`, false},
	} {
		t.Log(step.sql)
		h.exec(step.sql)
		ix := app.Index("a", "c")
		_, searching := ix.Search(t.Context(), search.Query{Text: "hello"})
		_, getting := ix.Get(t.Context(), "1")
		_, verifying := app.Verify(t.Context(), engine.VerifyOptions{})
		for _, err := range []error{searching, getting, verifying, ix.Compact(t.Context()), ix.Reindex(t.Context())} {
			if step.hidden {
				wantError(t, err, engine.ErrDenied, "row-level security")
			} else {
				Check(t, err)
			}
		}
		h.want("a", all, "1")
	}
}

func TestASchemaOnlyCopyIsInitialisedOrUpgraded(t *testing.T) {
	h := newHost(t, chatDDL, schema.Index{Namespace: orgOfRoom})
	h.say("messages", 1, 1)
	dump := pgtest.Dump(t, h.cfg.PostgresURL, "--schema-only")
	for _, upgradeFirst := range []bool{false, true} {
		cfg := h.cfg
		cfg.PostgresURL = pgtest.Database(t)
		pgtest.Restore(t, cfg.PostgresURL, dump)
		_, err := engine.Open(t.Context(), cfg)
		wantError(t, err, engine.ErrNotInitialised, "init")
		if upgradeFirst {
			pgtest.Exec(t, cfg.PostgresURL, Must(engine.UpgradeSQL(t.Context(), cfg))(t))
			Check(t, engine.Upgrade(t.Context(), cfg))
		}
		branch := &host{t, Create(t, cfg), cfg, pgtest.Pool(t, cfg.PostgresURL)}
		branch.exec(`INSERT INTO orgs VALUES (1, 'a'); INSERT INTO rooms VALUES (1, 1)`)
		branch.say("messages", 2, 1)
		branch.want("a", all, "2")
		branch.wantSound()
	}

	// A restore that has yet to load its rows looks much the same, and must get no new keys.
	cfg := h.cfg
	cfg.PostgresURL = pgtest.Database(t)
	pgtest.Restore(t, cfg.PostgresURL, pgtest.Dump(t, h.cfg.PostgresURL, "--section=pre-data"))
	_, err := engine.Create(t.Context(), cfg)
	wantError(t, err, engine.ErrUnavailable, "restore")
}
