package postings

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"sync"
)

// A union sums the lists of a group of terms. It gathers their planes, and then sums one chunk at a
// time, in the way that suits how many postings the chunk has.
type union struct {
	n        int
	maxArray int // of the sum
	chunks   []unionChunk
	// The first list waits, since if it is all then it is the sum.
	first   List
	several bool

	// These are all zeros between chunks.
	once   [bitmapBytes]byte // a bit for each document that has a posting which is not in the counter
	counts counter

	// These are scratch.
	encoder        listEncoder
	chosen, others Set
	docs           []uint32
}

// A unionChunk is the postings of one chunk. Those that came one by one are not in planes.
type unionChunk struct {
	planes           []plane
	looseOnce        []byte // like an array container, but in any order
	looseRepeated    []posting
	single, repeated int // how many postings have a frequency of one, and how many more
}

const (
	// maxUnionArray is far below maxArray, since a union has its documents as a bitmap already.
	maxUnionArray = 256
	// A chunk is crowded when one document in so many has a posting with a frequency above one, as
	// in an index of long texts. Reading every count then costs less than marking those in use.
	crowdedShare = 8
)

var unions = sync.Pool{New: func() any { return new(union) }}

// borrowUnion returns a union of n documents, which its list method gives back.
func borrowUnion(n int) *union {
	u, chunks := unions.Get().(*union), (n+chunkDocs-1)/chunkDocs
	u.n, u.maxArray, u.chunks = n, maxUnionArray, slices.Grow(u.chunks[:0], chunks)[:chunks]
	if n <= 2*maxArray { // a bitmap would be nearly all padding
		u.maxArray = maxArray
	}
	return u
}

func (u *union) add(doc, tf uint32) {
	switch c := &u.chunks[doc>>chunkBits]; {
	case tf == 1:
		c.looseOnce, c.single = binary.LittleEndian.AppendUint16(c.looseOnce, uint16(doc)), c.single+1
	case tf > 1:
		c.looseRepeated, c.repeated = append(c.looseRepeated, posting{doc, tf}), c.repeated+1
	}
}

func (u *union) addList(l List) {
	if u.first.encoded == nil {
		u.first = l
		return
	}
	u.several = true
	u.addPlanes(l)
}

func (u *union) addPlanes(l List) {
	for planes := l.cursor(); len(planes.directory) > 0; {
		p := planes.next()
		c := &u.chunks[p.chunk]
		c.planes = append(c.planes, p)
		if p.tf == 1 {
			c.single += int(p.count)
		} else {
			c.repeated += int(p.count)
		}
	}
}

// list returns the sum, and ends the union's use.
func (u *union) list() List {
	list := u.first
	if u.several {
		u.addPlanes(u.first)
		for chunk := range u.chunks {
			u.sumChunk(uint32(chunk))
		}
		list = List{encoded: u.encoder.finish(nil), maxArray: uint32(u.maxArray)}
	}
	u.first, u.several = List{}, false
	unions.Put(u)
	return list
}

func (u *union) sumChunk(chunk uint32) {
	c, docs := &u.chunks[chunk], min(u.n-int(chunk)<<chunkBits, chunkDocs)
	c.planes = append(c.planes, plane{data: c.looseOnce, tf: 1})
	for _, p := range c.looseRepeated {
		u.counts.add(uint16(p.doc), p.tf)
	}
	switch {
	case c.repeated*crowdedShare >= docs:
		for i := range c.planes {
			u.counts.addUnmarked(&c.planes[i])
		}
		u.counts.drainAll(docs, &u.encoder)
	case c.single > maxUnionArray:
		u.sumByBitmap(chunk, c)
	default:
		for i := range c.planes {
			u.counts.addPlane(&c.planes[i])
		}
		u.counts.drain(u.encoder.add)
	}
	u.encoder.endChunk(chunk, u.maxArray)
	clear(c.planes) // what lies in the pool must not keep a segment in memory
	*c = unionChunk{planes: c.planes[:0], looseOnce: c.looseOnce[:0], looseRepeated: c.looseRepeated[:0]}
}

// sumByBitmap is for short texts, most of which hold one of the terms once, and cost it one bit.
func (u *union) sumByBitmap(chunk uint32, c *unionChunk) {
	e, once, count := &u.encoder, &u.once, c.single
	for i := range c.planes {
		switch p := &c.planes[i]; {
		case p.tf > 1:
			u.counts.addPlane(p)
		case p.dense:
			count -= u.markBitmap(p.bitmap())
		default:
			count -= u.markArray(p.data)
		}
	}
	u.counts.drain(func(low uint16, tf uint32) {
		marked := once[low/8] >> (low % 8) & 1
		once[low/8] &^= 1 << (low % 8)
		count -= int(marked)
		e.add(low, max(2, tf+uint32(marked)))
	})
	if count > u.maxArray {
		e.beginPlane(chunk, 1, count)
		e.containers = append(e.containers, once[:]...)
	} else {
		for low := range (&plane{data: once[:], dense: true}).each {
			e.add(uint16(low), 1)
		}
	}
	clear(once[:])
}

// markArray marks an array's documents. It counts those that were marked already, and returns their number.
func (u *union) markArray(array []byte) (again int) {
	for ; len(array) >= 2; array = array[2:] {
		low := uint(lowAt(array, 0))
		marks := uint32(u.once[low/8])
		u.once[low/8] = byte(marks | 1<<(low%8))
		if marks&(1<<(low%8)) != 0 {
			u.counts.add(uint16(low), 1)
			again++
		}
	}
	return again
}

func (u *union) markBitmap(bitmap *[bitmapBytes]byte) (again int) {
	for i := range chunkWords {
		marks, word := wordAt(&u.once, i), wordAt(bitmap, i)
		binary.LittleEndian.PutUint64(u.once[8*i:], marks|word)
		for twice := marks & word; twice != 0; twice &= twice - 1 {
			u.counts.add(uint16(i*64+bits.TrailingZeros64(twice)), 1)
			again++
		}
	}
	return again
}
