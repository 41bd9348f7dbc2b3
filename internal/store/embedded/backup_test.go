package embedded

import (
	"bytes"
	"io"
	"maps"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/vfs"
	"github.com/sealdex/sealdex/internal/store"
)

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(b []byte) (int, error) { return f(b) }

func restored(t *testing.T, backup io.Reader) *Store {
	dir := filepath.Join(t.TempDir(), "new", "data")
	ok(t, Restore(ctx, dir, backup))
	s := open(t, dir)
	ok(t, s.Check(ctx))
	return s
}

func TestBackupIsOfOneMomentAndHoldsUpNoWrite(t *testing.T) {
	s := furnished(t)
	putMany(t, s, 0, 4000, 3)
	want, version := answers(t, s), 3
	var backup bytes.Buffer
	ok(t, s.Backup(ctx, writerFunc(func(b []byte) (int, error) {
		version++
		putMany(t, s, 0, 4000, version)
		ok(t, s.UpdateKeys(ctx, destroy))
		ok(t, s.checkpointNow())
		return backup.Write(b)
	})))
	if missing := compare(t, answers(t, restored(t, &backup)), want); missing > 0 || version < 6 {
		t.Fatalf("%d answers are missing after %d rounds of writes", missing, version-3)
	}
	ok(t, s.checkpointNow())
	if len(s.withheld) > 0 {
		t.Fatal("the garbage that waited for the backup is still there")
	}
	ok(t, s.Check(ctx))
}

func TestBackupOfAFullDisk(t *testing.T) {
	s := furnished(t)
	putMany(t, s, 10, 300, 8)
	ok(t, s.Write(ctx, chats, []store.Write{{ID: "id-0001"}}))
	defer vfs.Intercept(s.dir, func(vfs.Call) error { return syscall.ENOSPC })()
	var backup bytes.Buffer
	ok(t, s.Backup(ctx, &backup))
	copied := restored(t, &backup)
	ok(t, copied.Vacuum(ctx))
	if !maps.Equal(records(t, copied), records(t, s)) {
		t.Fatal("the records differ")
	}
}

func TestBackupReportsItsWriterAndClose(t *testing.T) {
	s := create(t)
	putMany(t, s, 0, 4000, 0)
	fails(t, s.Backup(ctx, writerFunc(func([]byte) (int, error) { return 0, io.ErrClosedPipe })), io.ErrClosedPipe)
	fails(t, s.Backup(ctx, writerFunc(func(b []byte) (int, error) { return len(b), s.Close() })), errClosed)
}

func TestRestoreRefusesDamageAndLeavesNothing(t *testing.T) {
	s := create(t)
	putMany(t, s, 0, 2, 0)
	var buffer bytes.Buffer
	ok(t, s.Backup(ctx, &buffer))
	backup, dir, stride := buffer.Bytes(), t.TempDir(), 23
	if soak {
		stride = 1
	}
	refuse := func(damaged []byte) {
		t.Helper()
		fails(t, Restore(ctx, dir, bytes.NewReader(damaged)), base.ErrCorrupt)
		files := capture(t, dir)
		if delete(files, lockName); len(files) > 0 {
			t.Fatal("a refused backup has left files")
		}
	}
	for at := 0; at < len(backup); at += stride {
		flipped := bytes.Clone(backup)
		flipped[at] ^= 1 << (at % 8)
		refuse(flipped)
		refuse(backup[:at])
	}
	refuse(append(bytes.Clone(backup), 0))
	ok(t, Restore(ctx, dir, bytes.NewReader(backup)))
	fails(t, Restore(ctx, dir, bytes.NewReader(backup)), base.ErrAlreadyExists)

	dir = t.TempDir()
	ok(t, os.WriteFile(filepath.Join(dir, "notes.txt"), nil, vfs.Mode))
	fails(t, Restore(ctx, dir, bytes.NewReader(backup)), base.ErrAlreadyExists)
}
