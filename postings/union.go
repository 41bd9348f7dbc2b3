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

// maxUnionArray is far below maxArray, since a union has its documents as a bitmap already.
const maxUnionArray = 256

var unions = sync.Pool{New: func() any { return new(union) }}

// borrowUnion returns a union of n documents, which its list method gives back.
func borrowUnion(n int) *union {
	u, words := unions.Get().(*union), (n+63)/64
	if len(u.repeats) < 64*words {
		whole := (words + chunkWords - 1) / chunkWords * chunkWords
		u.seen, u.repeated, u.repeats = make([]uint64, whole), make([]uint64, whole), make([]uint32, 64*words)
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
		seen := (*mask)(u.seen[base/64:][:chunkWords])
		switch {
		case p.tf > 1:
			for doc := range p.each {
				u.add(doc, p.tf)
			}
		case !p.dense:
			for _, low := range markArray(seen, p.data, &u.again) {
				u.add(base|uint32(low), 1)
			}
		default:
			for i := range min(len(u.seen)-int(base/64), chunkWords) {
				word := wordAt(p.bitmap(), i)
				for again := word & seen[i]; again != 0; again &= again - 1 {
					u.add(base|uint32(i*64+bits.TrailingZeros64(again)), 1)
				}
				seen[i] |= word
			}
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
	e := &u.encoder
	for first := 0; first < len(u.seen); first += chunkWords {
		chunk, end := uint32(first/chunkWords), min(first+chunkWords, len(u.seen))
		once, repeated, repeats := u.seen[first:end], u.repeated[first:end], u.repeats[64*first:]
		for _, i := range u.occupied(repeated) {
			once[i] &^= repeated[i]
			for word := repeated[i]; word != 0; word &= word - 1 {
				low := i*64 + uint16(bits.TrailingZeros64(word))
				e.add(low, max(2, 1+repeats[low]))
				repeats[low] = 0
			}
			repeated[i] = 0
		}
		u.drainOnce(chunk, once)
		e.endChunk(chunk, maxUnionArray)
	}
	return List{encoded: e.finish(nil), maxArray: maxUnionArray}
}

// drainOnce encodes the documents of a chunk that have a frequency of 1.
func (u *union) drainOnce(chunk uint32, once []uint64) {
	e, count := &u.encoder, 0
	for _, word := range once {
		count += bits.OnesCount64(word)
	}
	if count > maxUnionArray {
		e.beginPlane(chunk, 1, count)
		e.containers = append(e.containers, make([]byte, bitmapBytes)...)
		bitmap := (*[bitmapBytes]byte)(e.containers[len(e.containers)-bitmapBytes:])
		for i, word := range once {
			binary.LittleEndian.PutUint64(bitmap[i&(chunkWords-1)*8:], word)
		}
		clear(once)
		return
	}
	for _, i := range u.occupied(once) {
		for word := once[i]; word != 0; word &= word - 1 {
			e.add(i*64+uint16(bits.TrailingZeros64(word)), 1)
		}
		once[i] = 0
	}
}

// occupied returns the places of the words of a chunk that are not zero, until the next call. A
// loop that tested each word as it went would mispredict at most of those.
func (u *union) occupied(words []uint64) []uint16 {
	var n uint64
	for i, word := range words {
		u.again[n%maxArray] = uint16(i)
		n += (word | -word) >> 63
	}
	return u.again[:n]
}
