package upgrade

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sealdex/sealdex/internal/test/hosttest"
	"github.com/sealdex/sealdex/internal/test/kmstest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
	"github.com/sealdex/sealdex/internal/test/testenv"
)

// notRun are the shell blocks that no session runs, and why.
var notRun = map[string]string{
	"readme.1":          "it needs a checkout; the sessions run its demo",
	"getting-started.1": "it is go install",
	"embedding.1":       "it is go get",
	"agent.1":           "it is make",
	"performance.1":     "it is make",
	"custody.1":         "it is gcloud",
}

// Each session runs some blocks of the earlier manual as they stand, with either release's command.
// Every command must end as it did, given the changelog's steps.
func TestTheCommandsOfTheEarlierManualRun(t *testing.T) {
	prepare(t)
	shell, folder := blocks(t, "sh"), t.TempDir()
	// No test reaches AWS, or a database that it did not start.
	local := strings.NewReplacer("awskms:///alias/acme", "env:SEALDEX_KEK", "postgres://localhost/scratch", `"$DATABASE_URL"`)
	for name, block := range shell {
		write(t, filepath.Join(folder, name+".sh"), local.Replace(block))
		if notRun[name] != "" {
			delete(shell, name)
		}
	}
	for _, language := range []string{"sql", "toml"} {
		for name, block := range blocks(t, language) {
			write(t, filepath.Join(folder, name+"."+language), block)
		}
	}

	vault := kmstest.VaultRoot(t)
	must(vault.Logical().Write("transit/keys/acme", nil))(t)
	postgres := filepath.Dir(testenv.Program(t, "initdb"))
	sessions := must(filepath.Abs("testdata/sessions"))(t)
	for _, r := range []*release{earlier, current} {
		check(t, os.CopyFS(filepath.Join(r.programs(), "agent"), os.DirFS(filepath.Join(earlier.source, "examples", "agent"))))
		for _, pkg := range []string{module + "/cmd/sealdex", "./host", "./agent", "filippo.io/age/cmd/age-keygen"} {
			r.build(t, pkg)
		}
	}
	run := func(t *testing.T, r *release, script string) string {
		s := site{dir: t.TempDir(), database: pgtest.Database(t)}
		log := filepath.Join(t.TempDir(), "log")
		output := hosttest.Run(t, s.dir, append(s.variables(),
			"RELEASE="+r.name, "BLOCKS="+folder, "LOG="+log, "AGENT_SOURCE="+filepath.Join(r.programs(), "agent"),
			"EMPTY_URL="+pgtest.Database(t), "VAULT_ADDR="+vault.Address(), "VAULT_TOKEN="+vault.Token(),
			"PATH="+r.bin()+":"+postgres+":"+os.Getenv("PATH"),
		), "bash", "-c", `. "$0"; . "$1"`, filepath.Join(sessions, "functions.bash"), script)
		write(t, filepath.Join(work, r.name, "output", filepath.Base(script)+".txt"), output)
		return read(t, log)
	}
	for _, script := range must(filepath.Glob(filepath.Join(sessions, "*.sh")))(t) {
		for _, use := range regexp.MustCompile(`(?m)^block (\S+)`).FindAllStringSubmatch(read(t, script), -1) {
			delete(shell, use[1])
		}
		t.Run(filepath.Base(script), func(t *testing.T) {
			want := run(t, earlier, script)
			for line := range strings.Lines(want) {
				// The manual says of these two that they fail.
				if !strings.HasPrefix(line, "0 ") && line != "1 scan --canary\n" && line != "1 migrate can-run\n" {
					t.Errorf("with the earlier release: %s", line)
				}
			}
			if d := difference(want, run(t, current, script)); d != "" {
				t.Errorf("the exit statuses differ, and %s has the output: %s", work, d)
			}
		})
	}
	for name := range shell {
		t.Errorf("the block %s is not run", name)
	}
}

var (
	listedCommand = regexp.MustCompile(`(?m)^  ([a-z][a-z-]*)  +[A-Z]`)
	listedFlag    = regexp.MustCompile(`(?m)^ +((?:-\w, )?--[a-z-]+) `)
)

func TestEveryEarlierCommandAndFlagRemains(t *testing.T) {
	prepare(t)
	s, flags := site{dir: t.TempDir()}, 0
	var compare func(command []string)
	compare = func(command []string) {
		args := append(command[:len(command):len(command)], "--help")
		before, now := s.sealdex(t, earlier, args...), s.sealdex(t, current, args...)
		for _, flag := range listedFlag.FindAllStringSubmatch(before, -1) {
			flags++
			if !strings.Contains(now, flag[1]+" ") {
				t.Errorf("sealdex %s has lost %s", command, flag[1])
			}
		}
		_, lists, _ := strings.Cut(before, "\nUsage:")
		for _, sub := range listedCommand.FindAllStringSubmatch(lists, -1) {
			if !strings.Contains(now, "\n  "+sub[1]+" ") {
				t.Errorf("sealdex %s has lost %s", command, sub[1])
			}
			compare(append(command[:len(command):len(command)], sub[1]))
		}
	}
	compare(nil)
	if flags < 200 {
		t.Errorf("only %d flags were compared", flags)
	}
}
