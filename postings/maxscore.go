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
	ranking
	scope  uint32
	index  *Index
	reward points   // for having all the words
	unread []phrase // that a document must be found to have

	terms      []termCursor
	planes     []planeCursor // of the current chunk, term by term
	mostPlanes int

	base       uint32 // the first document of the chunk
	first, end int    // the window, within the chunk
	restricted bool   // only the documents in allowed may score
	allowed    mask

	// The live documents are those that have points. Between windows there are none.
	live   []uint16
	scores [chunkDocs]accumulator
	seen   mask // of live[:marked]; see liveMask
	marked int

	liveBuffer, matches [maxWindow + 1]uint16 // filters write one past what they keep
	admitted, support   mask
	written             mask // see writtenAmong
	writtenFor          *termCursor

	discounts []float64 // see lengthDiscounts
	hands     []points  // see anticipateThreshold
}

type termCursor struct {
	*scoringTerm
	cursor
	lookup     *lookup
	formGain   accumulator
	nextHolder uint32 // those of the window before it are marked in written
	planes     []planeCursor
	bound      points // the most that it adds to a document of the window
	later      points // the sum of the bounds of the terms after it
	count      int    // about how many documents of the window hold it

	laterWords uint8  // those of the terms after it that are in the window
	completion points // the reward, if a document that holds no earlier term could earn it
}

// A planeCursor is a plane and its part in the window. An array's data shrinks as windows pass.
type planeCursor struct {
	plane
	array []byte
	size  int // its documents in the window; an estimate for a bitmap
	// The most that it adds to a document of the window, and to one that holds no heavier term.
	bound, entrantBound points
}

// Narrow windows give tight bounds and wide ones cost less to set up, so the width is chosen to
// give each plane enough postings to repay its setup.
const (
	minWindow        = 1 << 12
	maxWindow        = 1 << 16
	postingsPerPlane = 256
)

var maxScores = sync.Pool{New: func() any { return new(maxScore) }}

func (s *Scorer) topByMaxScore(k int, candidates []*Set, after *Position) []Hit {
	w := maxScores.Get().(*maxScore)
	w.begin(s, k, after)
	if after == nil && s.query.Where == nil {
		w.best.threshold = s.firstThreshold(k, candidates)
	}
	for scope := range s.scopes {
		w.scoreScope(scope, s.candidatesOf(candidates, scope))
	}
	hits := w.finish()
	w.index = nil
	maxScores.Put(w) // not after a panic, which may leave it dirty
	return hits
}

// scoreScope scores each window of a scope in which a term occurs.
func (w *maxScore) scoreScope(scope int, candidates *Set) {
	words := w.enterScope(scope)
	defer w.leaveScope()
	// To require every word is to reward them beyond any score, and to raise the threshold as much.
	var requirement points
	if w.required {
		requirement = 2 * maxPoints
	}
	w.reward = w.allBonus + requirement
	possible := len(w.terms) > 0 && (!w.required || words == w.allWords)
	if possible {
		candidates, w.unread, possible = w.confine(scope, candidates, w.unread)
	}
	if !possible {
		return
	}
	for base := 0; base < w.index.n; base += chunkDocs {
		width, docs := w.enterChunk(uint32(base>>chunkBits), candidates), min(w.index.n-base, chunkDocs)
		for first := 0; first < docs && len(w.planes) > 0; first += width {
			w.enterWindow(first, width, docs)
			w.scoreWindow(requirement)
		}
	}
}

func (w *maxScore) scoreWindow(requirement points) {
	threshold := w.least() + requirement
	w.score(threshold)
	w.prune(threshold, 0)
	w.dropDistantSlack()
	if w.anticipateThreshold() {
		w.prune(w.least()+requirement, 0)
	}
	w.collect()
}

// enterScope opens a cursor on each term that a scope has, and returns their words.
func (w *maxScore) enterScope(scope int) (words uint8) {
	w.scope, w.index, w.terms, w.live = uint32(scope), w.scopes[scope].index, w.terms[:0], w.liveBuffer[:0]
	for i := range w.scoring {
		t := &w.scoring[i]
		if l := w.lookup(scope, t.place); len(l.list.encoded) > 0 {
			w.terms = append(w.terms, termCursor{scoringTerm: t, lookup: l, cursor: l.list.cursor(), formGain: w.formGain(t, l)})
			words |= t.words
		}
	}
	return words
}

// leaveScope lets go of the segment, which what lies in the pool must not keep in memory.
func (w *maxScore) leaveScope() {
	clear(w.terms)
	clear(w.planes[:w.mostPlanes])
	clear(w.unread)
	w.unread, w.mostPlanes, w.writtenFor = w.unread[:0], 0, nil
}

// enterChunk reads the planes of a chunk, and returns the width of its windows.
func (w *maxScore) enterChunk(chunk uint32, candidates *Set) (width int) {
	w.base, w.planes, w.discounts = chunk<<chunkBits, w.planes[:0], w.discounts[:0]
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
	w.restricted, w.mostPlanes = false, max(w.mostPlanes, len(w.planes))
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
	var laterWords uint8
	for i := len(w.terms) - 1; i >= 0; i-- {
		t := &w.terms[i]
		t.bound, t.later, t.laterWords, t.count, t.completion = 0, later, laterWords, 0, 0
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
			c := w.contribution(t.weight, float64(p.tf), float64(length))
			p.entrantBound = c + t.formGain.bound()
			p.bound = p.entrantBound + w.pairGain(t.scoringTerm, c).bound()
			t.bound, t.count = max(t.bound, p.bound), t.count+p.size
		}
		later += t.bound
		if t.count > 0 {
			laterWords |= t.words
		}
		if laterWords == w.allWords {
			t.completion = w.reward
		}
	}
}
