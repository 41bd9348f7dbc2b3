//go:build unix

package main

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sealdex/sealdex/internal/test/pgtest"
)

// shell is an empty folder in which to run the command as a process.
type shell struct {
	t   *testing.T
	dir string
	env []string
}

func newShell(t *testing.T) *shell {
	t.Parallel()
	dir := t.TempDir()
	return &shell{t: t, dir: dir, env: append(environment(dir), "TMPDIR="+dir)}
}

func (s *shell) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.t.Context(), "sealdex", args...)
	cmd.Dir, cmd.Env = s.dir, s.env
	return cmd
}

// run returns all that the command printed, and fails unless it ends with the status given.
func (s *shell) run(status int, input string, args ...string) string {
	s.t.Helper()
	cmd := s.command(args...)
	cmd.Stdin = strings.NewReader(input)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status {
		s.t.Fatalf("sealdex %q: %v, want status %d\n%s", args, err, status, out)
	}
	return string(out)
}

func (s *shell) wants(out, part string) {
	s.t.Helper()
	if !strings.Contains(out, part) {
		s.t.Errorf("want %q in:\n%s", part, out)
	}
}

func (s *shell) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// files returns the content of every file, temporary ones and the home folder's included.
func (s *shell) files() map[string]string {
	s.t.Helper()
	files, folder := map[string]string{}, os.DirFS(s.dir)
	s.check(fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(folder, path)
		files[path] = string(content)
		return err
	}))
	return files
}

// startImport returns once the import holds the store and has read more than a pipe can buffer.
func (s *shell) startImport(lines string) (*exec.Cmd, io.Writer, *bytes.Buffer) {
	s.t.Helper()
	cmd, out := s.command("import"), &bytes.Buffer{}
	cmd.Stdout, cmd.Stderr = out, out
	input, err := cmd.StdinPipe()
	s.check(err)
	s.check(cmd.Start())
	_, err = io.WriteString(input, lines+strings.Repeat(strings.Repeat(" ", 1023)+"\n", 1024))
	s.check(err)
	return cmd, input, out
}

func numbered(prefix string, n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintln(&b, prefix, i)
	}
	return b.String()
}

func TestNoContentInAnythingWritten(t *testing.T) {
	const chat = `{"id":"1","speaker":"archduchess","text":"Marmalades were fermenting"}
{"speaker":"archduchess","text":"the zeppelin departs"}`
	for _, store := range []string{"embedded", "postgres"} {
		t.Run(store, func(t *testing.T) {
			s, url := newShell(t), ""
			if store == "postgres" {
				url = pgtest.Database(t)
				s.run(0, "", "init", "--postgres", url, "--custody", "env:SEALDEX_KEK")
				config := s.files()["sealdex.toml"] + "[cache]\ndir = 'cache'\n"
				s.check(os.WriteFile(filepath.Join(s.dir, "sealdex.toml"), []byte(config), 0o600))
			} else {
				s.run(0, "", "init")
			}
			s.run(0, chat, "import", "--thread", "speaker")
			s.wants(s.run(0, "", "search", "ferments", "--tag", "speaker=archduchess"), "Marmalades")

			written := s.files()
			if url != "" {
				written["the dump"] = string(pgtest.Dump(t, url))
			}
			for name, content := range written {
				for _, stem := range []string{"armalad", "ferment", "zeppelin", "depart", "archduch"} {
					if strings.Contains(content, stem) || strings.Contains(content, fmt.Sprintf("%x", stem)) {
						t.Errorf("%s holds %q", name, stem)
					}
				}
			}
		})
	}
}

func TestWrongKeyOrInstanceChangesNothing(t *testing.T) {
	s := newShell(t)
	s.run(0, "", "init", "--instance", "acme", "--custody", "env:SEALDEX_KEK")
	// A kill leaves a log to recover, which is when opening is most tempted to write.
	importing, _, _ := s.startImport("first\nsecond\n")
	s.check(importing.Process.Kill())
	_ = importing.Wait()

	config := s.files()["sealdex.toml"]
	for from, to := range map[string]string{"env:SEALDEX_KEK": "env:OTHER_KEK", "env:SEALDEX_": "file:missing", "acme": "other"} {
		s.check(os.WriteFile(filepath.Join(s.dir, "sealdex.toml"), []byte(strings.Replace(config, from, to, 1)), 0o600))
		before := s.files()
		s.wants(s.run(1, "more", "import"), "recovery required")
		if !maps.Equal(before, s.files()) {
			t.Errorf("%s changed a file", to)
		}
	}
}

func TestStoreInUseThenInterrupt(t *testing.T) {
	s := newShell(t)
	s.run(0, "", "init")
	importing, _, out := s.startImport("first\nsecond\n")
	s.wants(s.run(1, "", "status"), "in use")

	s.check(importing.Process.Signal(os.Interrupt))
	if _ = importing.Wait(); importing.ProcessState.ExitCode() != exitInterrupted {
		t.Errorf("ended with %v", importing.ProcessState)
	}
	s.wants(out.String(), "interrupted\nImported 2 records from it")
	s.wants(s.run(0, "", "search", "second"), "second")
}

func TestKillDuringImportLosesNothingAcknowledged(t *testing.T) {
	s := newShell(t)
	s.run(0, "", "init")
	const acknowledged, more = 50, 1500
	s.run(0, numbered("kept", acknowledged), "import")
	before := s.run(0, "", "export")

	importing, input, _ := s.startImport(numbered("more", more))
	go func() { _, _ = io.WriteString(input, "the last line is cut sh") }()
	time.Sleep(time.Duration(os.Getpid()%300) * time.Millisecond) // any moment must do
	s.check(importing.Process.Kill())
	_ = importing.Wait()

	s.run(0, "", "verify")
	s.run(0, numbered("more", more), "import")
	after := s.run(0, "", "export")
	for line := range strings.Lines(before) {
		s.wants(after, line)
	}
	if got := strings.Count(after, "\n"); got != acknowledged+more {
		t.Errorf("%d records after the import was run again", got)
	}
}

func TestClosedPipeEndsQuietly(t *testing.T) {
	s := newShell(t)
	s.run(0, "", "init")
	s.run(0, numbered(strings.Repeat(".", 4000), 100), "import")
	for args, status := range map[string]int{"export": 0, "backup -": 1} {
		var complaints bytes.Buffer
		cmd := s.command(strings.Fields(args)...)
		cmd.Stderr = &complaints
		output, err := cmd.StdoutPipe()
		s.check(cmp.Or(err, cmd.Start()))
		_, err = bufio.NewReader(output).ReadByte()
		s.check(cmp.Or(err, output.Close()))
		_ = cmd.Wait()
		if ended := cmd.ProcessState.Sys().(syscall.WaitStatus); ended.ExitStatus() != status || (complaints.Len() > 0) != (status != 0) {
			t.Errorf("%s: %v, %q", args, cmd.ProcessState, &complaints)
		}
	}
}

func TestInitMakesAPrivateKEKAndNeverReplacesOne(t *testing.T) {
	s := newShell(t)
	s.wants(s.run(0, "", "init", "--instance", "../acme"), "lost for good")
	first := s.files()
	s.run(0, "", "init", "--instance", "../acme", "--config", "second.toml", "--dir", "second")
	keks := 0
	for path, content := range s.files() {
		if filepath.Ext(path) != ".kek" {
			continue
		}
		keks++
		info, err := os.Stat(filepath.Join(s.dir, path))
		s.check(err)
		if info.Mode().Perm() != 0o600 || !strings.HasPrefix(path, "home/") || first[path] != "" && first[path] != content {
			t.Errorf("%s has mode %v, or is misplaced or replaced", path, info.Mode())
		}
	}
	if keks != 2 {
		t.Errorf("two instances have %d KEKs", keks)
	}
}

func TestFailedInitLeavesNothing(t *testing.T) {
	s := newShell(t)
	s.run(0, "", "init", "--config", "first.toml")
	before := s.files()
	for _, c := range []struct {
		args, want string
		status     int
	}{
		{"", "already exists", 1},
		{"--dir first.toml/data", "first.toml", 1},
		{"--dir . ", "with the data", 2},
		{"--dir new --custody env:UNSET", "UNSET", 1},
		{"--dir new --custody=", "is empty", 2},
		{"--postgres postgres://localhost/x", "needs --custody", 2},
		{"--postgres postgres://u:hunter2@127.0.0.1:port/x --custody env:SEALDEX_KEK", "invalid", 1},
	} {
		out := s.run(c.status, "", append([]string{"init"}, strings.Fields(c.args)...)...)
		if s.wants(out, c.want); strings.Contains(out, "hunter2") || !maps.Equal(before, s.files()) {
			t.Errorf("init %s showed a password or left a file:\n%s", c.args, out)
		}
	}
}
