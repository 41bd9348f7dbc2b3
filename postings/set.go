package postings

import (
	"iter"
	"math/bits"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/sealdex/sealdex/internal/base"
)

// Set is a set of the documents of one index, at one bit a document. A nil *Set reads as empty.
// A Set may be shared between goroutines while none of them changes it.
type Set struct {
	words []uint64
	n     int
	count int
}

// NewSet returns an empty set that can hold the documents 0 to n-1.
func NewSet(n int) *Set {
	n = max(n, 0)
	return &Set{words: make([]uint64, (n+63)/64), n: n}
}

// DecodeSet reads what [Set.AppendBinary] wrote, for an index of n documents.
func DecodeSet(b []byte, n int) (*Set, error) {
	bitmap := roaring.New()
	read, err := bitmap.FromBuffer(b)
	if err != nil || read != int64(len(b)) || bitmap.Validate() != nil {
		return nil, malformed("a set of documents")
	}
	s := NewSet(n)
	for docs := bitmap.Iterator(); docs.HasNext(); {
		doc := docs.Next()
		if int64(doc) >= int64(n) || s.Contains(doc) {
			return nil, malformed("a set of documents")
		}
		s.Add(doc)
	}
	return s, nil
}

// AppendBinary appends the set in Roaring's portable format.
func (s *Set) AppendBinary(b []byte) ([]byte, error) {
	bitmap := roaring.BitmapOf(slices.Collect(s.All())...)
	encoded, err := bitmap.ToBytes()
	return append(b, encoded...), err
}

// Add adds a document. One that the set cannot hold is ignored.
func (s *Set) Add(doc uint32) {
	if int64(doc) < int64(s.n) {
		s.count += int(^s.words[doc/64] >> (doc % 64) & 1)
		s.words[doc/64] |= 1 << (doc % 64)
	}
}

// AddRange adds the documents from first up to, but not including, end.
func (s *Set) AddRange(first, end uint32) {
	for i, mask := range wordsOfRange(first, min(end, uint32(s.n))) {
		s.count += bits.OnesCount64(mask &^ s.words[i])
		s.words[i] |= mask
	}
}

// Contains reports whether the set holds a document.
func (s *Set) Contains(doc uint32) bool {
	return s != nil && int(doc/64) < len(s.words) && s.words[doc/64]>>(doc%64)&1 != 0
}

// Count returns the number of documents in the set, in constant time.
func (s *Set) Count() int {
	if s == nil {
		return 0
	}
	return s.count
}

// AnyOf reports whether the set holds one of count documents from first on. The count is at most 64.
func (s *Set) AnyOf(first, count uint32) bool {
	words := s.bits()
	if int(first/64) >= len(words) {
		return false
	}
	window := words[first/64] >> (first % 64)
	if int(first/64)+1 < len(words) {
		window |= words[first/64+1] << 1 << (63 - first%64)
	}
	return window<<(64-count) != 0
}

// Skip returns the first number that is not in the set, going from doc by steps of 1 or -1.
func (s *Set) Skip(doc, step int) int {
	for doc >= 0 && s.Contains(uint32(doc)) {
		if s.words[doc/64] == ^uint64(0) {
			doc = doc&^63 + max(64*step, -1)
		} else {
			doc += step
		}
	}
	return doc
}

// Size returns the bytes of memory that the set takes.
func (s *Set) Size() int { return 8 * len(s.bits()) }

// Clone returns a copy.
func (s *Set) Clone() *Set {
	if s == nil {
		return nil
	}
	return &Set{words: slices.Clone(s.words), n: s.n, count: s.count}
}

// All yields the documents in ascending order.
func (s *Set) All() iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		for i, word := range s.bits() {
			for ; word != 0; word &= word - 1 {
				if !yield(uint32(i*64 + bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}

// Batches yields the documents in ascending order, some hundreds at a time. The slice is reused.
func (s *Set) Batches() iter.Seq[[]uint32] {
	return func(yield func([]uint32) bool) {
		var batch [512]uint32
		n := 0
		for i, word := range s.bits() {
			// Two are written whether they are there or not, which in a sparse set saves a mispredicted branch.
			first, end := uint32(i*64), n+bits.OnesCount64(word)
			for {
				batch[n] = first + uint32(bits.TrailingZeros64(word))
				word &= word - 1
				batch[n+1] = first + uint32(bits.TrailingZeros64(word))
				word &= word - 1
				if word == 0 {
					break
				}
				n += 2
			}
			n = end
			if n >= len(batch)-64 {
				if !yield(batch[:n]) {
					return
				}
				n = 0
			}
		}
		if n > 0 {
			yield(batch[:n])
		}
	}
}

// And removes the documents that t lacks.
func (s *Set) And(t *Set) {
	shared := s.overlap(t)
	for i, word := range shared {
		s.words[i] &= word
	}
	clear(s.words[len(shared):])
	s.recount()
}

// Or adds the documents of t.
func (s *Set) Or(t *Set) {
	for i, word := range s.overlap(t) {
		s.words[i] |= word
	}
	s.recount()
}

// AndNot removes the documents of t.
func (s *Set) AndNot(t *Set) {
	for i, word := range s.overlap(t) {
		s.words[i] &^= word
	}
	s.recount()
}

// Not replaces the set by its complement.
func (s *Set) Not() {
	for i := range s.words {
		s.words[i] = ^s.words[i]
	}
	s.recount()
}

func (s *Set) bits() []uint64 {
	if s == nil {
		return nil
	}
	return s.words
}

// overlap returns the words of t that s has too.
func (s *Set) overlap(t *Set) []uint64 {
	words := t.bits()
	return words[:min(len(words), len(s.words))]
}

// recount follows a change to whole words, which may have set bits past the last document.
func (s *Set) recount() {
	if s.n%64 != 0 {
		s.words[len(s.words)-1] &= 1<<(s.n%64) - 1
	}
	count := 0
	for _, word := range s.words {
		count += bits.OnesCount64(word)
	}
	s.count = count
}

// reset empties the set, and makes it one of n documents.
func (s *Set) reset(n int) {
	words := (n + 63) / 64
	*s = Set{words: slices.Grow(s.words[:0], words)[:words], n: n}
	clear(s.words)
}

// resized returns the set as one of n documents, and nil for nil.
func (s *Set) resized(n int) *Set {
	if s == nil || s.n == n {
		return s
	}
	t := NewSet(n)
	t.Or(s)
	return t
}

func (s *Set) countRange(first, end uint32) (count int) {
	for i, mask := range wordsOfRange(first, end) {
		count += bits.OnesCount64(s.words[i] & mask)
	}
	return count
}

// wordsOfRange yields the words that a range of documents touches, and its bits in each.
func wordsOfRange(first, end uint32) iter.Seq2[uint32, uint64] {
	return func(yield func(uint32, uint64) bool) {
		if first >= end {
			return
		}
		mask, last := ^uint64(0)<<(first%64), (end-1)/64
		for i := first / 64; i < last; i++ {
			if !yield(i, mask) {
				return
			}
			mask = ^uint64(0)
		}
		yield(last, mask&(^uint64(0)>>(-end%64)))
	}
}

func malformed(what string) error {
	return base.Errorf(base.ErrCorrupt, "%s is malformed; rebuild the index", what)
}
