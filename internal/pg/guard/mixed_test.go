package guard_test

import (
	"database/sql"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/sealdex/sealdex/engine"
	. "github.com/sealdex/sealdex/internal/test/enginetest"
)

// A row of the model holds what the host meant each column to say, whether or not it sealed it rightly.
type meant struct{ title, body string }

// A statement changes the model as its writer intended, if Postgres acknowledges it.
type statement struct {
	sql    string
	args   []any
	right  bool
	intend func(rows map[int]meant)
}

// Whatever mixture of statements is run, each right one is taken, and each acknowledged value opens.
func TestEveryAcknowledgedValueIsReadable(t *testing.T) {
	h := newHost(t, `
		CREATE TABLE notes (id int PRIMARY KEY, slug text, title_sealed bytea, body_sealed bytea) PARTITION BY HASH (id);
		CREATE TABLE even PARTITION OF notes FOR VALUES WITH (MODULUS 2, REMAINDER 0);
		CREATE TABLE odd PARTITION OF notes FOR VALUES WITH (MODULUS 2, REMAINDER 1)`, notes("id"))
	db := Must(sql.Open("pgx", h.cfg.PostgresURL))(t)
	defer db.Close()
	drivers := []func(statement) error{
		func(s statement) error { _, err := h.pool.Exec(t.Context(), s.sql, s.args...); return err },
		func(s statement) error { _, err := db.ExecContext(t.Context(), s.sql, s.args...); return err },
	}
	random, model := rand.New(rand.NewPCG(13, 1)), map[int]meant{}
	var taken, refused int
	for step := range 600 {
		s := h.someStatement(random, model, step)
		switch err := drivers[random.IntN(len(drivers))](s); {
		case err == nil:
			s.intend(model)
			taken++
		case s.right || !strings.Contains(err.Error(), "sealdex: "):
			t.Fatalf("step %d, %s: %v", step, s.sql, err)
		default:
			refused++
		}
		if stored := h.readAll(); !maps.Equal(stored, model) {
			t.Fatalf("after step %d, %s: the table says %v; want %v", step, s.sql, stored, model)
		}
	}
	if taken < 150 || refused < 150 {
		t.Errorf("only %d statements were taken and %d refused", taken, refused)
	}
}

func (h *host) someStatement(random *rand.Rand, model map[int]meant, step int) statement {
	id, other := random.IntN(8), 0
	for taken := true; taken; _, taken = model[other] {
		other = random.IntN(8 + len(model))
	}
	text := fmt.Sprint(step, strings.Repeat(".", random.IntN(200)))
	right := random.IntN(2) == 0
	// sealed gives the text for a row and column, or else for some other, or not sealed at all.
	sealed := func(f, wrong *engine.Field, id int) any {
		switch mistake := random.IntN(3); {
		case right:
		case mistake == 0:
			id++
		case mistake == 1:
			f = wrong
		default:
			return []byte(text)
		}
		return Must(f.Seal(h.Context(), engine.Key(id), []byte(text)))(h)
	}
	set := func(id int, row meant) func(map[int]meant) { return func(rows map[int]meant) { rows[id] = row } }
	move := func(row meant) func(map[int]meant) {
		return func(rows map[int]meant) { delete(rows, id); rows[other] = row }
	}
	was, exists := model[id]
	if !exists {
		return statement{`INSERT INTO notes VALUES ($1, '', $2, $3)`, []any{id, sealed(h.title, h.body, id), sealed(h.body, h.title, id)}, right, set(id, meant{text, text})}
	}
	choices := []statement{
		{`UPDATE notes SET body_sealed = $2 WHERE id = $1`, []any{id, sealed(h.body, h.title, id)}, right, set(id, meant{was.title, text})},
		{`INSERT INTO notes (id, title_sealed) VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET title_sealed = EXCLUDED.title_sealed`,
			[]any{id, sealed(h.title, h.body, id)}, right, set(id, meant{text, was.body})},
		{`UPDATE notes SET id = $2, title_sealed = $3, body_sealed = $4 WHERE id = $1`,
			[]any{id, other, sealed(h.title, h.body, other), sealed(h.body, h.title, other)}, right, move(meant{text, text})},
		{`UPDATE notes SET slug = $2, title_sealed = title_sealed, body_sealed = body_sealed WHERE id = $1`, []any{id, text}, true, set(id, was)},
		{`DELETE FROM notes WHERE id = $1 OR id >= 8`, []any{id}, true, func(rows map[int]meant) {
			maps.DeleteFunc(rows, func(key int, _ meant) bool { return key == id || key >= 8 })
		}},
		{`UPDATE notes SET id = $2 WHERE id = $1`, []any{id, other}, false, move(was)},
		{`INSERT INTO notes SELECT $2, slug, title_sealed, body_sealed FROM notes WHERE id = $1`, []any{id, other}, false, set(other, was)},
		{`UPDATE notes SET title_sealed = body_sealed, body_sealed = title_sealed WHERE id = $1`, []any{id}, false, set(id, meant{was.body, was.title})},
		{`UPDATE notes SET body_sealed = body_sealed || $2 WHERE id = $1`, []any{id, sealed(h.body, h.title, id)}, false, set(id, meant{was.title, was.body + text})},
	}
	return choices[random.IntN(len(choices))]
}

func (h *host) readAll() map[int]meant {
	stored := map[int]meant{}
	rows := Must(h.pool.Query(h.Context(), `SELECT id, title_sealed, body_sealed FROM notes`))(h)
	defer rows.Close()
	for rows.Next() {
		var id int
		var title, body engine.Ciphertext
		Check(h, rows.Scan(&id, &title, &body))
		stored[id] = meant{string(Must(h.title.Open(h.Context(), engine.Key(id), title))(h)), string(Must(h.body.Open(h.Context(), engine.Key(id), body))(h))}
	}
	Check(h, rows.Err())
	return stored
}
