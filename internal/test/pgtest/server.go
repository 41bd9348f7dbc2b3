// Package pgtest runs throwaway Postgres and PgBouncer servers on 127.0.0.1.
//
// Most tests call [Main] from TestMain, and then [Database] for a database of their own.
package pgtest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"syscall"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/internal/test/testenv"
)

// Server is one Postgres cluster. It trusts every local connection; its superuser is postgres.
type Server struct {
	bin, dir  string
	port      int
	settings  []string
	process   *daemon
	databases atomic.Int64
}

// Launch starts a new cluster in a directory that it makes under dir, or under the system's
// temporary directory when dir is "". Each setting is "name=value". Under root the cluster runs as
// another user, who must be able to reach dir.
func Launch(dir string, settings ...string) (*Server, error) { return launch(dir, nil, settings) }

func launch(dir string, initdbOptions, settings []string) (*Server, error) {
	bin, err := binDir()
	if err != nil {
		return nil, err
	}
	s := &Server{bin: bin, settings: settings}
	if s.dir, err = os.MkdirTemp(dir, "sealdex-pg-"); err != nil {
		return nil, err
	}
	if err := s.initialise(initdbOptions); err != nil {
		return nil, errors.Join(err, s.Stop())
	}
	return s, nil
}

// binDir finds the programs of one Postgres installation, so that pg_dump matches the server.
func binDir() (string, error) {
	initdb, err := testenv.Find("initdb")
	if err != nil {
		return "", err
	}
	initdb, err = filepath.EvalSymlinks(initdb)
	return filepath.Dir(initdb), err
}

func (s *Server) initialise(options []string) (err error) {
	initdb := exec.Command(filepath.Join(s.bin, "initdb"), "--pgdata", s.DataDir(), "--username", "postgres",
		"--auth", "trust", "--encoding", "UTF8", "--locale", "C", "--no-sync")
	initdb.Args = append(initdb.Args, options...)
	if err := testenv.Unprivileged(initdb, s.dir); err != nil {
		return err
	}
	if output, err := initdb.CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, output)
	}
	if s.port, err = testenv.FindPort(); err != nil {
		return err
	}
	return s.start()
}

func (s *Server) start() (err error) {
	args := []string{"-D", s.DataDir(), "-h", "127.0.0.1", "-p", strconv.Itoa(s.port), "-c", "unix_socket_directories="}
	for _, setting := range s.settings {
		args = append(args, "-c", setting)
	}
	cmd := exec.Command(filepath.Join(s.bin, "postgres"), args...)
	s.process, err = startDaemon(cmd, s.dir, func() bool {
		status, _ := os.ReadFile(filepath.Join(s.DataDir(), "postmaster.pid"))
		return bytes.HasPrefix(status, fmt.Appendf(nil, "%d\n", cmd.Process.Pid)) && bytes.Contains(status, []byte("\nready"))
	})
	return err
}

func (s *Server) halt(signal syscall.Signal) {
	s.process.stop(signal)
	s.process = nil
}

// Stop ends the server and removes its files.
func (s *Server) Stop() error {
	s.halt(syscall.SIGQUIT)
	return os.RemoveAll(s.dir)
}

// Kill ends the server with no checkpoint, as a crash would. Restart recovers it.
func (s *Server) Kill() { s.halt(syscall.SIGQUIT) }

// DataDir is where the cluster keeps its files.
func (s *Server) DataDir() string { return filepath.Join(s.dir, "data") }

// LogFile is where the server writes its log.
func (s *Server) LogFile() string { return logPath(s.dir) }

// URL names a database of the server, for its superuser.
func (s *Server) URL(database string) string {
	return fmt.Sprintf("postgres://postgres@127.0.0.1:%d/%s?sslmode=disable", s.port, database)
}

// CreateDatabase makes an empty database and returns its URL.
func (s *Server) CreateDatabase(ctx context.Context) (string, error) {
	name := fmt.Sprintf("db%d", s.databases.Add(1))
	return s.URL(name), execute(ctx, s.URL("postgres"), "CREATE DATABASE "+name)
}

func execute(ctx context.Context, url, sql string) error {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, sql)
	return err
}
