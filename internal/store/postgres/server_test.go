package postgres_test

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/store/postgres"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

func wantText(t *testing.T, err, kind error, text string) {
	t.Helper()
	wantKind(t, err, kind)
	if !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v; want %q", err, text)
	}
}

func TestHealthKnowsAServerThatTakesNoWrites(t *testing.T) {
	server := pgtest.Start(t)
	direct := newHostAt(t, server.Database(t), messagesDDL, messages())
	own, record := store.Index{Namespace: "a", Corpus: "own"}, []store.Write{{ID: "1", Envelope: []byte("x")}}
	direct.must(direct.Write(t.Context(), own, record))
	direct.must(direct.Health(t.Context()))

	t.Run("read-only", func(t *testing.T) {
		h := direct.replica(messages())
		admin := server.URL("postgres")
		pgtest.Exec(t, admin, `ALTER ROLE postgres SET default_transaction_read_only = on`)
		h.Pool().Reset()
		wantText(t, h.Health(t.Context()), base.ErrUnavailable, "takes no writes")
		wantKind(t, h.Write(t.Context(), own, record), base.ErrUnavailable)
		pgtest.Exec(t, admin, `BEGIN READ WRITE; ALTER ROLE postgres RESET ALL; COMMIT`)
		h.must(h.Health(t.Context()))
		h.must(h.Write(t.Context(), own, record))
	})

	t.Run("quota", func(t *testing.T) {
		h := direct.replica(messages())
		h.exec(`CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
			CREATE TRIGGER no_room BEFORE INSERT ON sealdex.records EXECUTE FUNCTION no_room()`)
		defer h.exec(`DROP FUNCTION no_room CASCADE`)
		wantKind(t, h.Write(t.Context(), own, record), base.ErrUnavailable)
		wantText(t, h.Health(t.Context()), base.ErrUnavailable, "out of space")
	})

	t.Run("full disk", func(t *testing.T) {
		if _, err := os.Stat("/dev/full"); err != nil {
			t.Skip("the system has no device that is always full")
		}
		// The server's next temporary file is a link to that device.
		h := direct.replica(messages())
		var process int
		h.must(h.Pool().QueryRow(t.Context(), "SELECT pg_backend_pid()").Scan(&process))
		link := filepath.Join(server.DataDir(), "base", "pgsql_tmp", fmt.Sprintf("pgsql_tmp%d.0", process))
		h.must(os.Symlink("/dev/full", link))
		wantText(t, h.Health(t.Context()), base.ErrUnavailable, "53100")
		h.must(h.Health(t.Context()))
	})

	// Behind PgBouncer the engine's connections outlive the server's.
	t.Run("standby", func(t *testing.T) {
		pooled := *direct
		pooled.cfg.URL = pgtest.Bouncer(t, direct.cfg.URL)
		pooled.Store = open(t, pooled.cfg)
		reads := map[string]func(*host) error{
			"Health":      func(h *host) error { return h.Health(t.Context()) },
			"Get":         func(h *host) error { _, err := h.Get(t.Context(), own, ids("1")); return err },
			"tracked Get": func(h *host) error { _, err := h.Get(t.Context(), in("a"), ids("1")); return err },
			"Scan":        func(h *host) error { _, err := h.Scan(t.Context(), own, "", 1); return err },
			"Changes":     func(h *host) error { _, err := h.Changes(t.Context(), own, store.Cursor{}); return err },
		}
		hosts := map[string]*host{}
		for name, read := range reads {
			hosts[name] = pooled.replica(messages())
			direct.must(read(hosts[name]))
		}
		direct.must(os.WriteFile(filepath.Join(server.DataDir(), "standby.signal"), nil, 0o644))
		server.Restart(t)
		for name, read := range reads {
			wantText(t, read(hosts[name]), base.ErrUnavailable, "standby")
			wantText(t, read(direct), base.ErrUnavailable, "standby")
		}
		pgtest.Exec(t, server.URL("postgres"), "SELECT pg_promote()")
		for name, read := range reads {
			direct.must(read(hosts[name]))
			direct.must(read(direct))
		}
	})
}

func TestOnlyUTF8IsInitialised(t *testing.T) {
	server := pgtest.Shared(t)
	pgtest.Exec(t, server.URL("postgres"), `CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0`)
	defer pgtest.Exec(t, server.URL("postgres"), `DROP DATABASE latin WITH (FORCE)`)
	for address, want := range map[string]string{
		server.URL("latin"):                             "database's encoding is LATIN1",
		server.URL("latin") + "&client_encoding=UTF8":   "database's encoding is LATIN1",
		pgtest.Database(t) + "&client_encoding=WIN1252": "client_encoding is WIN1252",
	} {
		wantText(t, postgres.Create(t.Context(), postgres.Config{URL: address}, genesis), base.ErrInvalid, want)
	}
	h := newHost(t, messagesDDL, messages())
	h.cfg.URL += "&client_encoding=LATIN1"
	h.replica(messages()).wantProblems(1)
}

func TestAProxysRefusalIsShownAndSorted(t *testing.T) {
	opening := func(address string) error {
		_, err := postgres.Open(t.Context(), postgres.Config{URL: address})
		return err
	}
	for message, kind := range map[string]error{
		"Tenant or user not found":                         base.ErrDenied,
		"Your project has exceeded the compute time quota": base.ErrUnavailable,
	} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		go func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				proxy := pgproto3.NewBackend(conn, conn)
				_, _ = proxy.ReceiveStartupMessage()
				proxy.Send(&pgproto3.ErrorResponse{Severity: "FATAL", Code: "XX000", Message: message})
				_ = proxy.Flush()
				conn.Close()
			}
		}()
		wantText(t, opening("postgres://user@"+listener.Addr().String()+"/db?sslmode=disable"), kind, message)
		listener.Close()
	}

	// The server's own XX000 may quote a value.
	h := newHost(t, `CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE internal_error USING MESSAGE = ''canary''; END'`, schema.Schema{})
	h.exec(`CREATE TRIGGER fail BEFORE INSERT ON sealdex.notes EXECUTE FUNCTION fail()`)
	if err := h.SwapNote(t.Context(), "note", nil, []byte("x")); err == nil || strings.Contains(err.Error(), "canary") {
		t.Errorf("got %v", err)
	}

	pooled, err := url.Parse(pgtest.BouncerWithPassword(t, h.cfg.URL, "right"))
	h.must(err)
	pooled.User = url.UserPassword("postgres", "wrong")
	wantText(t, opening(pooled.String()), base.ErrDenied, "check the user and password")
}

// sealedUnder has the shape of an envelope, which is all that a store looks at.
func sealedUnder(version byte, key uuid.UUID) []byte {
	return slices.Concat([]byte{version}, key[:], make([]byte, 80))
}

func TestNothingCommitsUnderAKeyThatTheStoreLacks(t *testing.T) {
	h := newHost(t, messagesDDL, schema.Schema{})
	known := sealedUnder(2, genesis.Keys[0].ID)
	h.must(h.Write(t.Context(), in("a"), []store.Write{{ID: "1", Envelope: known}}))
	a := h.follow("a")
	for _, lost := range [][]byte{sealedUnder(1, uuid.New()), sealedUnder(2, uuid.New()), sealedUnder(0x82, genesis.Keys[0].ID)} {
		writes := []store.Write{{ID: "1"}, {ID: "2", Envelope: known}, {ID: "3", Envelope: lost}}
		wantKind(t, h.Write(t.Context(), in("a"), writes), store.ErrUnknownKey)
		_, err := h.Swap(t.Context(), in("a"), []store.Swap{{ID: "1", Old: known, New: lost}})
		wantKind(t, err, store.ErrUnknownKey)
		commit := store.Commit{Base: a.cursor.Head, ManifestID: uuid.New(), Manifest: lost}
		wantKind(t, h.Commit(t.Context(), in("a"), commit), store.ErrUnknownKey)
		commit.Manifest, commit.Add = known, []store.Segment{{ID: uuid.New(), Envelope: lost}}
		wantKind(t, h.Commit(t.Context(), in("a"), commit), store.ErrUnknownKey)

		h.must(pgx.BeginFunc(t.Context(), h.pool, func(tx pgx.Tx) error {
			wantKind(t, h.WriteTx(t.Context(), tx, in("a"), writes), store.ErrUnknownKey)
			_, err := tx.Exec(t.Context(), `INSERT INTO messages (id) SELECT count(*) FROM messages`)
			return err
		}))
		a.want(nil, nil)
	}
	if rows := h.scan("a"); len(rows) != 1 || !slices.Equal(rows[0].Envelope, known) || h.count(`SELECT count(*) FROM messages`) != 3 {
		t.Fatalf("the records are %v", rows)
	}
}

func TestDeletingFromAnAbsentIndexMakesNone(t *testing.T) {
	h := newHost(t, "", schema.Schema{})
	h.must(h.Write(t.Context(), in("a"), []store.Write{{ID: "1"}}))
	listed, err := h.List(t.Context())
	if h.must(err); len(listed) != 0 {
		t.Fatalf("listed %v", listed)
	}
}
