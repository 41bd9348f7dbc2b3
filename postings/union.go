package postings

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"sync"
)

// A union sums the lists of a group of terms. Most documents hold one of the terms once, and cost
// it one bit. Between uses it is all zeros.
type union struct {
	seen, repeated []uint64 // their capacity is whole chunks
	chunks         []unionChunk
	repeats        []uint32 // by document: its frequency less one
	encoder        listEncoder
	// The first list waits, since if it is all then it is the sum.
	first   List
	several bool

	// These are scratch.
	chosen, others Set
	docs           []uint32
	again          [maxArray]uint16
}

// A unionChunk spares the reading of a chunk that has few documents, or few repeats.
type unionChunk struct {
	count     int                     // of its documents
	hasRepeat [chunkWords / 64]uint64 // a bit for each word of repeated that is not zero
}

// maxUnionArray is far below maxArray, since a union has its documents as a bitmap already.
const maxUnionArray = 256

var unions = sync.Pool{New: func() any { return new(union) }}

// borrowUnion returns a union of n documents, which its list method gives back.
func borrowUnion(n int) *union {
	u, words := unions.Get().(*union), (n+63)/64
	if len(u.repeats) < 64*words {
		whole := (words + chunkWords - 1) / chunkWords * chunkWords
		u.seen, u.repeated, u.repeats = make([]uint64, whole), make([]uint64, whole), make([]uint32, 64*words)
		u.chunks = make([]unionChunk, whole/chunkWords)
	}
	u.seen, u.repeated = u.seen[:words], u.repeated[:words]
	return u
}

func (u *union) add(doc, tf uint32) {
	if tf == 0 {
		return
	}
	word, bit := &u.seen[doc/64], uint64(1)<<(doc%64)
	fresh := uint32(^*word >> (doc % 64) & 1)
	*word |= bit
	u.chunks[doc>>chunkBits].count += int(fresh)
	if tf > fresh {
		u.repeat(doc, tf-fresh)
	}
}

func (u *union) repeat(doc, times uint32) {
	u.repeats[doc] += times
	u.repeated[doc/64] |= 1 << (doc % 64)
	u.chunks[doc>>chunkBits].hasRepeat[doc/64%chunkWords/64] |= 1 << (doc / 64 % 64)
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
		base := p.chunk << chunkBits
		seen, c := (*mask)(u.seen[base/64:][:chunkWords]), &u.chunks[p.chunk]
		switch {
		case p.dense && p.tf > 1:
			for doc := range p.each {
				u.add(doc, p.tf)
			}
		case p.tf > 1:
			repeated, repeats := (*mask)(u.repeated[base/64:][:chunkWords]), u.repeats[base:]
			for i := 0; i+1 < len(p.data); i += 2 {
				low := uint16(p.data[i]) | uint16(p.data[i+1])<<8
				bit, fresh := uint64(1)<<(low%64), uint32(^seen[low/64]>>(low%64)&1)
				seen[low/64] |= bit
				repeated[low/64] |= bit
				repeats[low] += p.tf - fresh
				c.hasRepeat[low/64/64] |= 1 << (low / 64 % 64)
				c.count += int(fresh)
			}
		case p.dense:
			for i := range min(len(u.seen)-int(base/64), chunkWords) {
				word := wordAt(p.bitmap(), i)
				for twice := word & seen[i]; twice != 0; twice &= twice - 1 {
					u.repeat(base|uint32(i*64+bits.TrailingZeros64(twice)), 1)
				}
				c.count += bits.OnesCount64(word &^ seen[i])
				seen[i] |= word
			}
		default:
			again := markArray(seen, p.data, &u.again)
			for _, low := range again {
				u.repeat(base|uint32(low), 1)
			}
			c.count += int(p.count) - len(again)
		}
	}
}

// markArray adds an array's documents to seen, and returns those that it had already. It has no
// branch to mispredict.
func markArray(seen *mask, array []byte, again *[maxArray]uint16) []uint16 {
	var n uint64
	for i := 0; i+1 < len(array); i += 2 {
		low := uint16(array[i]) | uint16(array[i+1])<<8
		word := seen[low/64]
		seen[low/64] = word | 1<<(low%64)
		again[n%maxArray] = low
		n += word >> (low % 64) & 1
	}
	return again[:n]
}

// list returns the sum, and ends the union's use.
func (u *union) list() List {
	list := u.first
	if u.several {
		u.addPlanes(u.first)
		list = u.drain()
	}
	u.first, u.several = List{}, false
	unions.Put(u)
	return list
}

func (u *union) drain() List {
	for first := 0; first < len(u.seen); first += chunkWords {
		u.drainChunk(uint32(first/chunkWords), (*mask)(u.seen[first:][:chunkWords]), (*mask)(u.repeated[first:][:chunkWords]))
	}
	return List{encoded: u.encoder.finish(nil), maxArray: maxUnionArray}
}

func (u *union) drainChunk(chunk uint32, once, repeated *mask) {
	e, repeats, c := &u.encoder, u.repeats[chunk<<chunkBits:], &u.chunks[chunk]
	for i, words := range c.hasRepeat {
		for ; words != 0; words &= words - 1 {
			at := uint16(i*64+bits.TrailingZeros64(words)) % chunkWords
			for word := repeated[at]; word != 0; word &= word - 1 {
				low := at*64 + uint16(bits.TrailingZeros64(word))
				e.add(low, max(2, 1+repeats[low]))
				repeats[low] = 0
			}
			c.count -= bits.OnesCount64(repeated[at])
			once[at] &^= repeated[at]
			repeated[at] = 0
		}
	}
	if c.count > maxUnionArray {
		e.beginPlane(chunk, 1, c.count)
		e.containers = slices.Grow(e.containers, bitmapBytes)[:len(e.containers)+bitmapBytes]
		bitmap := (*[bitmapBytes]byte)(e.containers[len(e.containers)-bitmapBytes:])
		for i, word := range once {
			binary.LittleEndian.PutUint64(bitmap[8*i:], word)
		}
		clear(once[:])
	} else {
		for at, left := 0, c.count; left > 0 && at < chunkWords; at++ {
			for ; once[at] != 0; once[at] &= once[at] - 1 {
				e.add(uint16(at*64+bits.TrailingZeros64(once[at])), 1)
				left--
			}
		}
	}
	*c = unionChunk{}
	e.endChunk(chunk, maxUnionArray)
}
