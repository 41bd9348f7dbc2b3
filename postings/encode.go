package postings

import (
	"slices"
)

// A posting says that a document holds a term tf times.
type posting struct {
	doc, tf uint32
}

func sumOf(postings []posting) (frequency uint32) {
	for _, p := range postings {
		frequency += p.tf
	}
	return frequency
}

const usualTFs = 32

// A listEncoder keeps the buffers that encoding lists needs.
type listEncoder struct {
	directory, containers []byte
	count                 int

	// The planes of the current chunk.
	usual    [usualTFs][]uint16 // from tf 1 up, which need no sorting
	greatest uint32             // the greatest tf among those
	others   []uint64           // tf<<16 | low
}

// append appends the list of some postings, which are in order of document, unless there are none.
func (e *listEncoder) append(b []byte, postings []posting) []byte {
	for rest := postings; len(rest) > 0; {
		chunk := rest[0].doc >> chunkBits
		for ; len(rest) > 0 && rest[0].doc>>chunkBits == chunk; rest = rest[1:] {
			e.add(uint16(rest[0].doc), rest[0].tf)
		}
		e.endChunk(chunk, maxArray)
	}
	return e.finish(b)
}

// add adds a document of the current chunk, after those that come before it.
func (e *listEncoder) add(low uint16, tf uint32) {
	if tf-1 < uint32(len(e.usual)) {
		e.usual[tf-1], e.greatest = append(e.usual[tf-1], low), max(e.greatest, tf)
	} else {
		e.others = append(e.others, uint64(tf)<<chunkBits|uint64(low))
	}
}

// addUsual is add for several documents of one frequency, from 1 to usualTFs.
func (e *listEncoder) addUsual(lows []uint16, tf uint32) {
	e.usual[tf-1], e.greatest = append(e.usual[tf-1], lows...), max(e.greatest, tf)
}

func (e *listEncoder) endChunk(chunk uint32, maxArray int) {
	for i := range e.greatest {
		e.endPlane(chunk, i+1, &e.usual[i], maxArray)
	}
	slices.Sort(e.others)
	lows := &e.usual[0]
	for i, entry := range e.others {
		*lows = append(*lows, uint16(entry))
		if tf := entry >> chunkBits; i+1 == len(e.others) || e.others[i+1]>>chunkBits != tf {
			e.endPlane(chunk, uint32(tf), lows, maxArray)
		}
	}
	e.greatest, e.others = 0, e.others[:0]
}

// endPlane writes a plane, if it has any documents, and empties it.
func (e *listEncoder) endPlane(chunk, tf uint32, lows *[]uint16, maxArray int) {
	if len(*lows) == 0 {
		return
	}
	e.beginPlane(chunk, tf, len(*lows))
	e.containers = appendContainer(e.containers, *lows, maxArray)
	*lows = (*lows)[:0]
}

func (e *listEncoder) beginPlane(chunk, tf uint32, count int) {
	e.directory = appendUvarints(e.directory, chunk, tf, uint32(count))
	e.count += count
}

// finish appends the list, unless it is empty, and begins another.
func (e *listEncoder) finish(b []byte) []byte {
	if e.count == 0 {
		return b
	}
	b = appendUvarints(b, uint32(e.count), uint32(len(e.directory)))
	b = append(append(b, e.directory...), e.containers...)
	e.directory, e.containers, e.count = e.directory[:0], e.containers[:0], 0
	return b
}
