package postgres_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/store/postgres"
	"github.com/sealdex/sealdex/internal/test/pgtest"
	"github.com/sealdex/sealdex/internal/test/testenv"
)

func TestOnlyOneOfRacingCreatesWins(t *testing.T) {
	cfg := postgres.Config{URL: pgtest.Database(t)}
	outcomes := make([]error, 4)
	var racers sync.WaitGroup
	for i := range outcomes {
		racers.Go(func() { outcomes[i] = postgres.Create(t.Context(), cfg, genesis) })
	}
	racers.Wait()
	refused := 0
	for _, err := range outcomes {
		if err != nil {
			wantKind(t, err, base.ErrAlreadyExists)
			refused++
		}
	}
	if refused != len(outcomes)-1 {
		t.Fatalf("outcomes: %v", outcomes)
	}
}

func TestALostOrNewerInstanceIsNeverReplaced(t *testing.T) {
	h := newHost(t, messagesDDL, messages())
	wantBoth := func(opening, creating error) {
		t.Helper()
		_, err := postgres.Open(t.Context(), h.cfg)
		wantKind(t, err, opening)
		wantKind(t, postgres.Create(t.Context(), h.cfg, genesis), creating)
	}
	h.exec(`INSERT INTO sealdex.migrations VALUES (99)`)
	wantBoth(base.ErrNewerFormat, base.ErrNewerFormat)
	wantKind(t, postgres.Upgrade(t.Context(), h.cfg), base.ErrNewerFormat)
	h.exec(`DELETE FROM sealdex.migrations WHERE version = 99; UPDATE sealdex.descriptor SET format = 99`)
	wantBoth(base.ErrNewerFormat, base.ErrNewerFormat)
	h.exec(`DELETE FROM sealdex.descriptor`)
	wantBoth(base.ErrRecoveryRequired, base.ErrRecoveryRequired)
	h.exec(`INSERT INTO messages (id, sealed) VALUES (1, 'envelope'); DROP SCHEMA sealdex CASCADE`)
	wantBoth(base.ErrNotInitialised, base.ErrAlreadyExists)
}

func TestThePrintedScriptSuitsAnotherDatabaseAndMayBeRunAgain(t *testing.T) {
	script, err := postgres.SQL(t.Context(), newHost(t, messagesDDL, messages()).cfg)
	if err != nil {
		t.Fatal(err)
	}
	h := newHost(t, messagesDDL+script, messages())
	a := h.follow("a")
	pgtest.Restore(t, h.cfg.URL, []byte("BEGIN;\n"+script+"COMMIT;"))
	h.exec(`INSERT INTO messages (id, agent) VALUES (1, 'a')`)
	a.want(ids("1"), ids("1"))
	h.wantProblems(0)
}

func TestAnUpgradeWithNothingToDoTakesNoLock(t *testing.T) {
	h := newHost(t, messagesDDL, messages())
	h.begin(`INSERT INTO messages (id, agent) VALUES (1, 'a')`)
	h.must(postgres.Upgrade(t.Context(), h.cfg))
}

func TestADeployThatChangesTheDeclaration(t *testing.T) {
	old := newHost(t, messagesDDL, messages())
	changed := messages()
	changed.Tables["messages"].Index.Tags = []string{"views"}
	next := old.replica(changed)
	commit := func(f *follower) error {
		return f.Commit(t.Context(), f.index, store.Commit{Base: f.cursor.Head, ManifestID: [16]byte{1}, Manifest: []byte("m")})
	}
	_, err := next.Changes(t.Context(), in("a"), store.Cursor{})
	wantKind(t, err, base.ErrInvalid)
	next.wantProblems(1)

	before := old.follow("a")
	old.must(postgres.Upgrade(t.Context(), next.cfg))
	before.wantNewGeneration()
	after := next.follow("a")
	if before.cursor.Head.Generation == after.cursor.Head.Generation {
		t.Fatal("the old release would adopt the new one's segments")
	}
	old.exec(`INSERT INTO messages (id, agent, views) VALUES (1, 'a', 2)`)
	before.want(ids("1"), ids("1"))
	after.want(ids("1"), ids("1"))
	wantKind(t, commit(before), base.ErrInUse)
	old.must(commit(after))

	undeclared := old.replica(schema.Schema{})
	_, err = undeclared.Changes(t.Context(), in("a"), store.Cursor{})
	wantKind(t, err, base.ErrInvalid)
	_, err = undeclared.Scan(t.Context(), in("a"), "", 10)
	wantKind(t, err, base.ErrInvalid)
	wantKind(t, undeclared.Write(t.Context(), in("a"), []store.Write{{ID: "orphan", Envelope: []byte("x")}}), base.ErrInvalid)
	for h, want := range map[*host]int{old: 0, undeclared: 0, next: 1} {
		backlogs, err := h.Backlogs(t.Context())
		if old.must(err); len(backlogs) != want {
			t.Fatalf("backlogs %v; want %d", backlogs, want)
		}
	}

	undeclared.cfg.Untrack = []string{"c"}
	old.must(postgres.Upgrade(t.Context(), undeclared.cfg))
	old.exec(`INSERT INTO messages (id, agent) VALUES (2, 'a')`)
	if n := old.count(`SELECT (SELECT count(*) FROM sealdex.changes) + count(*) FROM pg_trigger WHERE tgname LIKE 'sealdex%'`); n != 0 {
		t.Fatalf("%d triggers and log rows outlive the declaration", n)
	}
	old.must(undeclared.Write(t.Context(), in("a"), []store.Write{{ID: "own", Envelope: []byte("x")}}))
	wantKind(t, postgres.Upgrade(t.Context(), old.cfg), base.ErrInvalid)
}

func TestErrorsQuoteNeitherRowsNorPasswords(t *testing.T) {
	const secret = "canary"
	h := newHost(t, messagesDDL+`INSERT INTO messages (id, agent, topic) VALUES (1, 'a', 'canary')`,
		tracked("messages", []string{"id"}, schema.Index{Namespace: "agent", Where: "topic::int > 0"}))
	opening := func(url string) error {
		_, err := postgres.Open(t.Context(), postgres.Config{URL: url})
		return err
	}
	_, cast := h.Get(t.Context(), in("a"), ids("1"))
	_, duplicate := h.pool.Exec(t.Context(), `CREATE UNIQUE INDEX ON messages (topic); INSERT INTO messages (id, topic) VALUES (2, 'canary')`)
	h.exec(`ALTER TABLE sealdex.notes ADD CHECK (false)`)
	for _, c := range []struct{ err, kind error }{
		{cast, base.ErrInvalid},
		{pg.Failure(duplicate), base.ErrInvalid},
		{h.SwapNote(t.Context(), secret, nil, []byte(secret)), base.ErrInvalid},
		{opening("postgres://user:" + secret + "@127.0.0.1:port/db"), base.ErrInvalid},
		{opening(fmt.Sprintf("postgres://user:%s@127.0.0.1:%d/db", secret, testenv.FreePort(t))), base.ErrUnavailable},
		{opening(strings.Replace(h.cfg.URL, "postgres@", "nobody:"+secret+"@", 1)), base.ErrDenied},
		{opening(pgtest.Shared(t).URL("missing")), base.ErrNotInitialised},
	} {
		wantKind(t, c.err, c.kind)
		refused, _ := errors.AsType[*pgconn.PgError](c.err)
		if text := fmt.Sprintf("%v %#v", c.err, refused); strings.Contains(text, secret) {
			t.Errorf("leaked: %s", text)
		}
	}
	if refused, ok := errors.AsType[*pgconn.PgError](pg.Failure(duplicate)); !ok || refused.Code != "23505" {
		t.Errorf("the code is lost: %v", refused)
	}
}
