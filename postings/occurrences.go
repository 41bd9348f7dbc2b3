package postings

import "slices"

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

// appendOccurrences appends, in order, the positions at which a term is a source word of a text.
func (x *Index) appendOccurrences(dst []uint32, l *lookup, t text) []uint32 {
	switch {
	case t.long && len(l.members) <= maxSearchedMembers:
		first := len(dst)
		for i := range l.members {
			m := &l.members[i]
			end := m.position + m.sources
			for j := x.positions.search(m.position, end, t.start); j < end; j++ {
				at := x.positions.at(j)
				if at-t.start >= t.end-t.start {
					break
				}
				if !m.partial || m.has(x.cells.at(at)) {
					dst = append(dst, at)
				}
			}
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

// hasWritten reports whether a text has the form that earns a term's bonus.
func (x *Index) hasWritten(l *lookup, t text) bool {
	source, derived := l.written, l.written+x.words
	if !t.long {
		for at, cells := t.start, x.cells; at < t.end; at++ {
			if cell := cells.at(at); cell == source || cell == derived {
				return true
			}
		}
		return false
	}
	m := &l.writtenIn
	return x.isAmong(source, m.position, m.position+m.sources, t) || x.isAmong(derived, m.position+m.sources, m.position+m.sources+m.derived, t)
}

// isAmong reports whether a text has a cell at one of the positions from first up to end.
func (x *Index) isAmong(cell, first, end uint32, t text) bool {
	for i := x.positions.search(first, end, t.start); i < end; i++ {
		at := x.positions.at(i)
		if at-t.start >= t.end-t.start {
			break
		}
		if x.cells.at(at) == cell {
			return true
		}
	}
	return false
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
