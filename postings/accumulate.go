package postings

import "math/bits"

// score leaves live, with all its points, every document of the window that reaches the
// threshold. Others may be live too, with fewer.
func (w *maxScore) score(threshold points) {
	for i := range w.terms {
		t := &w.terms[i]
		if reach := t.bound + t.later; reach < threshold {
			if len(w.live) <= t.count { // else pruning would cost more than the term
				w.prune(threshold - reach)
			}
			if len(w.live) == 0 {
				return
			}
		}
		for j := range t.planes {
			switch p := &t.planes[j]; {
			case p.size == 0:
			case p.bound+t.later >= threshold:
				tooLong := w.add(w.entrants(i, p, threshold), t.weight, p.tf, threshold-t.later)
				if len(tooLong) > 0 {
					w.add(w.onlyLive(tooLong), t.weight, p.tf, 0)
				}
			case len(w.live) > 0:
				w.add(w.liveIn(p), t.weight, p.tf, 0)
			}
		}
	}
}

// add adds a term's contribution to each document, which makes it live. It stops at the first
// that would gain less than least, and returns the documents from there on.
func (w *maxScore) add(docs []uint16, weight float64, tf uint32, least points) (rest []uint16) {
	var runFirst, runDocs uint32
	var gain points
	n, base := len(w.live), w.base
	for i, low := range docs {
		if doc := base + uint32(low); doc-runFirst >= runDocs {
			run := w.index.runOf(doc)
			runFirst, runDocs, gain = doc, run.end-doc, w.contribution(weight, tf, run.length)
			if gain < least {
				rest = docs[i:]
				break
			}
		}
		before := w.scores[low]
		w.scores[low], w.liveBuffer[n] = min(before+gain, maxPoints), low
		n += isNegative(before - 1)
	}
	w.live = w.liveBuffer[:n]
	return rest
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

// prune drops the live documents that have fewer points than least.
func (w *maxScore) prune(least points) {
	w.unmark()
	n := 0
	for _, low := range w.live {
		score := w.scores[low]
		short := isNegative(score - least)
		w.scores[low], w.liveBuffer[n] = score&points(short-1), low
		n += 1 - short
	}
	w.live = w.liveBuffer[:n]
}

// collect ends a window by giving the collector the documents that reach its threshold.
func (w *maxScore) collect() {
	w.prune(w.best.threshold)
	if len(w.live) == 0 {
		return
	}
	found := w.best.extend(len(w.live))
	for i, low := range w.live {
		found[i] = candidate{points: w.scores[low], scope: w.scope, doc: w.base + uint32(low)}
		w.scores[low] = 0
	}
	w.live = w.live[:0]
	w.best.count(found)
	w.best.raiseThreshold()
}

// appendLive ends a window by appending its live documents in order.
func (w *maxScore) appendLive(dst []Hit) []Hit {
	live := w.liveMask()
	for i := w.first / 64; i < (w.end+63)/64; i++ {
		for word := live[i]; word != 0; word &= word - 1 {
			low := uint16(i*64 + bits.TrailingZeros64(word))
			dst = append(dst, Hit{Score: w.scoreOf(w.scores[low]), Scope: w.scope, Doc: w.base + uint32(low)})
			w.scores[low] = 0
		}
	}
	w.unmark()
	w.live = w.live[:0]
	return dst
}
