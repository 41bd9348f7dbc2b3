package postings

import (
	"iter"
	"slices"
)

// An Excerpt says which of a few documents hold a term, without reading the term's list. It is their
// part of the forward index, inverted. A document is known by its place in the order in which it
// was given. An Excerpt is immutable and may be shared.
type Excerpt struct {
	index  *Index
	docs   int
	words  []uint32 // those that the documents have, in order
	starts []uint32 // where each word's documents are among the places, and where the last end
	places []uint16
}

// An excerpt has at most so many documents, and at most one in so many of an index's cells.
const (
	maxExcerpt   = 1 << 13
	excerptShare = 64
)

// Excerpt returns the excerpt of the first of some documents, eligible or not. It takes as many as fit.
func (s *Scope) Excerpt(docs iter.Seq[uint32]) *Excerpt {
	const placeBits = 16
	x := s.index
	e, room := &Excerpt{index: x}, x.cells.count/excerptShare
	keys := make([]uint64, 0, room)
	for doc := range docs {
		if doc >= uint32(x.n) || e.docs == maxExcerpt {
			break
		}
		start, end := x.extent(doc)
		if end-start > room {
			break
		}
		for cell := range x.cells.values(start, end) {
			if cell > x.words { // a derived term
				cell -= x.words
			}
			keys = append(keys, uint64(cell)<<placeBits|uint64(e.docs))
		}
		e.docs, room = e.docs+1, room-(end-start)
	}
	slices.Sort(keys)
	keys = slices.Compact(keys)
	e.places = make([]uint16, len(keys))
	for i, key := range keys {
		if word := uint32(key >> placeBits); i == 0 || word != e.words[len(e.words)-1] {
			e.words, e.starts = append(e.words, word), append(e.starts, uint32(i))
		}
		e.places[i] = uint16(key)
	}
	e.starts = append(e.starts, uint32(len(keys)))
	return e
}

// Size returns the bytes of memory that the excerpt takes.
func (e *Excerpt) Size() int { return 4*cap(e.words) + 4*cap(e.starts) + 2*cap(e.places) }

// Having returns a new set of the places of the documents that hold any of the terms that have a
// weight. It reports false if their words do not settle that: for a group, a term in a field, or one
// that also occurs with no form.
func (e *Excerpt) Having(terms []Term) (places *Set, settled bool) {
	x := e.index
	x.prefetchTerms(terms)
	places = NewSet(e.docs)
	var found entry
	for i := range terms {
		t := &terms[i]
		if t.Weight <= 0 {
			continue
		}
		if t.isGroup() {
			return nil, false
		}
		term, ok := x.find(t.Text)
		if !ok {
			continue
		}
		if found.read(x.record(term)); found.unwritten || found.words == 0 {
			return nil, false
		}
		first, _ := slices.BinarySearch(e.words, found.firstWord)
		end := first
		for end < len(e.words) && found.has(e.words[end]) {
			end++
		}
		for _, place := range e.places[e.starts[first]:e.starts[end]] {
			places.words[place/64] |= 1 << (place % 64)
		}
	}
	places.recount()
	return places, true
}
