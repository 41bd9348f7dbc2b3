package postgres_test

import (
	"context"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/store/postgres"
	"github.com/sealdex/sealdex/internal/test/expect"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

var (
	integrityKey = []byte("thirty-two bytes of integrity key")
	genesis      = store.KeyState{
		Descriptor: store.Descriptor{Instance: "acme", Format: store.Format, KEK: "kek", Check: []byte("check")},
		Keys: []store.Key{{
			ID: uuid.New(), Class: "content", Wrapped: []byte("wrapped"), KEK: "kek", Status: store.KeyActive,
			CreatedAt: time.Unix(1e9, 0), RetireAfter: time.Unix(4e9, 0),
		}},
	}
)

// A host is a database with an instance, and a connection of the host's own to it.
type host struct {
	*testing.T
	*postgres.Store
	cfg  postgres.Config
	pool *pgxpool.Pool
}

// tracked declares one table, whose column body is sealed into sealed and indexed as corpus "c".
func tracked(table string, key []string, index schema.Index) schema.Schema {
	index.Corpus, index.Text = "c", []string{"body"}
	return schema.Schema{Tables: map[string]schema.Table{table: {
		Key: key, Seal: map[string]schema.Sealed{"body": {Purpose: "body", Into: "sealed"}}, Index: &index,
	}}}
}

const messagesDDL = `CREATE TABLE messages (id bigint PRIMARY KEY, agent text, sealed bytea, topic text, views int, deleted_at timestamptz);`

func messages() schema.Schema {
	return tracked("messages", []string{"id"}, schema.Index{Namespace: "agent", Tags: []string{"topic"}, Where: "deleted_at IS NULL"})
}

func newHost(t *testing.T, ddl string, declared schema.Schema) *host {
	t.Helper()
	return newHostAt(t, pgtest.Database(t), ddl, declared)
}

func newHostAt(t *testing.T, url, ddl string, declared schema.Schema) *host {
	t.Helper()
	h := &host{T: t, cfg: postgres.Config{URL: url, Declared: declared}.Unguarded(), pool: pgtest.Pool(t, url)}
	h.exec(ddl)
	h.must(postgres.Create(t.Context(), h.cfg, genesis))
	h.Store = open(t, h.cfg)
	return h
}

func open(t *testing.T, cfg postgres.Config) *postgres.Store {
	t.Helper()
	s, err := postgres.Open(t.Context(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	if err := s.Activate(t.Context(), integrityKey); err != nil {
		t.Fatal(err)
	}
	return s
}

// replica opens the instance again, under a declaration.
func (h *host) replica(declared schema.Schema) *host {
	other := *h
	other.cfg.Declared = declared
	other.Store = open(h.T, other.cfg)
	return &other
}

func (h *host) must(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

func (h *host) exec(sql string, args ...any) {
	h.Helper()
	_, err := h.pool.Exec(h.Context(), sql, args...)
	h.must(err)
}

// begin starts a transaction of the host's with one statement.
func (h *host) begin(sql string) pgx.Tx {
	h.Helper()
	tx, err := h.pool.Begin(h.Context())
	h.must(err)
	h.Cleanup(func() { _ = tx.Rollback(context.Background()) })
	_, err = tx.Exec(h.Context(), sql)
	h.must(err)
	return tx
}

func (h *host) count(sql string) (n int) {
	h.Helper()
	h.must(h.pool.QueryRow(h.Context(), sql).Scan(&n))
	return n
}

func in(namespace string) store.Index { return store.Index{Namespace: namespace, Corpus: "c"} }

func (h *host) get(namespace string, ids ...string) []store.Row {
	h.Helper()
	rows, err := h.Get(h.Context(), in(namespace), ids)
	h.must(err)
	return rows
}

// scan reads a namespace in small pages.
func (h *host) scan(namespace string) (all []store.Row) {
	h.Helper()
	for after := ""; ; after = all[len(all)-1].ID {
		rows, err := h.Scan(h.Context(), in(namespace), after, 2)
		if h.must(err); len(rows) == 0 {
			return all
		}
		all = append(all, rows...)
	}
}

func (h *host) wantProblems(n int) {
	h.Helper()
	problems, err := h.CheckTracking(h.Context())
	if h.must(err); len(problems) != n {
		h.Fatalf("problems %q; want %d", problems, n)
	}
}

// A follower reads one index's log as a replica does.
type follower struct {
	*host
	index  store.Index
	cursor store.Cursor
}

func (h *host) follow(namespace string) *follower {
	h.Helper()
	f := &follower{host: h, index: in(namespace)}
	f.next()
	return f
}

func (f *follower) next() store.Changes {
	f.Helper()
	changes, err := f.Changes(f.Context(), f.index, f.cursor)
	f.must(err)
	f.cursor = changes.Cursor
	return changes
}

// want checks which IDs have been logged since the last reading, and which of them are live.
func (f *follower) want(logged, live []string) {
	f.Helper()
	changes := f.next()
	var got []string
	for _, entry := range changes.Entries {
		got = append(got, entry.ID)
	}
	if changes.Reset {
		f.Fatal("the head has changed")
	}
	slices.Sort(got)
	wantIDs(f.T, "logged", slices.Compact(got), logged)
	wantIDs(f.T, "live", idsOf(changes.Rows), live)
}

func ids(all ...string) []string { return all }

func idsOf(rows []store.Row) (all []string) {
	for _, row := range rows {
		all = append(all, row.ID)
	}
	return all
}

func wantIDs(t *testing.T, what string, got, want []string) {
	t.Helper()
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Fatalf("%s: %q; want %q", what, got, want)
	}
}

var wantKind = expect.Error

// dropRole removes a role, which belongs to the server that the tests share.
func dropRole(t *testing.T, url, role string) {
	pgtest.Exec(t, url, "DROP OWNED BY "+role+" CASCADE; DROP ROLE "+role)
}
