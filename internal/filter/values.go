package filter

import (
	"hash/maphash"
	"math/bits"
	"slices"
	"sync"
)

// A valueTable finds a string in a list. It is an open-addressed table of the list's indexes,
// built on first use: a host may send 300,000 IDs with each search, and a map takes several times
// as long to fill.
type valueTable struct {
	once  sync.Once
	slots []uint32 // an index plus one, or zero
}

const shortList = 8

var seed = maphash.MakeSeed()

func (t *valueTable) has(list []string, value string) bool {
	if len(list) <= shortList {
		return slices.Contains(list, value)
	}
	t.once.Do(func() {
		t.slots = make([]uint32, 1<<bits.Len(uint(2*len(list))))
		for i, v := range list {
			*t.slot(list, v) = uint32(i) + 1
		}
	})
	return *t.slot(list, value) != 0
}

// slot returns the slot that holds value, or the empty one where it belongs.
func (t *valueTable) slot(list []string, value string) *uint32 {
	mask := uint64(len(t.slots) - 1)
	for at := maphash.String(seed, value); ; at++ {
		if slot := &t.slots[at&mask]; *slot == 0 || list[*slot-1] == value {
			return slot
		}
	}
}
