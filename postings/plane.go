package postings

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// As in any Roaring bitmap, documents are split into chunks by their high 16 bits, and a
// container holds the low 16 bits: as a sorted array, or as a bitmap when that is smaller.
const (
	chunkBits   = 16
	chunkDocs   = 1 << chunkBits
	chunkWords  = chunkDocs / 64
	bitmapBytes = chunkDocs / 8
	maxArray    = bitmapBytes / 2
)

// A plane is the documents of one chunk that hold a term exactly tf times: one Roaring container.
type plane struct {
	data      []byte
	chunk, tf uint32
	count     uint32
	dense     bool // data is a bitmap
}

// A mask has a bit for each document of a chunk.
type mask [chunkWords]uint64

func (m *mask) bit(low uint16) int { return int(m[low/64] >> (low % 64) & 1) }

func containerBytes(count, maxArray uint32) int {
	if count > maxArray {
		return bitmapBytes
	}
	return 2 * int(count)
}

// lowAt returns entry i of an array container.
func lowAt(array []byte, i int) uint16 { return binary.LittleEndian.Uint16(array[2*i : 2*i+2]) }

// wordAt returns word i of a bitmap container.
func wordAt(bitmap *[bitmapBytes]byte, i int) uint64 {
	return binary.LittleEndian.Uint64(bitmap[i&(chunkWords-1)*8:])
}

func (p *plane) bitmap() *[bitmapBytes]byte { return (*[bitmapBytes]byte)(p.data) }

// below returns how many entries of an array container are less than limit.
func below(array []byte, limit int) int {
	first, n := 0, len(array)/2
	if n == 0 {
		return 0
	}
	for n > 1 {
		half := n / 2
		first += half & ((int(lowAt(array, first+half-1)) - limit) >> 31) // no branch to mispredict
		n -= half
	}
	return first - (int(lowAt(array, first))-limit)>>31
}

func (p *plane) contains(low uint16) bool {
	if p.dense {
		return p.data[low/8]>>(low%8)&1 != 0
	}
	i := below(p.data, int(low))
	return 2*i < len(p.data) && lowAt(p.data, i) == low
}

// each yields the plane's documents in ascending order.
func (p *plane) each(yield func(uint32) bool) {
	base := p.chunk << chunkBits
	if !p.dense {
		for i := range int(p.count) {
			if !yield(base | uint32(lowAt(p.data, i))) {
				return
			}
		}
		return
	}
	for i := range chunkWords {
		for word := wordAt(p.bitmap(), i); word != 0; word &= word - 1 {
			if !yield(base | uint32(i*64+bits.TrailingZeros64(word))) {
				return
			}
		}
	}
}

// appendDocs appends the plane's documents that are in s, or all of them if it is nil.
func (p *plane) appendDocs(docs []uint32, s *Set) []uint32 {
	base, words := p.chunk<<chunkBits, everything[:]
	if s != nil {
		words = s.wordsOfChunk(p.chunk)
	}
	n := len(docs)
	docs = slices.Grow(docs, int(p.count)+1)[:n+int(p.count)+1]
	if !p.dense {
		for array := p.data; len(array) >= 2; array = array[2:] {
			low := lowAt(array, 0)
			docs[n] = base | uint32(low)
			n += int(words[low/64] >> (low % 64) & 1)
		}
		return docs[:n]
	}
	for i, word := range words {
		for word &= wordAt(p.bitmap(), i); word != 0; word &= word - 1 {
			docs[n] = base | uint32(i*64+bits.TrailingZeros64(word))
			n++
		}
	}
	return docs[:n]
}

// wordsOfChunk returns the part of a set that covers a chunk.
func (s *Set) wordsOfChunk(chunk uint32) []uint64 {
	words := s.words[min(int(chunk)*chunkWords, len(s.words)):]
	return words[:min(len(words), chunkWords)]
}

// countIn returns how many of the plane's documents are in s, a set of the same index.
func (p *plane) countIn(s *Set) (count int) {
	words := s.wordsOfChunk(p.chunk)
	if p.dense {
		bitmap := p.bitmap()
		for i, word := range words {
			count += bits.OnesCount64(word & wordAt(bitmap, i))
		}
		return count
	}
	for array := p.data; len(array) >= 2; array = array[2:] {
		low := lowAt(array, 0)
		count += int(words[low/64] >> (low % 64) & 1)
	}
	return count
}

// addTo sets the bits of the plane's documents, given the words of its chunk, and returns how many were clear.
func (p *plane) addTo(words []uint64) (added int) {
	if p.dense {
		bitmap := p.bitmap()
		for i, word := range words {
			words[i] = word | wordAt(bitmap, i)
			added += bits.OnesCount64(words[i] ^ word)
		}
		return added
	}
	for array := p.data; len(array) >= 2; array = array[2:] {
		low := lowAt(array, 0)
		word := words[low/64]
		words[low/64] = word | 1<<(low%64)
		added += int(^word >> (low % 64) & 1)
	}
	return added
}

// end returns one more than the plane's last document.
func (p *plane) end() int {
	if p.dense {
		return int(p.chunk)<<chunkBits + lastIn(p.bitmap()) + 1
	}
	return int(p.chunk)<<chunkBits + int(lowAt(p.data, int(p.count)-1)) + 1
}

// checkContainer returns the greatest value in a container, and whether it is well formed.
func checkContainer(data []byte, count uint32) (last int, ok bool) {
	if count <= maxArray {
		return int(lowAt(data, int(count)-1)), ascending(data)
	}
	bitmap, set := (*[bitmapBytes]byte)(data), 0
	for i := range chunkWords {
		set += bits.OnesCount64(wordAt(bitmap, i))
	}
	return lastIn(bitmap), uint32(set) == count
}

func lastIn(bitmap *[bitmapBytes]byte) int {
	i := chunkWords - 1
	for i > 0 && wordAt(bitmap, i) == 0 {
		i--
	}
	return i*64 + bits.Len64(wordAt(bitmap, i)) - 1
}

// ascending reports whether each entry of an array container is greater than the one before.
// Opening an index is mostly this, so it subtracts two pairs at a time, in lanes of 32 bits.
func ascending(array []byte) bool {
	const lows, signs, ones = 0x0000ffff_0000ffff, 0x80000000_80000000, 0x00000001_00000001
	var borrows uint64
	for ; len(array) >= 10; array = array[8:] {
		this, next := binary.LittleEndian.Uint64(array), binary.LittleEndian.Uint64(array[2:])
		odd := next & lows
		borrows |= (odd - this&lows - ones) | (next>>16&lows - odd - ones)
	}
	for ; len(array) >= 4; array = array[2:] {
		borrows |= uint64(lowAt(array, 1)) - uint64(lowAt(array, 0)) - 1
	}
	return borrows&signs == 0
}

// appendContainer appends the container of some ascending low values.
func appendContainer(b []byte, lows []uint16, maxArray int) []byte {
	if len(lows) <= maxArray {
		b = slices.Grow(b, 2*len(lows))[:len(b)+2*len(lows)]
		array := b[len(b)-2*len(lows):]
		for i, low := range lows {
			binary.LittleEndian.PutUint16(array[2*i:2*i+2], low)
		}
		return b
	}
	b = append(b, make([]byte, bitmapBytes)...)
	bitmap := b[len(b)-bitmapBytes:]
	for _, low := range lows {
		bitmap[low/8] |= 1 << (low % 8)
	}
	return b
}
