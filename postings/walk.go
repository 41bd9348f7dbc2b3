package postings

import (
	"math/bits"
	"sync"
)

// A walk scores the documents of a scope one window at a time, shortest documents first.
//
// Within a window it takes the terms in turn, heaviest first, as MaxScore does, but decides plane
// by plane. A plane may bring in new documents only if one of them could still reach the
// threshold with the help of the later terms. Otherwise it only adds to those already live.
type walk struct {
	*Scorer
	scope uint32
	index *Index
	best  collector

	terms  []termWalk
	planes []planeWalk // of the current chunk, term by term

	base       uint32 // the first document of the chunk
	first, end int    // the window, within the chunk
	restricted bool   // only the documents in allowed may score
	allowed    mask

	// The live documents have a partial score. Between windows there are none, and seen and
	// scores are all zeros.
	live   []uint16
	seen   mask
	scores [maxWindow]float64

	liveBuffer, matches [maxWindow + 1]uint16 // filters write one past what they keep
	admitted, support   mask
}

type termWalk struct {
	cursor
	weight float64
	planes []planeWalk
	bound  float64 // the most that it adds to a document of the window
	later  float64 // the sum of the bounds of the terms after it
	count  int     // about how many documents of the window hold it
}

// A planeWalk is a plane and its part in the window. An array's data shrinks as windows pass.
type planeWalk struct {
	plane
	array []byte
	size  int // its documents in the window; an estimate for a bitmap
	bound float64
}

// Narrow windows give tight bounds and wide ones cost less to set up, so the width is chosen to
// give each plane enough postings to repay its setup.
const (
	minWindow        = 1 << 12
	maxWindow        = 1 << 16
	postingsPerPlane = 256
)

var walks = sync.Pool{New: func() any { return new(walk) }}

func newWalk(s *Scorer) *walk {
	w := walks.Get().(*walk)
	w.Scorer, w.live = s, w.liveBuffer[:0]
	return w
}

func (w *walk) release() {
	w.Scorer, w.index, w.best.scopes = nil, nil, nil
	walks.Put(w)
}

// windows moves the walk through each window of a scope in which a term occurs.
func (w *walk) windows(scope int, candidates *Set) func(yield func() bool) {
	return func(yield func() bool) {
		if !w.enterScope(scope) || candidates != nil && candidates.count == 0 {
			return
		}
		for base := 0; base < w.index.n; base += chunkDocs {
			width := w.enterChunk(uint32(base>>chunkBits), candidates)
			docs := min(w.index.n-base, chunkDocs)
			for first := 0; first < docs && len(w.planes) > 0; first += width {
				w.enterWindow(first, min(first+width, docs))
				if !yield() {
					return
				}
			}
		}
	}
}

func (w *walk) enterScope(scope int) bool {
	w.scope, w.index, w.terms = uint32(scope), w.scopes[scope].index, w.terms[:0]
	for _, term := range w.scoring {
		if c := w.list(scope, term.position).cursor(); len(c.directory) > 0 {
			w.terms = append(w.terms, termWalk{cursor: c, weight: term.weight})
		}
	}
	return len(w.terms) > 0
}

// enterChunk reads the planes of a chunk, and returns the width of its windows.
func (w *walk) enterChunk(chunk uint32, candidates *Set) (width int) {
	w.base, w.planes = chunk<<chunkBits, w.planes[:0]
	postings := 0
	for i := range w.terms {
		t, first := &w.terms[i], len(w.planes)
		for t.at(chunk) {
			p := t.next()
			w.planes = append(w.planes, planeWalk{plane: p})
			postings += int(p.count)
		}
		t.planes = w.planes[first:] // if w.planes grows again, t keeps the old array to itself
	}
	w.restricted = false
	for _, set := range [...]*Set{w.scopes[w.scope].eligible, candidates} {
		if set == nil || postings == 0 {
			continue
		}
		if words := set.wordsOfChunk(chunk); w.restricted {
			for i, word := range words {
				w.allowed[i] &= word
			}
		} else {
			copy(w.allowed[:], words)
		}
		w.restricted = true
	}
	windows := max(1, postings/max(1, postingsPerPlane*len(w.planes)))
	return max(minWindow, maxWindow>>(bits.Len(uint(windows))-1))
}

// enterWindow finds each plane's part of the window, and bounds what it can add to a score there.
func (w *walk) enterWindow(first, end int) {
	w.first, w.end = first, end
	shortest := w.index.runOf(w.base + uint32(first)).length
	lastOfChunk := end == chunkDocs || int(w.base)+end == w.index.n
	later := 0.0
	for i := len(w.terms) - 1; i >= 0; i-- {
		t := &w.terms[i]
		t.bound, t.later, t.count = 0, later, 0
		for j := range t.planes {
			p, length := &t.planes[j], shortest
			if p.dense {
				p.size = 1 + int(p.count)*(end-first)>>chunkBits
			} else if len(p.data) == 0 || int(lowAt(p.data, 0)) >= end {
				p.size = 0
				continue
			} else {
				if p.size = len(p.data) / 2; !lastOfChunk {
					p.size = below(p.data, end)
				}
				p.array, p.data = p.data[:2*p.size], p.data[2*p.size:]
				length = w.index.runOf(w.base + uint32(lowAt(p.array, 0))).length
			}
			p.bound = w.contribution(t.weight, p.tf, length)
			if t.count += p.size; p.bound > t.bound {
				t.bound = p.bound
			}
		}
		later += t.bound
	}
}

// score leaves live, with its full score, every document of the window that reaches the
// threshold. Others may be live too, with a score below it.
func (w *walk) score(threshold float64) {
	for i := range w.terms {
		t := &w.terms[i]
		if reach := t.bound + t.later; reach < threshold {
			if len(w.live) <= 2*t.count { // else pruning would cost more than the term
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
				w.admit(w.entrants(i, p, threshold), t.weight, p.tf)
			case len(w.live) > 0:
				w.add(w.liveIn(p), t.weight, p.tf)
			}
		}
	}
}

// admit makes some documents live, and adds a term's contribution to each.
func (w *walk) admit(docs []uint16, weight float64, tf uint32) {
	n := len(w.live)
	for _, low := range docs {
		w.liveBuffer[n] = low
		n += 1 - w.seen.bit(low)
		w.seen[low/64] |= 1 << (low % 64)
	}
	w.live = w.liveBuffer[:n]
	w.add(docs, weight, tf)
}

// add adds a term's contribution to some live documents.
func (w *walk) add(docs []uint16, weight float64, tf uint32) {
	var runFirst, runDocs uint32
	var contribution float64
	for _, low := range docs {
		if doc := w.base + uint32(low); doc-runFirst >= runDocs {
			run := w.index.runOf(doc)
			runFirst, runDocs, contribution = doc, run.end-doc, w.contribution(weight, tf, run.length)
		}
		w.scores[low] += contribution
	}
}

// prune drops the live documents whose score is below floor.
func (w *walk) prune(floor float64) {
	n := 0
	for _, low := range w.live {
		if w.scores[low] >= floor {
			w.liveBuffer[n] = low
			n++
		} else {
			w.scores[low] = 0
			w.seen[low/64] &^= 1 << (low % 64)
		}
	}
	w.live = w.liveBuffer[:n]
}

// collect ends a window by offering its live documents to the collector.
func (w *walk) collect() {
	for _, low := range w.live {
		if score := w.scores[low]; score >= w.best.threshold {
			w.best.add(Hit{Score: score, Scope: w.scope, Doc: w.base + uint32(low)})
		}
		w.scores[low], w.seen[low/64] = 0, 0
	}
	w.live = w.live[:0]
	w.best.raiseThreshold()
}

// appendLive ends a window by appending its live documents in order.
func (w *walk) appendLive(dst []Hit) []Hit {
	for i := w.first / 64; i < (w.end+63)/64; i++ {
		for word := w.seen[i]; word != 0; word &= word - 1 {
			low := i*64 + bits.TrailingZeros64(word)
			dst = append(dst, Hit{Score: w.scores[low], Scope: w.scope, Doc: w.base + uint32(low)})
			w.scores[low] = 0
		}
		w.seen[i] = 0
	}
	w.live = w.live[:0]
	return dst
}
