package postings

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/sealdex/sealdex/internal/base"
)

// An indexEncoder writes the entries of an index, or a run of them, given the terms in byte order.
type indexEncoder struct {
	lists   listEncoder
	entries []byte
	ends    []uint32
}

// add adds a term, unless no document holds it.
func (e *indexEncoder) add(term string, postings []posting) {
	if len(postings) == 0 {
		return
	}
	e.entries = append(binary.AppendUvarint(e.entries, uint64(len(term))), term...)
	e.entries = e.lists.append(e.entries, postings)
	e.ends = append(e.ends, uint32(len(e.entries)))
}

// finishIndex appends an index, given the length of each document and its entries in order.
func finishIndex(b []byte, lengths []int, parts ...indexEncoder) ([]byte, error) {
	terms, size := 0, 0
	for _, e := range parts {
		terms, size = terms+len(e.ends), size+len(e.entries)
	}
	if uint64(size) > math.MaxUint32 {
		return nil, base.Errorf(base.ErrInvalid, "an index would pass 4 GiB; divide its documents among several")
	}
	var runs []byte
	count, previous := 0, -1
	for first, end := 0, 0; first < len(lengths); first = end {
		length := lengths[first]
		if length <= previous || length > math.MaxInt32 {
			return nil, base.Errorf(base.ErrInvalid, "a document's length is out of range or of order; give lengths from 0 to 2^31-1, shortest first")
		}
		for end < len(lengths) && lengths[end] == length {
			end++
		}
		runs = binary.AppendUvarint(binary.AppendUvarint(runs, uint64(length)), uint64(end-first))
		count, previous = count+1, length
	}
	b = slices.Grow(b, 1+2*binary.MaxVarintLen32+len(runs)+4*terms+size)
	b = append(binary.AppendUvarint(append(b, formatVersion), uint64(count)), runs...)
	b = binary.AppendUvarint(b, uint64(terms))
	var start uint32
	for _, e := range parts {
		for _, end := range e.ends {
			b = binary.LittleEndian.AppendUint32(b, start+end)
		}
		start += uint32(len(e.entries))
	}
	for _, e := range parts {
		b = append(b, e.entries...)
	}
	return b, nil
}

// A posting says that a document holds a term tf times.
type posting struct {
	doc, tf uint32
}

// A listEncoder keeps the buffers that encoding lists needs.
type listEncoder struct {
	directory, containers []byte
	usual                 [3][]uint16 // the planes of a chunk from tf 1 up, which need no sorting
	others                []uint64    // tf<<16 | low
}

// append appends the list of some postings, which are in order of document.
func (e *listEncoder) append(b []byte, postings []posting) []byte {
	e.directory, e.containers = e.directory[:0], e.containers[:0]
	for rest := postings; len(rest) > 0; {
		chunk := rest[0].doc >> chunkBits
		for e.others = e.others[:0]; len(rest) > 0 && rest[0].doc>>chunkBits == chunk; rest = rest[1:] {
			if p := rest[0]; p.tf-1 < uint32(len(e.usual)) {
				e.usual[p.tf-1] = append(e.usual[p.tf-1], uint16(p.doc))
			} else {
				e.others = append(e.others, uint64(p.tf)<<chunkBits|uint64(uint16(p.doc)))
			}
		}
		for i := range e.usual {
			e.endPlane(chunk, uint64(i+1), &e.usual[i])
		}
		slices.Sort(e.others)
		lows := &e.usual[0]
		for i, entry := range e.others {
			*lows = append(*lows, uint16(entry))
			if tf := entry >> chunkBits; i+1 == len(e.others) || e.others[i+1]>>chunkBits != tf {
				e.endPlane(chunk, tf, lows)
			}
		}
	}
	b = binary.AppendUvarint(b, uint64(len(postings)))
	b = binary.AppendUvarint(b, uint64(len(e.directory)))
	return append(append(b, e.directory...), e.containers...)
}

// endPlane writes a plane, if it has any documents, and empties it.
func (e *listEncoder) endPlane(chunk uint32, tf uint64, lows *[]uint16) {
	if len(*lows) == 0 {
		return
	}
	e.directory = binary.AppendUvarint(e.directory, uint64(chunk))
	e.directory = binary.AppendUvarint(e.directory, tf)
	e.directory = binary.AppendUvarint(e.directory, uint64(len(*lows)))
	e.containers = appendContainer(e.containers, *lows)
	*lows = (*lows)[:0]
}
