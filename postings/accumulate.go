package postings

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"sort"
)

// score leaves live, with all its points, every document of the window that reaches the
// threshold. Others may be live too, with fewer.
func (w *maxScore) score(threshold points) {
	for i := range w.terms {
		t := &w.terms[i]
		if reach := t.bound + t.later; reach < threshold {
			if len(w.live) <= t.count { // else pruning would cost more than the term
				w.prune(threshold-reach, t.words|t.laterWords)
			}
			if len(w.live) == 0 && reach+t.completion < threshold {
				return
			}
		}
		w.writtenFor = nil
		least := threshold - t.later - t.completion // what it must give a document that is not live yet
		for j := range t.planes {
			switch p := &t.planes[j]; {
			case p.size == 0:
			case p.entrantBound >= least:
				docs := w.entrants(i, p, threshold)
				short := w.shortEnough(docs, t, p.tf, least)
				w.add(docs[:short], t, p.tf)
				if short < len(docs) && i > 0 {
					w.add(w.onlyLive(docs[short:]), t, p.tf)
				}
			case len(w.live) > 0 && i > 0:
				w.add(w.liveIn(p), t, p.tf)
			}
		}
	}
}

// shortEnough returns how many of some ascending documents could gain least from a term.
func (w *maxScore) shortEnough(docs []uint16, t *termCursor, tf uint32, least points) int {
	tooLong := func(i int) bool {
		length := w.index.runOf(w.base + uint32(docs[i])).length
		return w.contribution(t.weight, float64(tf), float64(length))+t.formGain.bound() < least
	}
	if least <= 0 || len(docs) == 0 || !tooLong(len(docs)-1) {
		return len(docs)
	}
	return sort.Search(len(docs)-1, tooLong)
}

// add adds a term's contribution to each document, which makes it live.
func (w *maxScore) add(docs []uint16, t *termCursor, tf uint32) {
	if w.index.hasShortRuns() && t.formGain == 0 && t.pairSlack == 0 {
		w.addEach(docs, t, tf)
		return
	}
	var runFirst, runDocs uint32
	var gain, pairs accumulator
	n, base, words, written := len(w.live), w.base, t.words, w.writtenAmong(docs, t)
	for _, low := range docs {
		if doc := base + uint32(low); doc-runFirst >= runDocs {
			run := w.index.runOf(doc)
			c := w.contribution(t.weight, float64(tf), float64(run.length))
			runFirst, runDocs, gain, pairs = doc, run.end-doc, accumulator(c)<<boundShift, w.pairGain(t.scoringTerm, c)
		}
		before := w.scores[low]
		isNew := isNegative(points(before - 1))
		w.scores[low], w.liveBuffer[n] = before.plus(gain+pairs&accumulator(isNew-1)+t.formGain&-accumulator(written.bit(low)), words), low
		n += isNew
	}
	w.live = w.liveBuffer[:n]
}

// addEach is add for a term with no bonus, where two documents seldom have the same length, so that
// remembering the last contribution would only cost a mispredicted branch.
func (w *maxScore) addEach(docs []uint16, t *termCursor, tf uint32) {
	discounts := w.lengthDiscounts()
	top, bottom, words, n := t.weight*float64(tf), float64(tf)+w.flat, t.words, len(w.live)
	for _, low := range docs {
		before := w.scores[low]
		w.scores[low], w.liveBuffer[n] = before.plus(accumulator(1+points(top/(bottom+discounts[low])))<<boundShift, words), low
		n += isNegative(points(before - 1))
	}
	w.live = w.liveBuffer[:n]
}

// lengthDiscounts returns, for each document of the chunk, the part of a contribution's divisor that is for its length.
func (w *maxScore) lengthDiscounts() []float64 {
	x := w.index
	end := min(w.base+chunkDocs, uint32(x.n))
	for doc := w.base + uint32(len(w.discounts)); doc < end; doc++ {
		w.discounts = append(w.discounts, w.perWord*float64(x.runOf(doc).length))
	}
	return w.discounts
}

// writtenAmong returns a mask that says which of some documents earn a term's bonus for its form.
func (w *maxScore) writtenAmong(docs []uint16, t *termCursor) *mask {
	l, holders := t.lookup, &w.index.holders
	if l.alwaysWritten || t.formGain == 0 || len(docs) == 0 {
		return &everything
	}
	const fewDocs = 6 // which cost less to look up than finding the window's holders does
	if w.writtenFor != t && len(docs) <= fewDocs {
		w.writtenFor = nil
		for _, low := range docs {
			w.written[low/64] &^= 1 << (low % 64)
			if l.isWritten(w.index, w.base+uint32(low)) {
				w.written[low/64] |= 1 << (low % 64)
			}
		}
		return &w.written
	}
	if w.writtenFor != t {
		t.nextHolder = holders.searchFrom(t.nextHolder, l.firstHolder, l.endHolder, w.base+uint32(w.first))
		w.writtenFor = t
		clear(w.written[w.first/64 : (w.end+63)/64])
	}
	first, last := t.nextHolder, w.base+uint32(slices.Max(docs))
	if first == l.endHolder || holders.at(first) > last {
		return &w.written
	}
	end := holders.searchFrom(first+1, first, l.endHolder, last+1)
	if len(docs)*searchCost < int(end-first) {
		for _, low := range docs {
			if i := holders.search(first, end, w.base+uint32(low)); i < end && uint16(holders.at(i)) == low {
				w.written[low/64] |= 1 << (low % 64)
			}
		}
		return &w.written
	}
	width, mask := int(holders.width), uint16(holders.mask)
	data := holders.data[int(first)*width:]
	for i := range int(end - first) {
		low := binary.LittleEndian.Uint16(data[i*width:]) & mask
		w.written[low/64] |= 1 << (low % 64)
	}
	t.nextHolder = end
	return &w.written
}

// isNegative gives 1 or 0 without a branch, for tests whose outcome no processor can predict.
func isNegative(p points) int { return int(uint64(p) >> 63) }

// liveMask returns the live documents as a mask. Many windows never need one.
func (w *maxScore) liveMask() *mask {
	for _, low := range w.live[w.marked:] {
		w.seen[low/64] |= 1 << (low % 64)
	}
	w.marked = len(w.live)
	return &w.seen
}

func (w *maxScore) unmark() {
	if words := w.seen[w.first/64 : (w.end+63)/64]; w.marked*8 > len(words) {
		clear(words)
	} else {
		for _, low := range w.live[:w.marked] {
			w.seen[low/64] = 0
		}
	}
	w.marked = 0
}

// prune drops the live documents that have fewer points than least, counting the reward for
// completeness if the words still to come would earn it.
func (w *maxScore) prune(least points, toCome uint8) {
	w.unmark()
	n, needed, reward := 0, w.allWords&^toCome, w.reward
	for _, low := range w.live {
		a := w.scores[low]
		complete := isNegative(points(needed&^a.words()) - 1)
		short := isNegative(a.bound() + reward&-points(complete) - least)
		w.scores[low], w.liveBuffer[n] = a&accumulator(short-1), low
		n += 1 - short
	}
	w.live = w.liveBuffer[:n]
}

// collect ends a window by offering the live documents that have the phrases.
func (w *maxScore) collect() {
	if len(w.live) == 0 {
		return
	}
	w.sortLive()
	for i, low := range w.live {
		if len(w.unread) > 0 && i%touchedAtOnce == 0 {
			for _, low := range w.live[i:min(i+touchedAtOnce, len(w.live))] {
				w.index.prefetchText(w.base + uint32(low))
			}
		}
		d := w.unconfirmed(w.scope, w.base+uint32(low), w.scores[low])
		w.scores[low] = 0
		if len(w.unread) == 0 {
			w.offer(d)
		} else if w.reaches(&d) && hasPhrases(w.unread, d.doc, &w.scratch) {
			w.offer(d)
			w.best.raise()
		}
	}
	w.live = w.live[:0]
	w.raise()
}

// anticipateThreshold raises the threshold by the points that the live documents have so far, and
// reports whether it rose. They must all be matches. It deals them into k hands, and the least of
// the hands' best is reached by k. That costs far less than offering them.
func (w *maxScore) anticipateThreshold() bool {
	const leastHand = 3
	k := w.best.k
	if len(w.live)/leastHand < k || w.after != nil || len(w.unread) > 0 {
		return false
	}
	w.hands = append(w.hands[:0], make([]points, k)...)
	for live := w.live; len(live) >= k; live = live[k:] {
		for i, low := range live[:k] {
			w.hands[i] = max(w.hands[i], w.sure(w.scores[low]))
		}
	}
	before := w.best.threshold
	w.best.threshold = max(before, slices.Min(w.hands))
	return w.best.threshold > before
}

// sortLive puts the live documents in order, if their positions may be read and they are many.
func (w *maxScore) sortLive() {
	first, end := w.first/64, (w.end+63)/64
	if len(w.pairs)+len(w.unread) == 0 || 4*len(w.live) < end-first {
		return
	}
	n := 0
	for i, word := range w.liveMask()[first:end] {
		for ; word != 0; word &= word - 1 {
			w.live[n] = uint16((first+i)*64 + bits.TrailingZeros64(word))
			n++
		}
	}
	w.unmark()
}

// dropDistantSlack lessens the slack of the live documents that are long, and have few pairs or none.
func (w *maxScore) dropDistantSlack() {
	firstLong, long := w.index.firstLong, 0
	if len(w.pairs) == 0 || w.base+uint32(w.end) <= firstLong {
		return
	}
	for _, low := range w.live {
		if w.base+uint32(low) >= firstLong && w.scores[low].slack() > 0 {
			long++
		}
	}
	if !w.sifted(w.scope, long) {
		return
	}
	for _, low := range w.live {
		if doc := w.base + uint32(low); doc >= firstLong {
			w.scores[low] = w.withSiftedSlack(doc, w.scores[low])
		}
	}
}
