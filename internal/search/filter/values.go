package filter

import (
	"hash/maphash"
	"math/bits"
	"slices"
	"sync"
)

// A valueTable finds a string in a list. It is an open-addressed table of the list's indexes,
// built on first use: a host may send 300,000 IDs with each search, and a map takes several times
// as long to fill (BenchmarkValueTable).
type valueTable struct {
	once sync.Once
	// A slot is zero, or an index plus one under indexMask and some of the value's hash above it.
	slots     []uint32
	indexMask uint32
}

const shortList = 8

var seed = maphash.MakeSeed()

func (t *valueTable) has(list []string, value string) bool {
	if len(list) <= shortList {
		return slices.Contains(list, value)
	}
	t.once.Do(func() { t.fill(list) })
	return *t.slot(list, value, maphash.String(seed, value)) != 0
}

func (t *valueTable) fill(list []string) {
	width := bits.Len(uint(len(list)))
	t.slots, t.indexMask = make([]uint32, 2<<width), 1<<width-1
	// Hashing a block before probing for any of it lets the cache misses overlap.
	var hashes [64]uint64
	for start := 0; start < len(list); start += len(hashes) {
		block := list[start:min(start+len(hashes), len(list))]
		for i, value := range block {
			hashes[i] = maphash.String(seed, value)
		}
		for i, value := range block {
			*t.slot(list, value, hashes[i]) = t.mark(hashes[i]) | uint32(start+i+1)
		}
	}
}

func (t *valueTable) mark(hash uint64) uint32 { return uint32(hash>>32) &^ t.indexMask }

// slot returns the slot that holds value, or the empty one where it belongs.
func (t *valueTable) slot(list []string, value string, hash uint64) *uint32 {
	for at := hash; ; at++ {
		slot := &t.slots[at&uint64(len(t.slots)-1)]
		if *slot == 0 || *slot&^t.indexMask == t.mark(hash) && list[*slot&t.indexMask-1] == value {
			return slot
		}
	}
}
