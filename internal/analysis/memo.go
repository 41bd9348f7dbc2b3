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
	stop   bool     // the chunk is a stop word
	digits bool
}

func (a *analysed) key() []byte { return a.chunk[:a.length] }

// memo is a hash table of chunks. Indexing spends its time on the cache misses of this lookup.
// The slots are small, and the entries lie in order of arrival, which keeps common words together.
type memo struct {
	seed    maphash.Seed
	slots   []uint32 // 1 + the place of an entry, or 0; a power of two, at most half of them used
	entries []analysed
	tokens  int
}

func newMemo() memo { return memo{seed: maphash.MakeSeed(), slots: make([]uint32, 64)} }

// find returns what is known of a chunk, or else nil and the slot where it belongs.
func (m *memo) find(chunk string) (known *analysed, slot *uint32) {
	for at := maphash.String(m.seed, chunk); ; at++ {
		if slot = &m.slots[at&uint64(len(m.slots)-1)]; *slot == 0 {
			return nil, slot
		}
		if known = &m.entries[*slot-1]; string(known.key()) == chunk {
			return known, slot
		}
	}
}

// add keeps a new chunk, and forgets the rest if it must. Entries found earlier are no longer valid.
func (m *memo) add(chunk string, known analysed) *analysed {
	tokens := 1
	if known.tokens != nil {
		tokens = max(1, len(*known.tokens))
	}
	if m.tokens+tokens > memoTokens {
		clear(m.slots)
		clear(m.entries)
		m.entries, m.tokens = m.entries[:0], 0
	}
	if 2*len(m.entries) == len(m.slots) {
		m.slots = make([]uint32, 2*len(m.slots))
		for i := range m.entries {
			_, slot := m.find(string(m.entries[i].key()))
			*slot = uint32(i + 1)
		}
	}
	_, slot := m.find(chunk)
	known.length = uint8(copy(known.chunk[:], chunk))
	m.entries, m.tokens = append(m.entries, known), m.tokens+tokens
	*slot = uint32(len(m.entries))
	return &m.entries[len(m.entries)-1]
}
