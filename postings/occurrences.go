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
