package vfs

import (
	"errors"
	"os"
	"syscall"
)

func allocate(file *os.File, start, end int64) error {
	for {
		err := syscall.Fallocate(int(file.Fd()), 0, start, end-start)
		if !errors.Is(err, syscall.EINTR) {
			return os.NewSyscallError("fallocate", err)
		}
	}
}
