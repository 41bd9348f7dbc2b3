package testenv

import (
	"os"
	"os/exec"
	"syscall"
)

// nobody is the user and group that Linux reserves for owning nothing.
const nobody = 65534

// Tether has the kernel signal cmd's process when this one dies, so that a test which panics or
// times out leaves no server behind.
func Tether(cmd *exec.Cmd, signal syscall.Signal) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Pdeathsig = signal
}

// Unprivileged makes cmd run in dir, and under root gives both to another user: Postgres and
// PgBouncer refuse to run as root.
func Unprivileged(cmd *exec.Cmd, dir string) error {
	cmd.Dir = dir
	if os.Geteuid() != 0 {
		return nil
	}
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	return os.Chown(dir, nobody, nobody)
}
