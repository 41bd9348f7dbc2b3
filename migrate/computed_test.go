package migrate_test

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/internal/test/pgtest"
	"github.com/sealdex/sealdex/migrate"
)

func TestNoColumnIsComputedFromAnotherThatIsOnlySealed(t *testing.T) {
	t.Parallel()
	s := newSite(t, notesDDL+`; ALTER TABLE notes ADD title text; UPDATE notes SET title = 'kept';
		CREATE FUNCTION heading(bigint) RETURNS text LANGUAGE sql AS 'SELECT concat(body) FROM notes WHERE id = $1';
		CREATE FUNCTION retitle(bigint) RETURNS void LANGUAGE sql AS 'UPDATE notes SET title = concat(body) WHERE id = $1'`,
		notesDeclared+"\nseal.title = { purpose = 'notes.title', into = 'title_sealed' }")
	s.advance(through(migrate.Backfill)...)
	s.sealOnly(1, "the only copy")
	expectTitle := func(id int, want string) {
		t.Helper()
		if got := s.read("notes.title", engine.Key(id), "SELECT title_sealed, title FROM notes WHERE id = $1", id); got != want {
			t.Errorf("the title of row %d is %q, want %q", id, got, want)
		}
	}
	const retitle = "UPDATE notes SET title = left(coalesce(body, 'untitled'), 20) WHERE id = $1"
	for _, sql := range []string{
		retitle,
		"UPDATE notes SET title = left(body, 20) WHERE id = $1",
		"UPDATE notes SET title = body, title_sealed = NULL, body = 'new' WHERE id = $1",
		"UPDATE notes SET title = heading(id) WHERE id = $1",
		"INSERT INTO notes (id) VALUES ($1) ON CONFLICT (id) DO UPDATE SET title = concat(notes.body)",
		"SELECT retitle($1)",
	} {
		s.expectRefusal("23514", sql, 1)
		expectTitle(1, "kept")
	}
	s.exec(retitle, 2)
	expectTitle(2, "note 2")
	s.exec("UPDATE notes SET title = upper(title) WHERE id = 1 RETURNING body")
	expectTitle(1, "KEPT")
	s.exec("UPDATE notes SET title = $1 WHERE id = 1 AND body IS NULL", "given")
	expectTitle(1, "given")

	s.exec(`CREATE FUNCTION fill() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.title := concat(NEW.body); RETURN NEW; END';
		CREATE TRIGGER fill BEFORE UPDATE ON notes FOR EACH ROW EXECUTE FUNCTION fill()`)
	s.expectRefusal("23514", "UPDATE notes SET seen = true WHERE id = 1")
	s.exec("UPDATE notes SET body = 'whole' WHERE id = 1")
	expectTitle(1, "whole")
}

const hostCode = `
	ALTER TABLE notes ADD title text, ADD initial text GENERATED ALWAYS AS (left(body, 1)) STORED;
	CREATE FUNCTION append_note(bigint, text) RETURNS text LANGUAGE sql AS 'SELECT concat(body, $2) FROM notes WHERE id = $1';
	CREATE FUNCTION "Append"(bigint, text) RETURNS text LANGUAGE sql IMMUTABLE AS 'SELECT append_note($1, $2)';
	CREATE FUNCTION words(notes) RETURNS text LANGUAGE sql AS 'SELECT concat($1.body)';
	CREATE FUNCTION mine() RETURNS bigint LANGUAGE sql AS 'SELECT 1';
	CREATE FUNCTION extend() RETURNS bigint LANGUAGE sql AS $$UPDATE notes SET body = concat(body, '!'), body_sealed = NULL WHERE id = 1 RETURNING 0$$;
	CREATE OPERATOR +> (LEFTARG = bigint, RIGHTARG = text, FUNCTION = append_note);
	CREATE TYPE extended AS (body text);
	CREATE FUNCTION extended(bigint) RETURNS extended LANGUAGE sql AS $$SELECT ROW(append_note($1, '!'))::extended$$;
	CREATE CAST (bigint AS extended) WITH FUNCTION extended;
	CREATE VIEW texts AS SELECT id AS n, body AS words FROM notes;
	CREATE TABLE staged AS SELECT 1 AS id, 'new' AS body`

func withHostCode(t *testing.T) *site {
	s := newSite(t, notesDDL, notesDeclared)
	s.advance(migrate.Expand)
	s.exec(hostCode)
	return s
}

func TestAValueThatMayComeFromTheEmptyColumnIsRefused(t *testing.T) {
	t.Parallel()
	s := withHostCode(t)
	s.sealOnly(1, "the only copy")
	const upsert = " ON CONFLICT (id) DO UPDATE SET body = EXCLUDED.body"
	for _, sql := range []string{
		"UPDATE notes SET body = append_note(id, '!') WHERE id = 1",
		"UPDATE notes SET body = '!' || public.APPEND_NOTE /* ! */ (id, ''), body_sealed = NULL WHERE id = 1",
		`UPDATE notes SET (body, body_sealed) = ("Append"(id, '!'), NULL) WHERE id = 1`,
		"UPDATE notes SET body = made FROM append_note(1, '!') made WHERE id = 1",
		"UPDATE notes SET body = (SELECT concat(words, '!') FROM texts WHERE n = id) WHERE id = 1",
		"UPDATE notes SET body = body || '!', body_sealed = NULL WHERE id = 1",
		"UPDATE notes SET body = concat(to_jsonb(notes) ->> 'body', '!') WHERE id = 1",
		"UPDATE notes n SET body = concat(to_jsonb(n.*) ->> 'body', '!') WHERE id = 1",
		"UPDATE public.notes AS n SET body = concat(n.to_jsonb ->> 'body', '!') WHERE id = 1",
		"UPDATE notes n SET body = n::text WHERE id = 1",
		"UPDATE notes SET body = notes.words || '!' WHERE id = 1",
		"UPDATE notes SET body = concat(o.b, '!') FROM notes o(a, b) WHERE a = 1 AND notes.id = 1",
		"UPDATE notes SET body = concat(initial, '!') WHERE id = 1",
		"UPDATE notes SET body = id +> '!' WHERE id = 1",
		"UPDATE notes SET body = id::extended WHERE id = 1",
		"UPDATE notes SET body = 1::bigint::extended WHERE id = 1",
		"UPDATE notes SET body = query_to_xml('SELECT body FROM notes WHERE id = 1', true, true, '') WHERE id = 1",
		`UPDATE notes SET body = concat(U&"b\006fdy", '!') WHERE id = 1`,
		`UPDATE notes SET body = E'\'' || concat(body) || E'\'' WHERE id = 1`,
		"UPDATE notes SET body = $$'$$ || concat(body) || $$'$$ WHERE id = 1",
		"UPDATE notes SET body = /* /* */ ' */ concat(body, '!') -- '\n WHERE id = 1",
		"UPDATE notes SET seen = true IS DISTINCT FROM false, body = concat(body, '!') WHERE id = 1",
		"UPDATE notes SET body = 'filler' FROM (SELECT id FROM notes WHERE body IS NULL) empty WHERE notes.id = empty.id",
		"UPDATE notes SET body = 'unused' WHERE id = 0; SELECT extend()",
		"UPDATE notes SET body = 'unused' WHERE id = 0; UPDATE texts SET words = concat(words, '!') WHERE n = 1",
		"UPDATE notes SET body = 'unused' WHERE id = (SELECT extend())",
		"DO $$ BEGIN UPDATE notes SET body = concat(body, '!') WHERE id = 1; END $$",
		"WITH was AS (SELECT * FROM notes) UPDATE notes SET body = concat(was.body, '!') FROM was WHERE was.id = 1 AND notes.id = 1",
		"INSERT INTO notes (id, body) VALUES (1, append_note(1, '!'))" + upsert,
		"INSERT INTO notes (body, id) VALUES ('new', 0), (1 +> '!', 1)" + upsert,
		"INSERT INTO notes VALUES (1, append_note(1, '!'))" + upsert,
		"INSERT INTO notes (id, body) SELECT n, concat(words, '!') FROM texts WHERE n = 1" + upsert,
		"INSERT INTO notes AS n (id) VALUES (1) ON CONFLICT (id) DO UPDATE SET body = concat(to_jsonb(n) ->> 'body', '!')",
	} {
		s.expectRefusal("23514", sql)
		s.expectNote(1, "the only copy")
	}
	s.exec("UPDATE notes SET body = append_note(id, '!') WHERE id = 2") // the plaintext is there to compute with
	s.expectNote(2, "note 2!")
	s.exec("SET LOCAL sealdex.trust_writes = on; UPDATE notes SET body = append_note(2, '!') WHERE id = 1")
	s.expectNote(1, "note 2!!")

	for _, body := range []string{
		"NEW.body := append_note(NEW.id, NEW.body); RETURN NEW;",
		"NEW.body = concat(to_jsonb(OLD) ->> 'body', NEW.body); RETURN NEW;",
		"SELECT concat(body, NEW.body) INTO NEW.body FROM notes WHERE id = NEW.id; RETURN NEW;",
		"RETURN jsonb_populate_record(NEW, jsonb_build_object('body', concat(OLD.body, '!')));",
	} {
		s.exec("DROP FUNCTION IF EXISTS edit CASCADE")
		s.sealOnly(1, "the only copy")
		s.exec(editTrigger(body))
		s.expectRefusal("23514", "UPDATE notes SET body = '!' WHERE id = 1")
	}
}

func editTrigger(body string) string {
	return "CREATE FUNCTION edit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN " + body + ` END $$;
		CREATE TRIGGER edit BEFORE UPDATE OF body ON notes FOR EACH ROW EXECUTE FUNCTION edit()`
}

func TestOrdinaryWritesReplaceAnEnvelope(t *testing.T) {
	t.Parallel()
	s := withHostCode(t)
	s.exec(editTrigger("NEW.body := trim(NEW.body); NEW.seen := OLD.seen; RETURN NEW;"))
	const upsert = " ON CONFLICT (id) DO UPDATE SET body = EXCLUDED.body"
	statements := []string{
		"UPDATE notes SET body = $1::text WHERE id = mine()",
		"UPDATE notes SET body = $1, title = append_note(2, '') WHERE id IN (SELECT min(id) FROM notes)",
		"UPDATE ONLY public.notes AS n SET body = CAST($1 AS character varying(9)) WHERE n.id = mine() RETURNING *",
		"UPDATE notes SET (seen, body) = (true, $1) WHERE id = 1 RETURNING to_jsonb(notes)",
		"UPDATE notes SET body = coalesce(notes.title, '') || $1 WHERE id = 1",
		`UPDATE notes SET body = left($1 || E'\' body' || $$ it's the body$$ || $q$ $5 body $q$ || 'é', 3) WHERE id = 1`,
		"UPDATE notes SET body = v.body FROM (VALUES (1, $1::text), (0, 'other')) AS v(id, body) WHERE notes.id = v.id",
		"UPDATE notes n SET body = v.body FROM unnest('{1}'::bigint[], ARRAY[$1::text]) v(id, body) WHERE n.id = v.id",
		"WITH v AS (SELECT unnest('{1}'::int[]) AS id, $1::text AS body) UPDATE notes SET body = v.body FROM v WHERE v.id = notes.id",
		"WITH done AS (UPDATE notes SET body = lower($1) WHERE id = 1 RETURNING id, body) SELECT * FROM done",
		"UPDATE notes SET body = staged.body FROM staged WHERE staged.id = notes.id AND $1 <> ''",
		"INSERT INTO notes (id, body) VALUES (mine(), $1)" + upsert + " WHERE notes.body IS DISTINCT FROM EXCLUDED.body",
		"INSERT INTO notes (id, body) SELECT * FROM unnest('{1}'::bigint[], ARRAY[$1::text])" + upsert,
		"INSERT INTO notes (id, body) SELECT id, body FROM staged WHERE body = $1" + upsert,
	}
	if s.text("current_setting('server_version_num')::int >= 150000") == "true" {
		statements = append(statements, `MERGE INTO notes n USING (VALUES (1, $1::text)) v(id, body) ON n.id = v.id
			WHEN MATCHED THEN UPDATE SET body = v.body WHEN NOT MATCHED THEN INSERT (id, body) VALUES (v.id, v.body)`)
	}
	for _, sql := range statements {
		for _, mode := range []pgx.QueryExecMode{pgx.QueryExecModeDescribeExec, pgx.QueryExecModeSimpleProtocol} {
			if mode == pgx.QueryExecModeSimpleProtocol && strings.Contains(sql, "$q$") {
				continue // pgx would take the $5 for a parameter
			}
			s.exec("UPDATE notes SET title = NULL, body_sealed = $1 WHERE id = 1", s.seal("notes.body", engine.Key(1), "old"))
			if _, err := s.pool.Exec(t.Context(), sql, mode, "new"); err != nil {
				t.Errorf("%s: %v", sql, err)
			}
			s.expectNote(1, "new")
		}
	}
}

func TestARowThatBreaksAnUnvalidatedCheckStaysOutOfTheServersLog(t *testing.T) {
	t.Parallel()
	const secret = canary + "unchecked"
	s := newSite(t, `CREATE TABLE notes (id bigint PRIMARY KEY, body text, seen boolean) PARTITION BY RANGE (id);
		CREATE TABLE early PARTITION OF notes FOR VALUES FROM (1) TO (5); CREATE TABLE late PARTITION OF notes DEFAULT;
		INSERT INTO notes SELECT n, '`+secret+`', n NOT IN (2, 7) FROM generate_series(1, 9) n;
		ALTER TABLE notes ADD CONSTRAINT no_three CHECK (id <> 3) NOT VALID; ALTER TABLE late ADD CHECK (seen) NOT VALID;
		ALTER TABLE notes ADD twice bigint GENERATED ALWAYS AS (2 * id) STORED, ADD CHECK (twice <> 16) NOT VALID;
		ALTER TABLE late ADD CHECK (to_jsonb(late) ->> 'id' <> '9') NOT VALID`, notesDeclared)
	expectBad := func(report migrate.Report, want ...string) {
		t.Helper()
		if !slices.Equal(badKeys(report), want) {
			t.Errorf("the report is %+v", report)
		}
		if bytes.Contains(must(os.ReadFile(pgtest.Shared(t).LogFile()))(t), []byte(secret)) {
			t.Fatal("the server's log holds the plaintext")
		}
	}
	s.advance(migrate.Expand)
	report, err := s.Backfill(t.Context(), "nightly-1")
	expectBad(report, "3", "7", "8", "9")
	expectError(t, err, engine.ErrInvalid, "no_three")
	s.expect("5", "SELECT count(body_sealed) FROM notes")

	// This row is sound as it stands, and breaks the check only as revert would leave it.
	s.exec("DELETE FROM notes WHERE id IN (3, 7, 8, 9)")
	s.sealOnly(4, secret)
	s.exec("ALTER TABLE notes ADD CHECK (id <> 4 OR length(body) < 5) NOT VALID")
	report, _ = s.Revert(t.Context())
	expectBad(report, "4")
}
