package thread

import (
	"cmp"
	"math"
	"slices"
	"sync/atomic"

	"github.com/sealdex/sealdex/postings"
	"github.com/sealdex/sealdex/segment"
)

// A numbering counts documents through some segments.
type numbering struct {
	segments []*segment.Segment
	threads  []*segmentThreads
	firsts   []uint32 // the number of each segment's first document
	total    int
}

func newNumbering(parts []segment.Part, threads []*segmentThreads) numbering {
	n := numbering{threads: threads}
	for _, part := range parts {
		n.segments, n.firsts = append(n.segments, part.Segment), append(n.firsts, uint32(n.total))
		n.total += part.Segment.Len()
	}
	return n
}

func (n *numbering) covers(parts []segment.Part) bool {
	return slices.EqualFunc(n.segments, parts, func(seg *segment.Segment, p segment.Part) bool { return seg == p.Segment })
}

func (n *numbering) doc(number uint32) Doc {
	part := 0
	for part+1 < len(n.firsts) && n.firsts[part+1] <= number {
		part++
	}
	return Doc{uint32(part), number - n.firsts[part]}
}

// gather returns the threads of the chosen segments, by name.
func (n *numbering) gather(chosen func(part int) bool) map[string][]uint32 {
	var run []uint32
	gathered := map[string][]uint32{}
	for part, t := range n.threads {
		for i := 0; chosen(part) && i < len(t.names); i++ {
			run = t.appendThread(run[:0], i, n.firsts[part])
			gathered[t.names[i]] = n.merge(gathered[t.names[i]], 0, run)
		}
	}
	return gathered
}

// merge merges more into the thread at numbers[start:]. It works from the end, where new
// messages nearly always belong.
func (n *numbering) merge(numbers []uint32, start int, more []uint32) []uint32 {
	old := len(numbers)
	numbers = append(numbers, more...)
	if len(more) == 0 || old == start || n.compare(numbers[old-1], more[0]) <= 0 {
		return numbers
	}
	for i, number := range slices.Backward(more) {
		at, _ := slices.BinarySearchFunc(numbers[start:old], number, n.compare)
		at += start
		copy(numbers[at+i+1:], numbers[at:old])
		numbers[at+i], old = number, at
	}
	return numbers
}

func (n *numbering) compare(a, b uint32) int {
	x, y := n.doc(a), n.doc(b)
	sx, sy := n.segments[x.Part], n.segments[y.Part]
	if c := cmp.Compare(sx.Time(x.Doc), sy.Time(y.Doc)); c != 0 {
		return c
	}
	return sx.CompareIDs(x.Doc, sy, y.Doc)
}

// An order is the thread order. It lays the threads of some segments end to end, so that a
// neighbour is one step away. A document in no thread is one by itself. Deleted documents keep
// their places, so an order serves until one of the segments goes.
type order struct {
	numbering
	numbers []uint32 // thread after thread, with a gap before and after each
	gaps    []uint32 // where those are
	places  []uint32 // where each number is in numbers

	lengths     []uint32 // by place
	lentLengths []uint16 // see [postings.Threads]
	hidings     atomic.Pointer[[]hiding]
}

// gap is no document's number.
const gap = math.MaxUint32

func newOrder(n numbering) *order {
	gaps, largest := 1, 0
	for i, seg := range n.segments {
		gaps += len(n.threads[i].names)
		if seg.Len() > n.segments[largest].Len() {
			largest = i
		}
	}
	o := &order{numbering: n, numbers: append(make([]uint32, 0, n.total+gaps), gap), places: make([]uint32, n.total)}
	if n.total == 0 {
		o.measure()
		return o
	}

	// Most threads lie wholly in the largest segment, and are only copied.
	others := n.gather(func(part int) bool { return part != largest })
	for i, name := range n.threads[largest].names {
		start := len(o.numbers)
		o.numbers = n.threads[largest].appendThread(o.numbers, i, n.firsts[largest])
		o.numbers = append(n.merge(o.numbers, start, others[name]), gap)
		delete(others, name)
	}
	for _, thread := range others {
		o.numbers = append(append(o.numbers, thread...), gap)
	}
	for place, number := range o.numbers {
		if number == gap {
			o.gaps = append(o.gaps, uint32(place))
		} else {
			o.places[number] = uint32(place)
		}
	}
	for number, place := range o.places {
		if place == 0 {
			o.places[number], o.gaps = uint32(len(o.numbers)), append(o.gaps, uint32(len(o.numbers)+1))
			o.numbers = append(o.numbers, uint32(number), gap)
		}
	}
	o.measure()
	return o
}

func (o *order) measure() {
	o.lengths, o.lentLengths = make([]uint32, len(o.numbers)), make([]uint16, len(o.numbers))
	for part, seg := range o.segments {
		for doc, place := range o.places[o.firsts[part]:][:seg.Len()] {
			o.lengths[place] = uint32(seg.Length(uint32(doc)))
		}
	}
	var n postings.Neighbourhood
	for place, number := range o.numbers {
		o.lentLengths[place] = math.MaxUint16
		if number != gap {
			o.neighbourhood(place, &n)
			o.lentLengths[place] = uint16(min(n.Length(), math.MaxUint16))
		}
	}
}

// thread returns the range of numbers that a thread fills, which is empty for an unknown one.
func (o *order) thread(name string) (start, end int) {
	for part, t := range o.threads {
		if doc, ok := t.member(name); ok {
			next, _ := slices.BinarySearch(o.gaps, o.places[o.firsts[part]+doc])
			return int(o.gaps[next-1]) + 1, int(o.gaps[next])
		}
	}
	return 0, 0
}

func (o *order) size() int64 {
	if o == nil {
		return 0
	}
	hidings := keptHidings * len(o.numbers) / 4 // each with the sets that it was made from
	return int64(4*(cap(o.numbers)+cap(o.gaps)+cap(o.places)) + 6*len(o.lengths) + hidings)
}
