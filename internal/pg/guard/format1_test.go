package guard_test

import (
	"bytes"
	"slices"
	"testing"

	. "github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

func TestAnEnvelopeOfFormatOneStaysInItsRow(t *testing.T) {
	h := newHost(t, `
		CREATE TABLE notes (id bigint, slug text, shelf int DEFAULT 0, title_sealed bytea, body_sealed bytea,
			PRIMARY KEY (id, shelf), UNIQUE (slug, shelf)) PARTITION BY LIST (shelf);
		CREATE TABLE near PARTITION OF notes FOR VALUES IN (0); CREATE TABLE far PARTITION OF notes DEFAULT`, notes("id"))
	versionOne := func(nonce byte) []byte {
		return slices.Concat([]byte{1}, h.seal(h.body, "", 1)[1:17], bytes.Repeat([]byte{nonce}, 28))
	}
	title, body := versionOne(1), versionOne(2)
	h.exec(insert, 1, "1", title, body)
	h.exec(insert, 2, "2", nil, versionOne(3))
	h.exec("UPDATE sealdex.content_keys SET of_format_1 = true") // as the upgrade leaves them
	Check(t, h.Keys().Rotate(t.Context()))

	const old = "before the upgrade"
	h.refused(old, `INSERT INTO notes (id, body_sealed) SELECT 3, body_sealed FROM notes WHERE id = 1`)
	h.refused(old, insert, 3, "3", nil, body)
	h.refused(old, insert, 1, "1", body, title)
	h.refused(old, insert+` ON CONFLICT (slug, shelf) DO UPDATE SET body_sealed = EXCLUDED.body_sealed`, 3, "2", nil, body)
	h.refused(misplaced, insert+` ON CONFLICT (slug, shelf) DO UPDATE SET body_sealed = EXCLUDED.body_sealed`, 1, "2", nil, body)
	h.refused(old, `UPDATE notes SET body_sealed = $1 WHERE id = 2`, body)
	h.refused(old, `WITH gone AS (DELETE FROM notes WHERE id = 1 RETURNING *) INSERT INTO notes (id, body_sealed) SELECT 3, body_sealed FROM gone`)
	h.refused("new key", `UPDATE notes SET id = id + 2, shelf = 1`)

	h.exec(`UPDATE notes SET slug = 'saved', title_sealed = $1, body_sealed = $2 WHERE id = 1`, title, body)
	h.exec(insert+` ON CONFLICT (id, shelf) DO UPDATE SET body_sealed = EXCLUDED.body_sealed`, 1, "1", title, body)
	h.exec(`UPDATE notes SET shelf = 1`)
	for _, setting := range []string{"sealdex.trust_writes = on", "session_replication_role = replica"} {
		h.exec(`SET LOCAL ` + setting + `; WITH gone AS (DELETE FROM notes RETURNING *) INSERT INTO notes SELECT * FROM gone`)
	}
	h.exec(insert, 3, "3", nil, versionOne(4)) // from a writer in another language, under today's key

	rows := pgtest.Dump(t, h.cfg.PostgresURL, "--data-only", "--table=far")
	h.exec(`TRUNCATE far`)
	pgtest.Restore(t, h.cfg.PostgresURL, rows)
	var restored []byte
	Check(t, h.pool.QueryRow(t.Context(), `SELECT body_sealed FROM notes WHERE id = 1`).Scan(&restored))
	if !bytes.Equal(restored, body) {
		t.Error("the restored envelope differs")
	}
}
