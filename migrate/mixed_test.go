package migrate_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/migrate"
)

// write is a statement of some release, right or wrong, and what its author means the row to hold.
type write struct {
	sql   string
	args  []any
	means string
}

// writesTo lists what might be done to a row that reads as old.
func (s *site) writesTo(id int, old, fresh string) []write {
	// An ORM loads NULL into a string field as "".
	var plain string
	var loaded engine.Ciphertext
	check(s.t, s.pool.QueryRow(s.t.Context(), "SELECT coalesce(body, ''), body_sealed FROM notes WHERE id = $1", id).Scan(&plain, &loaded))
	sealed, stray := s.seal("notes.body", engine.Key(id), fresh), s.seal("notes.body", engine.Key(-id), fresh)
	const save = "UPDATE notes SET body = $2, body_sealed = $3, seen = true WHERE id = $1"
	const upsert = "INSERT INTO notes (id, %s) VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET %[1]s = EXCLUDED.%[1]s"
	return []write{
		{"UPDATE notes SET body = $2 WHERE id = $1", []any{fresh}, fresh},
		{"UPDATE notes SET body_sealed = $2 WHERE id = $1", []any{sealed}, fresh},
		{"UPDATE notes SET body_sealed = $2 WHERE id = $1", []any{stray}, fresh},
		{"UPDATE notes SET body = body || $2 WHERE id = $1", []any{"+"}, old + "+"},
		{"UPDATE notes SET body = coalesce(body, '') || $2 WHERE id = $1", []any{"+"}, old + "+"},
		{"UPDATE notes SET body = coalesce($2, body) WHERE id = $1", []any{nil}, old},
		{"UPDATE notes SET body = $2, seen = true WHERE id = $1", []any{plain}, old},
		{save, []any{plain, loaded}, old},
		{save, []any{plain, sealed}, fresh},
		{save, []any{"", sealed}, fresh},
		{save, []any{fresh, loaded}, fresh},
		{save, []any{"", nil}, ""},
		{fmt.Sprintf(upsert, "body"), []any{fresh}, fresh},
		{fmt.Sprintf(upsert, "body_sealed"), []any{sealed}, fresh},
		{"WITH gone AS (DELETE FROM notes WHERE id = $1 RETURNING *) INSERT INTO notes SELECT * FROM gone", nil, old},
	}
}

func TestEveryAcknowledgedWriteReadsAsItWasMeant(t *testing.T) {
	t.Parallel()
	s := newSite(t, notesDDL+"; DELETE FROM notes WHERE id > 20; ALTER TABLE notes ALTER body SET DEFAULT 'n/a'", notesDeclared)
	db := stdlib.OpenDBFromPool(s.pool)
	defer db.Close()
	random, values, refused := rand.New(rand.NewPCG(13, 1)), map[int]string{}, 0
	for id := 1; id <= 20; id++ {
		values[id] = fmt.Sprint("note ", id)
	}
	for round, reach := range [][]migrate.Stage{
		{migrate.Expand}, {migrate.Backfill}, {migrate.Backfill, migrate.Verify, migrate.Enforce}, {migrate.Scrub}, {migrate.Revert},
	} {
		s.advance(reach...)
		for i := range 80 {
			id := 1 + random.IntN(len(values))
			writes := s.writesTo(id, values[id], fmt.Sprint(round, "v", i))
			w := writes[random.IntN(len(writes))]
			var err error
			if args := append([]any{id}, w.args...); i%2 == 0 {
				_, err = s.pool.Exec(t.Context(), w.sql, args...)
			} else {
				_, err = db.ExecContext(t.Context(), w.sql, args...)
			}
			if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == "23514" {
				refused++
			} else {
				check(t, err)
				values[id] = w.means
			}
			if got := s.note(id); got != values[id] {
				t.Fatalf("after %v, %s with %v gave %v, and the row reads as %q, want %q", reach, w.sql, w.args, err, got, values[id])
			}
		}
	}
	if refused < 40 || refused > 240 {
		t.Errorf("%d of 400 writes were refused, so the mix is poor", refused)
	}
}
