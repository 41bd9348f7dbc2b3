package main

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/hosttest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

var fenced = regexp.MustCompile("(?s)```(\\w+)\n(.*?)```")

// The README's table, commands and program are run as they are printed, and give what it shows.
func TestTheREADMEWorksAsPrinted(t *testing.T) {
	t.Parallel()
	_, text, _ := strings.Cut(string(enginetest.Must(os.ReadFile("../../README.md"))(t)), "\n## Seal a table\n")
	blocks := map[string][]string{}
	for _, block := range fenced.FindAllStringSubmatch(text, -1) {
		blocks[block[1]] = append(blocks[block[1]], block[2])
	}
	dir, url := t.TempDir(), pgtest.Database(t)
	pgtest.Exec(t, url, blocks["sql"][0])
	source := filepath.Join(dir, "main.go")
	enginetest.Check(t, os.WriteFile(source, []byte(blocks["go"][0]), 0o600))
	program := hosttest.Build(t, source)

	// One shell runs both, since the program needs the key that the commands exported.
	const divider = "the program:\n"
	variables := append(environment(dir), "DATABASE_URL="+url, "PROGRAM="+program)
	out := hosttest.Run(t, dir, variables, "sh", "-ec", blocks["sh"][0]+"printf '"+divider+`'; "$PROGRAM"`)
	commands, printed, _ := strings.Cut(out, divider)
	if !strings.HasSuffix(commands, blocks["text"][0]) || printed != blocks["text"][1] {
		t.Errorf("got\n%s", out)
	}
	if bytes.Contains(pgtest.Dump(t, url), []byte("invoice")) {
		t.Error("plaintext is left in the database")
	}
}
