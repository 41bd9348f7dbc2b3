package kmstest

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/sealdex/sealdex/internal/test/testenv"
)

// Tool builds a program of the module in tools, and returns its path in Go's build cache.
func Tool(t testing.TB, name string) string {
	t.Helper()
	_, source, _, _ := runtime.Caller(0)
	var complaints bytes.Buffer
	build := exec.Command("go", "tool", "-n", name)
	build.Dir, build.Stderr = filepath.Join(filepath.Dir(source), "tools"), &complaints
	path, err := build.Output()
	if err != nil {
		t.Logf("building %s: %v\n%s", name, err, &complaints)
		testenv.Skip(t, name)
	}
	return strings.TrimSpace(string(path))
}

// server is a process that all of a package's tests share.
type server struct {
	mu      sync.Mutex
	address string
	dir     string
	cmd     *exec.Cmd
	exited  chan struct{}
}

// start returns the server's address, and launches it if need be.
func (s *server) start(t testing.TB, command func(port int, dir string) *exec.Cmd, ready func(address string) bool) string {
	t.Helper()
	if hidden == nil {
		t.Fatal("call kmstest.Main from TestMain")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	// Another process may take the port between its choice and its use.
	for attempt := 1; s.address == ""; attempt++ {
		s.stop()
		if err := s.launch(t, command, ready); attempt == 3 {
			check(t, err)
		}
	}
	return s.address
}

func (s *server) launch(t testing.TB, command func(port int, dir string) *exec.Cmd, ready func(address string) bool) (err error) {
	if s.dir, err = os.MkdirTemp("", "kmstest"); err != nil {
		return err
	}
	port := testenv.FreePort(t)
	cmd := command(port, s.dir)
	output, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		return err
	}
	defer output.Close()
	cmd.Stdout, cmd.Stderr = output, output
	testenv.Tether(cmd, syscall.SIGKILL)
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	s.cmd, s.exited = cmd, exited
	go func() {
		_ = cmd.Wait() // it is killed in the end
		close(exited)
	}()

	address := fmt.Sprintf("http://127.0.0.1:%d", port)
	for deadline := time.After(time.Minute); !ready(address); {
		select {
		case <-time.After(20 * time.Millisecond):
			continue
		case <-exited:
		case <-deadline:
		}
		return fmt.Errorf("%s did not start:\n%s", cmd.Path, s.log())
	}
	s.address = address
	return nil
}

func (s *server) log() string {
	text, _ := os.ReadFile(filepath.Join(s.dir, "log"))
	return string(text)
}

func (s *server) stop() {
	if s.cmd != nil {
		_ = s.cmd.Process.Kill()
		<-s.exited
	}
	_ = os.RemoveAll(s.dir)
	s.cmd, s.dir = nil, ""
}
