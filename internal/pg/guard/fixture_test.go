package guard_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
	. "github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

// A host has a table notes, with a sealed title and body.
type host struct {
	*testing.T
	*engine.Engine
	cfg         engine.Config
	pool        *pgxpool.Pool
	title, body *engine.Field
}

const notesDDL = `CREATE TABLE notes (id bigserial PRIMARY KEY, slug text UNIQUE, title_sealed bytea, body_sealed bytea);`

func notes(key ...string) schema.Schema {
	return schema.Schema{Tables: map[string]schema.Table{"notes": {Key: key, Seal: map[string]schema.Sealed{
		"title": {Purpose: "notes.title", Into: "title_sealed"}, "body": {Purpose: "notes.body", Into: "body_sealed"},
	}}}}
}

func newHost(t *testing.T, ddl string, declared schema.Schema) *host {
	return newHostAt(t, pgtest.Database(t), "", ddl, declared)
}

func newHostAt(t *testing.T, url, home, ddl string, declared schema.Schema) *host {
	t.Helper()
	pgtest.Exec(t, url, ddl)
	cfg := Embedded(t)
	cfg.Dir, cfg.PostgresURL, cfg.PostgresSchema, cfg.Schema = "", url, home, declared
	return hostOf(t, cfg, Create(t, cfg))
}

func hostOf(t *testing.T, cfg engine.Config, eng *engine.Engine) *host {
	return &host{t, eng, cfg, pgtest.Pool(t, cfg.PostgresURL), Must(eng.Field("notes.title"))(t), Must(eng.Field("notes.body"))(t)}
}

// at opens the same instance in another database.
func (h *host) at(url string) *host {
	cfg := h.cfg
	cfg.PostgresURL = url
	return hostOf(h.T, cfg, Open(h.T, cfg))
}

func (h *host) seal(f *engine.Field, text string, key ...any) []byte {
	h.Helper()
	return Must(f.Seal(h.Context(), engine.Key(key...), []byte(text)))(h).Bytes()
}

func (h *host) exec(sql string, args ...any) {
	h.Helper()
	Must(h.pool.Exec(h.Context(), sql, args...))(h)
}

// refused checks that the guard stops a statement, for a reason, and returns all that its error says.
func (h *host) refused(reason, sql string, args ...any) string {
	h.Helper()
	_, err := h.pool.Exec(h.Context(), sql, args...)
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || !strings.HasPrefix(refusal.Message, "sealdex: ") || !strings.Contains(refusal.Message, reason) {
		h.Fatalf("%s: %v; want %q", sql, err, reason)
	}
	return refusal.Message + refusal.Detail + refusal.Where
}

// wantOpened checks that verify finds nothing wrong, and so many bodies.
func (h *host) wantOpened(bodies int) {
	h.Helper()
	report, err := h.Verify(h.Context(), engine.VerifyOptions{})
	if err != nil || report.Purposes["notes.body"].Opened != bodies {
		h.Fatalf("%+v, %v; want %d bodies", report, err, bodies)
	}
}
