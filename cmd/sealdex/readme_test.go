package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/hosttest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

// The README's table, commands and program are run as they are printed, and give what it shows.
func TestTheREADMEWorksAsPrinted(t *testing.T) {
	t.Parallel()
	_, text, _ := strings.Cut(readPage(t, "README.md"), "\n## Seal a table\n")
	shown := blocksOf(text, "text")
	dir, url := t.TempDir(), pgtest.Database(t)
	pgtest.Exec(t, url, blocksOf(text, "sql")[0])
	source := filepath.Join(dir, "main.go")
	enginetest.Check(t, os.WriteFile(source, []byte(blocksOf(text, "go")[0]), 0o600))
	program := hosttest.Build(t, source)

	// One shell runs both, since the program needs the key that the commands exported.
	const divider = "the program:\n"
	variables := append(environment(dir), "DATABASE_URL="+url, "PROGRAM="+program)
	out := hosttest.Run(t, dir, variables, "sh", "-ec", blocksOf(text, "sh")[0]+"printf '"+divider+`'; "$PROGRAM"`)
	commands, printed, _ := strings.Cut(out, divider)
	if !strings.HasSuffix(commands, shown[0]) || printed != shown[1] {
		t.Errorf("got\n%s", out)
	}
	if bytes.Contains(pgtest.Dump(t, url), []byte("invoice")) {
		t.Error("plaintext is left in the database")
	}
}
