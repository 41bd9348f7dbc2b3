package crash

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/internal/base/vfs"
)

// playUntilFailure returns the last step that was acknowledged.
func (steps history) playUntilFailure(h *host, from int) (acknowledged int, err error) {
	for acknowledged = from; acknowledged+1 < len(steps); acknowledged++ {
		if err := steps[acknowledged+1].run(h); err != nil {
			return acknowledged, err
		}
	}
	return acknowledged, nil
}

func TestAnyCallMayFail(t *testing.T) {
	t.Parallel()
	failed := map[vfs.Op]int{}
	for seed := range uint64(share(4, 500)) {
		steps, h := newHistory(seed, len(rounds)), create(t, t.TempDir())
		var calls atomic.Int64
		var op atomic.Value
		failAt := 1 + rand.New(rand.NewPCG(seed, 3)).Int64N(150)
		stop := vfs.Intercept(h.dir, func(c vfs.Call) error {
			if calls.Add(1) != failAt {
				return nil
			}
			op.Store(c.Op)
			return syscall.EIO
		})
		acknowledged, err := steps.playUntilFailure(h, 0)
		if err != nil && !errors.Is(err, engine.ErrUnavailable) {
			t.Fatalf("seed %d, %s: a failed %v gave %v", seed, steps.describe(acknowledged), op.Load(), err)
		}
		_ = h.Close()
		stop()
		if _, err := steps.recovers(h.dir, acknowledged); err != nil {
			t.Fatalf("seed %d, %s, with a failed %v: %v", seed, steps.describe(acknowledged), op.Load(), err)
		}
		if op, ok := op.Load().(vfs.Op); ok {
			failed[op]++
		}
	}
	t.Logf("failed calls: %v", failed)
}

func TestAFailedSyncStopsWritesAndSaysSo(t *testing.T) {
	t.Parallel()
	steps, h := newHistory(0, 8), create(t, t.TempDir())
	acknowledged, err := steps.playUntilFailure(h, 0)
	ok(t, errors.Join(err, h.chats().Flush(ctx)))
	stop := vfs.Intercept(h.dir, func(c vfs.Call) error {
		if c.Op == vfs.Sync {
			return syscall.EIO
		}
		return nil
	})
	first := h.chats().Delete(ctx, "absent")
	stop()
	for _, err := range []error{first, h.chats().Delete(ctx, "id-1"), h.Health(ctx)} {
		if !errors.Is(err, engine.ErrUnavailable) || !strings.Contains(err.Error(), "writes have stopped") {
			t.Fatalf("got %v", err)
		}
	}
	_, err = steps.check(h, acknowledged)
	ok(t, err)
}

// playOnAFullDisk fills the disk before some steps. Those fail or succeed whole, searches go on,
// and once there is room again so do writes, with no restart.
func playOnAFullDisk(t *testing.T, dir string, seed uint64, fill func() (free func())) (refused int) {
	steps, h := newHistory(seed, share(1, 3)*len(rounds)), create(t, dir)
	for at := 0; at+1 < len(steps); at++ {
		s := steps[at+1]
		if s.name == "restart" {
			ok(t, s.run(h))
			continue
		}
		free := fill()
		err := s.run(h)
		if err == nil {
			free()
			continue
		}
		// A read that cannot be audited does not pass on the cause.
		if refused++; !errors.Is(err, engine.ErrUnavailable) || s.name != "read" && !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("seed %d, %s: %v", seed, steps.describe(at), err)
		}
		reached, err := steps.check(h, at)
		if free(); err == nil && reached == at {
			err = s.run(h)
		}
		if err != nil {
			t.Fatalf("seed %d, %s: %v", seed, steps.describe(at), err)
		}
	}
	ok(t, h.Close())
	_, err := steps.recovers(dir, len(steps)-1)
	ok(t, err)
	return refused
}

func TestAFullDisk(t *testing.T) {
	t.Parallel()
	refused := 0
	for seed := range uint64(share(1, 10)) {
		dir := t.TempDir()
		refused += playOnAFullDisk(t, dir, seed, func() func() {
			return vfs.Intercept(dir, func(c vfs.Call) error {
				info, err := os.Stat(c.Path)
				grows := c.Op == vfs.Write && err == nil && c.Offset+int64(len(c.Data)) > info.Size()
				if grows || c.Op == vfs.Allocate || c.Op == vfs.Create || c.Op == vfs.Commit {
					return syscall.ENOSPC
				}
				return nil
			})
		})
	}
	if t.Logf("%d steps were refused", refused); refused == 0 {
		t.Fail()
	}
}

func TestARealFullDisk(t *testing.T) {
	volume := os.Getenv("SEALDEX_SMALL_DISK")
	if volume == "" {
		t.Skip("set SEALDEX_SMALL_DISK to an empty file system of about 64 MiB, which this test fills")
	}
	refused := 0
	for seed := range uint64(share(1, 10)) {
		dir, ballast, random := filepath.Join(volume, "data"), filepath.Join(volume, "ballast"), rand.New(rand.NewPCG(seed, 4))
		refused += playOnAFullDisk(t, dir, seed, func() func() {
			if err := os.WriteFile(ballast, make([]byte, 128<<20), vfs.Mode); !errors.Is(err, syscall.ENOSPC) {
				t.Fatalf("the disk did not fill: %v", err)
			}
			info, err := os.Stat(ballast)
			ok(t, err)
			ok(t, os.Truncate(ballast, info.Size()-4096*random.Int64N(6))) // so that writes get part of the way
			return func() { ok(t, os.Remove(ballast)) }
		})
		ok(t, os.RemoveAll(dir))
	}
	if t.Logf("%d steps were refused", refused); refused == 0 {
		t.Fail()
	}
}
