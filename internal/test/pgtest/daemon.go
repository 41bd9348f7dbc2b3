package pgtest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/sealdex/sealdex/internal/test/testenv"
)

const startTimeout = 90 * time.Second

// daemon is a server process. No goroutine waits on it, so a leak check may run beside it.
type daemon struct {
	cmd *exec.Cmd
}

// startDaemon runs cmd in dir, with its log there, and returns once it is ready.
func startDaemon(cmd *exec.Cmd, dir string, ready func() bool) (*daemon, error) {
	if err := testenv.Unprivileged(cmd, dir); err != nil {
		return nil, err
	}
	testenv.Tether(cmd, syscall.SIGQUIT)
	log, err := os.OpenFile(logPath(dir), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	// The servers print nothing to standard output, so a read of it ends only when they exit.
	alive, held, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer alive.Close()
	cmd.Stdout, cmd.Stderr = held, log
	err = cmd.Start()
	held.Close()
	if err != nil {
		return nil, err
	}
	d := &daemon{cmd}
	for deadline := time.Now().Add(startTimeout); time.Now().Before(deadline); {
		if ready() {
			return d, nil
		}
		_ = alive.SetReadDeadline(time.Now().Add(10 * time.Millisecond))
		if _, err := alive.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
			break
		}
	}
	d.stop(syscall.SIGQUIT)
	output, _ := os.ReadFile(logPath(dir))
	return nil, fmt.Errorf("%s did not start:\n%s", cmd.Path, output)
}

// stop signals the process and waits for it. A nil daemon has already stopped.
func (d *daemon) stop(signal syscall.Signal) {
	if d == nil {
		return
	}
	if d.cmd.Process.Signal(signal) != nil {
		_ = d.cmd.Process.Kill()
	}
	_ = d.cmd.Wait()
}

func logPath(dir string) string { return filepath.Join(dir, "server.log") }
