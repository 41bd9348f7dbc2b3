package wal

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/sealdex/sealdex/internal/base"
)

// A log is two copies of its header, each in a block of its own, then frames, then zeros.
// Integers are little-endian. A header is:
//
//	magic       8 bytes  "SDEXWAL\n"
//	version     uint32
//	checkpoint  uint64
//	salt        uint64   random, never zero, and new at each reset
//	checksum    uint32   CRC-32C of the above
//
// The copies are written and synced in turn, so one is always whole.
const (
	magic      = "SDEXWAL\n"
	version    = 1
	headerSize = 32
	blockSize  = 4096
	firstFrame = 2 * blockSize
)

// A frame begins at a multiple of eight bytes:
//
//	salt      uint64  tells it from a frame of before the reset, and from a payload that holds one
//	synced    uint64  the file was durable up to this offset when the frame was written
//	length    uint32
//	checksum  uint32  CRC-32C of the frame's offset as a uint64, the above, and the payload
//	payload, then zeros up to a multiple of eight
//
// A frame that does not check out is a torn write, unless a later one says that it had been
// synced. So that the last frames have such a witness too, each sync is followed by a frame with no
// payload, which the next write replaces.
const (
	frameHeader = 24
	alignment   = 8
	maxPayload  = 1 << 30
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	le         = binary.LittleEndian
)

type header struct{ checkpoint, salt uint64 }

func (h header) encode() []byte {
	b := le.AppendUint32([]byte(magic), version)
	b = le.AppendUint64(le.AppendUint64(b, h.checkpoint), h.salt)
	return le.AppendUint32(b, crc32.Checksum(b, castagnoli))
}

// decodeHeaders returns the later of the two copies, and the offset of the other if it differs.
func decodeHeaders(blocks []byte) (latest header, stale []int64, err error) {
	var copies [2]header
	for i := range copies {
		b := blocks[i*blockSize:][:headerSize]
		if string(b[:len(magic)]) != magic || le.Uint32(b[28:]) != crc32.Checksum(b[:28], castagnoli) {
			continue
		}
		if v := le.Uint32(b[8:]); v > version {
			return header{}, nil, base.Errorf(base.ErrNewerFormat,
				"the write-ahead log has format %d and this release reads %d; upgrade Sealdex", v, version)
		}
		copies[i] = header{checkpoint: le.Uint64(b[12:]), salt: le.Uint64(b[20:])}
	}
	switch first, second := copies[0], copies[1]; {
	case first.salt == 0 && second.salt == 0:
		return header{}, nil, damaged(0)
	case first == second:
		return first, nil, nil
	case first.salt == 0:
		return second, []int64{0}, nil
	default:
		return first, []int64{blockSize}, nil
	}
}

func damaged(offset int64) error {
	return base.Errorf(base.ErrCorrupt, "the write-ahead log is damaged at byte %d; restore a backup", offset)
}

type frame struct {
	synced  int64
	payload []byte
}

func frameSize(payload int) int64 {
	return (frameHeader + int64(payload) + alignment - 1) &^ (alignment - 1)
}

func (f frame) appendTo(b []byte, salt uint64, offset int64) []byte {
	start := len(b)
	b = le.AppendUint64(le.AppendUint64(b, salt), uint64(f.synced))
	b = le.AppendUint32(b, uint32(len(f.payload)))
	b = le.AppendUint32(b, checksum(offset, b[start:], f.payload))
	b = append(b, f.payload...)
	return append(b, make([]byte, -len(f.payload)&(alignment-1))...)
}

// decodeFrame reads the frame at the start of b, which is at offset in the file.
func decodeFrame(b []byte, salt uint64, offset int64) (frame, bool) {
	if len(b) < frameHeader || le.Uint64(b) != salt {
		return frame{}, false
	}
	length := le.Uint32(b[16:])
	if length > maxPayload || frameSize(int(length)) > int64(len(b)) {
		return frame{}, false
	}
	f := frame{synced: int64(le.Uint64(b[8:])), payload: b[frameHeader:][:length:length]}
	return f, le.Uint32(b[20:]) == checksum(offset, b[:20], f.payload)
}

func checksum(offset int64, fields, payload []byte) uint32 {
	sum := crc32.Checksum(le.AppendUint64(nil, uint64(offset)), castagnoli)
	return crc32.Update(crc32.Update(sum, castagnoli, fields), castagnoli, payload)
}

// decodeFrames returns the payloads in the file's bytes from firstFrame on, and where they end.
func decodeFrames(b []byte, salt uint64) (payloads [][]byte, end int64, err error) {
	at := func(offset int64) (frame, bool) { return decodeFrame(b[offset-firstFrame:], salt, offset) }
	end = firstFrame
	for f, ok := at(end); ok && len(f.payload) > 0; f, ok = at(end) {
		payloads = append(payloads, f.payload)
		end += frameSize(len(f.payload))
	}
	for offset := end; offset < firstFrame+int64(len(b)); offset += alignment {
		if f, ok := at(offset); ok && f.synced > end {
			return nil, 0, damaged(end)
		}
	}
	return payloads, end, nil
}
