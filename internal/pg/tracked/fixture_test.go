package tracked_test

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
	. "github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

// These tests go through the engine. Those of the log itself are the Postgres store's.

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

const chatDDL = `
	CREATE TABLE orgs (id int PRIMARY KEY, name text);
	CREATE TABLE rooms (id int PRIMARY KEY, org_id int REFERENCES orgs ON DELETE CASCADE, private boolean, topic text);
	CREATE TABLE members (room_id int, who varchar);
	CREATE TABLE messages (id int PRIMARY KEY, room_id int REFERENCES rooms ON DELETE CASCADE, agent text DEFAULT 'a', sent timestamptz, sealed bytea);
	INSERT INTO orgs VALUES (1, 'a'), (2, 'b');
	INSERT INTO rooms VALUES (1, 1, false), (2, 1, false), (3, 2, false);`

const orgOfRoom = `SELECT o.name FROM public.rooms r JOIN public.orgs o ON o.id = r.org_id WHERE r.id = messages.room_id`

func declare(index schema.Index) schema.Schema {
	index.Corpus, index.Text = "c", []string{"body"}
	return schema.Schema{Tables: map[string]schema.Table{"messages": {
		Key: []string{"id"}, Seal: map[string]schema.Sealed{"body": {Purpose: "body", Into: "sealed"}}, Index: &index,
	}}}
}

type host struct {
	*testing.T
	*engine.Engine
	cfg  engine.Config
	pool *pgxpool.Pool
}

func newHost(t *testing.T, ddl string, index schema.Index) *host {
	return newHostAt(t, pgtest.Database(t), ddl, index)
}

func newHostAt(t *testing.T, url, ddl string, index schema.Index) *host {
	t.Helper()
	pgtest.Exec(t, url, ddl)
	cfg := Embedded(t)
	cfg.Dir, cfg.PostgresURL, cfg.Schema = "", url, declare(index)
	return &host{t, Create(t, cfg), cfg, pgtest.Pool(t, url)}
}

// at opens the same instance by another URL.
func (h *host) at(url string) *host {
	cfg := h.cfg
	cfg.PostgresURL = url
	return &host{h.T, Open(h.T, cfg), cfg, pgtest.Pool(h, url)}
}

func (h *host) exec(sql string, args ...any) {
	h.Helper()
	Must(h.pool.Exec(h.Context(), sql, args...))(h)
}

func (h *host) seal(id int) engine.Ciphertext {
	return Must(Must(h.Field("body"))(h).Seal(h.Context(), engine.Key(id), []byte("hello")))(h)
}

func (h *host) say(table string, id, room int) {
	h.Helper()
	h.exec(`INSERT INTO `+table+` (id, room_id, agent, sealed) VALUES ($1, $2, 'a', $3)`, id, room, h.seal(id))
}

// ranked asks the index alone. A search would also look at each hit's row, and so hide some drift.
func (h *host) ranked(namespace string, f search.Filter) (ids []string, err error) {
	ranking, err := h.Index(namespace, "c").Rank(h.Context(), search.Query{Text: "hello", Filter: f, Limit: 1000})
	for _, hit := range ranking.Hits {
		ids = append(ids, hit.ID)
	}
	slices.Sort(ids)
	return ids, err
}

func (h *host) want(namespace string, f search.Filter, ids ...string) {
	h.Helper()
	if got, err := h.ranked(namespace, f); err != nil || !slices.Equal(got, ids) {
		h.Fatalf("namespace %s ranks %q, %v; want %q", namespace, got, err, ids)
	}
}

func (h *host) wantSound() {
	h.Helper()
	if report, err := h.Verify(h.Context(), engine.VerifyOptions{}); err != nil {
		h.Fatalf("%+v: %v", report, err)
	}
}

func (h *host) wantProblem(text string) {
	h.Helper()
	report, err := h.Verify(h.Context(), engine.VerifyOptions{})
	if !errors.Is(err, engine.ErrCorrupt) || !strings.Contains(strings.Join(report.Problems, "\n"), text) {
		h.Fatalf("%+v, %v; want %q", report, err, text)
	}
}

func wantError(t *testing.T, err, kind error, text string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v; want %v with %q", err, kind, text)
	}
}

var all search.Filter
