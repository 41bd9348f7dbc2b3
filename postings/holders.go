package postings

import "slices"

// A holderSearch finds which of some documents of one chunk have a term in its written form.
type holderSearch struct {
	mask   mask
	places []uint32
}

// deduct takes a gain from the matches that are not among a lookup's holders.
func (h *holderSearch) deduct(matches []match, gain accumulator, holders *array, l *lookup) {
	const fewMatches = 4 // which cost less to look up than finding their part of the holders does
	first, end := l.firstHolder, l.endHolder
	if len(matches) > fewMatches {
		lowest, highest := matches[0].doc, matches[0].doc
		for _, m := range matches[1:] {
			lowest, highest = min(lowest, m.doc), max(highest, m.doc)
		}
		first, end = holders.search(first, end, lowest), holders.search(first, end, highest+1)
		if end <= first || int(end-first) <= len(matches)*searchCost/2 {
			clear(h.mask[uint16(lowest)/64 : uint16(highest)/64+1])
			h.deductByMask(matches, gain, holders, first, max(first, end))
			return
		}
	}

	// Each step of the binary search is taken for all at once, so that their cache misses overlap.
	h.places = slices.Grow(h.places[:0], len(matches))[:len(matches)]
	places, a := h.places, *holders
	for i := range places {
		places[i] = first
	}
	for n := end - first; n > 1; n -= n / 2 {
		half := n / 2
		for i := range places {
			places[i] += half & ^uint32((int64(matches[i].doc)-int64(a.at(places[i]+half)))>>63)
		}
	}
	for i, place := range places {
		matches[i].sum -= gain & -accumulator(min(a.at(place)^matches[i].doc, 1))
	}
}

func (h *holderSearch) deductByMask(matches []match, gain accumulator, holders *array, first, end uint32) {
	for doc := range holders.values(first, end) {
		low := uint16(doc)
		h.mask[low/64] |= 1 << (low % 64)
	}
	for i := range matches {
		m := &matches[i]
		m.sum -= gain & accumulator(h.mask.bit(uint16(m.doc))-1)
	}
}
