package analysis

import "hash/maphash"

// The memo holds about 12 MiB at most. Long chunks seldom recur, and are not kept.
const (
	memoTokens   = 1 << 16
	maxMemoChunk = 32
)

// analysed is what a chunk comes to, in one cache line. Nearly every chunk is one word with one
// term, and needs no list.
type analysed struct {
	chunk  [maxMemoChunk]byte
	term   string
	tokens *[]token // nil when term is all
	length uint8    // of chunk
	used   bool
	stop   bool // the chunk is a stop word
	digits bool
}

func (a *analysed) key() []byte { return a.chunk[:a.length] }

// memo is a hash table of chunks. Indexing spends its time on the cache misses of this lookup:
// one here, where a map would take three.
type memo struct {
	seed         maphash.Seed
	slots        []analysed // a power of two, at most half of them used
	used, tokens int
}

func newMemo() memo { return memo{seed: maphash.MakeSeed(), slots: make([]analysed, 64)} }

// find returns the slot of a chunk, which is unused if the chunk is not known.
func (m *memo) find(chunk string) *analysed {
	for at := maphash.String(m.seed, chunk); ; at++ {
		if slot := &m.slots[at&uint64(len(m.slots)-1)]; !slot.used || string(slot.key()) == chunk {
			return slot
		}
	}
}

// add keeps a new chunk, and forgets the rest if it must. Slots found earlier are no longer valid.
func (m *memo) add(chunk string, known analysed) *analysed {
	tokens := 1
	if known.tokens != nil {
		tokens = max(1, len(*known.tokens))
	}
	if m.tokens+tokens > memoTokens {
		clear(m.slots)
		m.used, m.tokens = 0, 0
	}
	if old := m.slots; 2*m.used == len(old) {
		m.slots = make([]analysed, 2*len(old))
		for i := range old {
			if old[i].used {
				*m.find(string(old[i].key())) = old[i]
			}
		}
	}
	m.used++
	m.tokens += tokens
	known.length, known.used = uint8(copy(known.chunk[:], chunk)), true
	slot := m.find(chunk)
	*slot = known
	return slot
}
