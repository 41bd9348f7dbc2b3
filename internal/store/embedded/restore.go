package embedded

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"hash"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store/embedded/boltfile"
	"github.com/sealdex/sealdex/internal/store/embedded/merkle"
	"github.com/sealdex/sealdex/wal"
)

var errBadBackup = base.Errorf(base.ErrCorrupt, "the backup is damaged or cut short; use another copy")

// Restore makes an instance in an empty or absent directory from a backup, whole or not at all.
// It needs no key.
func Restore(ctx context.Context, dir string, r io.Reader) error {
	if err := requireVacant(dir); err != nil {
		return err
	}
	in := &backupReader{ctx: ctx, source: bufio.NewReaderSize(r, 256<<10), sum: sha256.New()}
	a, err := in.begin()
	if err != nil {
		return err
	}
	return install(ctx, dir, func(dataPath, logPath string) error {
		if err := boltfile.Build(dataPath, in.objects); err != nil {
			return err
		}
		if err := wal.Create(logPath, a.checkpoint); err != nil {
			return err
		}
		log, err := wal.Open(logPath)
		if err != nil {
			return err
		}
		if err = in.copyFrames(log); err == nil {
			err = in.end()
		}
		return errors.Join(err, log.Close())
	})
}

// requireVacant allows only what an interrupted Create or Restore leaves, and a new volume has.
func requireVacant(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return boltfile.Unavailable(err)
	}
	for _, entry := range entries {
		if !slices.Contains([]string{lockName, reserveName, draftName, logName, "lost+found"}, entry.Name()) {
			return base.Errorf(base.ErrAlreadyExists, "%s is not empty; restore into a new directory", dir)
		}
	}
	return requireNoInstance(dir)
}

type backupReader struct {
	ctx     context.Context
	source  *bufio.Reader
	sum     hash.Hash
	current item
}

// read grows its result as the bytes arrive, since a damaged size may be far more than there is.
func (in *backupReader) read(size int) ([]byte, error) {
	var b []byte
	for len(b) < size {
		step := min(size-len(b), max(len(b), 1<<20))
		b = slices.Grow(b, step)[:len(b)+step]
		if _, err := io.ReadFull(in.source, b[len(b)-step:]); err != nil {
			return nil, unreadable(err)
		}
	}
	in.sum.Write(b)
	return b, in.ctx.Err()
}

func unreadable(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errBadBackup
	}
	return base.Errorf(base.ErrUnavailable, "the backup could not be read (%w); try again", err)
}

// begin reads up to the anchor, which it leaves as the current item.
func (in *backupReader) begin() (*anchor, error) {
	header, err := in.read(len(backupHeader(0)))
	if err != nil {
		return nil, err
	}
	format := binary.LittleEndian.Uint32(header[len(backupMagic):])
	if !bytes.Equal(header, backupHeader(format)) {
		return nil, base.Errorf(base.ErrCorrupt, "this is not a Sealdex backup, or its start is damaged; check the file")
	}
	if err := checkFormat("backup", int64(format)); err != nil {
		return nil, err
	}
	if err := in.next(); err != nil {
		return nil, err
	}
	a, err := decodeAnchor(in.current.data)
	if errors.Is(err, base.ErrCorrupt) || in.current.sort != nodeItem || in.current.number != anchorNumber {
		return nil, errBadBackup
	}
	return a, err
}

func (in *backupReader) next() error {
	b, err := in.read(13)
	if err != nil {
		return err
	}
	last, size := in.current, binary.LittleEndian.Uint32(b[9:])
	in.current = item{sort: b[0], number: binary.LittleEndian.Uint64(b[1:])}
	if size > merkle.MaxValue || b[0] < last.sort || b[0] == last.sort && in.current.number <= last.number {
		return errBadBackup
	}
	in.current.data, err = in.read(int(size))
	return err
}

func (in *backupReader) objects(yield func(boltfile.Object, error) bool) {
	for in.current.sort <= valueItem {
		o := boltfile.Object{Bucket: boltfile.Nodes, Number: in.current.number, Data: in.current.data}
		if in.current.sort == valueItem {
			o.Bucket = boltfile.Values
		}
		err := in.next()
		if !yield(o, err) || err != nil {
			return
		}
	}
}

func (in *backupReader) copyFrames(log *wal.Log) error {
	_, err := log.Recover()
	for err == nil && in.current.sort == frameItem && len(in.current.data) > 0 {
		if _, err = log.Append(in.current.data); err == nil {
			err = in.next()
		}
	}
	return err
}

func (in *backupReader) end() error {
	want := in.sum.Sum(nil)
	got, err := in.read(len(want))
	if err != nil {
		return err
	}
	switch _, err := in.source.ReadByte(); {
	case err == nil || in.current.sort != endItem || !bytes.Equal(got, want):
		return errBadBackup
	case !errors.Is(err, io.EOF):
		return unreadable(err)
	}
	return nil
}
