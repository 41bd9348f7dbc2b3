// Package boltfile keeps numbered objects in a bbolt file that may be damaged.
//
// bbolt trusts its pages. One flipped bit can send it round a circle until the stack overflows,
// which Go cannot recover from, or make it free a page that is in use. So this package reads the
// pages itself, in place and within bounds, and lets bbolt write only to a file whose structure it
// has checked. It does not vouch for the bytes that it returns: its caller holds their digests.
package boltfile

import (
	"encoding/binary"
	"errors"
	"os"
	"runtime/debug"

	"github.com/edsrzf/mmap-go"
	"go.etcd.io/bbolt"

	"github.com/sealdex/sealdex/internal/base"
)

// A Bucket has its own pages, so that damage to one leaves the others readable.
type Bucket int

// Spares holds a second copy of all that is in Nodes.
const (
	Nodes Bucket = iota
	Spares
	Values
)

var bucketNames = [...]string{"nodes", "spares", "values"}

// chunkSize bounds a bbolt value, since bbolt rewrites a value whenever its neighbour changes. An
// object is cut into chunks of this size and a last, shorter one. Two chunks fill 16 pages.
const chunkSize = 8*pageSize - 64

func chunkKey(b []byte, number uint64, chunk int) []byte {
	b = binary.BigEndian.AppendUint64(b, number)
	if chunk == 0 {
		return b
	}
	return binary.BigEndian.AppendUint32(b, uint32(chunk))
}

// File is one bbolt file. Read sees the commit that was current at Open or at the last Refresh,
// and may run beside one Update after that. Refresh and Close run alone.
type File struct {
	path    string
	file    *os.File
	mapped  mmap.MMap
	meta    meta
	pages   pages
	bulk    *bulkCounter
	used    int64
	buckets [len(bucketNames)]page

	db     *bbolt.DB // nil until the first Update
	damage error     // of the structure
}

// Open maps a file, and changes nothing in it.
func Open(path string) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, Unavailable(err)
	}
	f := &File{path: path, file: file, bulk: &bulkCounter{}}
	if err := f.Refresh(); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

var errNoMeta = base.Errorf(base.ErrCorrupt, "the first pages of the data file are damaged or missing; restore a backup")

// Refresh moves on to the latest commit. If it fails, Read goes on as before.
func (f *File) Refresh() error {
	info, err := f.file.Stat()
	if err != nil {
		return Unavailable(err)
	}
	if info.Size() < 2*pageSize {
		return errNoMeta
	}
	next := *f
	if info.Size() == int64(len(f.mapped)) {
		if err = Guard(next.locate); err == nil {
			*f = next
		}
		return err
	}
	if next.mapped, err = mmap.Map(f.file, mmap.RDONLY, 0); err != nil {
		return Unavailable(err)
	}
	unused := next.mapped
	if err = Guard(next.locate); err == nil {
		unused, *f = f.mapped, next
	}
	if unused != nil {
		_ = unused.Unmap() // a failure costs only address space
	}
	return err
}

// locate finds the buckets of the latest commit, as bbolt chooses it.
func (f *File) locate() error {
	first, firstOK := decodeMeta(f.mapped)
	second, secondOK := decodeMeta(f.mapped[pageSize:])
	switch {
	case secondOK && (!firstOK || second.txid > first.txid):
		f.meta = second
	case firstOK:
		f.meta = first
	default:
		return errNoMeta
	}
	f.pages = pages(f.mapped[:min(f.meta.pages, uint64(len(f.mapped)/pageSize))*pageSize])
	f.used = int64(len(f.pages))
	if p := f.pages.whole(f.meta.freelist); p != nil {
		_, free := p.freeIDs()
		f.used -= int64(min(free, uint64(len(f.pages)/pageSize))) * pageSize
	}
	for i, name := range bucketNames {
		f.buckets[i] = f.pages.bucket(f.pages.find(f.pages.page(f.meta.root), []byte(name)))
	}
	return nil
}

// Read appends an object to b: nothing if it is missing, and anything if it is damaged. It must be
// called within Guard.
func (f *File) Read(b []byte, bucket Bucket, number uint64) []byte {
	var key [12]byte
	for chunk := 0; ; chunk++ {
		value := f.pages.find(f.buckets[bucket], chunkKey(key[:0], number, chunk))
		if len(value) > chunkSize {
			return b
		}
		b = append(b, value...)
		if len(value) < chunkSize {
			return b
		}
		f.ReadInBulk(chunkSize)
	}
}

// Usage returns how many of the file's bytes the latest commit uses, and how many there are.
func (f *File) Usage() (used, size int64) { return f.used, int64(len(f.mapped)) }

// Check verifies the file's structure. Once that has failed, Update fails too.
func (f *File) Check() error {
	if f.damage == nil {
		_, f.damage = f.checkBuckets(bucketNames[:])
	}
	return f.damage
}

// Close releases the file.
func (f *File) Close() error {
	var errs []error
	if f.db != nil {
		errs = append(errs, f.db.Close())
	}
	if f.mapped != nil {
		errs = append(errs, f.mapped.Unmap())
	}
	errs = append(errs, f.file.Close())
	*f = File{path: f.path, bulk: f.bulk, damage: Unavailable(os.ErrClosed)}
	return Unavailable(errors.Join(errs...))
}

// Guard runs work that touches mapped pages. A page that the disk cannot read, or that has been cut
// from the file, is then an error and not the end of the process. So is a panic of bbolt's.
func Guard(work func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			err = base.Errorf(base.ErrCorrupt, "part of the data file cannot be read; check the disk, and restore a backup")
		}
	}()
	return work()
}

// Unavailable gives an error of the file system its kind.
func Unavailable(err error) error {
	if err == nil || base.KindOf(err) != nil {
		return err
	}
	return base.Errorf(base.ErrUnavailable, "the data directory cannot be used (%w); check the disk, its free space and permissions", err)
}
