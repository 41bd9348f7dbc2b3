package postings

import (
	"math/bits"
	"slices"
)

// A placeSet is the places that a query reaches. It numbers them in order, from 1, so that what is
// kept for each lies close together: a table of all places would miss the cache at every posting.
type placeSet struct {
	words  []uint64
	before []uint32 // for each word, 1 + the places in the earlier ones; and one more
}

// reset empties the set, and makes room for the places below n.
func (s *placeSet) reset(n int) {
	s.words = slices.Grow(s.words[:0], n/64+2)[:n/64+2]
	clear(s.words)
}

func (s *placeSet) add(place uint32) { s.words[place/64] |= 1 << (place % 64) }

// addAround adds a place and those within Reach of it.
func (s *placeSet) addAround(place uint32) {
	const window = 1<<(2*Reach+1) - 1
	first := place - Reach
	words := s.words[first/64:][:2]
	words[0] |= window << (first % 64)
	words[1] |= window >> 1 >> (63 - first%64)
}

// number numbers the places, and returns what all their slots are below.
func (s *placeSet) number() (slots int) {
	s.before = slices.Grow(s.before[:0], len(s.words)+1)[:len(s.words)+1]
	next, before := uint32(1), s.before[:len(s.words)]
	for i, word := range s.words {
		before[i] = next
		next += uint32(bits.OnesCount64(word))
	}
	s.before[len(s.words)] = next
	return int(next)
}

// slot returns the number of a place, which is 0 unless it is in the set.
func (s *placeSet) slot(place uint32) uint32 {
	word := s.words[place/64] << (63 - place%64) // the place's own bit is on top
	return (s.before[place/64] + uint32(bits.OnesCount64(word)) - 1) & uint32(int64(word)>>63)
}

// toPlaces replaces ascending slots by their places.
func (s *placeSet) toPlaces(slots []uint32) {
	i := 0
	for j, slot := range slots {
		for s.before[i+1] <= slot {
			i++
		}
		word := s.words[i]
		for range slot - s.before[i] {
			word &= word - 1
		}
		slots[j] = uint32(i*64 + bits.TrailingZeros64(word))
	}
}
