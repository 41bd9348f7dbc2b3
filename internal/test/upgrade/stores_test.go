package upgrade

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sealdex/sealdex/internal/test/pgtest"
)

// contentOf is what the earlier release itself reads from a site. The counts keep a comparison
// with it from passing on nothing.
func contentOf(t *testing.T, s site, counts map[string]int) string {
	content := s.once(t, earlier, "describe")
	for start, want := range counts {
		if got := strings.Count("\n"+content, "\n"+start); got != want {
			t.Fatalf("%d lines begin with %q; want %d:\n%s", got, start, want, content)
		}
	}
	return content
}

var (
	embeddedCounts = map[string]int{
		"record {a chat}": 62, "record {b memory}": 62, "event": 3, "field an upload": 1,
		"hits {a chat} kettles invoice [m14 ": 1, "hits {b memory}  [m9]": 1,
	}
	postgresCounts = map[string]int{
		"record {a chat}": 62, "record {a notes}": 14, "record {b replies}": 15, "record {a halfway}": 40, "event": 3,
		"hits {b notes}  [9]": 1, "lookup 7 [7]": 1, "row ": 8 * 40, "row dropped 3 Invoice 3 is overdue true": 1,
	}
)

func (s site) expectContent(t *testing.T, when, want string) {
	t.Helper()
	if d := difference(want, s.once(t, current, "describe")); d != "" {
		t.Fatalf("%s, the content differs: %s", when, d)
	}
	s.sealdex(t, current, "verify")
}

const discard = ", discard_plaintext = true"

// finishUpgrade takes the changelog's last steps, and compares the content before and after them.
func (s site) finishUpgrade(t *testing.T, want string) {
	t.Helper()
	s.expectContent(t, "at the first start", want)
	s.sealdex(t, current, "reindex")
	// The changelog asks for this of a column that is blinded and not sealed.
	path := filepath.Join(s.dir, "sealdex.toml")
	write(t, path, strings.ReplaceAll(read(t, path), `"digest_token" }`, `"digest_token"`+discard+" }"))
	s.sealdex(t, current, "keys", "reencrypt")
	s.sealdex(t, current, "keys", "check")
	s.expectContent(t, "after re-encryption", want)
}

func (s site) expectRefusalByEarlier(t *testing.T) {
	t.Helper()
	// It would stop at a key of the configuration that it does not know.
	write(t, filepath.Join(s.dir, "earlier.toml"), strings.ReplaceAll(read(t, s.dir, "sealdex.toml"), discard, ""))
	cmd := exec.Command(earlier.command(t), "status", "--config", "earlier.toml")
	cmd.Dir, cmd.Env = s.dir, s.variables()
	output, err := cmd.CombinedOutput()
	if err == nil || !strings.Contains(string(output), "upgrade Sealdex") {
		t.Errorf("the earlier release gives %v: %s", err, output)
	}
}

func TestAnEmbeddedStoreOpensWhole(t *testing.T) {
	prepare(t)
	s := embeddedSite(t)
	// The earlier release reads a copy, so that the original still has its log to replay.
	copied := s
	copied.dir = t.TempDir()
	check(t, os.CopyFS(copied.dir, os.DirFS(s.dir)))
	want := contentOf(t, copied, embeddedCounts)

	s.finishUpgrade(t, want)
	s.expectRefusalByEarlier(t)
	s.expectContent(t, "after the earlier release has tried it", want)
}

func TestAnEmbeddedStoreIsLeftToTheOldProcessThatHoldsIt(t *testing.T) {
	prepare(t)
	s := embeddedSite(t)
	old := s.start(t, earlier)
	cmd := exec.Command(current.command(t), "status")
	cmd.Dir, cmd.Env = s.dir, s.variables()
	if output, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(output), "in use") {
		t.Errorf("the current release gives %v: %s", err, output)
	}
	old.do(t, "Put")
	want := old.do(t, "describe")
	old.stop(t)
	s.expectContent(t, "once it has stopped", want)
}

func TestABackupOpensWhole(t *testing.T) {
	prepare(t)
	s := embeddedSite(t)
	s.sealdex(t, earlier, "backup", "monday.backup")
	want := contentOf(t, s, embeddedCounts)
	check(t, os.RemoveAll(filepath.Join(s.dir, "data")))

	s.sealdex(t, current, "restore", "monday.backup")
	s.finishUpgrade(t, want)
}

func TestPostgresOpensWholeAndItsConversionsGoOn(t *testing.T) {
	prepare(t)
	server := pgtest.Shared(t)
	original := postgresSite(t, server)
	want := contentOf(t, original, postgresCounts)

	for name, upgrade := range map[string]func(*testing.T) site{
		"by the command": func(t *testing.T) site {
			s := original.clone(t, server, "by_command")
			s.sealdex(t, current, "upgrade")
			return s
		},
		"from a dump, by the printed script": func(t *testing.T) site {
			s := original.clone(t, server, "by_script")
			s.database = server.Database(t)
			pgtest.Restore(t, s.database, pgtest.Dump(t, original.database))
			pgtest.Restore(t, s.database, []byte(s.sealdex(t, current, "upgrade", "--sql")))
			return s
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := upgrade(t)
			s.finishUpgrade(t, want)
			s.expectRefusalByEarlier(t)
			s.finishConversions(t)
			s.expectContent(t, "after the conversions", want)
		})
	}
}

// finishConversions takes each table on from its stage, without repeating one that it has passed.
func (s site) finishConversions(t *testing.T) {
	s.sealdex(t, current, "migrate", "revert", "--finish", "--yes", "--table", "reverted")
	var tables []string
	for _, step := range []struct{ table, stage string }{
		{"plain", "expand --release 41"},
		{"halfway", "backfill --recovery-point nightly"},
		{"backfilled", "verify"},
		{"verified", "enforce --release 42"},
		{"enforced", "scrub --kek-kept-elsewhere"},
		{"scrubbed", "drop --release 43 --kek-kept-elsewhere"},
		{"dropped", "rewrite --yes"},
	} {
		tables = append(tables, "--table", step.table)
		s.sealdex(t, current, append(strings.Fields("migrate "+step.stage), tables...)...)
	}
	dump := string(pgtest.Dump(t, s.database, "--exclude-table=reverted"))
	if strings.Contains(dump, "overdue") {
		t.Error("plaintext remains")
	}
}
