package postings

import (
	"math/bits"
	"slices"
)

// These score the documents of one chunk for a [subsetSearch]. Each step is dearer than the last,
// and is spent only on the documents that can still reach the threshold: a bound from their planes,
// one from their lengths, their written forms, their phrases, and at last their closeness.

// scoreIntersection offers the documents of the chunk that hold all of several terms.
func (w *subsetSearch) scoreIntersection() {
	least := w.least() - w.reward
	if !w.dropWeakPlanes(least) {
		return
	}
	allowed, restricts := w.allowedInChunk()
	var terms [maxRequiredTerms][]boundedPlane
	w.found.of(w.rarestFirst(terms[:0]), allowed, restricts)
	lows := w.found.lows
	if len(lows) == 0 || len(lows) > chunkDocs { // only a forged index has so many
		return
	}
	w.findFrequencies(least > 0)

	chosen, matches := w.chosen, w.matches[:0]
	for i, low := range lows {
		if least > 0 && w.bounds[i] < least {
			continue
		}
		doc := w.base + uint32(low)
		length, sum := float64(w.index.runOf(doc).length), accumulator(w.words)
		for j, tf := range w.tfs[i*len(chosen):][:len(chosen)] {
			t := &chosen[j]
			c := w.contribution(t.weight, float64(tf), length)
			sum += accumulator(c)<<boundShift + t.formGain + w.pairGain(&t.scoringTerm, c)
		}
		if sum.bound() >= least && !w.wasOffered(doc) {
			matches = append(matches, match{sum, doc})
		}
	}
	w.offerMatches(matches)
}

// boundOf returns the most that a term adds to a document of one of its planes. The first
// document is the shortest.
func (w *subsetSearch) boundOf(t *chosenTerm, p *boundedPlane) points {
	if p.best == 0 {
		first := w.base
		if !p.dense {
			first += uint32(lowAt(p.data, 0))
		}
		p.best = w.contribution(t.weight, float64(p.tf), float64(w.index.runOf(first).length))
	}
	return p.best + (t.formGain + w.pairGain(&t.scoringTerm, p.best)).bound()
}

// dropWeakPlanes marks the planes whose documents fall short even if the other terms give all they
// can. It reports whether every term has a plane left.
func (w *subsetSearch) dropWeakPlanes(least points) bool {
	var greatest [maxRequiredTerms]points
	spare := -least
	for i := 0; i < len(w.chosen) && least > 0; i++ {
		t := &w.chosen[i]
		for j := range t.planes {
			greatest[i] = max(greatest[i], w.boundOf(t, &t.planes[j]))
		}
		spare += greatest[i]
	}
	for i := 0; i < len(w.chosen) && spare >= 0; i++ {
		t := &w.chosen[i]
		for j := range t.planes {
			p := &t.planes[j]
			p.weak = least > 0 && greatest[i]-w.boundOf(t, p) > spare
		}
	}
	return spare >= 0
}

// rarestFirst appends the planes of each chosen term, in order of their documents in the chunk.
func (w *subsetSearch) rarestFirst(terms [][]boundedPlane) [][]boundedPlane {
	var counts [maxRequiredTerms]uint32
	for i := range w.chosen {
		planes, count := w.chosen[i].planes, uint32(0)
		for j := range planes {
			if !planes[j].weak {
				count += planes[j].count
			}
		}
		terms = append(terms, nil)
		at := i
		for ; at > 0 && counts[at-1] > count; at-- {
			terms[at], counts[at] = terms[at-1], counts[at-1]
		}
		terms[at], counts[at] = planes, count
	}
	return terms
}

// findFrequencies fills tfs, and bounds if asked, for the documents found.
func (w *subsetSearch) findFrequencies(withBounds bool) {
	lows, n := w.found.lows, len(w.chosen)
	w.tfs, w.bounds = slices.Grow(w.tfs[:0], n*len(lows))[:n*len(lows)], slices.Grow(w.bounds[:0], len(lows))[:len(lows)]
	clear(w.bounds)
	for i := range w.chosen {
		t := &w.chosen[i]
		w.findPlanes(t.planes)
		for slot, low := range lows {
			w.tfs[slot*n+i] = t.planes[w.planeOf[low]].tf
		}
		if !withBounds {
			continue
		}
		w.planeBounds = w.planeBounds[:0]
		for j := range t.planes {
			w.planeBounds = append(w.planeBounds, w.boundOf(t, &t.planes[j]))
		}
		for slot, low := range lows {
			w.bounds[slot] += w.planeBounds[w.planeOf[low]]
		}
	}
}

// findPlanes sets planeOf for the documents found. Each is taken to be in the largest plane unless
// another has it, so that plane need not be read again.
func (w *subsetSearch) findPlanes(planes []boundedPlane) {
	const storesPerTest = 4 // of a plane's documents against those found
	largest := -1
	for j := range planes {
		if !planes[j].weak && (largest < 0 || planes[j].count > planes[largest].count) {
			largest = j
		}
	}
	for _, low := range w.found.lows {
		w.planeOf[low] = uint16(largest)
	}
	for j := range planes {
		switch p := &planes[j]; {
		case p.weak || j == largest:
		case !p.dense && int(p.count) <= storesPerTest*len(w.found.lows):
			for array := p.data; len(array) >= 2; array = array[2:] {
				w.planeOf[lowAt(array, 0)] = uint16(j)
			}
		default:
			w.found.spare = w.found.appendShared(w.found.spare[:0], &p.plane)
			for _, low := range w.found.spare {
				w.planeOf[low] = uint16(j)
			}
		}
	}
}

// scoreOneTerm offers the documents of the chunk that hold one term. Those of a plane are in order
// of length, and so of their bounds: it is read in growing batches until one falls short.
func (w *subsetSearch) scoreOneTerm() {
	const firstBatch, lastBatch = 16, 128
	t := &w.chosen[0]
	var allowed []uint64
	var restricts bool
	for i := len(t.planes) - 1; i >= 0; i-- {
		p := &t.planes[i]
		if w.boundOf(t, p)+w.reward < w.least() {
			continue
		}
		if allowed == nil {
			allowed, restricts = w.allowedInChunk()
		}
		lows := w.found.spare
		for next, size, more := 0, firstBatch, true; more; size = min(2*size, lastBatch) {
			lows, next, more = p.appendBatch(lows[:0], next, size, allowed)
			if restricts && !p.dense {
				lows = keepAllowed(lows, allowed)
			}
			more = w.offerBatch(lows, p.tf) && more
		}
		w.found.spare = lows
	}
}

// appendBatch appends about size documents, from an entry of an array or from a word of a bitmap,
// which it also confines to those allowed. It returns where to go on, and whether there is more.
func (p *plane) appendBatch(lows []uint16, from, size int, allowed []uint64) (_ []uint16, next int, more bool) {
	if !p.dense {
		next = min(from+size, int(p.count))
		return appendLows(lows, p.data[2*from:2*next]), next, next < int(p.count)
	}
	for next = from; next < len(allowed) && len(lows) < size; next++ {
		for word := wordAt(p.bitmap(), next) & allowed[next]; word != 0; word &= word - 1 {
			lows = append(lows, uint16(next*64+bits.TrailingZeros64(word)))
		}
	}
	return lows, next, next < len(allowed)
}

// offerBatch offers ascending documents that hold the one chosen term tf times. It reports
// whether later ones may still reach the threshold.
func (w *subsetSearch) offerBatch(lows []uint16, tf uint32) (more bool) {
	t, least, matches := &w.chosen[0], w.least()-w.reward, w.matches[:0]
	var runEnd uint32
	var sum accumulator
	more = true
	for _, low := range lows {
		doc := w.base + uint32(low)
		if doc >= runEnd {
			run := w.index.runOf(doc)
			runEnd, sum = run.end, accumulator(w.contribution(t.weight, float64(tf), float64(run.length)))<<boundShift+t.formGain+accumulator(w.words)
			more = sum.bound() >= least
			if !more {
				break
			}
		}
		if !w.wasOffered(doc) {
			matches = append(matches, match{sum, doc})
		}
	}
	w.offerMatches(matches)
	return more
}

func (w *subsetSearch) wasOffered(doc uint32) bool {
	bit := w.parts[w.scope].firstBit + doc
	return w.offered[bit/64]&(1<<(bit%64)) != 0
}

// offerMatches settles what only the holders and the positions can say, and offers those that are left.
func (w *subsetSearch) offerMatches(matches []match) {
	w.matches = matches
	if len(matches) == 0 {
		return
	}
	for i := range w.chosen {
		if t := &w.chosen[i]; t.formGain != 0 && !t.lookup.alwaysWritten {
			w.written.deduct(matches, t.formGain, &w.index.holders, t.lookup)
		}
	}
	if len(w.chosen) > 1 {
		w.dropDistantSlack(matches)
	}
	part := &w.parts[w.scope]
	phrases := w.unread[part.firstPhrase:part.endPhrase]
	for first := 0; first < len(matches); first += touchedAtOnce {
		least := w.least() - w.reward
		if len(phrases) > 0 {
			w.prefetchTexts(matches[first:], least)
		}
		for _, m := range matches[first:min(first+touchedAtOnce, len(matches))] {
			if m.sum.bound() < least || len(phrases) > 0 && !hasPhrases(phrases, m.doc, &w.scratch) {
				continue
			}
			bit := part.firstBit + m.doc
			w.offered[bit/64] |= 1 << (bit % 64)
			w.offeredBits = append(w.offeredBits, bit)
			w.offerSum(w.scope, m.doc, m.sum)
		}
		w.raise()
	}
}

// prefetchTexts asks for the cells of the first batch of some matches, and for where those of the next are.
func (w *subsetSearch) prefetchTexts(matches []match, least points) {
	for i, m := range matches[:min(2*touchedAtOnce, len(matches))] {
		switch {
		case m.sum.bound() < least:
		case i < touchedAtOnce:
			w.index.prefetchText(m.doc)
		default:
			w.index.prefetchExtent(m.doc)
		}
	}
}

// dropDistantSlack lessens the slack of the matches that are long, and have few pairs or none.
func (w *subsetSearch) dropDistantSlack(matches []match) {
	firstLong, long := w.index.firstLong, 0
	if len(w.pairs) == 0 || w.base+chunkDocs <= firstLong {
		return
	}
	for _, m := range matches {
		if m.doc >= firstLong && m.sum.slack() > 0 {
			long++
		}
	}
	if !w.sifted(w.scope, long) {
		return
	}
	for i := range matches {
		if m := &matches[i]; m.doc >= firstLong {
			m.sum = w.withSiftedSlack(m.doc, m.sum)
		}
	}
}
