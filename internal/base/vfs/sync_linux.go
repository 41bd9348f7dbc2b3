package vfs

import (
	"os"
	"syscall"
)

// syncData leaves the modification time unsynced, which spares a commit of the file system's journal.
func syncData(file *os.File) error {
	for {
		if err := syscall.Fdatasync(int(file.Fd())); err != syscall.EINTR {
			return os.NewSyscallError("fdatasync", err)
		}
	}
}
