package upgrade

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sealdex/sealdex/internal/test/hosttest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

// blocks returns the earlier manual's code blocks in one language, by names such as "search.2"
// for the second in docs/search.md.
func blocks(t *testing.T, language string) map[string]string {
	pages := map[string]string{"readme": "README.md", "agent": "examples/agent/README.md"}
	for _, entry := range must(os.ReadDir(filepath.Join(earlier.source, "docs")))(t) {
		if name, ok := strings.CutSuffix(entry.Name(), ".md"); ok {
			pages[name] = "docs/" + entry.Name()
		}
	}
	fenced := regexp.MustCompile("(?ms)^ *```" + language + "\n(.*?)^ *```$")
	found := map[string]string{}
	for name, path := range pages {
		for i, match := range fenced.FindAllStringSubmatch(read(t, earlier.source, path), -1) {
			found[fmt.Sprintf("%s.%d", name, i+1)] = match[1]
		}
	}
	return found
}

// checked follows each of a block's assignments by a call of use, as a reader of the manual would
// check the errors and use the rest.
func checked(t *testing.T, block string) string {
	source := "package p; func _() {\n" + block + "}"
	file := must(parser.ParseFile(token.NewFileSet(), "", source, 0))(t)
	var out strings.Builder
	for _, statement := range file.Decls[0].(*ast.FuncDecl).Body.List {
		fmt.Fprintln(&out, source[statement.Pos()-1:statement.End()-1])
		if assignment, ok := statement.(*ast.AssignStmt); ok {
			for _, target := range assignment.Lhs {
				if name, ok := target.(*ast.Ident); ok && name.Name != "_" {
					fmt.Fprintf(&out, "use(%s)\n", name.Name)
				}
			}
		}
	}
	return out.String()
}

func TestTheGoBlocksOfTheEarlierManualRun(t *testing.T) {
	prepare(t)
	program := read(t, "testdata/manual/main.go")
	for name, block := range blocks(t, "go") {
		marker := "// block " + name + "\n"
		if !strings.Contains(program, marker) {
			t.Errorf("the block %s is not run", name)
		}
		block = strings.Replace(block, "/var/cache/app", "cache", 1)
		program = strings.ReplaceAll(program, marker, checked(t, block))
	}
	run := func(r *release) string {
		write(t, filepath.Join(r.programs(), "manual", "main.go"), program)
		s := newSite(t, pgtest.Database(t), read(t, "testdata/manual/sealdex.toml"))
		pgtest.Exec(t, s.database, blocks(t, "sql")["migration.1"]+`
			CREATE TABLE notes (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, slug text UNIQUE, body_sealed bytea)`)
		s.sealdex(t, r, "init")
		s.sealdex(t, r, "migrate", "expand", "--release", "41", "--table", "messages")
		return hosttest.Run(t, s.dir, s.variables(), r.build(t, "./manual"))
	}
	want := read(t, "testdata/manual/output.txt")
	for _, r := range []*release{earlier, current} {
		if d := difference(want, run(r)); d != "" {
			t.Errorf("with the %s release: %s", r.name, d)
		}
	}
}

// The manual did not show the Go API of these, so no promise covers it.
var unpromised = []string{"postings", "segment", "wal"}

func TestTheEarlierExamplesRun(t *testing.T) {
	prepare(t)
	pgtest.Shared(t)
	const paper, invoices = "5 Paper ordered; I left the invoices on your desk", "2 When is the invoice due?\n\t// 1 Here is a draft invoice"
	updated := strings.NewReplacer(
		// The example host's tests start servers by packages that have since moved.
		"/internal/testenv/", "/internal/test/", "/internal/enginetest", "/internal/test/enginetest",
		// The changelog has these two: envelopes are longer, and a word as it was typed ranks higher.
		"sealed(67 bytes)", "sealed(85 bytes)",
		paper+"\n\t// "+invoices, invoices+"\n\t// "+paper,
	)
	files := hosttest.Run(t, current.source, nil, "git", "ls-tree", "-r", "--name-only", earlierCommit)
	for path := range strings.FieldsSeq(files) {
		top, _, _ := strings.Cut(path, "/")
		wanted := top == "examples" || strings.HasSuffix(path, "example_test.go") || strings.HasPrefix(path, "engine/config/testdata/")
		if wanted && !slices.Contains(unpromised, top) {
			write(t, filepath.Join(current.programs(), "shown", path), updated.Replace(read(t, earlier.source, path)))
		}
	}
	t.Log(hosttest.Run(t, current.programs(), []string{"AWS_EC2_METADATA_DISABLED=true"},
		"go", "test", "-count=1", "-p=1", "-vet=off", "-ldflags=-s -w", "./shown/..."))
}
