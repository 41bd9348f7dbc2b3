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
	seen, repeated []uint64
	repeats        []uint32 // by document: its frequency less one
	encoder        listEncoder
	// The first list waits, since if it is all then it is the sum.
	first   List
	several bool

	holding Set // only its words are kept up
	docs    []uint32
	encoded []byte
}

// maxUnionArray is far below maxArray, since a union has its documents as a bitmap already.
const maxUnionArray = 256

var unions = sync.Pool{New: func() any { return new(union) }}

// borrowUnion returns a union of n documents, which its list method gives back.
func borrowUnion(n int) *union {
	u, words := unions.Get().(*union), (n+63)/64
	if cap(u.seen) < words {
		u.seen, u.repeated, u.repeats = make([]uint64, words), make([]uint64, words), make([]uint32, 64*words)
	}
	u.seen, u.repeated = u.seen[:words], u.repeated[:words]
	return u
}

func (u *union) add(doc, tf uint32) {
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
		switch {
		case !p.dense:
			for array := p.data; len(array) >= 2; array = array[2:] {
				u.add(base|uint32(lowAt(array, 0)), p.tf)
			}
		case p.tf > 1:
			for doc := range p.each {
				u.add(doc, p.tf)
			}
		default:
			seen := u.seen[base/64:]
			for i := range min(len(seen), chunkWords) {
				word := wordAt(p.bitmap(), i)
				for again := word & seen[i]; again != 0; again &= again - 1 {
					u.add(base|uint32(i*64+bits.TrailingZeros64(again)), 1)
				}
				seen[i] |= word
			}
		}
	}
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
		once, count := u.seen[first:end], 0
		for i, repeated := range u.repeated[first:end] {
			once[i] &^= repeated
			count += bits.OnesCount64(once[i])
			for ; repeated != 0; repeated &= repeated - 1 {
				low := i*64 + bits.TrailingZeros64(repeated)
				e.add(uint16(low), max(2, 1+u.repeats[64*first+low]))
				u.repeats[64*first+low] = 0
			}
		}
		if count > maxUnionArray {
			e.beginPlane(chunk, 1, count)
			e.containers = append(e.containers, make([]byte, bitmapBytes)...)
			bitmap := e.containers[len(e.containers)-bitmapBytes:]
			for i, word := range once {
				binary.LittleEndian.PutUint64(bitmap[8*i:], word)
			}
		} else if count > 0 {
			for i, word := range once {
				for ; word != 0; word &= word - 1 {
					e.add(uint16(i*64+bits.TrailingZeros64(word)), 1)
				}
			}
		}
		e.endChunk(chunk, maxUnionArray)
	}
	clear(u.seen)
	clear(u.repeated)
	u.encoded = e.finish(u.encoded[:0])
	return List{encoded: slices.Clone(u.encoded), maxArray: maxUnionArray}
}
