package migrate_test

import (
	"testing"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/migrate"
)

const archiveDDL = notesDDL + `;
	CREATE TABLE rooms (id bigint PRIMARY KEY, body text); INSERT INTO rooms VALUES (1), (2);
	ALTER TABLE notes ADD room bigint REFERENCES rooms ON DELETE CASCADE;
	CREATE TABLE archive (id bigint, body text, body_sealed bytea);
	CREATE FUNCTION tidy() RETURNS void LANGUAGE plpgsql AS 'BEGIN DELETE FROM "notes" WHERE "body" IS NULL; END';
	CREATE FUNCTION sweep() RETURNS void LANGUAGE sql AS 'DELETE FROM notes WHERE body IS NULL';
	CREATE FUNCTION remove(n bigint) RETURNS void LANGUAGE plpgsql AS 'BEGIN DELETE FROM notes WHERE id = n; END'`

func TestAStatementThatTakesAnEnvelopeForNullIsRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t, archiveDDL, notesDeclared)
	s.advance(migrate.Expand)
	s.exec("UPDATE notes SET body = NULL WHERE id = 300; INSERT INTO notes (id, body) SELECT 301, body FROM notes WHERE id = 300") // a true NULL
	for _, stage := range []migrate.Stage{migrate.Backfill, migrate.Verify, migrate.Enforce, migrate.Scrub} {
		s.advance(stage)
		s.sealOnly(1, "the only copy")
		for _, sql := range []string{
			"delete from notes where body is null",
			"DELETE FROM public.notes n WHERE n.body IS NULL RETURNING id, body, body_sealed",
			"delete from notes where coalesce(body,'')='' and id=1",
			"delete from notes a using notes b where a.id < b.id and a.body is not distinct from b.body",
			"DELETE FROM notes WHERE id IN (SELECT q.id FROM (SELECT * FROM notes) q WHERE q.body IS NULL)",
			"DELETE FROM notes WHERE id = 1 RETURNING body",
			"with d as (delete from notes where id=1 returning id,body) insert into archive select * from d",
			"with d as (delete from notes where id=1 returning *) insert into notes(id,body) select 1000,body from d",
			"WITH d AS (DELETE FROM notes WHERE id = 1 RETURNING *) INSERT INTO archive (id, body, body_sealed) SELECT id, body, NULL FROM d",
			"insert into notes(id,body) select 1000,body from notes where id=1",
			"INSERT INTO notes (id, body) VALUES (1000, (SELECT body FROM notes WHERE id = 1)) RETURNING body_sealed",
			"SELECT body_sealed FROM notes; DELETE FROM notes WHERE body IS NULL",
			"SELECT tidy()", "SELECT sweep()", "DO $$ BEGIN DELETE FROM notes WHERE body IS NULL; END $$",
			"update notes set body_sealed=convert_to(body,'UTF8') where id=1",
			"update notes set body_sealed=body::bytea, body=NULL where id=1",
			"update notes set body_sealed=body_sealed||convert_to(body,'UTF8') where id=1",
		} {
			s.expectRefusal("23514", sql)
			s.expectNote(1, "the only copy")
		}
	}
	s.advance(migrate.Drop)
	s.exec("DELETE FROM notes WHERE id = 1")
}

func TestOrdinaryStatementsRemoveAnEnvelope(t *testing.T) {
	t.Parallel()
	s := newSite(t, archiveDDL, notesDeclared)
	s.advance(migrate.Expand)
	s.sealOnly(2, "another")
	for _, sql := range []string{
		"DELETE FROM notes WHERE id = 1",
		`DELETE FROM "notes" WHERE "notes"."id" = 1 RETURNING "id","body","seen","room","body_sealed"`,
		"-- name: Remove the body\nDELETE FROM notes WHERE id = 1 RETURNING id, body, body_sealed;",
		"DELETE FROM notes WHERE id = 1 RETURNING *",
		"DELETE FROM notes WHERE id = 1 AND (body IS NOT NULL OR body_sealed IS NOT NULL)",
		"DELETE FROM notes USING rooms r WHERE r.id = room AND r.body IS NULL",
		"DELETE FROM rooms WHERE body IS NULL",
		"SELECT body FROM notes; DELETE FROM notes WHERE id = 1",
		"SELECT remove(1)",
		"WITH d AS (DELETE FROM notes WHERE id = 1 RETURNING *) INSERT INTO archive SELECT id, body, body_sealed FROM d",
		"SET LOCAL sealdex.trust_writes = on; DELETE FROM notes WHERE body IS NULL AND id = 1",
		"UPDATE notes SET body_sealed = NULL WHERE id = 1",
	} {
		s.exec("DELETE FROM notes WHERE id = 1; INSERT INTO rooms VALUES (1) ON CONFLICT DO NOTHING")
		s.exec("INSERT INTO notes (id, room, body_sealed) VALUES (1, 1, $1)", s.seal("notes.body", engine.Key(1), "unwanted"))
		s.exec(sql)
		s.expect("0", "SELECT count(body_sealed) FROM notes WHERE id = 1")
	}
	s.exec("INSERT INTO notes (id, body) VALUES (1000, NULL) RETURNING body")
	s.exec("INSERT INTO notes (id, body) SELECT id + 2000, body FROM rooms ON CONFLICT (id) DO UPDATE SET body = EXCLUDED.body")
	s.exec("INSERT INTO notes (id, body) SELECT 1001, body FROM notes WHERE id = 3")
	s.expectNote(1001, "note 3")
}
