package guard_test

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
	. "github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

const (
	insert    = `INSERT INTO notes (id, slug, title_sealed, body_sealed) VALUES ($1, $2, $3, $4)`
	misplaced = "sealed for another row or column"
)

func (h *host) add(id int) {
	h.Helper()
	h.exec(insert, id, engine.Key(id).String(), h.seal(h.title, "title", id), h.seal(h.body, "body", id))
}

func TestEnvelopesThatWouldNeverOpenAreRefused(t *testing.T) {
	h := newHost(t, notesDDL+`SELECT setval('notes_id_seq', 100); CREATE ROLE guarded_writer; GRANT ALL ON notes TO guarded_writer`, notes("id"))
	t.Cleanup(func() { pgtest.Exec(t, h.cfg.PostgresURL, "DROP OWNED BY guarded_writer; DROP ROLE guarded_writer") })
	h.add(1)
	const secret = "a canary long enough to pass for an envelope, were length all that counted, and then some more"

	h.refused(misplaced, `INSERT INTO notes (id, slug, body_sealed) VALUES (2, '1', $1)
		ON CONFLICT (slug) DO UPDATE SET body_sealed = EXCLUDED.body_sealed`, h.seal(h.body, "new", 2))
	h.refused(misplaced, `INSERT INTO notes (slug, body_sealed) SELECT 'copy', body_sealed FROM notes`)
	h.refused("seal the value again for the new key", `UPDATE notes SET id = 2`)
	h.refused(misplaced, `INSERT INTO notes (body_sealed) VALUES ($1)`, h.seal(h.body, "new", 0))
	h.refused(misplaced, `UPDATE notes SET title_sealed = body_sealed, body_sealed = title_sealed`)
	h.refused(misplaced, insert, 2, "2", h.seal(h.body, "body", 2), h.seal(h.title, "title", 2))
	h.refused("not an envelope", `UPDATE notes SET body_sealed = ''`)
	h.refused("not an envelope", insert, 2, "2", nil, h.seal(h.body, secret, 2)[:90])
	h.refused("lengthened or cut", `UPDATE notes SET body_sealed = body_sealed || 'more'::bytea`)
	h.refused(misplaced, `SET LOCAL session_replication_role = replica; UPDATE notes SET body_sealed = title_sealed`)
	h.refused(misplaced, `SET LOCAL ROLE guarded_writer; UPDATE notes SET body_sealed = title_sealed`)
	stranger := newHost(t, notesDDL, notes("id"))
	h.refused("sealdex keys merge", insert, 2, "2", nil, stranger.seal(stranger.body, "body", 2))
	h.refused("key is not in the store", insert, 2, "2", nil, stranger.seal(stranger.body, "body", 2))
	_, err := h.pool.CopyFrom(t.Context(), pgx.Identifier{"notes"}, []string{"id", "body_sealed"}, pgx.CopyFromRows([][]any{{2, h.seal(h.body, "body", 3)}}))
	if err == nil || !strings.Contains(err.Error(), misplaced) {
		t.Fatalf("COPY: %v", err)
	}

	refusal := h.refused("notes.body_sealed was given bytes that are not an envelope", insert, 2, "2", nil, []byte(secret))
	h.exec("CHECKPOINT")
	var file []byte
	Check(t, h.pool.QueryRow(t.Context(), `SELECT pg_read_binary_file(pg_relation_filepath('notes'))`).Scan(&file))
	log := Must(os.ReadFile(pgtest.Shared(t).LogFile()))(t)
	if bytes.Contains(slices.Concat(file, log, []byte(refusal)), []byte("canary")) {
		t.Error("the refused plaintext is in the error, the table's file or the server's log")
	}

	h.exec(insert+` ON CONFLICT (id) DO UPDATE SET body_sealed = EXCLUDED.body_sealed`, 1, "other", nil, h.seal(h.body, "upserted", 1))
	h.exec(`SET LOCAL ROLE guarded_writer; UPDATE notes SET slug = 'renamed', body_sealed = body_sealed, title_sealed = NULL`)
	h.exec(`UPDATE notes SET id = 5, body_sealed = $1`, h.seal(h.body, "moved", 5))
	var rows [][]any
	for size := range 700 { // every step of the padding, up to there
		rows = append(rows, []any{1000 + size, h.seal(h.body, strings.Repeat("x", size*(1+size/690*400)), 1000+size)})
	}
	Must(h.pool.CopyFrom(t.Context(), pgx.Identifier{"notes"}, []string{"id", "body_sealed"}, pgx.CopyFromRows(rows)))(t)
	h.wantOpened(701)
}

func TestKeysOfOtherShapes(t *testing.T) {
	const id = "0b9e3f6c-5a1d-4c7e-9f20-3d8a6b1c4e55"
	h := newHost(t, `CREATE TABLE notes (id uuid, part text, raw bytea, title_sealed bytea, body_sealed bytea)`, notes("id", "part", "raw"))
	const insert = `INSERT INTO notes (id, part, raw, body_sealed) VALUES ($1, $2, '\x00ff', $3)`
	h.refused("UUID in lower case", insert, strings.ToUpper(id), "é", h.seal(h.body, "body", strings.ToUpper(id), "é", []byte{0, 0xff}))
	h.refused("which is NULL", insert, id, nil, h.seal(h.body, "body", id, "", []byte{0, 0xff}))
	h.exec(insert, strings.ToUpper(id), "é", h.seal(h.body, "body", id, "é", []byte{0, 0xff}))
	h.wantOpened(1)
}

func TestAKeyThatIsSettledLate(t *testing.T) {
	for name, ddl := range map[string]string{
		"generated": `CREATE TABLE notes (n int, id int GENERATED ALWAYS AS (n * 2) STORED, title_sealed bytea, body_sealed bytea)`,
		"by a later trigger": `CREATE TABLE notes (n int, id int, title_sealed bytea, body_sealed bytea);
			ALTER TABLE notes ALTER id SET DEFAULT 1;
			CREATE FUNCTION twice() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.id := NEW.n * 2; RETURN NEW; END';
			CREATE TRIGGER zzz BEFORE INSERT ON notes FOR EACH ROW EXECUTE FUNCTION twice()`,
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t, ddl, notes("id"))
			h.refused(misplaced, `INSERT INTO notes (n, body_sealed) VALUES (1, $1)`, h.seal(h.body, "body", 1))
			h.exec(`INSERT INTO notes (n, body_sealed) VALUES (1, $1)`, h.seal(h.body, "body", 2))
			h.wantOpened(1)
		})
	}
}

func TestEveryPartitionIsGuarded(t *testing.T) {
	h := newHost(t, `
		CREATE TABLE notes (id bigint, slug text, title_sealed bytea, body_sealed bytea) PARTITION BY LIST (slug);
		CREATE TABLE early PARTITION OF notes FOR VALUES IN ('1')`, notes("id"))
	h.exec(`CREATE TABLE late PARTITION OF notes FOR VALUES IN ('2');
		CREATE TABLE attached (body_sealed bytea, title_sealed bytea, slug text, id bigint);
		ALTER TABLE notes ATTACH PARTITION attached FOR VALUES IN ('3')`)
	for slug, partition := range map[string]string{"1": "early", "2": "late", "3": "attached"} {
		h.refused(misplaced, `INSERT INTO `+partition+` (id, slug, body_sealed) VALUES (7, $1, $2)`, slug, h.seal(h.body, "body", 8))
	}
	h.add(1)
	h.refused("new key", `UPDATE notes SET slug = '3', id = 3`)
	h.exec(`UPDATE notes SET slug = '3'`)
	h.wantOpened(1)
}

func TestAnEnvelopeOfTheFirstVersionIsCheckedAsFarAsItCanBe(t *testing.T) {
	h := newHost(t, notesDDL, notes("id"))
	first := func(nonce byte) []byte {
		return slices.Concat([]byte{1}, h.seal(h.body, "", 1)[1:17], bytes.Repeat([]byte{nonce}, 28))
	}
	h.exec(insert, 1, "1", first(1), first(2))
	h.refused("new key", `UPDATE notes SET id = 2`)
	h.refused(misplaced, `UPDATE notes SET title_sealed = body_sealed, body_sealed = title_sealed`)
	h.refused("lengthened or cut", `UPDATE notes SET body_sealed = body_sealed || 'x'::bytea`)
	h.refused(misplaced, insert+` ON CONFLICT (slug) DO UPDATE SET body_sealed = EXCLUDED.body_sealed`, 2, "1", nil, first(3))
	h.exec(insert+` ON CONFLICT (id) DO UPDATE SET body_sealed = EXCLUDED.body_sealed`, 1, "1", nil, first(3))
	h.refused("not an envelope", insert, 2, "2", nil, first(3)[:44])
	h.refused("key is not in the store", insert, 2, "2", nil, append([]byte{1}, make([]byte, 44)...))
}

func TestASnapshotOlderThanTheKeyIsToldToRetry(t *testing.T) {
	h := newHost(t, notesDDL, notes("id"))
	tx := Must(h.pool.BeginTx(t.Context(), pgx.TxOptions{BeginQuery: "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT"}))(t)
	defer tx.Rollback(t.Context()) //nolint:errcheck // it has failed
	for range 2 {
		Check(t, h.Keys().Rotate(t.Context()))
	}
	Check(t, h.Index("a", "own").PutTx(t.Context(), tx, search.Record{ID: "1", Text: "the engine can look beyond the snapshot"}))
	_, err := tx.Exec(t.Context(), insert, 1, "1", nil, h.seal(h.body, "body", 1))
	if refusal, ok := errors.AsType[*pgconn.PgError](err); !ok || refusal.Code != "40001" {
		t.Fatal(err)
	}
	h.add(1)
}

func TestUpgradeKeepsTheGuardUpToDate(t *testing.T) {
	h := newHost(t, "", notes("id"))
	h.exec(notesDDL)
	report, err := h.Verify(t.Context(), engine.VerifyOptions{})
	if !errors.Is(err, engine.ErrCorrupt) || len(report.Problems) != 1 || !strings.Contains(report.Problems[0], "not guarded") {
		t.Fatalf("a table made after init: %+v, %v", report, err)
	}
	h.exec(Must(engine.UpgradeSQL(t.Context(), h.cfg))(t))
	h.add(1)
	h.wantOpened(1)

	older := h.cfg
	older.Schema = notes("id")
	delete(older.Schema.Tables["notes"].Seal, "title")
	Check(t, engine.Upgrade(t.Context(), older))
	h.refused(misplaced, `UPDATE notes SET title_sealed = body_sealed`)

	// Renaming breaks no write, even before the declaration follows.
	h.exec(`ALTER TABLE notes RENAME body_sealed TO "Body"; ALTER TABLE notes RENAME id TO note_id`)
	h.exec(`UPDATE notes SET "Body" = $1`, h.seal(h.body, "edited", 1))
	h.refused("new key", `UPDATE notes SET note_id = 2, title_sealed = NULL`)
	renamed := h.cfg
	renamed.Schema = notes("note_id")
	renamed.Schema.Tables["notes"].Seal["body"] = schema.Sealed{Purpose: "notes.body", Into: "Body"}
	Check(t, engine.Upgrade(t.Context(), renamed))
	var triggers int
	Check(t, h.pool.QueryRow(t.Context(), `SELECT count(*) FROM pg_trigger WHERE tgrelid = 'notes'::regclass`).Scan(&triggers))
	if triggers != 4 {
		t.Errorf("%d triggers; want two for each column", triggers)
	}
}

func TestDumpsRestoreWithTheirGuard(t *testing.T) {
	h := newHost(t, notesDDL, notes("id"))
	h.add(1)
	dump := func(options ...string) []byte { return pgtest.Dump(t, h.cfg.PostgresURL, options...) }
	for _, script := range [][]byte{dump(), append(dump("--schema-only"), dump("--data-only")...)} {
		url := pgtest.Database(t)
		pgtest.Restore(t, url, script)
		restored := h.at(url)
		restored.wantOpened(1)
		restored.refused("new key", `UPDATE notes SET id = 2`)
	}
}

func TestTwoInstancesShareATable(t *testing.T) {
	declared := notes("id")
	table := declared.Tables["notes"]
	table.Index = &schema.Index{Corpus: "notes", Namespace: "'all'", Text: []string{"body"}}
	declared.Tables["notes"] = table
	a := newHost(t, notesDDL, declared)
	b := newHostAt(t, a.cfg.PostgresURL, "second", "", declared)
	elsewhere := newHostAt(t, a.cfg.PostgresURL, "third", "", schema.Schema{Purposes: map[string]schema.Purpose{"notes.title": {}, "notes.body": {}}})
	a.add(1)
	b.add(2)
	b.add(3)
	a.refused(misplaced, insert, 4, "4", nil, b.seal(b.body, "body", 5))
	a.refused("key is not in the store", insert, 4, "4", nil, elsewhere.seal(elsewhere.body, "body", 4))

	a.wantOpened(1)
	b.wantOpened(2)
	if other := Must(a.Verify(t.Context(), engine.VerifyOptions{}))(t).Purposes["notes.body"].OtherInstance; other != 2 {
		t.Errorf("%d envelopes are the other instance's; want 2", other)
	}
	if found := Must(a.Index("all", "notes").Search(t.Context(), search.Query{Text: "body"}))(t); len(found.Hits) != 1 || len(found.Corrupt) != 0 {
		t.Errorf("found %+v", found)
	}

	// An instance in another database cannot be asked, so its rows are reported, but not given up on.
	pgtest.Damage(t, a.cfg.PostgresURL, `DROP SCHEMA second CASCADE`)
	report, err := a.Verify(t.Context(), engine.VerifyOptions{})
	if text := err.Error() + strings.Join(report.Problems, ""); report.Purposes["notes.body"].KeyMissing != 2 || strings.Contains(text, "delete them") {
		t.Errorf("%+v, %v", report, err)
	}
}
