package postings

import (
	"hash/maphash"
	"slices"
	"strings"
)

// A vocabulary numbers terms in order of arrival. Building an index is mostly looking terms up
// here, and a map would miss the cache three times for each, one miss after another.
type vocabulary struct {
	seed  maphash.Seed
	slots []termSlot // open addressing, at most three quarters full
	texts []string   // by number
}

type termSlot struct {
	head   uint64 // with size, all of a term of up to eight bytes
	size   uint32 // 1 + the bytes of the term, or 0 in a free slot
	number uint32
}

const lookupBlock = 32

// appendNumbers appends the number of each term, and adds those that are new.
func (v *vocabulary) appendNumbers(numbers []uint32, terms []string) []uint32 {
	var places [lookupBlock]uint64
	var first [lookupBlock]termSlot
	for block := range slices.Chunk(terms, lookupBlock) {
		if 4*(len(v.texts)+lookupBlock) > 3*len(v.slots) {
			v.grow()
		}
		for i, term := range block {
			places[i] = v.place(term)
		}
		for i := range block { // by itself, so that its cache misses overlap
			first[i] = v.slots[places[i]]
		}
		for i, term := range block {
			slot, want := &first[i], termSlot{head: head(term), size: uint32(len(term) + 1)}
			for at := places[i]; !v.holds(slot, want, term); at = (at + 1) & uint64(len(v.slots)-1) {
				if slot = &v.slots[at]; slot.size == 0 {
					want.number, v.texts = uint32(len(v.texts)), append(v.texts, strings.Clone(term))
					*slot = want
				}
			}
			numbers = append(numbers, slot.number)
		}
	}
	return numbers
}

func (v *vocabulary) place(term string) uint64 {
	return maphash.String(v.seed, term) & uint64(len(v.slots)-1)
}

func (v *vocabulary) holds(slot *termSlot, want termSlot, term string) bool {
	return slot.head == want.head && slot.size == want.size && (len(term) <= 8 || v.texts[slot.number] == term)
}

func (v *vocabulary) grow() {
	old := v.slots
	v.seed, v.slots = maphash.MakeSeed(), make([]termSlot, max(4*lookupBlock, 2*len(old)))
	for _, slot := range old {
		if slot.size == 0 {
			continue
		}
		at := v.place(v.texts[slot.number])
		for v.slots[at].size != 0 {
			at = (at + 1) & uint64(len(v.slots)-1)
		}
		v.slots[at] = slot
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

// head returns the first eight bytes of a term, padded with zeros, as a big-endian number.
func head(term string) uint64 {
	four := func(at int) uint64 {
		b := term[at : at+4]
		return uint64(b[0])<<24 | uint64(b[1])<<16 | uint64(b[2])<<8 | uint64(b[3])
	}
	switch n := min(len(term), 8); { // the pieces may overlap, which spares a loop
	case n >= 4:
		return four(0)<<32 | four(n-4)<<(64-8*n)
	case n > 0:
		return uint64(term[0])<<56 | uint64(term[n/2])<<(56-8*(n/2)) | uint64(term[n-1])<<(64-8*n)
	}
	return 0
}
