package boltfile

import (
	"sync/atomic"
	"unsafe"
)

// A mapped page that has been read counts as this process's memory until it is unmapped, so one pass
// over the file would make the process look as large as the file. Work that reads in bulk therefore
// lets go of the pages as it goes. They stay in the system's cache, and come back when next read.
const maxBulkResident = 4 << 20

type bulkCounter struct{ bytes atomic.Int64 }

// add counts what has been read, and reports whether it is time to let go.
func (c *bulkCounter) add(bytes int) bool {
	total := c.bytes.Add(int64(bytes))
	return total >= maxBulkResident && c.bytes.CompareAndSwap(total, 0)
}

// ReadInBulk says that so many bytes have been read which will not be wanted again soon. It may run
// beside Read.
func (f *File) ReadInBulk(bytes int) {
	due := f.bulk.add(bytes)
	if due {
		f.release()
	}
}

func (f *File) release() {
	releasePages(uintptr(unsafe.Pointer(unsafe.SliceData(f.mapped))), len(f.mapped))
}

// releaseBoth also lets go of what bbolt has read through its own mapping, which covers every page
// of the commit that it is building on. It must not run beside a commit, which may move that mapping.
func (f *File) releaseBoth() {
	f.release()
	releasePages(f.db.Info().Data, len(f.pages))
}
