package migrate_test

import (
	"bytes"
	"os"
	"testing"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/internal/test/pgtest"
	"github.com/sealdex/sealdex/migrate"
)

// sealOnly writes a row as release N+1 does.
func (s *site) sealOnly(id int, value string) {
	s.t.Helper()
	s.exec("UPDATE notes SET body_sealed = $2 WHERE id = $1", id, s.seal("notes.body", engine.Key(id), value))
}

func TestAnORMThatSavesEveryColumnLosesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t, notesDDL, notesDeclared)
	s.advance(migrate.Expand)
	const save = "UPDATE notes SET body = $2, body_sealed = $3, seen = true WHERE id = $1"
	for _, stage := range []migrate.Stage{migrate.Backfill, migrate.Enforce} {
		s.advance(stage)
		loaded := s.seal("notes.body", engine.Key(1), "the only copy")
		s.exec(save, 1, nil, loaded)
		s.expectRefusal("23514", save, 1, "", loaded)
		s.expectRefusal("23514", "UPDATE notes SET body = $1, seen = true WHERE id = 1", "") // a struct with no envelope
		s.exec(save, 1, nil, loaded)
		s.expectNote(1, "the only copy")

		for _, id := range []int{1, 2} { // with only an envelope, and with plaintext too
			s.exec(save, id, "", s.seal("notes.body", engine.Key(id), string(stage)))
			s.expectNote(id, string(stage))
		}
		s.exec("DELETE FROM notes WHERE id = 0")
		s.exec("INSERT INTO notes VALUES (0, '', true, $1)", s.seal("notes.body", engine.Key(0), "inserted"))
		s.expectNote(0, "inserted")
		s.expect("0", "SELECT count(body) FROM notes WHERE id <= 2")
	}
}

func TestTheZeroValueOfEveryTypeGivesWayToAnEnvelope(t *testing.T) {
	t.Parallel()
	s := newSite(t, "SELECT", "")
	for kind, zero := range map[string]string{
		"int": "0", "numeric(4,2)": "0", "boolean": "false", "bytea": "", "text[]": "{}", "jsonb": "null", "char(3)": "",
		"timestamptz": "0001-01-01 00:00:00Z", "uuid": "00000000-0000-0000-0000-000000000000",
	} {
		s.exec("DROP TABLE IF EXISTS notes; CREATE TABLE notes (id bigint PRIMARY KEY, body " + kind + ")")
		s.redeclare("[table.notes]\nkey = ['id']\nseal.body = { purpose = 'notes.body', into = 'body_sealed' }")
		s.advance(migrate.Expand)
		s.exec("INSERT INTO notes VALUES (1, '"+zero+"', $1)", s.seal("notes.body", engine.Key(1), "sealed"))
		s.expectRefusal("23514", "UPDATE notes SET body = '"+zero+"'")
		s.expect("true", "SELECT body IS NULL AND body_sealed IS NOT NULL FROM notes")
		check(t, s.eng.Close())
	}
}

func TestOnlyAWholeValueReplacesAnEnvelope(t *testing.T) {
	t.Parallel()
	s := newSite(t, notesDDL+`;
		CREATE FUNCTION append(bigint, text) RETURNS void LANGUAGE sql AS 'UPDATE notes SET body = concat(body, $2) WHERE id = $1'`, notesDeclared)
	s.advance(migrate.Expand)
	for _, sql := range []string{
		"UPDATE notes SET body = coalesce(body, '') || $1 WHERE id = 1",
		`UPDATE notes SET seen = true, "body" = concat("notes"."body", $1::text) WHERE id = 1`,
		"UPDATE notes SET BODY = CASE WHEN Body IS NULL THEN $1 ELSE body END WHERE id = 1",
		"UPDATE notes SET body = $1 WHERE body IS NULL",
		"UPDATE notes SET (seen, body) = (true, concat(body, $1::text)) WHERE id = 1",
		"UPDATE notes SET body = coalesce(body, '') || $1, body_sealed = NULL WHERE id = 1",
		"INSERT INTO notes (id, body) VALUES (1, $1) ON CONFLICT (id) DO UPDATE SET body = concat(notes.body, EXCLUDED.body)",
		"INSERT INTO notes SELECT id, concat(body, $1::text) FROM notes WHERE id = 1 ON CONFLICT (id) DO UPDATE SET body = EXCLUDED.body",
		"SELECT append(1, $1)",
	} {
		s.sealOnly(1, "the only copy")
		s.expectRefusal("23514", sql, " and more")
		s.expectNote(1, "the only copy")
	}
	for _, sql := range []string{
		"UPDATE notes SET body = $1 WHERE id = 1",
		"-- name: SetBody, the body :one\nUPDATE notes SET body = lower($1) WHERE id = 1 RETURNING id, body",
		`UPDATE "notes" SET "seen"=true,"body"=$1 WHERE "notes"."id" = 1 /* body */ AND 'a ''body' <> ''`,
		`INSERT INTO "notes" ("id","body") VALUES (1,$1) ON CONFLICT ("id") DO UPDATE SET "body"="excluded"."body"`,
		"UPDATE notes SET body = $1, body_sealed = body_sealed WHERE id = 1",
	} {
		s.sealOnly(1, "old")
		s.exec(sql, "new")
		s.expectNote(1, "new")
	}
	s.exec("SELECT append(2, '!')") // the plaintext is there to compute with
	s.expectNote(2, "note 2!")

	s.exec(`CREATE FUNCTION extend() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.body := concat(OLD.body, NEW.body); RETURN NEW; END';
		CREATE TRIGGER extend BEFORE UPDATE OF body ON notes FOR EACH ROW EXECUTE FUNCTION extend()`)
	s.sealOnly(1, "the only copy")
	s.expectRefusal("23514", "UPDATE notes SET body = ' and more' WHERE id = 1")
}

func TestADefaultNeverReplacesAnEnvelope(t *testing.T) {
	t.Parallel()
	s := newSite(t, notesDDL+"; ALTER TABLE notes ALTER body SET DEFAULT 'none'", notesDeclared)
	s.advance(migrate.Expand)
	for id, changed := range []string{"'n/a'", "''", "upper('n/a')", "left(md5(random()::text), 3)"} {
		s.exec("ALTER TABLE notes ALTER body SET DEFAULT " + changed)
		s.exec("INSERT INTO notes (id, body_sealed) VALUES ($1, $2)", -id, s.seal("notes.body", engine.Key(-id), "yes"))
		s.expectNote(-id, "yes")
		s.expectRefusal("23514", "INSERT INTO notes (id, body_sealed) VALUES (1000, $1)", s.seal("notes.body", engine.Key(0), "for another row"))
	}
	s.advance(migrate.Backfill, migrate.Verify)
}

func TestARefusalUnderEnforceLeavesNoPlaintextInTheServersLog(t *testing.T) {
	t.Parallel()
	s := newSite(t, peopleDDL+"; UPDATE notes SET body = '"+canary+"logged' WHERE id = 2", peopleDeclared)
	s.advance(through(migrate.Backfill)...)
	s.deploy(releaseN1)
	refused := 0
	write := func() {
		for _, role := range []string{"origin", "replica"} {
			for _, sql := range []string{
				"INSERT INTO notes (id, body) VALUES (0, $1)",
				"UPDATE notes SET body = $1, body_sealed = NULL WHERE id = 1",
				"UPDATE notes SET body_sealed = NULL WHERE id = 2 AND $1 <> ''",
			} {
				tx := must(s.pool.Begin(t.Context()))(t)
				must(tx.Exec(t.Context(), "SET LOCAL session_replication_role = "+role))(t)
				if _, err := tx.Exec(t.Context(), sql, canary+"logged"); err != nil {
					refused++
				}
				check(t, tx.Rollback(t.Context()))
			}
		}
	}
	must(s.with(migrate.Options{OnStep: func(step migrate.Step) {
		if step.What == "refuse plaintext" {
			write()
		}
	}}).Enforce(t.Context(), releaseN1))(t)
	write()

	log := must(os.ReadFile(pgtest.Shared(t).LogFile()))(t)
	if refused != 12 || !bytes.Contains(log, []byte("no longer takes plaintext")) {
		t.Errorf("%d of 12 writes were refused, or the log does not show them", refused)
	}
	if bytes.Contains(log, []byte(canary+"logged")) {
		t.Error("the server's log holds the plaintext")
	}
}
