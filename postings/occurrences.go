package postings

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// The positions of an index are those of the cells of its long documents, sorted by term, then
// source words before derived terms, and then by position. So a term's occurrences in one document
// are a binary search away, whichever plane the document is in.

// maxSearchedMembers is the largest group whose positions are worth searching member by member.
const maxSearchedMembers = 8

// A text is the positions of one document.
type text struct {
	start, end uint32
	long       bool
}

func (x *Index) textOf(doc uint32) text {
	start, end := x.extent(doc)
	return text{start, end, doc >= x.firstLong}
}

// prefetchExtent asks for what textOf reads first.
func (x *Index) prefetchExtent(doc uint32) {
	if x.firstSpans.count == 0 {
		x.spanStarts.prefetch(doc, doc+2)
	} else {
		x.firstSpans.prefetch(doc, doc+2)
	}
}

// prefetchText asks for the cells of a short document.
func (x *Index) prefetchText(doc uint32) {
	if doc < x.firstLong {
		x.cells.prefetch(x.extent(doc))
	}
}

// appendOccurrences appends, in order, the positions at which a term is a source word of a text.
// The hint is where the last search ended, which speeds one for a later text.
func (x *Index) appendOccurrences(dst []uint32, l *lookup, t text, hint *uint32) []uint32 {
	switch {
	case t.long && len(l.members) <= maxSearchedMembers:
		first := len(dst)
		for i := range l.members {
			m := &l.members[i]
			end := m.position + m.sources
			j := x.positions.searchFrom(*hint, m.position, end, t.start)
			for ; j < end; j++ {
				at := x.positions.at(j)
				if at-t.start >= t.end-t.start {
					break
				}
				if !m.partial || m.has(x.cells.at(at)) {
					dst = append(dst, at)
				}
			}
			*hint = j
		}
		if len(l.members) > 1 {
			slices.Sort(dst[first:])
		}
	case len(l.members) == 1:
		cells, firstWord, words := x.cells, l.members[0].firstWord, l.members[0].words
		for at := t.start; at < t.end; at++ {
			if cells.at(at)-firstWord < words {
				dst = append(dst, at)
			}
		}
	case len(l.members) > 1:
		for at := t.start; at < t.end; at++ {
			if l.has(x.cells.at(at)) {
				dst = append(dst, at)
			}
		}
	}
	return dst
}

// fitsWord reports whether a text has a bit of a machine word for each of its positions, as most messages do.
func (t text) fitsWord() bool { return t.end-t.start <= 64 }

// placesOf returns, for each of two terms, a bit for each position of a text at which it is a source
// word. The last position has the lowest bit. The text must fit a word.
func (x *Index) placesOf(a, b *lookup, t text) (inA, inB uint64) {
	if len(a.members) != 1 || len(b.members) != 1 {
		for at := t.start; at < t.end; at++ {
			inA, inB = inA<<1, inB<<1
			if a.has(x.cells.at(at)) {
				inA |= 1
			}
			if b.has(x.cells.at(at)) {
				inB |= 1
			}
		}
		return inA, inB
	}
	firstA, wordsA, firstB, wordsB := a.members[0].firstWord, uint64(a.members[0].words), b.members[0].firstWord, uint64(b.members[0].words)
	data, width, mask := x.cells.from(t.start)
	for at, end := uint(0), uint(t.end-t.start)*width; at < end; at += width {
		cell := binary.LittleEndian.Uint32(data[at:at+4:at+4]) & mask
		inA = 2*inA + (uint64(cell-firstA)-wordsA)>>63 // no branch to mispredict
		inB = 2*inB + (uint64(cell-firstB)-wordsB)>>63
	}
	return inA, inB
}

// closenessOfPlaces is closeness for what placesOf returns.
func closenessOfPlaces(a, b uint64) (sum uint64) {
	if a == 0 || b == 0 {
		return 0
	}
	for distance := uint(1); distance <= nearby; distance++ {
		near := a & (b<<distance | b>>distance)
		sum += uint64(bits.OnesCount64(near)) * byDistance[distance]
		a &^= near
	}
	return sum
}

// closenessUnit is divisible by the square of every distance that is nearby.
const closenessUnit = 3600

// closeness returns the sum, over the positions in a, of closenessUnit/d², where d is the distance
// to the nearest other position in b.
func closeness(a, b []uint32) (sum uint64) {
	j := 0
	for _, at := range a {
		for j < len(b) && b[j] < at {
			j++
		}
		distance, next := uint32(nearby+1), j
		if j > 0 {
			distance = min(distance, at-b[j-1])
		}
		if next < len(b) && b[next] == at { // two terms of a query may stand for one word
			next++
		}
		if next < len(b) {
			distance = min(distance, b[next]-at)
		}
		sum += byDistance[distance]
	}
	return sum
}

var byDistance = [nearby + 2]uint64{1: closenessUnit, 2: closenessUnit / 4, 3: closenessUnit / 9, 4: closenessUnit / 16, 5: closenessUnit / 25}
