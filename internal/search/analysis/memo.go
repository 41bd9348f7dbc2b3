package analysis

import (
	"encoding/binary"
	"math/bits"
	"math/rand/v2"
)

// The memo holds about 12 MiB at most. Long chunks seldom recur, and are not kept.
const (
	memoTokens   = 1 << 16
	maxMemoChunk = 64
	// otherTokens is what an entry outside the slots takes, in tokens.
	otherTokens = 4
)

// analysed is what a chunk comes to, in one cache line. Nearly every chunk is one word with one
// term, and needs no list.
type analysed struct {
	key    chunkKey
	term   string
	tokens *[]Token // nil when term is all
	hash   uint32   // of term
	stop   bool     // the chunk is a stop word
	digits bool

	// number is the term's in the Numbering that has this serial.
	serial uint64
	number uint32
}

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
	seed   chunkKey
	slots  []analysed // a power of two, at most half of them used
	used   int
	others map[string]*analysed
	tokens int
}

func newMemo() memo {
	return memo{seed: chunkKey{rand.Uint64(), rand.Uint64()}, slots: make([]analysed, 32), others: map[string]*analysed{}}
}

func fitsKey(chunk Span) bool { return uint(chunk.End-chunk.Start-1) < keySize }

// slot returns the slot that has the key, or else the free one where it belongs.
func (m *memo) slot(key chunkKey) *analysed {
	high, low := bits.Mul64(key.head^m.seed.head, key.tail^m.seed.tail)
	for at := (high ^ low) * spread >> 32; ; at++ {
		if slot := &m.slots[at&uint64(len(m.slots)-1)]; slot.key == key || slot.key.head == 0 {
			return slot
		}
	}
}

// find returns what is known of a chunk, or nil.
func (m *memo) find(text string, chunk Span) *analysed {
	if !fitsKey(chunk) {
		return m.others[chunk.Of(text)]
	}
	if slot := m.slot(keyOf(text, chunk)); slot.key.head != 0 {
		return slot
	}
	return nil
}

// add keeps a new chunk, and forgets the rest if it must. Entries found earlier are no longer valid.
func (m *memo) add(chunk string, known analysed) *analysed {
	whole, tokens := Span{0, len(chunk)}, 1
	if known.tokens != nil {
		tokens = max(1, len(*known.tokens))
	}
	if !fitsKey(whole) {
		tokens += otherTokens
	}
	m.tokens += tokens
	if m.tokens > memoTokens {
		clear(m.slots)
		clear(m.others)
		m.used, m.tokens = 0, tokens
	}
	if !fitsKey(whole) {
		kept := new(known)
		m.others[chunk] = kept
		return kept
	}
	m.used++
	if 2*m.used > len(m.slots) {
		old := m.slots
		m.slots = make([]analysed, 2*len(old))
		for i := range old {
			if key := old[i].key; key.head != 0 {
				*m.slot(key) = old[i]
			}
		}
	}
	known.key = keyOf(chunk, whole)
	slot := m.slot(known.key)
	*slot = known
	return slot
}
