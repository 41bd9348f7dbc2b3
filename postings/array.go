package postings

import (
	"encoding/binary"
	"iter"
	"math"
	"math/bits"

	"github.com/sealdex/sealdex/internal/base/prefetch"
)

// An array is numbers of equal width, encoded as
//
//	count   uvarint
//	width   one byte: the fewest bytes, from 0 to 4, that hold the greatest number it may have
//	values  count × width bytes, little-endian
type array struct {
	data        []byte // runs on for at least arrayPadding bytes, so that every load can be of four
	count       uint32
	width, mask uint32
}

// arrayPadding is the zeros that end an index.
const arrayPadding = 4

func widthOf(greatest int) int { return (bits.Len(uint(greatest)) + 7) / 8 }

func (a *array) at(i uint32) uint32 {
	at := uint(i) * uint(a.width)
	return binary.LittleEndian.Uint32(a.data[at:at+4:at+4]) & a.mask
}

// from returns what a loop needs to read the values from one on.
func (a *array) from(first uint32) (data []byte, width uint, mask uint32) {
	return a.data[uint(first)*uint(a.width):], uint(a.width), a.mask
}

// prefetch asks for the values from first up to end, or for as many as are worth asking for:
// the processor follows a longer run by itself.
func (a *array) prefetch(first, end uint32) {
	const most = 2048
	from := uint(first) * uint(a.width)
	prefetch.Bytes(a.data[from:min(uint(end)*uint(a.width), from+most)])
}

// values yields those from first up to end.
func (a *array) values(first, end uint32) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		data, width, mask := a.data, uint(a.width), a.mask
		for at, n := uint(first)*width, end-first; n > 0; at, n = at+width, n-1 {
			if !yield(binary.LittleEndian.Uint32(data[at:at+4:at+4]) & mask) {
				return
			}
		}
	}
}

func (a *array) set(i, value uint32) {
	b := a.data[uint(i)*uint(a.width):]
	switch a.width {
	case 1:
		b[0] = byte(value)
	case 2:
		binary.LittleEndian.PutUint16(b, uint16(value))
	case 3:
		b[2], b[1], b[0] = byte(value>>16), byte(value>>8), byte(value)
	case 4:
		binary.LittleEndian.PutUint32(b, value)
	}
}

// bytes returns the values of an array of width 1.
func (a *array) bytes() []byte { return a.data[:uint(a.count)*uint(a.width)] }

// search returns the first index from first up to end whose value is at least limit, or else end.
// The values there must ascend.
func (a *array) search(first, end, limit uint32) uint32 {
	n := end - first
	if n == 0 {
		return first
	}
	data, width, mask := a.data, uint(a.width), a.mask
	for n > 1 {
		half := n / 2
		at := uint(first+half-1) * width
		value := binary.LittleEndian.Uint32(data[at:at+4:at+4]) & mask
		first += half & uint32((int64(value)-int64(limit))>>63) // no branch to mispredict
		n -= half
	}
	return first - uint32((int64(a.at(first))-int64(limit))>>63)
}

// searchFrom is search, but quicker if the answer is not far after a hint.
func (a *array) searchFrom(hint, first, end, limit uint32) uint32 {
	if hint <= first || hint > end || a.at(hint-1) >= limit {
		return a.search(first, end, limit)
	}
	step := uint32(4)
	for step < end-hint && a.at(hint+step-1) < limit {
		hint += step
		step *= 2
	}
	return a.search(hint, hint+min(step, end-hint), limit)
}

// risesTo reports whether the values go from zero to last, and never fall.
func (a *array) risesTo(last uint32) bool {
	if a.count == 0 || a.at(0) != 0 {
		return false
	}
	var previous uint32
	for i := uint32(1); i < a.count && a.width > 0; i++ {
		value := a.at(i)
		if value < previous {
			return false
		}
		previous = value
	}
	return previous == last
}

// A shape is the count and width of an array that is to be written.
type shape struct{ count, width int }

// appendArrays appends zeroed arrays and the padding, in one allocation of the exact size.
func appendArrays(b []byte, shapes ...shape) (_ []byte, arrays []array, ok bool) {
	size := len(b) + arrayPadding
	for _, s := range shapes {
		size += len(binary.AppendUvarint(nil, uint64(s.count))) + 1 + s.count*s.width
	}
	if uint64(size) > math.MaxUint32 {
		return nil, nil, false
	}
	whole := make([]byte, size)
	at := copy(whole, b)
	for _, s := range shapes {
		at += binary.PutUvarint(whole[at:], uint64(s.count))
		whole[at] = byte(s.width)
		arrays = append(arrays, newArray(whole[at+1:], uint32(s.count), uint32(s.width)))
		at += 1 + s.count*s.width
	}
	return whole, arrays, true
}

func newArray(data []byte, count, width uint32) array {
	return array{data: data, count: count, width: width, mask: uint32(uint64(1)<<(8*width) - 1)}
}

// A reader decodes bytes that are not trusted yet. After its first failure it gives zeros.
type reader struct {
	rest   []byte
	failed bool
}

func (r *reader) uvarint() uint32 {
	if len(r.rest) > 0 && r.rest[0] < 0x80 {
		value := r.rest[0]
		r.rest = r.rest[1:]
		return uint32(value)
	}
	value, size := binary.Uvarint(r.rest)
	if size <= 0 || size > binary.MaxVarintLen32 || value > math.MaxUint32 {
		r.fail()
		return 0
	}
	r.rest = r.rest[size:]
	return uint32(value)
}

func (r *reader) bytes(size uint64) []byte {
	if size > uint64(len(r.rest)) {
		r.fail()
		return nil
	}
	b := r.rest[:size]
	r.rest = r.rest[size:]
	return b
}

func (r *reader) array() array {
	count, width := r.uvarint(), r.uvarint()
	a := newArray(r.rest, count, width)
	r.bytes(uint64(count) * uint64(width))
	if width > 4 || len(r.rest) < arrayPadding {
		r.fail()
	}
	return a
}

func (r *reader) fail() { r.rest, r.failed = nil, true }

// uvarint reads a number that is known to be well formed.
func uvarint(b []byte) (value uint32, rest []byte) {
	for i := 0; ; i++ {
		value |= uint32(b[i]&0x7f) << (7 * i & 31)
		if b[i] < 0x80 {
			return value, b[i+1:]
		}
	}
}
