package pgtest_test

import (
	"os"
	"testing"

	"github.com/sealdex/sealdex/internal/test/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

func TestARowSurvivesADumpACrashAndAPooler(t *testing.T) {
	source := pgtest.Database(t)
	pgtest.Exec(t, source, "CREATE TABLE t AS SELECT 7 AS n")
	server := pgtest.Start(t)
	target := server.Database(t)
	pgtest.Restore(t, target, pgtest.Dump(t, source))
	server.Kill()
	server.Restart(t)

	var n int
	if err := pgtest.Pool(t, pgtest.Bouncer(t, target)).QueryRow(t.Context(), "SELECT n FROM t").Scan(&n); err != nil || n != 7 {
		t.Fatalf("read %d, %v; want 7", n, err)
	}
}
