// Package hashtable finds the number of a key that is stored elsewhere, such as in a segment.
//
// A Go map would copy every key, which makes opening a segment several times slower and larger.
// The benchmarks of this package set the two side by side.
package hashtable

import "math/bits"

// Table is an open-addressing hash table of the numbers below some limit, at four bytes a slot.
// Take hashes from package maphash with a fresh seed, so that nobody can choose keys that collide.
type Table struct {
	// A slot is zero, or 1 + a number under mask and some of its key's hash above it, so that most
	// collisions are passed without reading a key.
	slots []uint32
	mask  uint32
}

// New returns a table with room for the numbers below n.
func New(n int) Table { return Table{make([]uint32, Size(n)/4), 1<<bits.Len(uint(n)) - 1} }

// Size returns the bytes that a table of n numbers takes.
func Size(n int) int { return 4 * (2*n + 1) }

// Add adds a number, which must be new.
func (t *Table) Add(hash uint64, number uint32) {
	at := t.first(hash)
	for t.slots[at] != 0 {
		at = t.next(at)
	}
	t.slots[at] = uint32(hash)&^t.mask | (number + 1)
}

// Find returns the number that has this hash and whose key is the one wanted.
func (t *Table) Find(hash uint64, wanted func(number uint32) bool) (number uint32, ok bool) {
	for at := t.first(hash); t.slots[at] != 0; at = t.next(at) {
		if slot := t.slots[at]; (slot^uint32(hash))&^t.mask == 0 && wanted(slot&t.mask-1) {
			return slot&t.mask - 1, true
		}
	}
	return 0, false
}

// Guess gives each hash the first number that Find would try, or else the greatest uint32. It takes
// each step for all the hashes at once, so that their cache misses overlap.
func (t *Table) Guess(hashes []uint64, numbers []uint32) {
	for i, hash := range hashes {
		numbers[i] = t.slots[t.first(hash)]
	}
	for i, hash := range hashes {
		slot := numbers[i]
		for at := t.first(hash); slot != 0 && (slot^uint32(hash))&^t.mask != 0; slot = t.slots[at] {
			at = t.next(at)
		}
		numbers[i] = slot&t.mask - 1
	}
}

func (t *Table) first(hash uint64) int {
	at, _ := bits.Mul64(hash, uint64(len(t.slots)))
	return int(at)
}

func (t *Table) next(at int) int {
	if at+1 == len(t.slots) {
		return 0
	}
	return at + 1
}
