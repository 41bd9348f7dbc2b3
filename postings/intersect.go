package postings

import (
	"math/bits"
	"slices"
)

// An intersection is the documents of one chunk that hold every term so far.
type intersection struct {
	lows  []uint16 // in ascending runs
	spare []uint16

	// The mask is made of the lows when a plane needs it, and is all zeros otherwise.
	mask   mask
	masked bool
	places []uint32 // see searchIn
}

// A boundedPlane is a plane, and the most that its term contributes to one of its documents.
type boundedPlane struct {
	plane
	best points // zero until it is needed
	weak bool   // none of its documents can reach the threshold with the terms in hand
}

// of finds the documents that are allowed, and in one of the strong planes of each term. It
// narrows from the first term, which should be the rarest. Allowed has a word for every 64
// documents of the chunk, and restricts says whether any of its bits may be clear.
func (in *intersection) of(terms [][]boundedPlane, allowed []uint64, restricts bool) {
	in.unmask()
	in.lows = in.lows[:0]
	if slices.ContainsFunc(terms[0], func(p boundedPlane) bool { return p.dense && !p.weak }) {
		in.ofBitmaps(terms, allowed)
		return
	}
	for i := range terms[0] {
		if p := &terms[0][i]; !p.weak {
			in.lows = appendLows(in.lows, p.data)
		}
	}
	if restricts {
		in.lows = keepAllowed(in.lows, allowed)
	}
	for _, planes := range terms[1:] {
		if len(in.lows) == 0 {
			return
		}
		next := in.spare[:0]
		for i := range planes {
			if p := &planes[i]; !p.weak && len(next) <= chunkDocs { // only a forged index has more
				next = in.appendShared(next, &p.plane)
			}
		}
		in.unmask()
		in.lows, in.spare = next, in.lows
	}
}

// ofBitmaps intersects common terms, 64 documents at a time.
func (in *intersection) ofBitmaps(terms [][]boundedPlane, allowed []uint64) {
	var holding mask
	words := in.mask[:copy(in.mask[:], allowed)]
	for _, planes := range terms {
		for i := range planes {
			if p := &planes[i]; !p.weak {
				p.addTo(holding[:len(words)])
			}
		}
		for i := range words {
			words[i] &= holding[i&(chunkWords-1)]
		}
		clear(holding[:])
	}
	for i, word := range words {
		for ; word != 0; word &= word - 1 {
			in.lows = append(in.lows, uint16(i*64+bits.TrailingZeros64(word)))
		}
	}
	in.masked = true
}

// appendShared appends those of the documents that a plane has too. It starts from whichever side is smaller.
func (in *intersection) appendShared(dst []uint16, p *plane) []uint16 {
	n := len(dst)
	switch {
	case p.dense:
		dst = slices.Grow(dst, len(in.lows)+1)[:n+len(in.lows)+1]
		bitmap := p.bitmap()
		for _, low := range in.lows {
			dst[n] = low
			n += int(bitmap[low/8] >> (low % 8) & 1)
		}
		return dst[:n]
	case len(in.lows)*searchCost < int(p.count):
		return in.searchIn(dst, p.data)
	}
	if !in.masked {
		for _, low := range in.lows {
			in.mask[low/64] |= 1 << (low % 64)
		}
		in.masked = true
	}
	dst = slices.Grow(dst, int(p.count)+1)[:n+int(p.count)+1]
	// A branch on each bit is the quicker way only while few are set.
	if span := int(lowAt(p.data, int(p.count)-1)); len(in.lows)*rareShare < span {
		return dst[:n+rarelyWithin(dst[n:], p.data, &in.mask)]
	}
	return dst[:n+within(dst[n:], p.data, &in.mask)]
}

// searchIn appends the documents that an array container has. It takes each step of the binary
// search for all of them at once, so that their cache misses overlap.
func (in *intersection) searchIn(dst []uint16, array []byte) []uint16 {
	lows := in.lows
	places := slices.Grow(in.places[:0], len(lows))[:len(lows)]
	clear(places)
	for n := uint32(len(array) / 2); n > 1; n -= n / 2 {
		half := n / 2
		for i, low := range lows {
			places[i] += half & ^uint32((int32(low)-int32(lowAt(array, int(places[i]+half))))>>31)
		}
	}
	for i, low := range lows {
		if lowAt(array, int(places[i])) == low {
			dst = append(dst, low)
		}
	}
	in.places = places
	return dst
}

func (in *intersection) unmask() {
	const storesPerClear = 128 // single stores that take as long as clearing the whole mask
	switch {
	case !in.masked:
	case len(in.lows) > storesPerClear:
		clear(in.mask[:])
	default:
		for _, low := range in.lows {
			in.mask[low/64] = 0
		}
	}
	in.masked = false
}

// appendLows appends the entries of an array container.
func appendLows(dst []uint16, array []byte) []uint16 {
	n := len(dst)
	dst = slices.Grow(dst, len(array)/2)[:n+len(array)/2]
	lows := dst[n:]
	for ; len(lows) >= 4 && len(array) >= 8; lows, array = lows[4:], array[8:] {
		lows[0], lows[1], lows[2], lows[3] = lowAt(array, 0), lowAt(array, 1), lowAt(array, 2), lowAt(array, 3)
	}
	for i := range lows {
		lows[i] = lowAt(array, i)
	}
	return dst
}

// keepAllowed removes the documents whose bits are clear.
func keepAllowed(lows []uint16, allowed []uint64) []uint16 {
	n := 0
	for _, low := range lows {
		lows[n] = low
		n += int(allowed[low/64] >> (low % 64) & 1)
	}
	return lows[:n]
}

// within copies the entries of an array container that are in m, and returns how many there are.
// It may write one more.
func within(dst []uint16, array []byte, m *mask) (n int) {
	for ; len(array) >= 8; array = array[8:] {
		a, b, c, d := lowAt(array, 0), lowAt(array, 1), lowAt(array, 2), lowAt(array, 3)
		dst[n] = a
		n += m.bit(a)
		dst[n] = b
		n += m.bit(b)
		dst[n] = c
		n += m.bit(c)
		dst[n] = d
		n += m.bit(d)
	}
	for ; len(array) >= 2; array = array[2:] {
		low := lowAt(array, 0)
		dst[n] = low
		n += m.bit(low)
	}
	return n
}

// rareShare says when a mask is so sparse that a branch on each of its bits is seldom mispredicted:
// when it has less than one document in so many.
const rareShare = 32

// rarelyWithin is within for a sparse mask.
func rarelyWithin(dst []uint16, array []byte, m *mask) (n int) {
	try := func(low uint16) {
		if m[low/64]&(1<<(low%64)) != 0 {
			dst[n] = low
			n++
		}
	}
	for ; len(array) >= 16; array = array[16:] {
		try(lowAt(array, 0))
		try(lowAt(array, 1))
		try(lowAt(array, 2))
		try(lowAt(array, 3))
		try(lowAt(array, 4))
		try(lowAt(array, 5))
		try(lowAt(array, 6))
		try(lowAt(array, 7))
	}
	for ; len(array) >= 2; array = array[2:] {
		try(lowAt(array, 0))
	}
	return n
}
