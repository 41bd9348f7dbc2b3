package postings

import (
	"iter"
	"math/bits"
	"slices"
)

// An Excerpt says which of a few documents hold a term, without reading the term's list. It is their
// part of the forward index, inverted. A document is known by its place in the order in which it
// was given. An Excerpt is immutable and may be shared.
type Excerpt struct {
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
	e, room := new(Excerpt), x.cells.count/excerptShare
	var keys []uint64
	var place uint64
	for doc := range docs {
		if doc >= uint32(x.n) || place == maxExcerpt {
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
			keys = append(keys, uint64(cell)<<placeBits|place)
		}
		place, room = place+1, room-(end-start)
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

// Sought is the words of some terms in one index, to be put to its excerpts.
type Sought struct {
	members []member
	// Expected is about how many of the documents of an excerpt have one, if they are like the rest.
	Expected int
}

// Seek looks up those of some terms that have a weight. It reports false if a document's words do not
// settle whether it has them: for a group, a term in a field, or one that also occurs with no form.
func (s *Scope) Seek(terms []Term) (_ Sought, settled bool) {
	x := s.index
	x.prefetchTerms(terms)
	members, postings := make([]member, 0, len(terms)), 0
	var e entry
	for i := range terms {
		t := &terms[i]
		if t.Weight <= 0 {
			continue
		}
		if t.isGroup() {
			return Sought{}, false
		}
		term, ok := x.find(t.Text)
		if !ok {
			continue
		}
		if e.read(x.record(term)); e.unwritten || e.words == 0 {
			return Sought{}, false
		}
		members, postings = append(members, e.member), postings+x.list(term).Count()
	}
	return Sought{members, postings / max(excerptShare, x.n/maxExcerpt)}, true
}

// Places are some documents of an excerpt, as ascending lists that may overlap.
type Places [][]uint16

// Having appends the documents that have any of some words of the excerpt's own index.
func (e *Excerpt) Having(dst Places, sought Sought) Places {
	for _, m := range sought.members {
		for at, _ := slices.BinarySearch(e.words, m.firstWord); at < len(e.words) && m.has(e.words[at]); at++ {
			dst = append(dst, e.places[e.starts[at]:e.starts[at+1]])
		}
	}
	return dst
}

// Most returns the most documents that there can be.
func (p Places) Most() (n int) {
	for _, places := range p {
		n += len(places)
	}
	return n
}

// All yields the places in order, and uses the lists up. It merges a window of them at a time,
// since most callers want only the first few.
func (p Places) All(yield func(place int) bool) {
	const window = 256
	for first := 0; p.Most() > 0; first += window {
		var held [window / 64]uint64
		for i, places := range p {
			for ; len(places) > 0 && int(places[0]) < first+window; places = places[1:] {
				held[places[0]%window/64] |= 1 << (places[0] % 64)
			}
			p[i] = places
		}
		for i, word := range held {
			for ; word != 0; word &= word - 1 {
				if !yield(first + 64*i + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}
