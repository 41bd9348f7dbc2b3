package cache

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"go.etcd.io/bbolt"

	"github.com/sealdex/sealdex/internal/store/embedded/boltfile"
)

// The file has one bucket. Its integers are big-endian.
//
//	segment ID                 size and order of arrival as two uint64s, then namespace, 0x00, corpus
//	segment ID, uint32 from 0  the sealed segment, in chunks
//
// bbolt leaves up to four values in a leaf however large they are. Chunks keep leaves to four
// pages, so that what one segment frees suits the next.
const (
	bucketName = "segments"
	pageSize   = 4096
	chunkBytes = pageSize - 48
)

var errDamaged = errors.New("the file is damaged")

// lockWait is short because a process that holds the file keeps it for as long as it runs.
const lockWait = 100 * time.Millisecond

// A file is a bbolt database whose panics and memory faults are errors.
type file struct {
	db       *bbolt.DB
	handle   *os.File
	maxBytes int64
	// wrecked says that bbolt has panicked, and so may hold its own locks for good.
	wrecked bool
}

func openFile(path string, maxBytes int64) (*file, error) {
	f := &file{maxBytes: maxBytes}
	err := f.check(path)
	if err == nil {
		err = f.open(path, false)
	}
	if err == nil {
		f.db.AllocSize = pageSize
		err = f.guard(func() error {
			return f.db.Update(func(tx *bbolt.Tx) error {
				_, err := tx.CreateBucketIfNotExists([]byte(bucketName))
				return err
			})
		})
	}
	if err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

// check keeps from bbolt the damage that no recover can catch, such as pages that form a circle.
// Opening the file to read takes its lock, and touches only the pages that have a checksum.
func (f *file) check(path string) error {
	info, err := os.Stat(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if err == nil {
		err = f.open(path, true)
	}
	if err != nil {
		return err
	}
	defer f.close()
	if info.Size() > f.maxBytes {
		return errors.New("the file is larger than its limit")
	}
	if boltfile.CheckFile(path, bucketName) != nil {
		return errDamaged
	}
	return nil
}

func (f *file) open(path string, readOnly bool) error {
	return f.guard(func() (err error) {
		f.db, err = bbolt.Open(path, 0o600, &bbolt.Options{
			ReadOnly: readOnly, Timeout: lockWait, PageSize: pageSize, MaxSize: int(min(f.maxBytes, math.MaxInt)),
			NoSync: true, NoGrowSync: true, NoStatistics: true,
			OpenFile: func(name string, flag int, mode os.FileMode) (_ *os.File, err error) {
				f.handle, err = os.OpenFile(name, flag, mode)
				return f.handle, err
			},
		})
		return err
	})
}

// guard runs work, which reads memory that is mapped from a file that anyone may have cut short.
func (f *file) guard(work func() error) (err error) {
	if boltfile.Guard(func() error { err = work(); return nil }) != nil {
		f.wrecked, err = true, errDamaged
	}
	return err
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

// within runs work on the bucket, in the database's View or Update.
func (f *file) within(transaction func(func(*bbolt.Tx) error) error, work func(*bbolt.Bucket) error) error {
	return f.guard(func() error {
		return transaction(func(tx *bbolt.Tx) error {
			if bucket := tx.Bucket([]byte(bucketName)); bucket != nil {
				return work(bucket)
			}
			return errDamaged
		})
	})
}

func (f *file) list() (map[uuid.UUID]entry, error) {
	entries := map[uuid.UUID]entry{}
	return entries, f.within(f.db.View, func(bucket *bbolt.Bucket) error {
		cursor := bucket.Cursor()
		for key, about := cursor.First(); key != nil; key, about = cursor.Seek(chunkKey(uuid.UUID(key), math.MaxUint32)) {
			if len(key) != len(uuid.Nil) || len(about) < 16 || binary.BigEndian.Uint64(about) > uint64(f.maxBytes) {
				return errDamaged
			}
			e := entry{size: int64(binary.BigEndian.Uint64(about)), used: binary.BigEndian.Uint64(about[8:])}
			e.owner.Namespace, e.owner.Corpus, _ = strings.Cut(string(about[16:]), "\x00")
			entries[uuid.UUID(key)] = e
		}
		return nil
	})
}

func (f *file) get(id uuid.UUID, size int64) ([]byte, error) {
	sealed := make([]byte, size)
	return sealed, f.within(f.db.View, func(bucket *bbolt.Bucket) error {
		cursor := bucket.Cursor()
		cursor.Seek(id[:])
		for chunk := range slices.Chunk(sealed, chunkBytes) {
			key, stored := cursor.Next()
			if !bytes.HasPrefix(key, id[:]) || len(stored) != len(chunk) {
				return errDamaged
			}
			copy(chunk, stored)
		}
		return nil
	})
}

func (f *file) put(id uuid.UUID, e entry, sealed []byte) error {
	// A removal copies pages before it frees any, so the end of the file is kept for that.
	defer func(whole int) { f.db.MaxSize = whole }(f.db.MaxSize)
	f.db.MaxSize -= f.db.MaxSize / 16
	return f.within(f.db.Update, func(bucket *bbolt.Bucket) error {
		bucket.FillPercent = 1
		about := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(e.size)), e.used)
		err := bucket.Put(id[:], append(about, e.owner.Namespace+"\x00"+e.owner.Corpus...))
		for at := 0; at < len(sealed) && err == nil; at += chunkBytes {
			err = bucket.Put(chunkKey(id, uint32(at/chunkBytes)), sealed[at:min(at+chunkBytes, len(sealed))])
		}
		return err
	})
}

func (f *file) remove(id uuid.UUID) error {
	return f.within(f.db.Update, func(bucket *bbolt.Bucket) error {
		var keys [][]byte
		cursor := bucket.Cursor()
		for key, _ := cursor.Seek(id[:]); bytes.HasPrefix(key, id[:]); key, _ = cursor.Next() {
			keys = append(keys, key)
		}
		for _, key := range keys {
			if err := bucket.Delete(key); err != nil {
				return err
			}
		}
		return nil
	})
}

func chunkKey(id uuid.UUID, n uint32) []byte { return binary.BigEndian.AppendUint32(id[:], n) }
