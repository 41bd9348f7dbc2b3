//go:build !linux

package testenv

import (
	"os/exec"
	"syscall"
)

// Tether does nothing here: only Linux can signal a process when its parent dies.
func Tether(*exec.Cmd, syscall.Signal) {}

// Unprivileged makes cmd run in dir.
func Unprivileged(cmd *exec.Cmd, dir string) error {
	cmd.Dir = dir
	return nil
}
