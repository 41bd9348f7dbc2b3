package postings

import (
	"bytes"
	"iter"
	"slices"
)

// A walk visits some of an index's terms in byte order, wherever they are kept.
type walk struct {
	index *Index
	// The dictionary and each group of hapaxes has a range, until it is exhausted. They are in order
	// of their next terms.
	ranges []*termRange
}

type termRange struct {
	group     *hapaxGroup // nil for the dictionary
	next, end uint32      // within that
	text      []byte      // of next
}

// walk begins at the first of the terms that begin with prefix.
func (x *Index) walk(prefix string) walk {
	w := walk{index: x}
	add := func(r *termRange) {
		if w.read(r) {
			w.ranges = append(w.ranges, r)
		}
	}
	first, end := x.beginning(prefix)
	add(&termRange{next: first, end: end})
	for i := range x.hapaxes.groups {
		g := &x.hapaxes.groups[i]
		first, end := g.beginning(prefix)
		add(&termRange{group: g, next: first, end: end})
	}
	slices.SortFunc(w.ranges, func(a, b *termRange) int { return bytes.Compare(a.text, b.text) })
	return w
}

func (w *walk) read(r *termRange) bool {
	switch {
	case r.next == r.end:
		return false
	case r.group == nil:
		r.text = w.index.text(r.next)
	default:
		r.text = r.group.appendText(r.text[:0], r.next)
	}
	return true
}

func (w *walk) done() bool { return len(w.ranges) == 0 }

// text returns the present term, which lasts until the next step.
func (w *walk) text() []byte { return w.ranges[0].text }

// term returns its number.
func (w *walk) term() uint32 {
	r := w.ranges[0]
	if r.group == nil {
		return r.next
	}
	return w.index.terms() + r.group.first + r.next
}

func (w *walk) step() {
	r := w.ranges[0]
	r.next++
	if !w.read(r) {
		w.ranges = w.ranges[1:]
		return
	}
	for i := 1; i < len(w.ranges) && bytes.Compare(w.ranges[i].text, r.text) < 0; i++ {
		w.ranges[i-1], w.ranges[i] = w.ranges[i], r
	}
}

// Terms yields the terms that begin with prefix, in byte order.
func (x *Index) Terms(prefix string) iter.Seq2[string, List] {
	return func(yield func(string, List) bool) {
		for w := x.walk(prefix); !w.done(); w.step() {
			text, term := string(w.text()), w.term()
			if term >= x.terms() {
				term, _ = x.find(text) // a forged index may have it twice, and this is the one that Term gives
			}
			if !yield(text, x.list(term)) {
				return
			}
		}
	}
}
