package postings

import (
	"hash/maphash"
	"slices"
	"strings"
)

// A vocabulary numbers terms in order of arrival. Building an index is mostly looking terms up
// here, and a map would miss the cache three times for each: for the key, its bytes and its state.
type vocabulary struct {
	seed  maphash.Seed
	slots []termSlot // open addressing, at most half full
	texts []string   // by number
}

type termSlot struct {
	head    uint64 // with size, all of a term of up to eight bytes
	size    uint32 // 1 + the bytes of the term, or 0 in a free slot
	number  uint32
	lastDoc uint32 // 1 + the last document that held the term
	place   uint32 // where it stands among that document's terms
}

// slot returns the slot of a term, which it adds if need be. The pointer lasts until the next call.
func (v *vocabulary) slot(term string) *termSlot {
	if 2*len(v.texts) >= len(v.slots) {
		v.grow()
	}
	slot := v.find(term)
	if slot.size == 0 {
		*slot = termSlot{head: head(term), size: uint32(len(term) + 1), number: uint32(len(v.texts))}
		v.texts = append(v.texts, strings.Clone(term))
	}
	return slot
}

// find returns the slot of a term, or else the free one where it belongs.
func (v *vocabulary) find(term string) *termSlot {
	head, size := head(term), uint32(len(term)+1)
	for i := maphash.String(v.seed, term); ; i++ {
		slot := &v.slots[i&uint64(len(v.slots)-1)]
		if slot.head == head && slot.size == size && (len(term) <= 8 || v.texts[slot.number] == term) || slot.size == 0 {
			return slot
		}
	}
}

func (v *vocabulary) grow() {
	old := v.slots
	v.seed, v.slots = maphash.MakeSeed(), make([]termSlot, max(64, 2*len(old)))
	for _, slot := range old {
		if slot.size != 0 {
			*v.find(v.texts[slot.number]) = slot
		}
	}
}

// sorted returns the numbers of the terms in byte order.
func (v *vocabulary) sorted() []uint32 {
	numbers := make([]uint32, len(v.texts))
	for i := range numbers {
		numbers[i] = uint32(i)
	}
	slices.SortFunc(numbers, func(a, b uint32) int { return strings.Compare(v.texts[a], v.texts[b]) })
	return numbers
}
