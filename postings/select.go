package postings

import (
	"math/bits"
	"slices"
)

// These choose which documents of a plane MaxScore scores. Each result lasts until the next call.

// What steps cost, in about the time that testing one posting against a mask takes.
const (
	scoreCost  = 10 // admitting, scoring and collecting a document
	searchCost = 24 // a binary search of an array
)

// entrants returns the documents of a plane of term i that are live or deserve to become so.
func (w *maxScore) entrants(i int, p *planeCursor, threshold points) []uint16 {
	if p.entrantBound < threshold && w.narrow(i, p, threshold-p.entrantBound) {
		return w.within(p, &w.admitted)
	}
	return w.allowedIn(p)
}

// allowedIn returns the documents of a plane that may score.
func (w *maxScore) allowedIn(p *planeCursor) []uint16 {
	if w.restricted {
		return w.within(p, &w.allowed)
	}
	if p.dense {
		return w.within(p, &everything)
	}
	return appendLows(w.matches[:0], p.array)
}

var everything = func() (m mask) {
	for i := range m {
		m[i] = ^uint64(0)
	}
	return m
}()

// maxHelpers is the most later terms that narrow combines. With more, it excludes too little.
const maxHelpers = 3

// narrow sets admitted to the documents that are live, or that the terms after i could give the
// score they need. It combines planes 64 documents at a time, and declines when that would cost
// more than scoring all of p.
func (w *maxScore) narrow(i int, p *planeCursor, need points) bool {
	helpers, later := w.terms[i+1:], w.terms[i].later
	if len(helpers) > maxHelpers {
		return false
	}
	// A helper must give its share, even if the others give all they can. It must give something
	// if the document has to be complete, and no other term stands for its word.
	var shares [maxHelpers]points
	mustBeComplete := need > later
	need -= w.terms[i].completion
	for j := range helpers {
		shares[j] = need - (later - helpers[j].bound)
		others := w.terms[i].words
		for k := range helpers {
			if k != j {
				others |= helpers[k].words
			}
		}
		if mustBeComplete && others != w.allWords && w.reward > 0 {
			shares[j] = max(shares[j], 1)
		}
	}
	required := slices.Max(shares[:]) > 0
	if !required && need <= 0 && w.terms[i].words == w.allWords { // the reward is enough, and needs no helper
		return false
	}
	first, end := w.first/64, (w.end+63)/64
	cost := 2 * (end - first)
	for j, share := range shares[:len(helpers)] {
		if required && share <= 0 {
			continue
		}
		for k := range helpers[j].planes {
			if q := &helpers[j].planes[k]; q.size > 0 && q.bound >= share {
				if q.dense {
					cost += end - first
				} else {
					cost += q.size
				}
			}
		}
	}
	if cost > scoreCost*p.size {
		return false
	}

	admitted, support := w.admitted[first:end], w.support[first:end]
	if w.restricted {
		copy(admitted, w.allowed[first:])
	} else {
		copy(admitted, everything[:])
	}
	clear(support)
	for j := range helpers {
		share := shares[j]
		if required && share <= 0 {
			continue
		}
		w.addSupport(&helpers[j], share)
		if required || j == len(helpers)-1 { // all the required ones, or else any one
			for k := range admitted {
				admitted[k] &= support[k]
			}
			clear(support)
		}
	}
	for k, word := range w.liveMask()[first:end] {
		admitted[k] |= word
	}
	return true
}

// addSupport adds to support the documents to which a term may give at least share.
func (w *maxScore) addSupport(t *termCursor, share points) {
	for j := range t.planes {
		switch p := &t.planes[j]; {
		case p.size == 0 || p.bound < share:
		case p.dense:
			bitmap := p.bitmap()
			for i, end := w.first/64, (w.end+63)/64; i < end; i++ {
				w.support[i&(chunkWords-1)] |= wordAt(bitmap, i)
			}
		default:
			for array := p.array; len(array) >= 2; array = array[2:] {
				low := lowAt(array, 0)
				w.support[low/64] |= 1 << (low % 64)
			}
		}
	}
}

// liveIn returns the live documents of a plane, starting from whichever side is smaller.
func (w *maxScore) liveIn(p *planeCursor) []uint16 {
	n := 0
	switch {
	case p.dense && len(w.live) < 4*(w.end-w.first)/64:
		bitmap := p.bitmap()
		for _, low := range w.live {
			w.matches[n] = low
			n += int(bitmap[low/8] >> (low % 8) & 1)
		}
	case !p.dense && len(w.live)*searchCost < p.size:
		for _, low := range w.live {
			if i := below(p.array, int(low)); i < p.size && lowAt(p.array, i) == low {
				w.matches[n] = low
				n++
			}
		}
	case !p.dense && len(w.live)*rareShare < w.end-w.first:
		return w.matches[:rarelyWithin(w.matches[:], p.array, w.liveMask())]
	default:
		return w.within(p, w.liveMask())
	}
	return w.matches[:n]
}

// onlyLive removes the documents that are not live.
func (w *maxScore) onlyLive(docs []uint16) []uint16 {
	n, live := 0, w.liveMask()
	for _, low := range docs {
		docs[n] = low
		n += live.bit(low)
	}
	return docs[:n]
}

// within returns the documents of a plane that are in the window and in m.
func (w *maxScore) within(p *planeCursor, m *mask) []uint16 {
	if !p.dense {
		return w.matches[:within(w.matches[:], p.array, m)]
	}
	n := 0
	bitmap := p.bitmap()
	for i, end := w.first/64, (w.end+63)/64; i < end; i++ {
		for word := wordAt(bitmap, i) & m[i&(chunkWords-1)]; word != 0; word &= word - 1 {
			w.matches[n] = uint16(i*64 + bits.TrailingZeros64(word))
			n++
		}
	}
	return w.matches[:n]
}
