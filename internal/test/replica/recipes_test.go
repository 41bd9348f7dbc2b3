package replica

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/internal/test/enginetest"
)

// The statements of the recipes in docs/postgres.md.
const (
	nextID     = `SELECT nextval(pg_get_serial_sequence('notes', 'id'))`
	insertNote = `INSERT INTO notes (id, slug, body_sealed) OVERRIDING SYSTEM VALUE VALUES ($1, $2, $3)`
	claimSlug  = `INSERT INTO notes (slug) VALUES ($1) ON CONFLICT (slug) DO UPDATE SET slug = EXCLUDED.slug RETURNING id`
	setBody    = `UPDATE notes SET body_sealed = $2 WHERE id = $1`
	getBody    = `SELECT body_sealed FROM notes WHERE id = $1`
)

func TestTheManualShowsTheTestedRecipes(t *testing.T) {
	manual := string(enginetest.Must(os.ReadFile("../../../docs/postgres.md"))(t))
	for _, statement := range []string{nextID, insertNote, claimSlug, setBody, getBody} {
		if !strings.Contains(manual, statement) {
			t.Errorf("the manual lacks %s", statement)
		}
	}
}

// A transaction is one of either driver's.
type transaction struct {
	queryRow func(sql string, args ...any) pgx.Row
	exec     func(sql string, args ...any) error
}

func pgxTransaction(t *testing.T, url string) transaction {
	ctx := t.Context()
	conn := enginetest.Must(pgx.Connect(ctx, url))(t)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	tx := enginetest.Must(conn.Begin(ctx))(t)
	return transaction{
		func(sql string, args ...any) pgx.Row { return tx.QueryRow(ctx, sql, args...) },
		func(sql string, args ...any) error { _, err := tx.Exec(ctx, sql, args...); return err },
	}
}

func sqlTransaction(t *testing.T, url string) transaction {
	db := enginetest.Must(sql.Open("pgx", url))(t)
	t.Cleanup(func() { _ = db.Close() })
	tx := enginetest.Must(db.BeginTx(t.Context(), nil))(t)
	return transaction{
		func(sql string, args ...any) pgx.Row { return tx.QueryRow(sql, args...) },
		func(sql string, args ...any) error { _, err := tx.Exec(sql, args...); return err },
	}
}

func TestRecipes(t *testing.T) {
	s := newService(t)
	s.exec(`CREATE TABLE notes (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, slug text UNIQUE, body_sealed bytea)`)
	eng := s.replica(func(cfg *engine.Config) { cfg.Schema.Purposes = map[string]schema.Purpose{"notes.body": {}} })
	body := enginetest.Must(eng.Field("notes.body"))(t)
	t.Run("database/sql", func(t *testing.T) { testRecipes(t, body, sqlTransaction(t, s.url)) })
	for _, mode := range []string{"cache_statement", "cache_describe", "describe_exec", "exec", "simple_protocol"} {
		t.Run("pgx "+mode, func(t *testing.T) { testRecipes(t, body, pgxTransaction(t, s.url+"&default_query_exec_mode="+mode)) })
	}
}

func testRecipes(t *testing.T, body *engine.Field, tx transaction) {
	number := func(sql string, args ...any) (id int64) {
		enginetest.Check(t, tx.queryRow(sql, args...).Scan(&id))
		return id
	}
	seal := func(id int64, text []byte) engine.Ciphertext {
		return enginetest.Must(body.Seal(t.Context(), engine.Key(id), text))(t)
	}
	read := func(id int64) ([]byte, error) {
		var sealed engine.Ciphertext
		enginetest.Check(t, tx.queryRow(getBody, id).Scan(&sealed))
		return body.Open(t.Context(), engine.Key(id), sealed)
	}
	want := func(id int64, text []byte) {
		t.Helper()
		if got, err := read(id); err != nil || string(got) != string(text) || (got == nil) != (text == nil) {
			t.Fatalf("note %d holds %q, %v; want %q", id, got, err, text)
		}
	}
	wantTrap := func(id int64) {
		t.Helper()
		if _, err := read(id); !errors.Is(err, engine.ErrCorrupt) {
			t.Fatalf("an envelope of another row gave %v", err)
		}
	}
	insert := func(slug string, text []byte) int64 {
		id := number(nextID)
		enginetest.Check(t, tx.exec(insertNote, id, slug, seal(id, text)))
		return id
	}
	upsert := func(slug string, text []byte) int64 {
		id := number(claimSlug, slug)
		enginetest.Check(t, tx.exec(setBody, id, seal(id, text)))
		return id
	}

	first := insert("first", []byte("generated"))
	want(first, []byte("generated"))
	want(insert("empty", []byte{}), []byte{})
	want(insert("null", nil), nil)

	want(insert("copy", enginetest.Must(read(first))(t)), []byte("generated"))
	wantTrap(number(`INSERT INTO notes (slug, body_sealed) SELECT 'bad copy', body_sealed FROM notes WHERE id = $1 RETURNING id`, first))

	want(upsert("new", []byte("inserted")), []byte("inserted"))
	upsert("first", []byte("updated"))
	want(first, []byte("updated"))
	discarded := number(nextID)
	enginetest.Check(t, tx.exec(insertNote+` ON CONFLICT (slug) DO UPDATE SET body_sealed = EXCLUDED.body_sealed`,
		discarded, "first", seal(discarded, []byte("lost"))))
	wantTrap(first)
}
