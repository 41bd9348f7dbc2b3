package postings

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/sealdex/sealdex/internal/kind"
)

// An indexEncoder writes an index, given its terms in byte order.
type indexEncoder struct {
	lists         listEncoder
	ends, entries []byte
}

// add adds a term, unless no document holds it.
func (e *indexEncoder) add(term string, postings []posting) {
	if len(postings) == 0 {
		return
	}
	e.entries = append(binary.AppendUvarint(e.entries, uint64(len(term))), term...)
	e.entries = e.lists.append(e.entries, postings)
	e.ends = binary.LittleEndian.AppendUint32(e.ends, uint32(len(e.entries)))
}

// finish appends the index, given the length of each document.
func (e *indexEncoder) finish(b []byte, lengths []int) ([]byte, error) {
	if uint64(len(e.entries)) > math.MaxUint32 {
		return nil, kind.Errorf(kind.Invalid, "an index would pass 4 GiB; divide its documents among several")
	}
	var runs []byte
	count, previous := 0, -1
	for first, end := 0, 0; first < len(lengths); first = end {
		length := lengths[first]
		if length <= previous || length > math.MaxInt32 {
			return nil, kind.Errorf(kind.Invalid, "a document's length is out of range or of order; give lengths from 0 to 2^31-1, shortest first")
		}
		for end < len(lengths) && lengths[end] == length {
			end++
		}
		runs = binary.AppendUvarint(binary.AppendUvarint(runs, uint64(length)), uint64(end-first))
		count, previous = count+1, length
	}
	b = append(binary.AppendUvarint(append(b, formatVersion), uint64(count)), runs...)
	b = binary.AppendUvarint(b, uint64(len(e.ends)/4))
	return append(append(b, e.ends...), e.entries...), nil
}

// A posting says that a document holds a term tf times.
type posting struct {
	doc, tf uint32
}

// A listEncoder keeps the buffers that encoding lists needs.
type listEncoder struct {
	directory, containers []byte
	lows                  []uint16
	repeated              []uint64 // tf<<16 | low
}

// append appends the list of some postings, which are in order of document.
func (e *listEncoder) append(b []byte, postings []posting) []byte {
	e.directory, e.containers = e.directory[:0], e.containers[:0]
	for rest := postings; len(rest) > 0; {
		chunk := rest[0].doc >> chunkBits
		for e.repeated = e.repeated[:0]; len(rest) > 0 && rest[0].doc>>chunkBits == chunk; rest = rest[1:] {
			if p := rest[0]; p.tf == 1 {
				e.lows = append(e.lows, uint16(p.doc))
			} else {
				e.repeated = append(e.repeated, uint64(p.tf)<<chunkBits|uint64(uint16(p.doc)))
			}
		}
		slices.Sort(e.repeated)
		tf := uint64(1)
		for _, entry := range e.repeated {
			if entry>>chunkBits != tf {
				e.endPlane(chunk, tf)
				tf = entry >> chunkBits
			}
			e.lows = append(e.lows, uint16(entry))
		}
		e.endPlane(chunk, tf)
	}
	b = binary.AppendUvarint(b, uint64(len(postings)))
	b = binary.AppendUvarint(b, uint64(len(e.directory)))
	return append(append(b, e.directory...), e.containers...)
}

func (e *listEncoder) endPlane(chunk uint32, tf uint64) {
	if len(e.lows) == 0 {
		return
	}
	e.directory = binary.AppendUvarint(e.directory, uint64(chunk))
	e.directory = binary.AppendUvarint(e.directory, tf)
	e.directory = binary.AppendUvarint(e.directory, uint64(len(e.lows)))
	e.containers = appendContainer(e.containers, e.lows)
	e.lows = e.lows[:0]
}
