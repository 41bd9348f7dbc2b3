package sealrow_test

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/sealrow"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/hosttest"
)

func TestMain(m *testing.M) { os.Exit(hosttest.Main(m)) }

var check = enginetest.Check

func table(name string, key []string, columns ...string) schema.Table {
	t := schema.Table{Key: key, Seal: map[string]schema.Sealed{}}
	for _, column := range columns {
		t.Seal[column] = schema.Sealed{Purpose: name + "." + column, Into: column + "_sealed"}
	}
	return t
}

func wantRefusal(t *testing.T, err error, advice string) {
	t.Helper()
	if !errors.Is(err, engine.ErrInvalid) || !strings.Contains(err.Error(), advice) || strings.Contains(err.Error(), "walrus") {
		t.Errorf("got %v; want a refusal that says %q", err, advice)
	}
}

// read scans rows by name, and opens them.
func read[T any](t *testing.T, host *hosttest.Host, table *sealrow.Table[T], query string, args ...any) []T {
	t.Helper()
	rows, _ := host.Pool.Query(t.Context(), query, args...)
	all := enginetest.Must(pgx.CollectRows(rows, pgx.RowToStructByNameLax[T]))(t)
	check(t, table.OpenAll(t.Context(), all))
	return all
}

type person struct {
	ID         int64
	Email      sealrow.Text             `db:"email_sealed"`
	Born       sealrow.Value[time.Time] `db:"born_sealed"`
	Pets       sealrow.Value[[]string]  `db:"pets_sealed"`
	Meta       sealrow.Value[meta]      `db:"meta_sealed"`
	EmailToken []byte                   `json:"-"`
	MetaClear  []byte                   `json:"-"`
}

type meta struct {
	Kind string `json:"kind"`
	Code int    `json:"code"`
}

// converting is a person while the table has both columns.
type converting struct {
	person
	OldEmail *string     `db:"email" json:"-"`
	OldBorn  pgtype.Date `db:"born" json:"-"`
	OldPets  []string    `db:"pets" json:"-"`
	OldMeta  []byte      `db:"meta" json:"-"`
}

func people(t *testing.T) *hosttest.Host {
	declared := table("people", []string{"id"}, "email", "born", "pets")
	declared.Seal["meta"] = schema.Sealed{Purpose: "people.meta", Into: "meta_sealed", Clear: []string{"kind"}, ClearInto: "meta_clear"}
	declared.Blind = map[string]schema.Blinded{"email": {Purpose: "people.token", Into: "email_token"}}
	return hosttest.New(t, `
		CREATE TABLE people (id bigserial PRIMARY KEY, email text UNIQUE, born date, pets text[], meta jsonb);
		INSERT INTO people (email, born, pets, meta) VALUES ('ann@walrus', '1990-02-03', '{walrus}', '{"kind": "a", "code": 1}'), ('', NULL, '{}', NULL)`,
		schema.Schema{Tables: map[string]schema.Table{"public.people": declared}})
}

func TestRowsReadTheSameAtEveryStage(t *testing.T) {
	t.Parallel()
	ctx, host := t.Context(), people(t)
	_, err := sealrow.For[person](ctx, host.Engine, "people")
	wantRefusal(t, err, "sealdex migrate run")
	host.Expand()

	both := enginetest.Must(sealrow.For[converting](ctx, host.Engine, "people"))(t)
	added := converting{person: person{
		Email: sealrow.Of("cy@walrus"), Born: sealrow.Of(time.Date(2001, 5, 6, 23, 0, 0, 0, time.UTC)), Meta: sealrow.Of(meta{"c", 3}),
	}}
	check(t, both.Seal(ctx, &added))
	enginetest.Must(host.Pool.Exec(ctx, `
		INSERT INTO people (id, email, email_sealed, email_token, born_sealed, pets_sealed, meta_sealed, meta_clear) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)`,
		added.ID, added.OldEmail, added.Email, added.EmailToken, added.Born, added.Pets, added.Meta, added.MetaClear))(t)

	const want = `[{"ID":1,"Email":"ann@walrus","Born":"1990-02-03T00:00:00Z","Pets":["walrus"],"Meta":{"kind":"a","code":1}},` +
		`{"ID":2,"Email":"","Born":null,"Pets":[],"Meta":null},` +
		`{"ID":3,"Email":"cy@walrus","Born":"2001-05-06T00:00:00Z","Pets":null,"Meta":{"kind":"c","code":3}}]`
	const all = "SELECT * FROM people ORDER BY id"
	if got := enginetest.Must(json.Marshal(read(t, host, both, all)))(t); string(got) != want {
		t.Errorf("during the conversion, read %s", got)
	}

	// A struct that cannot see the plaintext would show an old row as NULL, and write no unique value.
	sealedOnly := enginetest.Must(sealrow.For[person](ctx, host.Engine, "people"))(t)
	old := person{ID: 1}
	check(t, host.Pool.QueryRow(ctx, "SELECT email_sealed FROM people WHERE id = 1").Scan(&old.Email))
	wantRefusal(t, sealedOnly.Open(ctx, &old), "is being converted")
	wantRefusal(t, sealedOnly.Seal(ctx, &person{Email: sealrow.Of("walrus")}), `no field for the column "email"`)

	host.Enforce()
	host.Drop()
	host.Pool.Reset() // its prepared statements have the old columns
	sealedOnly = enginetest.Must(sealrow.For[person](ctx, host.Engine, "people"))(t)
	if got := enginetest.Must(json.Marshal(read(t, host, sealedOnly, all)))(t); string(got) != want {
		t.Errorf("after the conversion, read %s", got)
	}
	for email, id := range map[string]int64{"ann@walrus": 1, "cy@walrus": 3} {
		tokens := enginetest.Must(sealedOnly.Tokens(ctx, "email", email))(t)
		found := read(t, host, sealedOnly, "SELECT * FROM people WHERE email_token = ANY ($1) AND meta_clear ? 'kind' AND NOT meta_clear ? 'code'", tokens)
		if len(found) != 1 || found[0].ID != id {
			t.Errorf("looking up %d found %v", id, found)
		}
	}

	reader := host.As(engine.Reader{Actor: "ann", Grants: []engine.Grant{{AllNamespaces: true}}})
	read(t, host, sealedOnly.As(reader), all)
	if events := host.Reads(); len(events) != 1 || !slices.Equal(events[0].IDs, []string{"1", "2", "3"}) || len(strings.Fields(events[0].Purpose)) != 4 {
		t.Errorf("the audit has %+v", events)
	}
}

type keyed[K any] struct {
	ID   K
	Body sealrow.Text
}

// roundTrip writes through database/sql, and opens the envelope with the key as Postgres spells it.
func roundTrip[K any](t *testing.T, host *hosttest.Host, name string, ids ...K) {
	t.Helper()
	ctx, db := t.Context(), stdlib.OpenDBFromPool(host.Pool)
	defer db.Close()
	var rows []keyed[K]
	for _, id := range ids {
		rows = append(rows, keyed[K]{id, sealrow.Of("walrus")})
	}
	table := enginetest.Must(sealrow.For[keyed[K]](ctx, host.Engine, name))(t)
	check(t, table.SealAll(ctx, rows))
	for _, row := range rows {
		var key string
		var envelope engine.Ciphertext
		var back keyed[K]
		check(t, db.QueryRowContext(ctx, "INSERT INTO "+name+" OVERRIDING SYSTEM VALUE VALUES ($1, $2) RETURNING id::text, body_sealed, id, body_sealed", row.ID, row.Body).
			Scan(&key, &envelope, &back.ID, &back.Body))
		field := enginetest.Must(host.Field(name + ".body"))(t)
		enginetest.Must(field.Open(ctx, engine.Key(strings.TrimPrefix(key, `\x`)), envelope))(t)
		check(t, table.Open(ctx, &back))
		if back.Body.String() != "walrus" {
			t.Errorf("%s %v opened as %q", name, row.ID, back.Body)
		}
	}
}

func keyedTables(t *testing.T, types map[string]string) *hosttest.Host {
	declared, script := schema.Schema{Tables: map[string]schema.Table{}}, ""
	for name, key := range types {
		declared.Tables[name] = table(name, []string{"id"}, "body")
		script += fmt.Sprintf("CREATE TABLE %s (id %s PRIMARY KEY, body_sealed bytea);", name, key)
	}
	return hosttest.New(t, script, declared)
}

func TestTheColumnsTypeSettlesTheKey(t *testing.T) {
	t.Parallel()
	host := keyedTables(t, map[string]string{
		"uuids": "uuid DEFAULT gen_random_uuid()", "serials": "serial", "identities": "bigint GENERATED ALWAYS AS IDENTITY",
		"numbers": "int DEFAULT 5", "texts": "text", "chars": "char(4)", "blobs": "bytea",
	})
	roundTrip(t, host, "uuids", "0A000000-0000-4000-8000-00000000000F", "0b0000000000400080000000000000ff", "", "")
	roundTrip(t, host, "uuids", uuid.New(), uuid.Nil)
	roundTrip(t, host, "uuids", pgtype.UUID{})
	roundTrip(t, host, "serials", "007", "")
	roundTrip[int32](t, host, "serials", 0, 0, 90)
	roundTrip(t, host, "identities", sql.NullInt64{}, sql.NullInt64{})
	roundTrip(t, host, "numbers", 0, -1)
	roundTrip(t, host, "texts", "0A000000-0000-4000-8000-00000000000F", "007", "")
	roundTrip(t, host, "chars", "a", "b  ")
	roundTrip(t, host, "blobs", []byte{0, 0xAB})
}

func TestMistakesAreRefused(t *testing.T) {
	t.Parallel()
	ctx, host := t.Context(), keyedTables(t, map[string]string{"notes": "bigint"})
	notes := enginetest.Must(sealrow.For[keyed[int64]](ctx, host.Engine, "notes"))(t)
	write := func(n keyed[int64]) error {
		_, err := host.Pool.Exec(ctx, "INSERT INTO notes VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET body_sealed = $2", n.ID, n.Body)
		return err
	}
	n := keyed[int64]{1, sealrow.Of("walrus")}
	wantRefusal(t, write(n), "pass its row to Seal")
	check(t, notes.Seal(ctx, &n))
	check(t, write(n))

	// A row that is read and written without being opened keeps its value.
	check(t, host.Pool.QueryRow(ctx, "SELECT body_sealed FROM notes").Scan(&n.Body))
	_, err := n.Body.Get()
	wantRefusal(t, err, "pass its row to Open")
	_, err = json.Marshal(n)
	wantRefusal(t, err, "pass its row to Open")
	check(t, notes.Seal(ctx, &n))
	check(t, write(n))

	rows := []keyed[int64]{n, {2, n.Body}}
	if err := notes.OpenAll(ctx, rows); !errors.Is(err, engine.ErrCorrupt) || rows[0].Body.String() == "walrus" {
		t.Errorf("with an envelope in the wrong row, got %v and %v", err, rows)
	}
	check(t, notes.Open(ctx, &n))
	if text, err := n.Body.Get(); text != "walrus" || err != nil {
		t.Errorf("got %q, %v", text, err)
	}
	wantRefusal(t, notes.Open(ctx, nil), "the row is nil")

	wantRefusal(t, failure(sealrow.For[keyed[int64]](ctx, host.Engine, "note")), `choose among ["notes"]`)
	wantRefusal(t, failure(sealrow.For[struct{ Body sealrow.Text }](ctx, host.Engine, "notes")), `no field for the column "id"`)
	wantRefusal(t, failure(sealrow.For[struct{ ID, Body string }](ctx, host.Engine, "notes")), "make it a sealrow.Value")
	wantRefusal(t, failure(sealrow.For[struct{ Bdoy sealrow.Text }](ctx, host.Engine, "notes")), "matches no sealed column")
	wantRefusal(t, failure(sealrow.For[struct{ Body *sealrow.Text }](ctx, host.Engine, "notes")), "is a pointer")
	wantRefusal(t, enginetest.Must(sealrow.For[keyed[*int64]](ctx, host.Engine, "notes"))(t).Seal(ctx, &keyed[*int64]{}), "set it first")
}

func failure[T any](_ T, err error) error { return err }
