package postings

import (
	"math/bits"
	"sync"
)

// A maxScore scores the documents of a scope one window at a time, shortest documents first.
//
// Within a window it takes the terms in turn, heaviest first, as block-max MaxScore does, but
// decides plane by plane. A plane may bring in new documents only if one of them could still reach the
// threshold with the help of the later terms. Otherwise it only adds to those already live.
type maxScore struct {
	*Scorer
	scope uint32
	index *Index
	best  collector

	terms  []termCursor
	planes []planeCursor // of the current chunk, term by term

	base       uint32 // the first document of the chunk
	first, end int    // the window, within the chunk
	restricted bool   // only the documents in allowed may score
	allowed    mask

	// The live documents are those that have points. Between windows there are none.
	live   []uint16
	scores [chunkDocs]points
	seen   mask // of live[:marked]; see liveMask
	marked int

	liveBuffer, matches [maxWindow + 1]uint16 // filters write one past what they keep
	admitted, support   mask
}

type termCursor struct {
	cursor
	weight float64
	planes []planeCursor
	bound  points // the most that it adds to a document of the window
	later  points // the sum of the bounds of the terms after it
	count  int    // about how many documents of the window hold it
}

// A planeCursor is a plane and its part in the window. An array's data shrinks as windows pass.
type planeCursor struct {
	plane
	array []byte
	size  int // its documents in the window; an estimate for a bitmap
	bound points
}

// Narrow windows give tight bounds and wide ones cost less to set up, so the width is chosen to
// give each plane enough postings to repay its setup.
const (
	minWindow        = 1 << 12
	maxWindow        = 1 << 16
	postingsPerPlane = 256
)

var maxScores = sync.Pool{New: func() any { return new(maxScore) }}

func newMaxScore(s *Scorer) *maxScore {
	w := maxScores.Get().(*maxScore)
	w.Scorer, w.live = s, w.liveBuffer[:0]
	return w
}

func (w *maxScore) release() {
	w.Scorer, w.index, w.best.scopes = nil, nil, nil
	maxScores.Put(w)
}

// windows moves through each window of a scope in which a term occurs.
func (w *maxScore) windows(scope int, candidates *Set) func(yield func() bool) {
	return func(yield func() bool) {
		if !w.enterScope(scope) || candidates != nil && candidates.count == 0 {
			return
		}
		for base := 0; base < w.index.n; base += chunkDocs {
			width := w.enterChunk(uint32(base>>chunkBits), candidates)
			docs := min(w.index.n-base, chunkDocs)
			for first := 0; first < docs && len(w.planes) > 0; first += width {
				w.enterWindow(first, width, docs)
				if !yield() {
					return
				}
			}
		}
	}
}

func (w *maxScore) enterScope(scope int) bool {
	w.scope, w.index, w.terms = uint32(scope), w.scopes[scope].index, w.terms[:0]
	for _, term := range w.scoring {
		if c := w.list(scope, term.position).cursor(); len(c.directory) > 0 {
			w.terms = append(w.terms, termCursor{cursor: c, weight: term.weight})
		}
	}
	return len(w.terms) > 0
}

// enterChunk reads the planes of a chunk, and returns the width of its windows.
func (w *maxScore) enterChunk(chunk uint32, candidates *Set) (width int) {
	w.base, w.planes = chunk<<chunkBits, w.planes[:0]
	postings := 0
	for i := range w.terms {
		t, first := &w.terms[i], len(w.planes)
		for t.at(chunk) {
			p := t.next()
			w.planes = append(w.planes, planeCursor{plane: p})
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

// enterWindow finds each plane's part of a window in a chunk of so many documents, and bounds what
// it can add to a score there.
func (w *maxScore) enterWindow(first, width, docs int) {
	end := min(first+width, docs)
	w.first, w.end = first, end
	shortest := w.index.runOf(w.base + uint32(first)).length
	var later points
	for i := len(w.terms) - 1; i >= 0; i-- {
		t := &w.terms[i]
		t.bound, t.later, t.count = 0, later, 0
		for j := range t.planes {
			p, length := &t.planes[j], shortest
			if p.dense {
				p.size = 1 + int(p.count/64)*(end-first)/(docs/64)
			} else if len(p.data) == 0 || int(lowAt(p.data, 0)) >= end {
				p.size = 0
				continue
			} else {
				p.size = len(p.data) / 2
				if end < docs {
					p.size = below(p.data, end)
				}
				p.array, p.data = p.data[:2*p.size], p.data[2*p.size:]
				length = w.index.runOf(w.base + uint32(lowAt(p.array, 0))).length
			}
			p.bound = w.contribution(t.weight, p.tf, length)
			t.bound, t.count = max(t.bound, p.bound), t.count+p.size
		}
		later += t.bound
	}
}
