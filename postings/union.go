package postings

import (
	"encoding/binary"
	"math/bits"
	"sync"
)

// A union sums the lists of a group of terms. Most documents hold one of the terms once, and cost
// it one bit. Between uses it is all zeros.
type union struct {
	seen, repeated []uint64 // their capacity is whole chunks
	touched        []uint64 // a bit for each word of seen that is not zero, so that a sparse sum is quick to read
	repeats        []uint32 // by document: its frequency less one
	encoder        listEncoder
	// The first list waits, since if it is all then it is the sum.
	first   List
	several bool

	// These are scratch.
	chosen, others Set
	docs           []uint32
	again          [maxArray]uint16
	occupied       [chunkWords]uint16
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
		u.touched = make([]uint64, whole/64)
	}
	u.seen, u.repeated = u.seen[:words], u.repeated[:words]
	return u
}

func (u *union) add(doc, tf uint32) {
	if tf == 0 {
		return
	}
	word, bit := &u.seen[doc/64], uint64(1)<<(doc%64)
	if repeats := tf - uint32(^*word>>(doc%64)&1); repeats > 0 {
		u.repeats[doc] += repeats
		u.repeated[doc/64] |= bit
	}
	*word |= bit
	u.touched[doc/64/64] |= 1 << (doc / 64 % 64)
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
	for c := l.cursor(); len(c.directory) > 0; {
		p := c.next()
		base := p.chunk << chunkBits
		seen, touched := (*mask)(u.seen[base/64:][:chunkWords]), u.touchedIn(p.chunk)
		switch {
		case p.tf > 1:
			for doc := range p.each {
				u.add(doc, p.tf)
			}
		case !p.dense:
			for _, low := range markArray(seen, touched, p.data, &u.again) {
				u.add(base|uint32(low), 1)
			}
		default:
			for i := range min(len(u.seen)-int(base/64), chunkWords) {
				word := wordAt(p.bitmap(), i)
				for again := word & seen[i]; again != 0; again &= again - 1 {
					u.add(base|uint32(i*64+bits.TrailingZeros64(again)), 1)
				}
				seen[i] |= word
				touched[i/64] |= min(word, 1) << (i % 64)
			}
		}
	}
}

func (u *union) touchedIn(chunk uint32) *[chunkWords / 64]uint64 {
	return (*[chunkWords / 64]uint64)(u.touched[chunk*(chunkWords/64):])
}

// markArray adds an array's documents to seen, and returns those that it had already. It has no
// branch to mispredict.
func markArray(seen *mask, touched *[chunkWords / 64]uint64, array []byte, again *[maxArray]uint16) []uint16 {
	var n uint64
	for i := 0; i+1 < len(array); i += 2 {
		low := uint16(array[i]) | uint16(array[i+1])<<8
		word := seen[low/64]
		seen[low/64] = word | 1<<(low%64)
		touched[low/64/64] |= 1 << (low / 64 % 64)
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
	e, repeats, touched := &u.encoder, u.repeats[chunk<<chunkBits:], u.touchedIn(chunk)
	// The words that have any documents, and those that have repeats, are listed without a branch.
	var occupied, again uint64
	count := 0
	for i, words := range touched {
		for ; words != 0; words &= words - 1 {
			at := uint(i*64+bits.TrailingZeros64(words)) % chunkWords
			u.occupied[occupied%chunkWords], u.again[again%chunkWords] = uint16(at), uint16(at)
			occupied, again = occupied+1, again+(repeated[at]|-repeated[at])>>63
			once[at] &^= repeated[at]
			count += bits.OnesCount64(once[at])
		}
	}
	clear(touched[:])
	for _, at := range u.again[:again] {
		for word := repeated[at]; word != 0; word &= word - 1 {
			low := at*64 + uint16(bits.TrailingZeros64(word))
			e.add(low, max(2, 1+repeats[low]))
			repeats[low] = 0
		}
		repeated[at] = 0
	}
	if count > maxUnionArray {
		e.beginPlane(chunk, 1, count)
		e.containers = append(e.containers, make([]byte, bitmapBytes)...)
		bitmap := e.containers[len(e.containers)-bitmapBytes:]
		for _, at := range u.occupied[:occupied] {
			binary.LittleEndian.PutUint64(bitmap[8*at:], once[at])
			once[at] = 0
		}
	} else {
		for _, at := range u.occupied[:occupied] {
			for word := once[at]; word != 0; word &= word - 1 {
				e.add(at*64+uint16(bits.TrailingZeros64(word)), 1)
			}
			once[at] = 0
		}
	}
	e.endChunk(chunk, maxUnionArray)
}
