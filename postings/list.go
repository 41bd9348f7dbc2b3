package postings

import (
	"encoding/binary"
	"iter"
	"math"
	"slices"
)

// A list is encoded as
//
//	count       uvarint, the documents that hold the term
//	size        uvarint, the bytes of the directory
//	directory   for each plane, by chunk and then by tf: chunk, tf and count, as uvarints
//	containers  one for each plane, in the same order
//
// One directory serves all the planes of a term, so a word that occurs once takes seven bytes.
// A frequency is stated once for a plane, so scoring never has to look one up.

// List is the documents that hold one term. The zero List is empty.
type List struct {
	encoded []byte
}

// Count returns the number of documents.
func (l List) Count() int {
	count, _ := binary.Uvarint(l.encoded)
	return int(count)
}

// All yields the documents in ascending order.
func (l List) All() iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		docs := make([]uint32, 0, l.Count())
		for p := range l.planes {
			docs = slices.AppendSeq(docs, p.each)
		}
		slices.Sort(docs)
		slices.Values(docs)(yield)
	}
}

// AddTo adds the documents to s.
func (l List) AddTo(s *Set) {
	for p := range l.planes {
		p.addTo(s)
	}
}

// countIn returns how many of the documents are in s. A nil s stands for every document.
func (l List) countIn(s *Set) (count int) {
	if s == nil {
		return l.Count()
	}
	for p := range l.planes {
		count += p.countIn(s)
	}
	return count
}

// frequency returns how often a document holds the term.
func (l List) frequency(doc uint32) uint32 {
	for p := range l.planes {
		if p.chunk > doc>>chunkBits {
			break
		}
		if p.chunk == doc>>chunkBits && p.contains(uint16(doc)) {
			return p.tf
		}
	}
	return 0
}

func (l List) planes(yield func(plane) bool) {
	for c := l.cursor(); len(c.directory) > 0 && yield(c.next()); {
	}
}

// A cursor is the planes of a valid list that have not been read yet.
type cursor struct {
	directory, containers []byte
}

func (l List) cursor() cursor {
	if len(l.encoded) == 0 {
		return cursor{}
	}
	_, rest := uvarint(l.encoded)
	size, rest := uvarint(rest)
	return cursor{directory: rest[:size], containers: rest[size:]}
}

// at reports whether the next plane is of this chunk.
func (c *cursor) at(chunk uint32) bool {
	if len(c.directory) == 0 {
		return false
	}
	next, _ := uvarint(c.directory)
	return next == chunk
}

func (c *cursor) next() plane {
	chunk, rest := uvarint(c.directory)
	tf, rest := uvarint(rest)
	count, rest := uvarint(rest)
	size := containerBytes(int(count))
	data := c.containers[:size]
	c.directory, c.containers = rest, c.containers[size:]
	return plane{data: data, chunk: chunk, tf: tf, count: count, dense: count > maxArray}
}

// uvarint reads a number that is known to be well formed.
func uvarint(b []byte) (value uint32, rest []byte) {
	for i := 0; ; i++ {
		value |= uint32(b[i]&0x7f) << (7 * i & 31)
		if b[i] < 0x80 {
			return value, b[i+1:]
		}
	}
}

// checkedUvarint reads a number at an offset of bytes that are not trusted yet, and returns the
// offset after it. From its first failure on it returns an offset past the end.
func checkedUvarint(b []byte, at int) (value uint32, next int) {
	var wide uint64
	for shift := 0; at < len(b) && shift < 32; at, shift = at+1, shift+7 {
		wide |= uint64(b[at]&0x7f) << (shift & 31)
		if b[at] < 0x80 && wide <= math.MaxUint32 {
			return uint32(wide), at + 1
		}
	}
	return 0, len(b) + 1
}

// cut returns size bytes from an offset, and what follows them.
func cut(b []byte, at int, size uint64) (part, rest []byte, ok bool) {
	if uint64(at)+size > uint64(len(b)) {
		return nil, nil, false
	}
	return b[at:][:size], b[at:][size:], true
}

// validList reports whether b is a list of an index of n documents, so that nothing else need check.
func validList(b []byte, n int) bool {
	total, at := checkedUvarint(b, 0)
	size, at := checkedUvarint(b, at)
	directory, containers, ok := cut(b, at, uint64(size))
	var previous, counted uint64
	for at = 0; ok && at < len(directory); {
		var chunk, tf, count uint32
		chunk, at = checkedUvarint(directory, at)
		tf, at = checkedUvarint(directory, at)
		count, at = checkedUvarint(directory, at)
		place, size := uint64(chunk)<<32|uint64(tf), containerBytes(int(min(count, chunkDocs)))
		if place <= previous || tf == 0 || count == 0 || size > len(containers) {
			return false
		}
		var last int
		last, ok = checkContainer(containers[:size], count)
		ok = ok && int64(chunk)<<chunkBits+int64(last) < int64(n)
		containers, previous, counted = containers[size:], place, counted+uint64(count)
	}
	return ok && total > 0 && counted == uint64(total) && len(containers) == 0
}
