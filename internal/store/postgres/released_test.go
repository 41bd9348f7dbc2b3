package postgres_test

import (
	"os"
	"strings"
	"testing"

	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/store/postgres"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

// The statements by which the release of format 1 writes records, and begins each other kind of work.
// make upgrade tries the release itself.
var formatOne = map[string]string{
	"write": `
		WITH written AS (
			SELECT * FROM unnest('{put, deleted}'::text[], '{x, NULL}'::bytea[]) AS w (id, envelope)
			WHERE NOT EXISTS (SELECT FROM sealdex.tracked WHERE corpus = 'own')),
		put AS (
			INSERT INTO sealdex.records SELECT 'a', 'own', id, envelope FROM written WHERE envelope IS NOT NULL
			ON CONFLICT (namespace, corpus, id) DO UPDATE SET envelope = excluded.envelope),
		deleted AS (
			DELETE FROM sealdex.records WHERE namespace = 'a' AND corpus = 'own'
			AND id = ANY (ARRAY(SELECT id FROM written WHERE envelope IS NULL)))
		INSERT INTO sealdex.changes (namespace, corpus, id) SELECT 'a', 'own', id FROM written`,
	"head":     `SELECT sealdex.head('a', 'own', NULL)`,
	"backlogs": `SELECT FROM sealdex.index_manifests LEFT JOIN sealdex.tracked USING (corpus)`,
	"drop":     `DELETE FROM sealdex.index_manifests WHERE namespace = 'a' AND corpus = 'own'`,
	"keys":     `SELECT instance, format, kek_id, check_value FROM sealdex.descriptor`,
	"ledger":   `SELECT value FROM sealdex.notes WHERE name = 'migrate/ledger'`,
	"audit": `INSERT INTO sealdex.events (trail, at, action, actor, token, route, namespace, corpus, purpose, query, kek_id)
		VALUES ('reads', now(), 'get', 'ada', '', '', 'a', 'own', '', '', '')`,
}

func TestAReplicaOfFormatOneFailsAfterTheUpgrade(t *testing.T) {
	url := pgtest.Database(t)
	h := &host{T: t, cfg: postgres.Config{URL: url, Declared: messages()}, pool: pgtest.Pool(t, url)}
	initial, err := os.ReadFile("migrations/001_initial.sql")
	h.must(err)
	// It has lost its list of migrations too, as a copy of the schema alone would.
	h.exec(messagesDDL + `CREATE SCHEMA sealdex; CREATE ROLE running;` +
		strings.NewReplacer("{schema}", "sealdex", "{log_index}", "'sealdex.changes_pkey'").Replace(string(initial)) +
		`GRANT USAGE ON SCHEMA sealdex TO running; GRANT SELECT ON ALL TABLES IN SCHEMA sealdex TO running`)
	t.Cleanup(func() { dropRole(t, url, "running") })
	replica, err := h.pool.Acquire(t.Context())
	h.must(err)
	defer replica.Release()
	for name, sql := range formatOne {
		_, err := replica.Conn().Prepare(t.Context(), name, sql)
		h.must(err)
		_, err = replica.Exec(t.Context(), name)
		h.must(err)
	}

	h.must(postgres.Upgrade(t.Context(), h.cfg))
	h.exec(`UPDATE sealdex.records SET id = 'deleted'`)
	for name, sql := range formatOne {
		for _, statement := range []string{name, sql} { // as prepared, and afresh
			if _, err := replica.Exec(t.Context(), statement); !pg.RefusedAs(err, "42") {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
	if h.count(`SELECT count(*) FROM sealdex.records WHERE id = 'deleted'`) != 1 || h.count(`SELECT count(*) FROM sealdex.records`) != 1 {
		t.Error("the records have changed")
	}
	// The role's old grants serve the new release.
	h.exec(`SET LOCAL ROLE running; SELECT FROM sealdex.pending, sealdex.tracked_tables; SELECT sealdex.head('a', 'own', NULL, 2)`)
}
