package postings

import "slices"

// A query of two or three terms is scored one subset of its terms at a time: for a, b and c, the
// documents that hold abc, then ab, ac, a, bc, b and c. Its bonuses are large and go to documents
// that hold several terms, so MaxScore would keep almost every document live in hope of them. Here
// those come first, by an intersection that scores nothing on the way, and the threshold that
// they set usually rules out the other subsets unread.
//
// A subset comes after all that contain it. So a document that holds more terms than the subset
// was either offered already, and is passed over, or fell short even with those terms.
const maxSubsetTerms = 3

func (s *Scorer) suitsSubsets() bool {
	return len(s.scoring) > 1 && len(s.scoring) <= maxSubsetTerms && (s.required || len(s.pairs) > 0) && len(s.phrases)+len(s.rest) == 0
}

func (w *maxScore) scoreSubsets(candidates []*Set) {
	w.reward, w.offered = w.allBonus, w.offered[:0]
	for subset := 1<<len(w.scoring) - 1; subset > 0; subset-- {
		terms, words := w.choose(subset)
		var reward points
		if words == w.allWords {
			reward = w.reward
		} else if w.required {
			continue
		}
		if w.greatest(terms)+reward < w.least() {
			continue
		}
		slices.Sort(w.offered)
		w.offeredBefore = len(w.offered)
		for scope := range w.scopes {
			w.scoreSubset(scope, terms, reward, candidates)
		}
		w.confirmIfFull()
	}
}

// confirmIfFull confirms the waiting documents if that can raise the threshold. Until then they
// gather, since many at once overlap their cache misses.
func (r *ranking) confirmIfFull() {
	if r.best.held >= r.best.k {
		r.confirmWaiting()
	}
}

// choose returns the terms of a subset, in which the heaviest term has the highest bit, and their
// words. They have slack only for the pairs among them.
func (w *maxScore) choose(subset int) (terms []scoringTerm, words uint8) {
	chosen := func(i int) bool { return subset>>(len(w.scoring)-1-i)&1 != 0 }
	terms = w.chosen[:0]
	for i, t := range w.scoring {
		if !chosen(i) {
			continue
		}
		t.pairSlack = 0
		for _, p := range w.pairs {
			if p.lighter == i && chosen(p.heavier) {
				t.pairSlack += w.proximity / float64(w.slackUnit)
			}
		}
		terms, words = append(terms, t), words|t.words
	}
	return terms, words
}

// greatest returns points that no document can gain from some terms.
func (s *Scorer) greatest(terms []scoringTerm) (sum points) {
	for i := range terms {
		c := points(terms[i].weight) + 2
		sum += c + terms[i].formBonus + s.pairGain(&terms[i], c).bound()
	}
	return sum
}

// scoreSubset offers the documents of a scope that hold all of some terms, and so earn a reward.
func (w *maxScore) scoreSubset(scope int, terms []scoringTerm, reward points, candidates []*Set) {
	w.enterScope(scope, terms)
	defer w.leaveScope()
	if len(w.terms) < len(terms) {
		return
	}
	for range w.windows(w.candidatesOf(candidates, scope), true) {
		threshold := w.least()
		if len(terms) == 1 {
			w.score(threshold)
		} else {
			w.intersect(threshold - reward)
		}
		w.prune(threshold, 0)
		w.dropOffered()
		w.dropDistantSlack()
		if w.anticipateThreshold() {
			w.prune(w.least(), 0)
		}
		w.noteOffered()
		w.collect()
		if w.base+uint32(w.end) <= w.index.firstLong { // long documents are cheaper to confirm all at once
			w.confirmIfFull()
		}
	}
}

// intersect leaves live, with all its points, every document of the window that holds all the
// terms and reaches the threshold.
func (w *maxScore) intersect(threshold points) {
	if !w.dropWeakPlanes(threshold) {
		return
	}
	for i := range w.terms {
		t := &w.terms[i]
		w.found = w.found[:0]
		for j := range t.planes {
			switch p := &t.planes[j]; {
			case p.size == 0:
			case i == 0:
				w.found = append(w.found, w.allowedIn(p)...)
			default:
				w.found = append(w.found, w.liveIn(p)...)
			}
			t.planes[j].foundEnd = len(w.found)
		}
		w.unmark()
		w.live = w.liveBuffer[:0]
		if len(w.found) == 0 || len(w.found) > maxWindow { // only a forged index has so many
			return
		}
		w.live = append(w.live, w.found...)
	}

	w.scoreIntersection()
}

// scoreIntersection adds each term to the live documents, heaviest first, and drops those that
// fall behind. Which plane has a document is known only for the last term, and sought again for the others.
func (w *maxScore) scoreIntersection() {
	w.writtenFor = nil
	last := &w.terms[len(w.terms)-1]
	for i := range len(w.terms) - 1 {
		t := &w.terms[i]
		for j := range t.planes {
			if p := &t.planes[j]; p.size > 0 {
				w.addToLive(w.liveIn(p), t, p.tf)
			}
		}
		if t.later < t.bound { // else the later terms could make up for anything
			w.anticipateThreshold()
		}
		if least := w.least() - t.later; least > 0 {
			w.prune(least, 0)
		}
	}
	first, pruned := 0, len(w.live) < len(w.found)
	for j := range last.planes {
		p := &last.planes[j]
		docs := w.found[first:p.foundEnd]
		if pruned {
			docs = w.onlyLive(docs)
		}
		w.addToLive(docs, last, p.tf)
		first = p.foundEnd
	}
}

// dropWeakPlanes empties the planes whose documents fall short even if the other terms give all
// they can. It reports whether every term has a plane left.
func (w *maxScore) dropWeakPlanes(threshold points) bool {
	spare := w.terms[0].bound + w.terms[0].later - threshold
	for i := range w.terms {
		t := &w.terms[i]
		if t.count == 0 || spare < 0 {
			return false
		}
		for j := range t.planes {
			if p := &t.planes[j]; t.bound-p.bound > spare {
				p.size = 0
			}
		}
	}
	return true
}

// addToLive is add for documents that are live already, and known to hold the other terms.
func (w *maxScore) addToLive(docs []uint16, t *termCursor, tf uint32) {
	var runFirst, runDocs uint32
	var gain accumulator
	written := w.writtenAmong(docs, t)
	for _, low := range docs {
		if doc := w.base + uint32(low); doc-runFirst >= runDocs {
			run := w.index.runOf(doc)
			c := w.contribution(t.weight, float64(tf), float64(run.length))
			runFirst, runDocs, gain = doc, run.end-doc, accumulator(c)<<boundShift+w.pairGain(t.scoringTerm, c)
		}
		w.scores[low] = w.scores[low].plus(gain+t.formGain&-accumulator(written.bit(low)), t.words|t.laterWords)
	}
}

// dropOffered drops the live documents that an earlier subset offered.
func (w *maxScore) dropOffered() {
	if w.offeredBefore == 0 {
		return
	}
	n := 0
	for _, low := range w.live {
		if _, found := slices.BinarySearch(w.offered[:w.offeredBefore], w.keyOf(low)); found {
			w.scores[low] = 0
			continue
		}
		w.live[n] = low
		n++
	}
	w.live = w.live[:n]
}

func (w *maxScore) noteOffered() {
	for _, low := range w.live {
		w.offered = append(w.offered, w.keyOf(low))
	}
}

func (w *maxScore) keyOf(low uint16) uint64 { return uint64(w.scope)<<32 | uint64(w.base+uint32(low)) }
