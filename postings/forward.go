package postings

// MaxWeight is the greatest weight that a field may have.
const MaxWeight = 100

const (
	// maxShort is the length of the longest document that is simply scanned for a word. Longer
	// ones have positions as well.
	maxShort = 128
	// nearby is the greatest distance at which two words are near each other. That many empty
	// cells lie between two fields.
	nearby = 5
)

// A forward index is the words of every document, in order, in one array of cells. A position is
// an index into that array.
//
// A span is one field of one document: its source words, its derived terms, and then the gap if
// another span follows. With 3 words in the dictionary, the title "pay" and the body "e-mail" are
//
//	cells       3 0 0 0 0 0   1 2 5       pay, the gap; e, mail, and "email" as 3 + its number
//	spanStarts  0             6       9
//	spanFields  1             0           title, body
//	firstSpans  0                     2
//
// Derived terms have numbers of their own, so no phrase can run into them. One that has no form
// is here only if its document has several spans, to say which field it came from.
type forward struct {
	fields     []field // in order of name, then of weight
	firstSpans array   // by document, and one more; empty if each has one span
	spanStarts array   // by span, and one more
	spanFields array   // by span
	cells      array

	spanOf []uint32 // for each 1<<spanShift positions, the span of the first
}

const spanShift = 10

type field struct {
	name   string
	weight uint32
}

func (f *forward) readFields(r *reader) bool {
	for range r.uvarint() {
		name := r.bytes(uint64(r.uvarint()))
		weight := r.uvarint()
		if weight == 0 || weight > MaxWeight {
			return false
		}
		f.fields = append(f.fields, field{string(name), weight})
	}
	return true
}

// validForward leaves the cells and positions unread, since they are most of an index. Whatever
// uses one as an index checks it first.
func (f *forward) validForward(docs uint32) bool {
	spans := f.spanFields.count
	if f.spanStarts.count != spans+1 || !f.spanStarts.risesTo(f.cells.count) || f.cells.width == 0 || spans > 0 && len(f.fields) == 0 {
		return false
	}
	for span := uint32(0); span < spans && f.spanFields.width > 0; span++ {
		if int(f.spanFields.at(span)) >= len(f.fields) {
			return false
		}
	}
	if f.firstSpans.count == 0 {
		return spans == docs
	}
	return f.firstSpans.count == docs+1 && f.firstSpans.risesTo(spans) && f.spanStarts.width > 0
}

// indexSpans fills spanOf, so that a locator need not search.
func (f *forward) indexSpans() {
	f.spanOf = make([]uint32, f.cells.count>>spanShift+1)
	for i := 1; i < len(f.spanOf); i++ {
		f.spanOf[i] = lastAtMost(&f.spanStarts, f.spanOf[i-1], min(uint32(i)<<spanShift, f.cells.count-1))
	}
}

// spans returns the range of a document's spans.
func (f *forward) spans(doc uint32) (first, end uint32) {
	if f.firstSpans.count == 0 {
		return doc, doc + 1
	}
	return f.firstSpans.at(doc), f.firstSpans.at(doc + 1)
}

// extent returns the range of a document's positions.
func (f *forward) extent(doc uint32) (start, end uint32) {
	first, after := f.spans(doc)
	return f.spanStarts.at(first), f.spanStarts.at(after)
}

func (f *forward) fieldOf(span uint32) *field { return &f.fields[f.spanFields.at(span)] }

// cell returns what is at any position, which past the end is nothing.
func (f *forward) cell(position uint32) uint32 {
	if position >= f.cells.count {
		return 0
	}
	return f.cells.at(position)
}

// A locator finds the span and document of positions, and is quickest when they ascend.
type locator struct {
	*forward
	span, doc  uint32
	start, end uint32 // of the span
}

// seek moves to a position, and reports whether there is one.
func (l *locator) seek(position uint32) bool {
	if position-l.start < l.end-l.start {
		return true
	}
	if position >= l.cells.count {
		return false
	}
	if position < l.start {
		l.doc = 0
	}
	l.span = l.spanOf[position>>spanShift]
	if l.spanStarts.at(l.span+1) <= position {
		l.span = lastAtMost(&l.spanStarts, l.span+1, position)
	}
	l.start, l.end = l.spanStarts.at(l.span), l.spanStarts.at(l.span+1)
	if l.firstSpans.count == 0 {
		l.doc = l.span
	} else {
		l.doc = lastAtMost(&l.firstSpans, l.doc, l.span)
	}
	return true
}

// lastAtMost gallops from an index whose value is at most limit to the last such. The array's last
// value must be greater.
func lastAtMost(a *array, from, limit uint32) uint32 {
	step := uint32(1)
	for step < a.count-from && a.at(from+step) <= limit {
		from += step
		step *= 2
	}
	return a.search(from+1, from+min(step, a.count-from), limit+1) - 1
}
