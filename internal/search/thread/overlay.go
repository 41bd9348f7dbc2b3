package thread

import (
	"slices"

	"github.com/sealdex/sealdex/postings"
	"github.com/sealdex/sealdex/segment"
)

// An Overlay gives each document of a view a place, and finds its neighbours in its thread.
//
// Every write makes a new view, and a thread order takes time in proportion to the whole index. So views
// share that of their early segments, and the few late documents are linked into it.
type Overlay struct {
	numbering
	early *order

	// A late document's place follows the order's, in order of number.
	late       []links
	latePlaces []uint32
	spliced    *postings.Set // the places of the order that have a late neighbour
	splices    map[int]links // their links
}

// links are the places of a document's neighbours, with 0 for none.
type links struct {
	before, after int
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
		room -= parts[len(parts)-1].Segment.Len()
		if room < 0 {
			break
		}
	}
	return parts
}

// newOverlay needs an order of the first segments of n.
func newOverlay(n numbering, early *order) *Overlay {
	o := &Overlay{numbering: n, early: early, late: make([]links, n.total-early.total)}
	if len(o.late) == 0 {
		return o
	}
	for i := range o.late {
		o.latePlaces = append(o.latePlaces, uint32(len(early.numbers)+i))
	}
	o.spliced, o.splices = postings.NewSet(len(early.numbers)), map[int]links{}
	for name, late := range n.gather(func(part int) bool { return part >= len(early.segments) }) {
		start, end := early.thread(name)
		o.link(late, start, end)
	}
	return o
}

// link joins some late documents, which are in order, into the thread at numbers[start:end].
func (o *Overlay) link(late []uint32, start, end int) {
	numbers, previous := o.early.numbers, 0
	for _, number := range late {
		// New messages nearly always belong at the end, where start soon is.
		passed := end - start
		if passed > 0 && o.compare(numbers[end-1], number) > 0 {
			passed, _ = slices.BinarySearchFunc(numbers[start:end], number, o.compare)
		}
		start += passed
		if passed > 0 {
			previous = start - 1
		}
		place, next := o.latePlace(number), 0
		if start < end {
			next = start
		}
		o.late[place-len(numbers)] = links{previous, next}
		o.relink(previous, func(l *links) { l.after = place })
		o.relink(next, func(l *links) { l.before = place })
		previous = place
	}
}

func (o *Overlay) relink(place int, change func(*links)) {
	if place >= len(o.early.numbers) {
		change(&o.late[place-len(o.early.numbers)])
	} else if place != 0 {
		l := links{before: o.beside(place, Earlier), after: o.beside(place, Later)}
		change(&l)
		o.splices[place] = l
		o.spliced.Add(uint32(place))
	}
}

func (o *Overlay) latePlace(number uint32) int {
	return len(o.early.numbers) + int(number) - o.early.total
}

// size leaves out the order.
func (o *Overlay) size() int64 {
	if o == nil {
		return 0
	}
	return int64(24*len(o.late) + 64*len(o.splices) + o.spliced.Size())
}

// places returns a number that every place is below.
func (o *Overlay) places() int { return len(o.early.numbers) + len(o.late) }

// Place returns the place of a document, which is never 0.
func (o *Overlay) Place(d Doc) int {
	number := o.firsts[d.Part] + d.Doc
	if int(number) < len(o.early.places) {
		return int(o.early.places[number])
	}
	return o.latePlace(number)
}

// At returns the document at a place.
func (o *Overlay) At(place int) Doc {
	numbers := o.early.numbers
	if place < len(numbers) {
		return o.doc(numbers[place])
	}
	return o.doc(uint32(place - len(numbers) + o.early.total))
}

// The directions of a step.
const (
	Earlier = -1
	Later   = 1
)

// beside returns the place of the next document in one direction, or 0 if there is none.
func (o *Overlay) beside(place, direction int) int {
	var l links
	switch numbers := o.early.numbers; {
	case place >= len(numbers):
		l = o.late[place-len(numbers)]
	case o.spliced.Contains(uint32(place)):
		l = o.splices[place]
	case numbers[place+direction] == gap:
		return 0
	default:
		return place + direction
	}
	if direction == Earlier {
		return l.before
	}
	return l.after
}

// Step returns the place of the nearest eligible document in one direction, or 0 if there is none.
// A step from 0 stays there.
func (o *Overlay) Step(place, direction int, eligible Eligible) int {
	for place != 0 {
		place = o.beside(place, direction)
		if place != 0 && eligible.Has(o.At(place)) {
			break
		}
	}
	return place
}
