package upgrade

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/hosttest"
	"github.com/sealdex/sealdex/internal/test/kmstest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

const (
	module = "github.com/sealdex/sealdex"
	// earlierCommit is the last release that wrote format 1.
	earlierCommit = "44b84cb"
)

// work is where both releases are built. It is kept, so that a second run links only what has changed.
var work = os.Getenv("SEALDEX_UPGRADE_DIR")

func TestMain(m *testing.M) { os.Exit(kmstest.Main(func() int { return pgtest.Main(m) })) }

var check = enginetest.Check

func must[T any](value T, err error) func(testing.TB) T { return enginetest.Must(value, err) }

// A release is one version of Sealdex, with a module of programs that depends on it as a host's does.
type release struct {
	name, source string

	mu    sync.Mutex
	built map[string]bool
}

var (
	earlier = &release{name: "earlier", source: filepath.Join(work, "source"), built: map[string]bool{}}
	current = &release{name: "current", built: map[string]bool{}}

	prepared bool
)

// prepare unpacks the earlier release, and makes both modules of programs.
func prepare(t *testing.T) {
	if work == "" {
		t.Skip("run make upgrade")
	}
	if err := exec.Command("git", "cat-file", "-e", earlierCommit+"^{commit}").Run(); err != nil {
		t.Skipf("the git history here lacks commit %s, from which the earlier release is built", earlierCommit)
	}
	if prepared {
		return
	}
	current.source = must(filepath.Abs("../../.."))(t)
	archive := filepath.Join(t.TempDir(), "source.tar")
	hosttest.Run(t, current.source, nil, "git", "archive", "--output", archive, earlierCommit)
	check(t, os.MkdirAll(earlier.source, 0o755))
	hosttest.Run(t, earlier.source, nil, "tar", "-xf", archive)
	earlier.makeModule(t)
	current.makeModule(t)
	prepared = true
}

func (r *release) programs() string { return filepath.Join(work, r.name, "programs") }
func (r *release) bin() string      { return filepath.Join(work, r.name, "bin") }

// makeModule starts from the release's own requirements, so that nothing has to be resolved. The
// module's path is under Sealdex's so that the example host's tests may import the test servers.
func (r *release) makeModule(t *testing.T) {
	check(t, os.RemoveAll(r.programs()))
	check(t, os.CopyFS(filepath.Join(r.programs(), "host"), os.DirFS("testdata/host")))
	for _, name := range []string{"go.mod", "go.sum"} {
		write(t, filepath.Join(r.programs(), name), read(t, r.source, name))
	}
	hosttest.Run(t, r.programs(), nil, "go", "mod", "edit", "-module", module+"/programs",
		"-require", module+"@v0.0.0", "-replace", module+"="+r.source)
}

// build returns the path of a program, given as a package that the module of programs can name.
func (r *release) build(t *testing.T, pkg string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	program := filepath.Join(r.bin(), filepath.Base(pkg))
	if !r.built[pkg] {
		hosttest.Run(t, r.programs(), nil, "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", program, pkg)
		r.built[pkg] = true
	}
	return program
}

func (r *release) command(t *testing.T) string { return r.build(t, module+"/cmd/sealdex") }

func read(t *testing.T, path ...string) string {
	t.Helper()
	return string(must(os.ReadFile(filepath.Join(path...)))(t))
}

func write(t *testing.T, path, text string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, []byte(text), 0o644))
}

// difference lists the first lines that only one of two texts has, or is empty if they are equal.
func difference(before, after string) string {
	if before == after {
		return ""
	}
	surplus := map[string]int{}
	for line := range strings.Lines(before) {
		surplus[line]++
	}
	for line := range strings.Lines(after) {
		surplus[line]--
	}
	var out strings.Builder
	for _, side := range []struct {
		text, mark string
		sign       int
	}{{before, "-", 1}, {after, "+", -1}} {
		shown := 0
		for line := range strings.Lines(side.text) {
			if surplus[line]*side.sign > 0 && shown < 6 {
				fmt.Fprintf(&out, "\n%s %.200s", side.mark, strings.TrimSpace(line))
				shown++
			}
		}
	}
	if out.Len() == 0 {
		return "the same lines, in another order"
	}
	return out.String()
}
