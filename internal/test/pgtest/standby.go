package pgtest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/internal/test/testenv"
)

// Primary is Start for a cluster that is quick to copy. Its WAL is in small files, and its only
// database is postgres.
func Primary(t testing.TB) *Server {
	t.Helper()
	s := start(t, []string{"--wal-segsize", "1"}, []string{"shared_buffers=16MB", "max_connections=100", "wal_keep_size=8MB"})
	for _, template := range []string{"template0", "template1"} {
		Exec(t, s.URL("postgres"), "ALTER DATABASE "+template+" IS_TEMPLATE false")
		Exec(t, s.URL("postgres"), "DROP DATABASE "+template)
	}
	return s
}

// Standby runs a streaming standby of the server, until the test ends. It is asynchronous.
func (s *Server) Standby(t testing.TB) *Server {
	t.Helper()
	dir, err := os.MkdirTemp("", "sealdex-pg-")
	if err != nil {
		t.Fatal(err)
	}
	standby := &Server{bin: s.bin, dir: dir, settings: s.settings}
	t.Cleanup(func() {
		if err := standby.Stop(); err != nil {
			t.Error(err)
		}
	})
	standby.port = testenv.FreePort(t)
	standby.Follow(t, s)
	return standby
}

// Follow discards the server's files, and starts it on the same port as a new standby of primary.
func (s *Server) Follow(t testing.TB, primary *Server) {
	t.Helper()
	s.halt(syscall.SIGQUIT)
	backup := exec.Command(filepath.Join(s.bin, "pg_basebackup"), "--dbname", primary.URL("postgres"),
		"--pgdata", s.DataDir(), "--checkpoint", "fast", "--no-sync", "--no-manifest")
	if err := errors.Join(os.RemoveAll(s.DataDir()), testenv.Unprivileged(backup, s.dir)); err != nil {
		t.Fatal(err)
	}
	if output, err := backup.CombinedOutput(); err != nil {
		t.Fatalf("pg_basebackup: %v\n%s", err, output)
	}
	// This replaces whatever ALTER SYSTEM had set on the primary.
	source := fmt.Appendf(nil, "primary_conninfo = '%s'\n", primary.URL("postgres"))
	err := errors.Join(
		os.WriteFile(filepath.Join(s.DataDir(), "postgresql.auto.conf"), source, 0o644),
		os.WriteFile(filepath.Join(s.DataDir(), "standby.signal"), nil, 0o644),
	)
	if err == nil {
		err = s.start()
	}
	if err != nil {
		t.Fatal(err)
	}
	primary.Await(t, `SELECT EXISTS (SELECT FROM pg_stat_replication WHERE state = 'streaming')`)
}

// CatchUp returns once the standby has received all that primary had committed before the call.
func (s *Server) CatchUp(t testing.TB, primary *Server) {
	t.Helper()
	var position string
	conn := primary.connect(t)
	defer conn.Close(t.Context())
	if err := conn.QueryRow(t.Context(), `SELECT pg_current_wal_flush_lsn()::text`).Scan(&position); err != nil {
		t.Fatal(err)
	}
	s.Await(t, `SELECT (pg_last_wal_receive_lsn() >= $1::text::pg_lsn) IS TRUE`, position)
}

// Detach returns once the standby has stopped receiving, for good.
func (s *Server) Detach(t testing.TB) {
	t.Helper()
	s.set(t, "primary_conninfo", "")
	s.Await(t, `SELECT NOT EXISTS (SELECT FROM pg_stat_wal_receiver)`)
}

// Synchronise returns once the primary acknowledges no commit before its standby has it.
func (s *Server) Synchronise(t testing.TB) {
	t.Helper()
	s.set(t, "synchronous_standby_names", "*")
	s.Await(t, `SELECT EXISTS (SELECT FROM pg_stat_replication WHERE sync_state = 'sync')`)
	// Commits learn of the setting from the checkpointer, which reads it before it takes a request.
	Exec(t, s.URL("postgres"), `CHECKPOINT`)
}

// Promote makes the standby a primary, with all that it has received.
func (s *Server) Promote(t testing.TB) {
	t.Helper()
	Exec(t, s.URL("postgres"), `SELECT pg_promote(wait => false)`)
	s.Await(t, `SELECT NOT pg_is_in_recovery()`)
}

// Await returns once a query of the database postgres gives true.
func (s *Server) Await(t testing.TB, query string, args ...any) {
	t.Helper()
	conn := s.connect(t)
	defer conn.Close(t.Context())
	for deadline := time.Now().Add(startTimeout); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		var holds bool
		if err := conn.QueryRow(t.Context(), query, args...).Scan(&holds); err != nil {
			t.Fatal(err)
		}
		if holds {
			return
		}
	}
	t.Fatalf("this never came true: %s", query)
}

// Address is the server's host and port.
func (s *Server) Address() string { return fmt.Sprintf("127.0.0.1:%d", s.port) }

func (s *Server) set(t testing.TB, name, value string) {
	t.Helper()
	Exec(t, s.URL("postgres"), fmt.Sprintf(`ALTER SYSTEM SET %s = '%s'`, name, value))
	Exec(t, s.URL("postgres"), `SELECT pg_reload_conf()`)
}

func (s *Server) connect(t testing.TB) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), s.URL("postgres"))
	if err != nil {
		t.Fatal(err)
	}
	return conn
}
