package canary

import (
	"bytes"
	"encoding/binary"
	"slices"
)

type needle struct {
	form  string
	bytes []byte
}

// The two tables hash so many of a needle's first bytes.
const (
	shortPrefix = 4
	longPrefix  = 16
)

const hashMultiplier = 0x9E3779B97F4A7C15

func shortHash(b []byte) uint64 { return uint64(binary.LittleEndian.Uint32(b)) * hashMultiplier }

func longHash(b []byte) uint64 {
	first := binary.LittleEndian.Uint64(b) * hashMultiplier
	return (first ^ first>>32 ^ binary.LittleEndian.Uint64(b[8:])) * hashMultiplier
}

// A table holds needles by the hash of their prefix.
type table struct {
	needles map[uint64][]needle
	// Most positions are ruled out by one bit of filter, which the top bits of a hash choose. It doubles
	// so as to keep a word for each prefix.
	filter []uint64
	shift  uint
}

func (t *table) add(hash uint64, n needle) {
	if slices.ContainsFunc(t.needles[hash], func(held needle) bool { return bytes.Equal(held.bytes, n.bytes) }) {
		return
	}
	if t.needles == nil {
		const firstBits = 18
		*t = table{needles: map[uint64][]needle{}, filter: make([]uint64, 1<<firstBits/64), shift: 64 - firstBits}
	}
	t.needles[hash] = append(t.needles[hash], n)
	t.mark(hash)
	if len(t.needles) > len(t.filter) {
		t.filter, t.shift = make([]uint64, 2*len(t.filter)), t.shift-1
		for hash := range t.needles {
			t.mark(hash)
		}
	}
}

func (t *table) mark(hash uint64) {
	bit := hash >> t.shift
	t.filter[bit/64] |= 1 << (bit % 64)
}

func (t *table) mayHave(hash uint64) bool {
	bit := hash >> t.shift
	return t.filter != nil && t.filter[bit/64]&(1<<(bit%64)) != 0
}

// longestAt returns the longest needle that text begins with, or the zero one.
func (t *table) longestAt(hash uint64, text []byte) (best needle) {
	for _, n := range t.needles[hash] {
		if len(n.bytes) > len(best.bytes) && bytes.HasPrefix(text, n.bytes) {
			best = n
		}
	}
	return best
}
