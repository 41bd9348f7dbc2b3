package postings

import (
	"encoding/binary"
	"iter"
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
	encoded  []byte
	maxArray uint32 // the most documents in a container that is not a bitmap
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
		if words := s.wordsOfChunk(p.chunk); p.end() <= s.n {
			s.count += p.addTo(words)
			continue
		}
		for doc := range p.each {
			s.Add(doc)
		}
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
	maxArray              uint32
}

func (l List) cursor() cursor {
	if len(l.encoded) == 0 {
		return cursor{}
	}
	_, rest := uvarint(l.encoded)
	size, rest := uvarint(rest)
	return cursor{directory: rest[:size], containers: rest[size:], maxArray: l.maxArray}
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
	var chunk, tf, count uint32
	rest := c.directory
	if a, b, low := rest[0], rest[1], rest[2]; a|b|low < 0x80 { // as for most planes
		chunk, tf, count, rest = uint32(a), uint32(b), uint32(low), rest[3:]
	} else {
		chunk, rest = uvarint(rest)
		tf, rest = uvarint(rest)
		count, rest = uvarint(rest)
	}
	size := containerBytes(count, c.maxArray)
	data := c.containers[:size]
	c.directory, c.containers = rest, c.containers[size:]
	return plane{data: data, chunk: chunk, tf: tf, count: count, dense: count > c.maxArray}
}

// validList reports whether b is a list of an index of n documents, so that nothing else need check.
func validList(b []byte, n int) bool {
	containers := reader{rest: b}
	total := containers.uvarint()
	directory := reader{rest: containers.bytes(uint64(containers.uvarint()))}
	var previous, counted uint64
	for len(directory.rest) > 0 {
		chunk, tf, count := directory.uvarint(), directory.uvarint(), directory.uvarint()
		place, data := uint64(chunk)<<32|uint64(tf), containers.bytes(uint64(containerBytes(count, maxArray)))
		if place <= previous || tf == 0 || count == 0 || containers.failed {
			return false
		}
		if last, ok := checkContainer(data, count); !ok || int64(chunk)<<chunkBits+int64(last) >= int64(n) {
			return false
		}
		previous, counted = place, counted+uint64(count)
	}
	return total > 0 && counted == uint64(total) && len(containers.rest) == 0
}
