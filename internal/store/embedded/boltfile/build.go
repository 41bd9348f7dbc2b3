package boltfile

import (
	"errors"
	"iter"
	"os"

	"go.etcd.io/bbolt"

	"github.com/sealdex/sealdex/internal/base/vfs"
)

// Object is what a number in a bucket holds.
type Object struct {
	Bucket Bucket
	Number uint64
	Data   []byte
}

// buildBatch bounds the bytes that Build holds in memory.
const buildBatch = 16 << 20

// Build durably writes a new file of objects, which come in ascending order in each bucket. Those of
// Nodes go to Spares too. If it fails it leaves no file.
func Build(path string, objects iter.Seq2[Object, error]) (err error) {
	file, err := vfs.CreateFile(path)
	if err != nil {
		return Unavailable(err)
	}
	defer func() {
		if err = errors.Join(err, Unavailable(file.Close())); err != nil {
			_ = os.Remove(path) // a later Build is preceded by another try
		}
	}()
	db, err := openBolt(path)
	if err != nil {
		return err
	}
	db.NoSync = true
	err = fillFile(db, objects)
	var used int64
	if err == nil {
		err = db.View(func(tx *bbolt.Tx) error { used = tx.Size(); return nil })
	}
	if err = errors.Join(err, Unavailable(db.Close())); err != nil {
		return err
	}
	if err := file.Truncate(used); err != nil {
		return Unavailable(err)
	}
	return Unavailable(file.Sync())
}

func fillFile(db *bbolt.DB, objects iter.Seq2[Object, error]) error {
	var held []Object
	size := 0
	commit := func() error {
		defer func() { held, size = nil, 0 }()
		return update(db, nil, func(b *Batch) {
			for _, o := range held {
				b.Put(o.Bucket, o.Number, o.Data)
				if o.Bucket == Nodes {
					b.Put(Spares, o.Number, o.Data)
				}
			}
		})
	}
	for o, err := range objects {
		if err != nil {
			return err
		}
		held = append(held, o)
		size += elementSize + len(o.Data)
		if size >= buildBatch {
			if err := commit(); err != nil {
				return err
			}
		}
	}
	if err := commit(); err != nil {
		return err
	}
	return commit() // as Mirror does
}
