package rank

import (
	"encoding/base64"
	"encoding/binary"
	"math"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/limit"
)

// A cursor says where a page ended. It travels to the host's clients, so it describes only a hit
// that they were shown: a page that ended at the cap counts the candidates that it examined after
// that hit, and does not name the last.
//
// It is unpadded URL-safe base64 of:
//
//	version  1 byte, 0x01
//	skip     uint32, little-endian
//
// and then, if any hit has been shown:
//
//	score    float64, little-endian
//	time     int64, little-endian: Unix nanoseconds
//	ID       the rest
type cursor struct {
	shown *position
	skip  int
}

const (
	cursorVersion = 1
	cursorHead    = 1 + 4
	cursorIDStart = cursorHead + 8 + 8
	maxSkip       = 1 << 30
)

var cursorText = base64.RawURLEncoding.Strict()

func (c cursor) encode() string {
	b := append(make([]byte, 0, 96), cursorVersion)
	b = binary.LittleEndian.AppendUint32(b, uint32(c.skip))
	if p := c.shown; p != nil {
		b = binary.LittleEndian.AppendUint64(b, math.Float64bits(p.score))
		b = binary.LittleEndian.AppendUint64(b, uint64(p.time))
		b = append(b, p.id...)
	}
	return string(cursorText.AppendEncode(make([]byte, 0, 128), b))
}

func decodeCursor(text string) (cursor, error) {
	if text == "" {
		return cursor{}, nil
	}
	if len(text) > cursorText.EncodedLen(cursorIDStart+limit.ID) {
		return cursor{}, badCursor()
	}
	b, err := cursorText.DecodeString(text)
	if err != nil || len(b) != cursorHead && len(b) <= cursorIDStart || b[0] != cursorVersion {
		return cursor{}, badCursor()
	}
	skip := binary.LittleEndian.Uint32(b[1:])
	c := cursor{skip: int(skip)}
	if len(b) > cursorHead {
		c.shown = &position{
			score: math.Float64frombits(binary.LittleEndian.Uint64(b[cursorHead:])),
			time:  int64(binary.LittleEndian.Uint64(b[cursorHead+8:])),
			id:    string(b[cursorIDStart:]),
		}
	}
	if skip > maxSkip || c.shown != nil && math.IsNaN(c.shown.score) {
		return cursor{}, badCursor()
	}
	return c, nil
}

func badCursor() error {
	return base.Errorf(base.ErrInvalid, "After is not the Next of an earlier page; start again from the first page")
}
