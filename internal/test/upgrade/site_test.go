package upgrade

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/internal/test/hosttest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

// A site is one installation: a folder with its configuration, and the variables that it names.
type site struct {
	dir, database string
	kek, nextKEK  string
}

const configuration = `
instance = "acme"
custody = ["env:SEALDEX_KEK", "env:NEXT_KEK"]
purpose."uploads.file" = { class = "work" }
purpose."users.login" = { blind = true }
corpus.chat = { thread = "room" }
cache.dir = "cache"
`

func newSite(t *testing.T, database, toml string) site {
	s := site{dir: t.TempDir(), database: database, kek: env.Generate(), nextKEK: env.Generate()}
	write(t, filepath.Join(s.dir, "sealdex.toml"), toml)
	return s
}

// embeddedSite is a store that the earlier release has filled. Its host was killed, so that the
// last writes are in the log alone.
func embeddedSite(t *testing.T) site {
	s := newSite(t, "", configuration+`store.dir = "data"`)
	s.sealdex(t, earlier, "init")
	h := s.start(t, earlier)
	h.do(t, "fill")
	h.kill()
	return s
}

// postgresSite is an instance that the earlier release has filled, with two tracked tables, and
// a table at each stage of a conversion.
func postgresSite(t *testing.T, server *pgtest.Server) site {
	s := newSite(t, server.Database(t), configuration+read(t, "testdata/postgres.toml"))
	pgtest.Exec(t, s.database, read(t, "testdata/postgres.sql"))
	s.sealdex(t, earlier, "init")
	h := s.start(t, earlier)
	h.do(t, "fill")
	h.do(t, "fill tables")
	h.do(t, "start conversions")
	h.stop(t)
	return s
}

// clone copies a site on Postgres that nothing is connected to.
func (s site) clone(t *testing.T, server *pgtest.Server, name string) site {
	original, _, _ := strings.Cut(filepath.Base(s.database), "?")
	pgtest.Exec(t, server.URL("postgres"), "CREATE DATABASE "+name+" TEMPLATE "+original)
	t.Cleanup(func() { pgtest.Exec(t, server.URL("postgres"), "DROP DATABASE "+name+" WITH (FORCE)") })
	copied := s
	copied.dir, copied.database = t.TempDir(), server.URL(name)
	check(t, os.CopyFS(copied.dir, os.DirFS(s.dir)))
	return copied
}

// variables keep a program within the site's folder, and away from any cloud's metadata address.
func (s site) variables() []string {
	return []string{
		"SEALDEX_KEK=" + s.kek, "NEXT_KEK=" + s.nextKEK, "DATABASE_URL=" + s.database, "SEALDEX_CONFIG=",
		"HOME=" + s.dir, "XDG_CONFIG_HOME=" + filepath.Join(s.dir, ".config"), "AWS_EC2_METADATA_DISABLED=true",
	}
}

func (s site) sealdex(t *testing.T, r *release, args ...string) string {
	t.Helper()
	return hosttest.Run(t, s.dir, s.variables(), r.command(t), args...)
}

// once starts a host for one call.
func (s site) once(t *testing.T, r *release, call string) string {
	t.Helper()
	h := s.start(t, r)
	defer h.stop(t)
	return h.do(t, call)
}

// A transaction that rolls back still draws from a sequence, and each dump has a new \restrict key.
var unsteady = regexp.MustCompile(`(?m)^(SELECT pg_catalog.setval|\\(un)?restrict ).*\n`)

// Until the new release retires the keys, an old replica may reserve seals. The count may overstate.
var sealCount = regexp.MustCompile(`(?m)\t\d+\tactive$`)

// dump is everything in the site's database.
func (s site) dump(t *testing.T) string {
	dump := unsteady.ReplaceAllString(string(pgtest.Dump(t, s.database)), "")
	return sealCount.ReplaceAllString(dump, "\tactive")
}

// A host is the running program in testdata/host.
type host struct {
	cmd     *exec.Cmd
	calls   io.WriteCloser
	replies *json.Decoder
}

type reply struct{ Output, Error string }

func (s site) start(t *testing.T, r *release, flags ...string) *host {
	t.Helper()
	cmd := exec.Command(r.build(t, "./host"), flags...)
	cmd.Dir, cmd.Stderr = s.dir, os.Stderr
	cmd.Env = append(cmd.Environ(), s.variables()...)
	h := &host{cmd, must(cmd.StdinPipe())(t), json.NewDecoder(bufio.NewReader(must(cmd.StdoutPipe())(t)))}
	check(t, cmd.Start())
	t.Cleanup(h.kill)
	h.do(t, "open")
	return h
}

func (h *host) try(t *testing.T, call string) (r reply) {
	t.Helper()
	must(fmt.Fprintln(h.calls, call))(t)
	check(t, h.replies.Decode(&r))
	return r
}

func (h *host) do(t *testing.T, call string) string {
	t.Helper()
	r := h.try(t, call)
	if r.Error != "" {
		t.Fatalf("%s: %s", call, r.Error)
	}
	return r.Output
}

func (h *host) stop(t *testing.T) {
	t.Helper()
	h.do(t, "close")
	h.kill()
}

func (h *host) kill() {
	_ = h.cmd.Process.Kill()
	_ = h.cmd.Wait()
}
