// Package vfs is the seam between the embedded store and the disk. Every call that changes a file
// passes through it, so that a test can fail the call, or note what a crash there would leave.
package vfs

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
)

// Op is a way of changing a file.
type Op string

// bbolt makes its own calls, so each of its transactions shows as Commit before and Committed after.
const (
	Create    Op = "create"
	Write     Op = "write"
	Truncate  Op = "truncate"
	Allocate  Op = "allocate"
	Sync      Op = "sync"
	Rename    Op = "rename"
	SyncDir   Op = "sync directory"
	Commit    Op = "commit"
	Committed Op = "committed"
)

// Call is a change that is about to be made.
type Call struct {
	Op     Op
	Path   string
	Offset int64  // of a Write; the new size for Truncate and Allocate
	Data   []byte // of a Write
}

var interceptors sync.Map // directory to func(Call) error

// Intercept runs before ahead of every change within dir, until stop is called. An error from it
// fails the call.
func Intercept(dir string, before func(Call) error) (stop func()) {
	dir = filepath.Clean(dir)
	interceptors.Store(dir, before)
	return func() { interceptors.Delete(dir) }
}

// Announce passes a call to the interceptor of its directory, if there is one.
func Announce(c Call) error {
	before, ok := interceptors.Load(filepath.Dir(c.Path))
	if !ok {
		return nil
	}
	if err := before.(func(Call) error)(c); err != nil {
		return &os.PathError{Op: string(c.Op), Path: c.Path, Err: err}
	}
	return nil
}

// Mode keeps a file from other users.
const Mode = 0o600

// File is a file that is open for reading and writing.
type File struct{ file *os.File }

// CreateFile makes a file that does not exist yet.
func CreateFile(path string) (*File, error) {
	if err := Announce(Call{Op: Create, Path: path}); err != nil {
		return nil, err
	}
	return open(path, os.O_CREATE|os.O_EXCL)
}

// OpenFile opens a file that exists.
func OpenFile(path string) (*File, error) { return open(path, 0) }

func open(path string, flag int) (*File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|flag, Mode)
	if err != nil {
		return nil, err
	}
	return &File{file}, nil
}

func (f *File) ReadAt(p []byte, offset int64) (int, error) { return f.file.ReadAt(p, offset) }

func (f *File) Close() error { return f.file.Close() }

func (f *File) Size() (int64, error) {
	info, err := f.file.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

func (f *File) Write(p []byte, offset int64) error {
	if err := Announce(Call{Op: Write, Path: f.file.Name(), Offset: offset, Data: p}); err != nil {
		return err
	}
	_, err := f.file.WriteAt(p, offset)
	return err
}

var zeros [64 << 10]byte

// Zero overwrites the bytes from start up to end.
func (f *File) Zero(start, end int64) error {
	for ; start < end; start += int64(len(zeros)) {
		if err := f.Write(zeros[:min(end-start, int64(len(zeros)))], start); err != nil {
			return err
		}
	}
	return nil
}

// Allocate gives the file real blocks from start up to end, which is its new size.
func (f *File) Allocate(start, end int64) error {
	if err := Announce(Call{Op: Allocate, Path: f.file.Name(), Offset: end}); err != nil {
		return err
	}
	err := allocate(f.file, start, end)
	if errors.Is(err, errors.ErrUnsupported) {
		// Unlike zeros, these take up room on a file system that compresses.
		_, err = io.CopyN(io.NewOffsetWriter(f.file, start), rand.Reader, end-start)
	}
	return err
}

// IsFull reports whether a call failed for want of space or of quota.
func IsFull(err error) bool {
	const handleDiskFull, diskFull = syscall.Errno(39), syscall.Errno(112)
	if runtime.GOOS == "windows" && (errors.Is(err, handleDiskFull) || errors.Is(err, diskFull)) {
		return true
	}
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

func (f *File) Truncate(size int64) error {
	if err := Announce(Call{Op: Truncate, Path: f.file.Name(), Offset: size}); err != nil {
		return err
	}
	return f.file.Truncate(size)
}

// Sync makes the file's bytes and size durable.
func (f *File) Sync() error {
	if err := Announce(Call{Op: Sync, Path: f.file.Name()}); err != nil {
		return err
	}
	return syncData(f.file)
}

// Replace renames a file within its directory. SyncParent makes that durable.
func Replace(from, to string) error {
	if err := Announce(Call{Op: Rename, Path: to}); err != nil {
		return err
	}
	return os.Rename(from, to)
}

// SyncParent makes the names in the directory that holds path durable.
func SyncParent(path string) error {
	if err := Announce(Call{Op: SyncDir, Path: path}); err != nil {
		return err
	}
	if runtime.GOOS == "windows" {
		return nil // it has no such call
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
