package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

type withPostgres struct{ m *testing.M }

func (w withPostgres) Run() int { return pgtest.Main(w.m) }

func TestMain(m *testing.M) { testscript.Main(withPostgres{m}, map[string]func(){"sealdex": main}) }

// Every script has two keys, $SEALDEX_KEK and $OTHER_KEK. Those that run on Postgres have a fresh
// database at $DATABASE_URL. "sealdex init $STORE" makes an instance in the store under test.
func TestScripts(t *testing.T) {
	for _, suite := range []struct {
		name, dir string
		postgres  bool
	}{
		{"embedded", "testdata", false},
		{"postgres", "testdata/postgres", true},
		{"both/embedded", "testdata/stores", false},
		{"both/postgres", "testdata/stores", true},
	} {
		t.Run(suite.name, func(t *testing.T) {
			t.Parallel()
			if suite.postgres {
				pgtest.Shared(t)
			}
			testscript.Run(t, testscript.Params{
				Dir:                 suite.dir,
				RequireExplicitExec: true,
				Setup:               func(e *testscript.Env) error { return setUp(e, suite.postgres) },
				Cmds:                map[string]func(*testscript.TestScript, bool, []string){"custody": setCustody, "sql": runSQL, "append": appendFile},
			})
		})
	}
}

func setUp(e *testscript.Env, postgres bool) error {
	e.Vars = append(e.Vars, environment(e.WorkDir)...)
	e.Setenv("STORE", "--dir=data")
	if postgres {
		e.Setenv("DATABASE_URL", pgtest.Database(e.T().(testing.TB)))
		e.Setenv("STORE", "--postgres=${DATABASE_URL}")
	}
	return nil
}

// environment keeps the command within dir, and away from any cloud's metadata address.
func environment(dir string) []string {
	return []string{
		"HOME=" + filepath.Join(dir, "home"),
		"XDG_CONFIG_HOME=" + filepath.Join(dir, "home", ".config"),
		"SEALDEX_KEK=" + env.Generate(),
		"OTHER_KEK=" + env.Generate(),
		"AWS_EC2_METADATA_DISABLED=true",
		"GORACE=atexit_sleep_ms=0",
	}
}

// appendFile adds the second file to the end of the first.
func appendFile(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(ts.ReadFile(args[0])+ts.ReadFile(args[1])), 0o600))
}

// runSQL runs statements in the script's database, and prints each row with | between its values.
func runSQL(ts *testscript.TestScript, wantFailure bool, args []string) {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, ts.Getenv("DATABASE_URL"))
	ts.Check(err)
	defer conn.Close(ctx)
	out := ts.Stdout()
	results, err := conn.PgConn().Exec(ctx, strings.Join(args, " ")).ReadAll()
	for _, result := range results {
		for _, row := range result.Rows {
			fmt.Fprintf(out, "%s\n", bytes.Join(row, []byte("|")))
		}
	}
	if err != nil {
		fmt.Fprintln(ts.Stderr(), err)
	}
	if (err != nil) != wantFailure {
		ts.Fatalf("sql gave the error: %v", err)
	}
}
