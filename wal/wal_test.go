package wal

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/vfs"
	"github.com/sealdex/sealdex/internal/test/expect"
)

var ok, fails = expect.NoError, expect.Error

func create(t testing.TB) (*Log, string) {
	path := filepath.Join(t.TempDir(), "log")
	ok(t, Create(path, 7))
	return recovered(t, path), path
}

// recovered opens a log, which must hold exactly these payloads.
func recovered(t testing.TB, path string, want ...string) *Log {
	t.Helper()
	l, err := Open(path)
	ok(t, err)
	t.Cleanup(func() { _ = l.Close() })
	got, err := l.Recover()
	ok(t, err)
	if !same(got, want) {
		t.Fatalf("recovered %q, want %q", got, want)
	}
	return l
}

func same(got [][]byte, want []string) bool {
	return slices.EqualFunc(got, want, func(a []byte, b string) bool { return string(a) == b })
}

// commit writes the payloads as one group.
func commit(l *Log, payloads ...string) (err error) {
	var position Position
	for _, payload := range payloads {
		if position, err = l.Append([]byte(payload)); err != nil {
			return err
		}
	}
	return l.Sync(position)
}

func read(t testing.TB, path string) []byte {
	b, err := os.ReadFile(path)
	ok(t, err)
	return b
}

func fileOf(t testing.TB, b []byte) string {
	path := filepath.Join(t.TempDir(), "log")
	ok(t, os.WriteFile(path, b, vfs.Mode))
	return path
}

func TestWaitersShareASync(t *testing.T) {
	l, path := create(t)
	syncs, entered, proceed := 0, make(chan struct{}), make(chan struct{})
	defer vfs.Intercept(filepath.Dir(path), func(c vfs.Call) error {
		if c.Op == vfs.Sync {
			if syncs++; syncs == 1 {
				close(entered)
				<-proceed
			}
		}
		return nil
	})()
	var wg sync.WaitGroup
	var want []string
	for i := range 20 {
		want = append(want, fmt.Sprint("payload ", i))
		position, err := l.Append([]byte(want[i]))
		ok(t, err)
		wg.Go(func() {
			if err := l.Sync(position); err != nil {
				t.Error(err)
			}
		})
		<-entered
	}
	close(proceed)
	wg.Wait()
	if syncs != 2 {
		t.Fatalf("20 writers made %d syncs, want one for the first and one for the rest", syncs)
	}
	recovered(t, fileOf(t, read(t, path)), want...)
}

func TestEveryFlippedBitIsHarmlessOrCorrupt(t *testing.T) {
	l, path := create(t)
	want := []string{"first", "second of a group", "third", "the last, with no Close"}
	ok(t, errors.Join(commit(l, want[0]), commit(l, want[1:3]...), commit(l, want[3])))
	file, caught := read(t, path)[:l.end+2*frameHeader], 0
	for bit := range 8 * len(file) {
		if at := bit / 8; at < firstFrame && at%blockSize >= headerSize {
			continue
		}
		file[bit/8] ^= 1 << (bit % 8)
		h, _, err := decodeHeaders(file)
		if err != nil || h != l.header {
			t.Fatalf("bit %d: the header is %v, %v", bit, h, err)
		}
		if got, _, err := decodeFrames(file[firstFrame:], h.salt); errors.Is(err, base.ErrCorrupt) {
			caught++
		} else if !same(got, want) {
			t.Fatalf("bit %d: recovered %q, %v", bit, got, err)
		}
		file[bit/8] ^= 1 << (bit % 8)
	}
	if least := 8 * len(want) * frameHeader; caught < least {
		t.Fatalf("only %d flips were caught, of at least %d in frames", caught, least)
	}
}

func TestDamageLeavesTheFileAlone(t *testing.T) {
	l, path := create(t)
	ok(t, commit(l, "only"))
	file := read(t, path)
	file[firstFrame+frameHeader]++
	path = fileOf(t, file)
	l, err := Open(path)
	ok(t, err)
	_, err = l.Recover()
	fails(t, err, base.ErrCorrupt)
	fails(t, commit(l, "more"), base.ErrInvalid)
	ok(t, l.Close())
	if !bytes.Equal(read(t, path), file) {
		t.Fatal("the file has changed")
	}
}

func TestATornGroupIsCutOffForGood(t *testing.T) {
	l, path := create(t)
	ok(t, commit(l, "synced"))
	torn := l.end
	var file []byte
	stop := vfs.Intercept(filepath.Dir(path), func(c vfs.Call) error {
		if c.Op == vfs.Sync {
			file = read(t, path)
		}
		return nil
	})
	ok(t, commit(l, "torn", "whole, but after it"))
	stop()
	file[torn+frameHeader] = 0

	path = fileOf(t, file)
	l = recovered(t, path, "synced")
	// Without its witness, a frame of the torn one's size ends just where the whole one began.
	defer vfs.Intercept(filepath.Dir(path), func(c vfs.Call) error {
		if c.Op == vfs.Sync {
			file = read(t, path)
		}
		return nil
	})()
	ok(t, commit(l, "next"))
	recovered(t, fileOf(t, file), "synced", "next")
}

func TestAPayloadThatHoldsFramesIsNoFrame(t *testing.T) {
	l, path := create(t)
	inner := frame{synced: 1 << 40, payload: []byte("inner")}.appendTo(nil, l.header.salt, firstFrame)
	ok(t, commit(l, string(inner)))
	file := read(t, path)[:l.end]
	file[firstFrame]++
	recovered(t, fileOf(t, file))
}

func TestAFailedSyncStopsWrites(t *testing.T) {
	l, path := create(t)
	ok(t, commit(l, "before"))
	stop := vfs.Intercept(filepath.Dir(path), func(c vfs.Call) error {
		if c.Op == vfs.Sync {
			return syscall.EIO
		}
		return nil
	})
	fails(t, commit(l, "uncertain"), syscall.EIO)
	stop()
	for _, err := range []error{commit(l, "refused"), l.Sync(2), l.Reset(8), l.Close()} {
		fails(t, err, base.ErrUnavailable)
		fails(t, err, syscall.EIO)
	}
	ok(t, l.Sync(1))
	ok(t, commit(recovered(t, path, "before", "uncertain"), "after"))
}

func TestAFullDiskRefusesOnlyWhileItIsFull(t *testing.T) {
	l, path := create(t)
	stop := vfs.Intercept(filepath.Dir(path), func(vfs.Call) error { return syscall.ENOSPC })
	fails(t, commit(l, "refused"), syscall.ENOSPC)
	stop()
	ok(t, commit(l, "accepted"))
	ok(t, l.Close())
	recovered(t, path, "accepted")
}

func TestResetSurvivesACrashAtEachStep(t *testing.T) {
	l, path := create(t)
	ok(t, commit(l, "old"))
	var files [][]byte
	stop := vfs.Intercept(filepath.Dir(path), func(c vfs.Call) error {
		file := read(t, path)
		if files = append(files, file); c.Op == vfs.Write {
			torn := bytes.Clone(file)
			copy(torn[c.Offset:], c.Data[:len(c.Data)-6])
			files = append(files, torn)
		}
		return nil
	})
	ok(t, l.Reset(8))
	stop()
	for _, file := range append(files, read(t, path)) {
		h, _, err := decodeHeaders(file)
		ok(t, err)
		path, want := fileOf(t, file), map[uint64][]string{7: {"old"}}[h.checkpoint]
		ok(t, recovered(t, path, want...).Close())
		if _, stale, _ := decodeHeaders(read(t, path)); stale != nil {
			t.Fatal("recovery left one copy of the header stale")
		}
	}
	if size := len(read(t, path)); size != firstFrame {
		t.Fatalf("the log keeps %d bytes after a reset", size)
	}
}

func TestRefusals(t *testing.T) {
	l, path := create(t)
	fails(t, Create(path, 1), os.ErrExist)
	fails(t, commit(l, ""), base.ErrInvalid)
	_, err := l.Recover()
	fails(t, err, base.ErrInvalid)
	ok(t, errors.Join(l.Close(), l.Close()))
	fails(t, commit(l, "late"), base.ErrInvalid)

	file := read(t, path)
	_, err = Open(fileOf(t, file[:firstFrame-1]))
	fails(t, err, base.ErrCorrupt)
	le.PutUint32(file[8:], version+1)
	le.PutUint32(file[28:], crc32.Checksum(file[:28], castagnoli))
	_, err = Open(fileOf(t, file))
	fails(t, err, base.ErrNewerFormat)
}
