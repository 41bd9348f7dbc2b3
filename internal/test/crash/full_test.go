package crash

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base/vfs"
)

// fillSimulated makes dir's disk hold exactly what is in it now. Whatever its files give back can
// be used again. A commit of bbolt's, whose size is not known beforehand, needs 256 KiB.
func fillSimulated(t *testing.T, dir string) {
	usage := func() (total int64) {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil { // it may have just been removed
				total += info.Size()
			}
		}
		return total
	}
	capacity := usage()
	t.Cleanup(vfs.Intercept(dir, func(c vfs.Call) error {
		var growth int64
		info, err := os.Stat(c.Path)
		switch {
		case c.Op == vfs.Commit:
			growth = 256 << 10
		case err == nil && (c.Op == vfs.Write || c.Op == vfs.Allocate):
			growth = c.Offset + int64(len(c.Data)) - info.Size()
		}
		if growth > 0 && usage()+growth > capacity {
			return syscall.ENOSPC
		}
		return nil
	}))
}

// getOutOfAFullDisk fills the disk again before each deletion, as a neighbour would that takes
// whatever is freed. At the end the store has made room for itself, though nobody else has.
func getOutOfAFullDisk(t *testing.T, dir string, batches int, fill func()) {
	cfg := config(dir)
	// A flush that failed in the background would keep Health failing until the next sweep.
	cfg.Indexes, cfg.Keys = engine.IndexOptions{FlushRecords: math.MaxInt32}, engine.KeyOptions{}
	e, err := engine.Create(ctx, cfg)
	ok(t, err)
	h := &host{e, dir}
	defer func() { _ = h.Close() }()
	day := func(n int) time.Time { return time.Date(2026, 1, n, 0, 0, 0, 0, time.UTC) }
	put := func(ix *engine.Index, batch int) error {
		records := make([]search.Record, 100)
		for i := range records {
			records[i] = search.Record{ID: fmt.Sprint(i, "-", batch), Text: "amber", Time: day(1 + i%4), Data: make([]byte, 2000)}
		}
		return ix.Put(ctx, records...)
	}
	for batch := range batches {
		ok(t, errors.Join(put(h.chats(), batch), put(h.Index("large", "chats"), batch), put(h.Index("large", "chats"), -1-batch)))
	}
	ok(t, errors.Join(h.chats().Flush(ctx), h.Health(ctx)))

	fill()
	for batch := batches; err == nil; batch++ {
		err = put(h.Index("large", "chats"), batch)
	}
	for _, err := range []error{err, h.Health(ctx)} {
		if !errors.Is(err, engine.ErrUnavailable) || !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("on a full disk: %v", err)
		}
	}
	fill()
	ok(t, h.chats().Delete(ctx, "0-0", "3-0"))
	fill()
	ok(t, h.restart())
	fill()
	purged, err := h.chats().Purge(ctx, day(3))
	ok(t, err)
	fill()
	ok(t, h.Index("large", "chats").Drop(ctx))
	ok(t, h.Index("large", "chats").Expunge(ctx))

	ok(t, errors.Join(put(h.chats(), batches), h.Health(ctx), h.restart()))
	_, err = h.Verify(ctx, engine.VerifyOptions{})
	ok(t, err)
	left, err := h.chats().Count(ctx, search.Filter{})
	if err != nil || purged != 50*batches-1 || left != 50*batches-1+100 {
		t.Fatalf("%d records were purged and %d are left: %v", purged, left, err)
	}
}

func TestAFullDiskCanBeEmptied(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	getOutOfAFullDisk(t, dir, 8, func() { fillSimulated(t, dir) })
}

func TestARealFullDiskCanBeEmptied(t *testing.T) {
	volume := os.Getenv("SEALDEX_SMALL_DISK")
	if volume == "" {
		t.Skip("set SEALDEX_SMALL_DISK to an empty file system of about 64 MiB, which this test fills")
	}
	dir, ballast := filepath.Join(volume, "data"), filepath.Join(volume, "ballast")
	for _, batches := range []int{4, 12, 28} {
		file, err := os.Create(ballast)
		ok(t, err)
		getOutOfAFullDisk(t, dir, batches, func() {
			if _, err := io.Copy(file, rand.Reader); !errors.Is(err, syscall.ENOSPC) {
				t.Fatalf("the disk did not fill: %v", err)
			}
		})
		ok(t, errors.Join(file.Close(), os.Remove(ballast), os.RemoveAll(dir)))
	}
}
