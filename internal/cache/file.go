package cache

import (
	"encoding/binary"
	"errors"
	"os"
	"runtime/debug"
	"slices"
	"time"

	"github.com/google/uuid"
	bolt "go.etcd.io/bbolt"
)

// The file has a bucket for each segment, named by its 16-byte ID:
//
//	"about"                   size, then order of arrival: two big-endian uint64s
//	big-endian uint32, 0...   the sealed segment, in chunks
//
// Chunks keep bbolt's allocations small and alike, so that freed pages can be used again.
const chunkBytes = 16<<10 - 64

var aboutKey = []byte("about")

var errDamaged = errors.New("the file is damaged")

// lockWait is short because a process that holds the file keeps it for as long as it runs.
const lockWait = 100 * time.Millisecond

// A file is a bbolt database whose panics and memory faults are errors.
type file struct {
	db       *bolt.DB
	handle   *os.File
	maxBytes int64
	// wrecked says that bbolt has panicked, and so may hold its own locks for good.
	wrecked bool
}

func openFile(path string, maxBytes int64) (*file, error) {
	f := &file{maxBytes: maxBytes}
	err := f.guard(func() (err error) {
		f.db, err = bolt.Open(path, 0o600, &bolt.Options{
			Timeout: lockWait, MaxSize: int(maxBytes), NoSync: true, NoStatistics: true, PageSize: 4096,
			OpenFile: func(name string, flag int, mode os.FileMode) (_ *os.File, err error) {
				f.handle, err = os.OpenFile(name, flag, mode)
				return f.handle, err
			},
		})
		return err
	})
	if err != nil {
		f.close()
		return nil, err
	}
	f.db.AllocSize = chunkBytes
	return f, nil
}

// guard runs work, which reads memory that is mapped from a file that anyone may have cut short.
func (f *file) guard(work func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			f.wrecked, err = true, errDamaged
		}
	}()
	return work()
}

func (f *file) close() {
	if f.db != nil && !f.wrecked {
		_ = f.guard(f.db.Close)
	}
	if f.wrecked {
		// Its mapping cannot be undone, and would keep the disk space after the file is removed.
		_ = f.handle.Truncate(0)
		_ = f.handle.Close()
	}
}

func (f *file) view(work func(*bolt.Tx) error) error {
	return f.guard(func() error { return f.db.View(work) })
}

func (f *file) update(work func(*bolt.Tx) error) error {
	return f.guard(func() error { return f.db.Update(work) })
}

func (f *file) list() (map[uuid.UUID]entry, error) {
	entries := map[uuid.UUID]entry{}
	return entries, f.view(func(tx *bolt.Tx) error {
		if tx.Size() > f.maxBytes {
			return errors.New("the file is larger than its limit")
		}
		return tx.ForEach(func(name []byte, segment *bolt.Bucket) error {
			about := segment.Get(aboutKey)
			if len(name) != len(uuid.Nil) || len(about) != 16 || binary.BigEndian.Uint64(about) > uint64(f.maxBytes) {
				return errDamaged
			}
			entries[uuid.UUID(name)] = entry{size: int64(binary.BigEndian.Uint64(about)), used: binary.BigEndian.Uint64(about[8:])}
			return nil
		})
	})
}

func (f *file) get(id uuid.UUID, size int64) ([]byte, error) {
	sealed := make([]byte, size)
	return sealed, f.view(func(tx *bolt.Tx) error {
		segment, n := tx.Bucket(id[:]), 0
		if segment == nil {
			return errDamaged
		}
		for chunk := range slices.Chunk(sealed, chunkBytes) {
			stored := segment.Get(chunkKey(n))
			if len(stored) != len(chunk) {
				return errDamaged
			}
			copy(chunk, stored)
			n++
		}
		return nil
	})
}

func (f *file) put(id uuid.UUID, e entry, sealed []byte) error {
	return f.update(func(tx *bolt.Tx) error {
		segment, err := tx.CreateBucket(id[:])
		if err != nil {
			return err
		}
		n := 0
		for chunk := range slices.Chunk(sealed, chunkBytes) {
			if err := segment.Put(chunkKey(n), chunk); err != nil {
				return err
			}
			n++
		}
		return segment.Put(aboutKey, binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(e.size)), e.used))
	})
}

func (f *file) remove(id uuid.UUID) error {
	return f.update(func(tx *bolt.Tx) error { return tx.DeleteBucket(id[:]) })
}

func chunkKey(n int) []byte { return binary.BigEndian.AppendUint32(nil, uint32(n)) }
