package vfs

import (
	"errors"
	"os"
	"runtime"
)

func syncDir(path string) error {
	if runtime.GOOS == "windows" {
		return nil // it has no such call
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
