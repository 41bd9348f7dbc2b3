package rank

import (
	"slices"

	"github.com/sealdex/sealdex/postings"
	"github.com/sealdex/sealdex/segment"
)

// A weave gives each document of a view a place, and finds its neighbours in its thread.
//
// Every write makes a new view, and a warp takes time in proportion to the whole index. So views
// share the warp of their early segments, and the few late documents are linked into it.
type weave struct {
	numbering
	warp *warp

	// A late document's place follows the warp's, in order of number.
	late    []links
	spliced *postings.Set // the places of the warp that have a late neighbour
	splices map[int]links // their links
}

// links are the places of a document's neighbours, with 0 for none.
type links struct {
	before, after int
	threaded      bool
}

// Linking a document costs about as much as laying out lateShare of them.
const (
	lateShare = 32
	maxLate   = 2048
)

// earlyParts returns the parts to lay out: all but the small ones at the end.
func earlyParts(parts []segment.Part) []segment.Part {
	total := 0
	for _, p := range parts {
		total += p.Segment.Len()
	}
	for room := min(maxLate, total/lateShare); len(parts) > 0; parts = parts[:len(parts)-1] {
		if room -= parts[len(parts)-1].Segment.Len(); room < 0 {
			break
		}
	}
	return parts
}

// newWeave needs a warp of the first segments of n.
func newWeave(n numbering, early *warp) *weave {
	w := &weave{numbering: n, warp: early, late: make([]links, n.total-early.total)}
	if len(w.late) == 0 {
		return w
	}
	w.spliced, w.splices = postings.NewSet(len(early.order)), map[int]links{}
	for name, late := range n.gather(func(part int) bool { return part >= len(early.segments) }) {
		start, end := early.thread(name)
		w.link(late, start, end)
	}
	return w
}

// link joins some late documents, which are in order, into the thread at order[start:end].
func (w *weave) link(late []uint32, start, end int) {
	order, previous := w.warp.order, 0
	for _, number := range late {
		// New messages nearly always belong at the end, where start soon is.
		passed := end - start
		if passed > 0 && w.compare(order[end-1], number) > 0 {
			passed, _ = slices.BinarySearchFunc(order[start:end], number, w.compare)
		}
		if start += passed; passed > 0 {
			previous = start - 1
		}
		place, next := w.latePlace(number), 0
		if start < end {
			next = start
		}
		w.late[place-len(order)] = links{previous, next, true}
		w.relink(previous, func(l *links) { l.after = place })
		w.relink(next, func(l *links) { l.before = place })
		previous = place
	}
}

func (w *weave) relink(place int, change func(*links)) {
	if place >= len(w.warp.order) {
		change(&w.late[place-len(w.warp.order)])
	} else if place != 0 {
		l := links{before: w.beside(place, earlier), after: w.beside(place, later)}
		change(&l)
		w.splices[place] = l
		w.spliced.Add(uint32(place))
	}
}

func (w *weave) latePlace(number uint32) int { return len(w.warp.order) + int(number) - w.warp.total }

// size leaves out the warp.
func (w *weave) size() int64 {
	if w == nil {
		return 0
	}
	return int64(24*len(w.late) + 64*len(w.splices) + w.spliced.Size())
}

// places returns a number that every place is below.
func (w *weave) places() int { return len(w.warp.order) + len(w.late) }

// place returns 0 for a document in no thread.
func (w *weave) place(d ref) int {
	number := w.firsts[d.part] + d.doc
	if int(number) < len(w.warp.places) {
		return int(w.warp.places[number])
	}
	if !w.late[int(number)-w.warp.total].threaded {
		return 0
	}
	return w.latePlace(number)
}

// at returns the document at a place.
func (w *weave) at(place int) ref {
	order := w.warp.order
	if place < len(order) {
		return w.ref(order[place])
	}
	return w.ref(uint32(place - len(order) + w.warp.total))
}

// The directions of a step.
const (
	earlier = -1
	later   = 1
)

// beside returns the place of the next document in one direction, or 0 if there is none.
func (w *weave) beside(place, direction int) int {
	var l links
	switch order := w.warp.order; {
	case place >= len(order):
		l = w.late[place-len(order)]
	case w.spliced.Contains(uint32(place)):
		l = w.splices[place]
	case order[place+direction] == gap:
		return 0
	default:
		return place + direction
	}
	if direction == earlier {
		return l.before
	}
	return l.after
}

// step returns the place of the nearest eligible document in one direction, or 0 if there is none.
// A step from 0 stays there.
func (w *weave) step(place, direction int, eligible eligibility) int {
	for place != 0 {
		if place = w.beside(place, direction); place != 0 && eligible.has(w.at(place)) {
			break
		}
	}
	return place
}
