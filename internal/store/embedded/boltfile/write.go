package boltfile

import (
	"bytes"
	"errors"
	"math"
	"os"
	"runtime"
	"time"

	"go.etcd.io/bbolt"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/vfs"
)

// ErrUncertain marks the failure of a commit that may have reached the disk, whole or in part.
// The file must be opened again before another.
var ErrUncertain = errors.New("a commit could not be synced")

// Batch is the changes of one transaction. The first failure among them fails it.
type Batch struct {
	buckets [len(bucketNames)]*bbolt.Bucket
	err     error

	pathCheck *pathCheck // nil for a file that is being built
	inBulk    bool       // it has deleted much
	appended  [len(bucketNames)]bool
}

// reach reports whether bbolt may go to a key.
func (b *Batch) reach(bucket Bucket, key []byte) bool {
	if b.err == nil && b.pathCheck != nil {
		b.err = b.pathCheck.to(bucket, key)
	}
	return b.err == nil
}

// Put stores an object under a number that is above all others in its bucket, or has just been
// deleted. data must not change until the batch ends.
func (b *Batch) Put(bucket Bucket, number uint64, data []byte) {
	var key [12]byte
	if !b.appended[bucket] {
		b.appended[bucket] = b.reach(bucket, chunkKey(nil, math.MaxUint64, 0))
	}
	for chunk := 0; b.err == nil; chunk++ {
		value := data[:min(len(data), chunkSize)]
		b.err = b.buckets[bucket].Put(chunkKey(key[:0], number, chunk), value)
		data = data[len(value):]
		if len(value) < chunkSize {
			return
		}
	}
}

// Delete removes an object, if it is there.
func (b *Batch) Delete(bucket Bucket, number uint64) {
	cursor := b.buckets[bucket].Cursor()
	for chunk := 0; b.err == nil; chunk++ {
		want := chunkKey(nil, number, chunk)
		if !b.reach(bucket, want) {
			return
		}
		key, value := cursor.Seek(want)
		if !bytes.Equal(key, want) {
			return
		}
		b.err = cursor.Delete()
		b.readInBulk(len(value))
		if len(value) < chunkSize {
			return
		}
	}
}

func (b *Batch) readInBulk(bytes int) {
	due := b.pathCheck != nil && b.pathCheck.bulk.add(bytes)
	if due {
		b.pathCheck.releaseBoth()
		b.inBulk = true
	}
}

// Update commits what fill does, durably. A Refresh must come before the next.
func (f *File) Update(fill func(*Batch)) error {
	if f.damage != nil {
		return f.damage
	}
	if f.db == nil {
		if err := f.Check(); err != nil {
			return err
		}
		db, err := openBolt(f.path)
		if err != nil {
			return err
		}
		f.db = db
	}
	err := Guard(func() error {
		a, err := f.newPathCheck()
		if err != nil {
			return err
		}
		return update(f.db, a, fill)
	})
	if errors.Is(err, base.ErrCorrupt) {
		f.damage = err
	}
	return err
}

func openBolt(path string) (db *bbolt.DB, err error) {
	options := bbolt.Options{
		PageSize:     pageSize,
		FreelistType: bbolt.FreelistMapType,
		NoStatistics: true,
		Timeout:      time.Second, // the caller holds the directory, but a killed process may still be letting go
	}
	if runtime.GOOS != "windows" { // where a mapping takes up disk
		options.InitialMmapSize = 1 << 30 // bbolt copies a whole transaction each time that it outgrows one
	}
	err = Guard(func() (err error) {
		db, err = bbolt.Open(path, vfs.Mode, &options)
		return err
	})
	return db, Unavailable(err)
}

func update(db *bbolt.DB, a *pathCheck, fill func(*Batch)) error {
	tx, err := db.Begin(true)
	if err != nil {
		return Unavailable(err)
	}
	defer func() { _ = tx.Rollback() }() // fails only after a commit
	db.AllocSize = int(min(tx.Size()/4, 16<<20)) &^ (pageSize - 1)
	b := Batch{pathCheck: a}
	for i, name := range bucketNames {
		if b.buckets[i], err = tx.CreateBucketIfNotExists([]byte(name)); err != nil {
			return Unavailable(err)
		}
		b.buckets[i].FillPercent = 1 // numbers only grow
	}
	fill(&b)
	if err = b.err; err == nil {
		err = vfs.Announce(vfs.Call{Op: vfs.Commit, Path: db.Path()})
	}
	if err != nil {
		return Unavailable(err)
	}
	if err = tx.Commit(); err == nil {
		if b.inBulk {
			a.releaseBoth()
		}
		err = vfs.Announce(vfs.Call{Op: vfs.Committed, Path: db.Path()})
	}
	// A write that fails, as on a full disk, leaves the last commit standing. A sync may not.
	if failed, ok := errors.AsType[*os.PathError](err); err != nil && (!ok || failed.Op != "write") {
		err = errors.Join(ErrUncertain, err)
	}
	return Unavailable(err)
}

// Mirror repeats the latest commit in the file's other meta page, so that either can be lost. It
// does nothing to a file that has not been written to.
func (f *File) Mirror() error {
	if f.db == nil {
		return nil
	}
	return f.Update(func(*Batch) {})
}

// Sync makes durable a commit that a killed process wrote and did not sync.
func (f *File) Sync() error {
	return f.withWriter(func(*vfs.File) error { return nil })
}

// ScrubFile is Scrub for any bbolt file that [CheckFile] passes, between its transactions.
func ScrubFile(path string, buckets ...string) error {
	f, err := Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	return f.scrubBuckets(buckets)
}

// Scrub overwrites every byte that the latest commit does not use. It must follow a Refresh.
func (f *File) Scrub() error { return f.scrubBuckets(bucketNames[:]) }

func (f *File) scrubBuckets(names []string) error {
	free, err := f.checkBuckets(names)
	if err != nil {
		return err
	}
	for id := f.meta.pages; id < uint64(len(f.mapped)/pageSize); id++ {
		free = append(free, id) // a commit that failed may have written here
	}
	return f.withWriter(func(file *vfs.File) error {
		var held, blank [pageSize]byte
		for _, id := range free {
			// Not through the mapping, where reading a hole can need space on a disk that is full.
			_, err := file.ReadAt(held[:], int64(id*pageSize))
			if err == nil && held != blank {
				err = file.Write(blank[:], int64(id*pageSize))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// withWriter syncs the file after work.
func (f *File) withWriter(work func(*vfs.File) error) error {
	file, err := vfs.OpenFile(f.path)
	if err != nil {
		return Unavailable(err)
	}
	if err = work(file); err == nil {
		err = file.Sync()
	}
	return Unavailable(errors.Join(err, file.Close()))
}
