package postgres_test

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/store/postgres"
	"github.com/sealdex/sealdex/internal/store/storetest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

// conform runs the conformance suite, with a schema for each instance. prepare sees each new one.
func conform(t *testing.T, owner, running string, prepare func(schema string)) {
	var instances atomic.Int64
	storetest.Run(t, func(t *testing.T, initial store.KeyState, _ []byte) func() store.Store {
		schema := fmt.Sprint("instance", instances.Add(1))
		if err := postgres.Create(t.Context(), postgres.Config{URL: owner, Schema: schema}, initial); err != nil {
			t.Fatal(err)
		}
		prepare(schema)
		return func() store.Store {
			s, err := postgres.Open(t.Context(), postgres.Config{URL: running, Schema: schema})
			if err != nil {
				t.Fatal(err)
			}
			return s
		}
	})
}

// documentedGrants returns the statements that the manual gives for the role app.
func documentedGrants(t *testing.T, schema string) string {
	manual, err := os.ReadFile("../../../docs/postgres.md")
	if err != nil {
		t.Fatal(err)
	}
	grants := regexp.MustCompile(`(?s)GRANT USAGE ON SCHEMA.*?\n` + "```").Find(manual)
	if grants == nil {
		t.Fatal("the manual lists no grants")
	}
	return strings.ReplaceAll(strings.TrimSuffix(string(grants), "```"), "sealdex", schema)
}

// The role has only the documented grants, and defaults that the store must not depend on.
func TestConformanceDirectly(t *testing.T) {
	url := pgtest.Database(t)
	pgtest.Exec(t, url, `CREATE ROLE app LOGIN;
		ALTER ROLE app SET default_transaction_isolation = serializable; ALTER ROLE app SET search_path = '';
		ALTER ROLE app SET synchronous_commit = off; ALTER ROLE app SET timezone = 'Asia/Tokyo'`)
	t.Cleanup(func() { dropRole(t, url, "app") })
	conform(t, url, strings.Replace(url, "postgres@", "app@", 1), func(schema string) { pgtest.Exec(t, url, documentedGrants(t, schema)) })
}

func TestConformanceThroughPgBouncer(t *testing.T) {
	url := pgtest.Bouncer(t, pgtest.Database(t))
	conform(t, url, url, func(string) {})
}

func TestAnOrdinaryOwnerMigratesAndAnotherRoleRuns(t *testing.T) {
	url := pgtest.Database(t)
	pgtest.Exec(t, url, messagesDDL+`CREATE ROLE owner LOGIN; CREATE ROLE app LOGIN;
		CREATE SCHEMA sealdex AUTHORIZATION owner; ALTER TABLE messages OWNER TO owner`)
	t.Cleanup(func() { dropRole(t, url, "app, owner") })
	as := func(role string) postgres.Config {
		return postgres.Config{URL: strings.Replace(url, "postgres@", role+"@", 1), Declared: messages()}
	}
	h := &host{T: t, cfg: as("app"), pool: pgtest.Pool(t, as("owner").URL)}
	wantKind(t, postgres.Create(t.Context(), h.cfg, genesis), base.ErrDenied)
	h.must(postgres.Upgrade(t.Context(), as("owner")))
	h.exec(documentedGrants(t, "sealdex") + `GRANT SELECT ON messages TO app`)
	h.must(postgres.Create(t.Context(), h.cfg, genesis))
	h.Store = open(t, h.cfg)
	a := h.follow("a")
	h.exec(`INSERT INTO messages (id, agent) VALUES (1, 'a')`)
	a.want(ids("1"), ids("1"))
	h.wantProblems(0)
}

type tracer struct{ queries atomic.Int64 }

func (tr *tracer) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	tr.queries.Add(1)
	return ctx
}

func (*tracer) TraceQueryEnd(context.Context, *pgx.Conn, pgx.TraceQueryEndData) {}

func TestTheHostsPoolLendsOnlyItsWayOfConnecting(t *testing.T) {
	cfg, err := pgxpool.ParseConfig(pgtest.Shared(t).URL("chosen_when_connecting"))
	if err != nil {
		t.Fatal(err)
	}
	target, err := pgx.ParseConfig(pgtest.Database(t))
	if err != nil {
		t.Fatal(err)
	}
	var traced tracer
	cfg.ConnConfig.Tracer = &traced
	cfg.BeforeConnect = func(_ context.Context, conn *pgx.ConnConfig) error {
		conn.Database = target.Database
		return nil
	}
	h := &host{T: t}
	h.pool, err = pgxpool.NewWithConfig(t.Context(), cfg)
	h.must(err)
	defer h.pool.Close()

	h.must(postgres.Create(t.Context(), postgres.Config{Pool: h.pool}, genesis))
	h.Store = open(t, postgres.Config{Pool: h.pool})
	if n, acquired := traced.queries.Load(), h.pool.Stat().AcquireCount(); n != 0 || acquired != 0 {
		t.Fatalf("the host traced %d queries, and lent %d connections", n, acquired)
	}

	// Keys stay within reach while every other connection of the store's is taken.
	for range h.Pool().Config().MaxConns {
		conn, err := h.Pool().Acquire(t.Context())
		h.must(err)
		defer conn.Release()
	}
	h.must(h.UpdateKeys(t.Context(), func(state *store.KeyState) error { state.Keys[0].SealCount++; return nil }))
}

func TestStatementsArePreparedOnlyStraightToTheServer(t *testing.T) {
	h := newHost(t, messagesDDL, messages())
	for _, c := range []struct {
		url      string
		prepared bool
	}{{h.cfg.URL, true}, {h.cfg.URL + "&default_query_exec_mode=exec", false}, {pgtest.Bouncer(t, h.cfg.URL), false}} {
		h.cfg.URL = c.url
		other := h.replica(messages())
		other.follow("a")
		var prepared bool
		h.must(other.Pool().QueryRow(t.Context(), `SELECT EXISTS (SELECT FROM pg_prepared_statements)`).Scan(&prepared))
		if prepared != c.prepared {
			t.Errorf("%s: prepared is %t", c.url, prepared)
		}
	}
}
