package embedded

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"hash/crc32"
	"io"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/store/embedded/boltfile"
	"github.com/sealdex/sealdex/internal/store/embedded/merkle"
)

// A backup is one checkpoint and the log that follows it. Integers are little-endian.
//
//	magic     8 bytes  "SDEXBAK\n"
//	format    uint32
//	checksum  uint32   CRC-32 of the above, so that damage is not taken for a newer format
//	items, each:
//	    sort    1 byte
//	    number  uint64
//	    size    uint32
//	    data
//	checksum  SHA-256 of all the above
//
// Items come by sort and then by number: nodes (the anchor first), values, frames, and one end.
const (
	backupMagic = "SDEXBAK\n"

	nodeItem  = 1
	valueItem = 2
	frameItem = 3
	endItem   = 4
)

type item struct {
	sort   byte
	number uint64
	data   []byte
}

func backupHeader(format uint32) []byte {
	b := binary.LittleEndian.AppendUint32([]byte(backupMagic), format)
	return binary.LittleEndian.AppendUint32(b, crc32.ChecksumIEEE(b))
}

// Backup writes the store as it was at one moment of the call. It holds up no write however slow w
// is, needs no free space, and fails rather than copy damage.
func (s *Store) Backup(ctx context.Context, w io.Writer) error {
	return s.withPinned(ctx, s.tryCheckpoint, func(v *version, reader *merkle.Reader) error {
		objects, err := listObjects(ctx, reader, v.anchor)
		if err != nil {
			return err
		}
		sum := sha256.New()
		out := bufio.NewWriterSize(io.MultiWriter(w, sum), 256<<10)
		// The writer keeps its first error, and returns it from each later call.
		write := func(it item) error {
			b := binary.LittleEndian.AppendUint64(append(out.AvailableBuffer(), it.sort), it.number)
			_, _ = out.Write(binary.LittleEndian.AppendUint32(b, uint32(len(it.data))))
			_, err := out.Write(it.data)
			return err
		}
		_, _ = out.Write(backupHeader(store.Format))
		failure := write(item{nodeItem, anchorNumber, v.anchor.stored})

		gone := v.goneValues()
		for i := 0; failure == nil && i < len(objects); i++ {
			it := item{sort: nodeItem, number: objects[i].Number}
			if objects[i].Bucket == boltfile.Values {
				it.sort = valueItem
			}
			if err := ctx.Err(); err != nil {
				return err
			}
			if gone[objects[i]] {
				continue
			}
			if it.data, err = reader.Load(objects[i]); err != nil {
				return err
			}
			failure = write(it)
		}
		for i, frame := range v.frames {
			_ = write(item{frameItem, uint64(i), frame})
		}
		_ = write(item{sort: endItem})
		failure = out.Flush()
		if failure == nil {
			_, failure = w.Write(sum.Sum(nil))
		}
		if failure != nil {
			return base.Errorf(base.ErrUnavailable, "the backup could not be written (%w); discard it and try again", failure)
		}
		return nil
	})
}

// tryCheckpoint keeps records that have been written and deleted since the last checkpoint out of a
// backup. On a disk that takes no writes, a backup that has them is better than none.
func (s *Store) tryCheckpoint() {
	if s.Stopped() == nil {
		_ = s.checkpointTip()
	}
}

// goneValues is those of the checkpoint that have been deleted or replaced since.
func (v *version) goneValues() map[merkle.Object]bool {
	gone := map[merkle.Object]bool{}
	for _, o := range v.tree.Garbage() {
		if o.Bucket == boltfile.Values {
			gone[o] = true
		}
	}
	return gone
}
