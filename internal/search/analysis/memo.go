package analysis

import (
	"encoding/binary"
	"math/bits"
	"math/rand/v2"
	"strings"
	"unsafe"
)

// A memo holds about 8 MiB at most, and starts afresh when it is full.
const (
	memoChunks   = 1 << 17
	memoNumbers  = 1 << 18
	maxMemoChunk = 64
	maxMemoWords = 6 // in a chunk that does not fit a key
	// longChunkCost is what a chunk that does not fit a key takes, in slots.
	longChunkCost = 4
)

// numbered is what a chunk comes to. Nearly every chunk is one word, and needs no list.
type numbered struct {
	key chunkKey
	// number is that of the only word, or else the place in memo.numbers of the words and extras.
	number uint32
	extras uint16
	words  uint8
	digits bool
}

func (n *numbered) isOneWord() bool { return n.words == 1 && n.extras == 0 }

// A chunkKey is a chunk of 1 to 16 bytes, padded with zeros, which no chunk holds.
type chunkKey struct{ head, tail uint64 }

const keySize = 16

// keyOf reads past the chunk where the text allows, and masks, so that it need not branch on the size.
func keyOf(text string, chunk Span) chunkKey {
	var b [keySize]byte
	if rest := text[chunk.Start:]; len(rest) >= keySize {
		copy(b[:], rest[:keySize])
	} else {
		copy(b[:], rest)
	}
	size := uint(chunk.End - chunk.Start)
	return chunkKey{
		binary.LittleEndian.Uint64(b[:]) & (1<<(8*size) - 1),
		binary.LittleEndian.Uint64(b[8:]) & (1<<(8*(max(size, 8)-8)) - 1),
	}
}

// memo is a hash table of chunks. Indexing spends its time on the cache misses of this lookup, so
// a chunk that fits a key lies in its slot, and costs one. BenchmarkMemo sets it beside a map.
type memo struct {
	seed    chunkKey
	slots   []numbered // a power of two, at most half of them used
	used    int
	long    map[string]*numbered
	numbers []uint32
}

func newMemo() memo {
	return memo{seed: chunkKey{rand.Uint64(), rand.Uint64()}, slots: make([]numbered, 32), long: map[string]*numbered{}}
}

func (m *memo) size() int64 {
	const slot, long = int(unsafe.Sizeof(numbered{})), 2 * maxMemoChunk
	return int64(slot*len(m.slots) + long*len(m.long) + 4*cap(m.numbers))
}

// slot returns the slot that has the key, or else the free one where it belongs.
func (m *memo) slot(key chunkKey) *numbered {
	// This is 2^64 over the golden ratio. Every bit of a number reaches the top of their product.
	const spread = 0x9e3779b97f4a7c15
	high, low := bits.Mul64(key.head^m.seed.head, key.tail^m.seed.tail)
	for at := (high ^ low) * spread >> 32; ; at++ {
		if slot := &m.slots[at&uint64(len(m.slots)-1)]; slot.key == key || slot.key.head == 0 {
			return slot
		}
	}
}

// find returns what is known of a chunk, or nil. The answer is good until the next add.
func (m *memo) find(text string, chunk Span) *numbered {
	if chunk.End-chunk.Start > keySize {
		return m.long[chunk.Of(text)]
	}
	if slot := m.slot(keyOf(text, chunk)); slot.key.head != 0 {
		return slot
	}
	return nil
}

// add keeps a new chunk of at most maxMemoChunk bytes, and forgets the rest if it must.
func (m *memo) add(chunk string, words, extras []uint32, digits bool) {
	if m.used+longChunkCost*len(m.long) >= memoChunks || len(m.numbers) >= memoNumbers {
		clear(m.slots)
		clear(m.long)
		m.used, m.numbers = 0, m.numbers[:0]
	}
	known := numbered{number: uint32(len(m.numbers)), words: uint8(len(words)), extras: uint16(len(extras)), digits: digits}
	if known.isOneWord() {
		known.number = words[0]
	} else {
		m.numbers = append(append(m.numbers, words...), extras...)
	}
	if len(chunk) > keySize {
		m.long[strings.Clone(chunk)] = new(known)
		return
	}
	m.used++
	if 2*m.used > len(m.slots) {
		m.grow()
	}
	known.key = keyOf(chunk, Span{0, len(chunk)})
	*m.slot(known.key) = known
}

func (m *memo) grow() {
	old := m.slots
	m.slots = make([]numbered, 2*len(old))
	for _, known := range old {
		if known.key.head != 0 {
			*m.slot(known.key) = known
		}
	}
}
