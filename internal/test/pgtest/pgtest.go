package pgtest

import (
	"bytes"
	"context"
	"errors"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sealdex/sealdex/internal/test/testenv"
)

// quick trades safety from power loss for speed. A killed server still loses nothing.
var quick = []string{"fsync=off", "full_page_writes=off", "shared_buffers=64MB", "max_connections=200"}

var shared struct {
	once   sync.Once
	server *Server
	err    error
}

// Main runs the tests, and then stops the shared server if any of them started it.
func Main(m *testing.M) int {
	defer func() {
		if shared.server != nil {
			_ = shared.server.Stop()
		}
	}()
	return m.Run()
}

// Shared returns the server that all of a package's tests share.
func Shared(t testing.TB) *Server {
	t.Helper()
	testenv.Program(t, "initdb")
	shared.once.Do(func() { shared.server, shared.err = Launch("", quick...) })
	if shared.err != nil {
		t.Fatal(shared.err)
	}
	return shared.server
}

// Database returns the URL of a fresh database on the shared server, dropped when the test ends.
func Database(t testing.TB) string {
	t.Helper()
	server := Shared(t)
	url := server.Database(t)
	t.Cleanup(func() {
		name, _, _ := strings.Cut(path.Base(url), "?")
		if err := execute(context.Background(), server.URL("postgres"), "DROP DATABASE IF EXISTS "+name+" WITH (FORCE)"); err != nil {
			t.Error(err)
		}
	})
	return url
}

// Start runs a cluster for this test alone. Each setting is "name=value".
func Start(t testing.TB, settings ...string) *Server {
	t.Helper()
	return start(t, nil, settings)
}

func start(t testing.TB, initdbOptions, settings []string) *Server {
	t.Helper()
	testenv.Program(t, "initdb")
	server, err := launch("", initdbOptions, append(quick[:len(quick):len(quick)], settings...))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := server.Stop(); err != nil {
			t.Error(err)
		}
	})
	return server
}

// Database returns the URL of a fresh database.
func (s *Server) Database(t testing.TB) string {
	t.Helper()
	url, err := s.CreateDatabase(context.Background())
	if err != nil {
		t.Fatal(err)
	}
	return url
}

// Restart shuts the server down, unless it was killed, and starts it again on the same port.
func (s *Server) Restart(t testing.TB) {
	t.Helper()
	s.halt(syscall.SIGINT)
	if err := s.start(); err != nil {
		t.Fatal(err)
	}
}

// Pool connects to url with pgx's defaults, until the test ends.
func Pool(t testing.TB, url string) *pgxpool.Pool {
	t.Helper()
	pool, err := pgxpool.New(context.Background(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(pool.Close)
	return pool
}

// Exec runs statements on a connection of their own.
func Exec(t testing.TB, url, sql string) {
	t.Helper()
	if err := execute(context.Background(), url, sql); err != nil {
		t.Fatal(err)
	}
}

// NeedVector installs pgvector in the database, or skips the test when the server lacks it.
func NeedVector(t testing.TB, url string) {
	t.Helper()
	err := execute(context.Background(), url, "CREATE EXTENSION IF NOT EXISTS vector")
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && (refusal.Code == "0A000" || refusal.Code == "58P01") {
		testenv.Skip(t, "pgvector")
	}
	if err != nil {
		t.Fatal(err)
	}
}

// Dump returns what pg_dump prints for the database, given any further options.
func Dump(t testing.TB, url string, options ...string) []byte {
	t.Helper()
	return client(t, nil, "pg_dump", append([]string{"--dbname", url}, options...)...)
}

// Restore feeds a dump to psql, and fails at its first error.
func Restore(t testing.TB, url string, dump []byte) {
	t.Helper()
	client(t, dump, "psql", "--no-psqlrc", "--quiet", "--set", "ON_ERROR_STOP=1", "--dbname", url)
}

func client(t testing.TB, input []byte, program string, args ...string) []byte {
	t.Helper()
	bin, err := binDir()
	if err != nil {
		testenv.Skip(t, program)
	}
	var complaints bytes.Buffer
	cmd := exec.Command(filepath.Join(bin, program), args...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &complaints
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", program, err, &complaints)
	}
	return output
}
