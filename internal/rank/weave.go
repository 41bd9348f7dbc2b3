package rank

import (
	"cmp"
	"math"
	"slices"

	"github.com/sealdex/sealdex/postings"
	"github.com/sealdex/sealdex/segment"
)

// segmentThreads are one segment's documents by thread, each thread in order of time, then ID.
type segmentThreads struct {
	names []string
	ends  []uint32 // where each thread ends in docs
	docs  []uint32
}

// sortThreads puts a document with several values of the tag in the thread of the smallest, and
// one with none in no thread. With no tag, the segment is all one thread.
func sortThreads(seg *segment.Segment, tag string) *segmentThreads {
	t := &segmentThreads{docs: make([]uint32, 0, seg.Len())}
	end := func(name string, start int) {
		slices.SortFunc(t.docs[start:], func(a, b uint32) int {
			if c := cmp.Compare(seg.Time(a), seg.Time(b)); c != 0 {
				return c
			}
			return seg.CompareIDs(a, seg, b)
		})
		t.names, t.ends = append(t.names, name), append(t.ends, uint32(len(t.docs)))
	}
	if tag == "" {
		t.docs = slices.AppendSeq(t.docs, fullSet(seg.Len()).All())
		end("", 0)
		return t
	}
	placed := postings.NewSet(seg.Len())
	for name, docs := range seg.TagValues(tag) {
		start := len(t.docs)
		for doc := range docs.All() {
			if !placed.Contains(doc) {
				placed.Add(doc)
				t.docs = append(t.docs, doc)
			}
		}
		end(name, start)
	}
	return t
}

func (t *segmentThreads) size() int64 {
	size := 4*cap(t.docs) + 4*cap(t.ends) + 16*cap(t.names)
	for _, name := range t.names {
		size += len(name)
	}
	return int64(size)
}

// appendThread appends the documents of thread i, numbered from first.
func (t *segmentThreads) appendThread(numbers []uint32, i int, first uint32) []uint32 {
	start := uint32(0)
	if i > 0 {
		start = t.ends[i-1]
	}
	for _, doc := range t.docs[start:t.ends[i]] {
		numbers = append(numbers, first+doc)
	}
	return numbers
}

// A weave joins the threads of a view's segments, so that a neighbour is found in one step. It
// numbers the documents through all the segments. Deleted ones keep their places and are stepped
// over like any that is not eligible, so it serves until the list of segments changes.
type weave struct {
	segments []*segment.Segment
	firsts   []uint32 // the number of each segment's first document
	order    []uint32 // thread after thread, with a gap before and after each
	places   []uint32 // where each number is in order; 0 for a document in no thread
}

// gap is no document's number.
const gap = math.MaxUint32

func newWeave(v *View, threads []*segmentThreads) *weave {
	w := &weave{}
	total, gaps, largest := 0, 1, 0
	for i, part := range v.parts {
		w.segments, w.firsts = append(w.segments, part.Segment), append(w.firsts, uint32(total))
		total, gaps = total+part.Segment.Len(), gaps+len(threads[i].names)
		if part.Segment.Len() > w.segments[largest].Len() {
			largest = i
		}
	}
	w.order, w.places = append(make([]uint32, 0, total+gaps), gap), make([]uint32, total)
	if total == 0 {
		return w
	}

	// Most threads lie wholly in the largest segment, and are only copied.
	var piece []uint32
	others := map[string][]uint32{}
	for part, t := range threads {
		for i := 0; part != largest && i < len(t.names); i++ {
			piece = t.appendThread(piece[:0], i, w.firsts[part])
			others[t.names[i]] = w.merge(others[t.names[i]], 0, piece)
		}
	}
	for i, name := range threads[largest].names {
		start := len(w.order)
		w.order = threads[largest].appendThread(w.order, i, w.firsts[largest])
		w.order = append(w.merge(w.order, start, others[name]), gap)
		delete(others, name)
	}
	for _, thread := range others {
		w.order = append(append(w.order, thread...), gap)
	}
	for place, number := range w.order {
		if number != gap {
			w.places[number] = uint32(place)
		}
	}
	return w
}

// merge merges more into the thread at numbers[start:]. It works from the end, where new
// messages nearly always belong.
func (w *weave) merge(numbers []uint32, start int, more []uint32) []uint32 {
	old := len(numbers)
	numbers = append(numbers, more...)
	if len(more) == 0 || old == start || w.compare(numbers[old-1], more[0]) <= 0 {
		return numbers
	}
	for i, number := range slices.Backward(more) {
		at, _ := slices.BinarySearchFunc(numbers[start:old], number, w.compare)
		at += start
		copy(numbers[at+i+1:], numbers[at:old])
		numbers[at+i], old = number, at
	}
	return numbers
}

func (w *weave) compare(a, b uint32) int {
	x, y := w.ref(a), w.ref(b)
	sx, sy := w.segments[x.part], w.segments[y.part]
	if c := cmp.Compare(sx.Time(x.doc), sy.Time(y.doc)); c != 0 {
		return c
	}
	return sx.CompareIDs(x.doc, sy, y.doc)
}

func (w *weave) covers(v *View) bool {
	return slices.EqualFunc(w.segments, v.parts, func(seg *segment.Segment, p segment.Part) bool { return seg == p.Segment })
}

func (w *weave) size() int64 {
	if w == nil {
		return 0
	}
	return int64(4 * (cap(w.order) + cap(w.places)))
}

func (w *weave) place(d ref) int { return int(w.places[w.firsts[d.part]+d.doc]) }

func (w *weave) ref(number uint32) ref {
	part := 0
	for part+1 < len(w.firsts) && w.firsts[part+1] <= number {
		part++
	}
	return ref{uint32(part), number - w.firsts[part]}
}

// The directions of a step.
const (
	earlier = -1
	later   = 1
)

// step returns the place of the nearest eligible document in one direction, or 0 if there is none.
// Place 0 holds a gap, and a step from it stays there.
func (w *weave) step(place, direction int, eligible eligibility) int {
	if place == 0 {
		return 0
	}
	for place += direction; w.order[place] != gap; place += direction {
		if eligible.has(w.ref(w.order[place])) {
			return place
		}
	}
	return 0
}
