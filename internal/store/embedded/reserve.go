package embedded

import (
	"errors"
	"io/fs"
	"sync"
	"syscall"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/vfs"
	"github.com/sealdex/sealdex/internal/store/embedded/boltfile"
)

// Deleting needs room: the log grows by the edits, and a checkpoint writes new pages before it frees
// the old. So that a full disk is no trap, the store holds that room in a file of its own. A write that
// adds content is refused unless the reserve is whole. One that adds none is essential, and may spend it.
//
// A checkpoint may spend all but minReserve, so deletes can still be logged after one that has failed.
const (
	minReserve = 512 << 10
	// maxCopyReserve bounds the part that is for the pages which a checkpoint copies.
	maxCopyReserve = 64 << 20
	// reserveStep is how much the reserve grows at a time.
	reserveStep = 256 << 10
	// healthyRoom is the free space, beyond the reserve, below which the disk counts as full.
	healthyRoom = 1 << 20
)

type reserve struct {
	path string

	// mu is held while the room is lent, and guards the rest.
	mu   sync.Mutex
	file *vfs.File // nil until it is first needed
	need int64     // as of the last write
	size int64     // as allocated by this process, since a copy of the folder may have holes
}

// reserveFor is the room in which the tip, with so many more bytes of log, could be checkpointed and
// records deleted from it.
func (s *Store) reserveFor(more int) int64 {
	used, _ := s.file.Usage()
	need := minReserve + 2*int64(s.tip.logged+more) + min(used/2, maxCopyReserve)
	return (need + reserveStep - 1) / reserveStep * reserveStep
}

// ensure makes the reserve at least so large.
func (r *reserve) ensure(need int64) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.need = need
	return r.resize(max(r.size, need))
}

// trim gives back what the reserve holds beyond need. Holding too much does no harm, so it cannot fail.
func (r *reserve) trim(need int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.need = need
	if r.size > need {
		_ = r.resize(need)
	}
}

func (r *reserve) resize(size int64) (err error) {
	if size == r.size && size > 0 {
		return nil
	}
	if r.file == nil {
		r.file, err = vfs.OpenFile(r.path)
		if errors.Is(err, fs.ErrNotExist) {
			r.file, err = vfs.CreateFile(r.path)
		}
	}
	switch {
	case err != nil:
	case size <= r.size:
		err = r.file.Truncate(size)
	default:
		err = r.file.Allocate(r.size, size)
	}
	if err == nil {
		r.size = size
	}
	return boltfile.Unavailable(err)
}

// refill takes back as much of the need as the disk has, before anything else can.
func (r *reserve) refill() {
	for step := r.need; step >= 4096; step /= 2 {
		_ = r.resize(max(r.size, min(r.size+step, r.need)))
	}
}

// withReserve runs work, and while the disk is too full for it, again with more of the reserve freed,
// down to keep bytes. It frees little at first, since another process may take whatever is free.
func (s *Store) withReserve(keep int64, work func() error) error {
	err := work()
	wantsRoom := func() bool { return vfs.IsFull(err) && s.Stopped() == nil }
	if !wantsRoom() {
		return err
	}
	r := &s.reserve
	r.mu.Lock()
	defer r.mu.Unlock()
	defer r.refill()
	for step := int64(reserveStep); wantsRoom(); step *= 4 {
		last := r.size-step <= keep
		if r.resize(min(r.size, max(keep, r.size-step))) != nil {
			break
		}
		err = work()
		if last {
			break
		}
	}
	return err
}

// checkRoom fails when the disk has no room for the reserve and for more writes.
func (r *reserve) checkRoom() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	whole := max(r.size, r.need)
	err := r.resize(whole)
	if err == nil {
		// A failed allocation may have taken some blocks, so the file is cut back either way.
		err = errors.Join(r.resize(whole+healthyRoom), r.file.Truncate(whole))
		r.size = whole
	}
	if vfs.IsFull(err) {
		return base.Errorf(base.ErrUnavailable, "the disk is full (%w); make room, or delete, purge or drop, which still work", syscall.ENOSPC)
	}
	return boltfile.Unavailable(err)
}

func (r *reserve) close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.file == nil {
		return nil
	}
	return boltfile.Unavailable(r.file.Close())
}
