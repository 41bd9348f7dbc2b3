package postings

import (
	"hash/maphash"
	"slices"
)

// prefetchTerms asks for the records of some terms and the starts of their lists. Finding one term
// is a chain of four cache misses, and this takes each link for many terms at once.
func (d *dictionary) prefetchTerms(terms []Term) {
	const batch, listHead = 16, 256
	var hashes [batch]uint64
	var numbers [batch]uint32
	for terms := range slices.Chunk(terms, batch) {
		for i := range terms {
			hashes[i] = maphash.String(d.seed, terms[i].Text)
		}
		d.table.Guess(hashes[:len(terms)], numbers[:])
		for _, term := range numbers[:len(terms)] {
			if term < d.terms() {
				d.recordStarts.prefetch(term, term+2)
				d.listStarts.prefetch(term, term+2)
			}
		}
		for _, term := range numbers[:len(terms)] {
			if term < d.terms() {
				d.records.prefetch(d.recordStarts.at(term), d.recordStarts.at(term+1))
				list := d.listStarts.at(term)
				d.lists.prefetch(list, list+min(d.listStarts.at(term+1)-list, listHead))
			}
		}
	}
}

// prefetchPostings asks for the start of all that scoring a term may read.
func (x *Index) prefetchPostings(l *lookup, positions bool) {
	list := array{data: l.list.encoded, width: 1}
	list.prefetch(0, uint32(len(l.list.encoded)))
	x.holders.prefetch(l.firstHolder, l.endHolder)
	if positions && len(l.members) == 1 {
		m := &l.members[0]
		x.positions.prefetch(m.position, m.position+m.sources)
	}
}
