package analysis

import "sort"

// Rewritten is a text that has been decoded or normalised, and remembers where each part came from.
type Rewritten struct {
	Text  string
	edits []edit // in order
}

// edit records that a range of the original became a range of the text, perhaps an empty one.
type edit struct{ oldStart, oldEnd, start, end int32 }

// Original returns the range of the original that a range of the text came from.
func (r Rewritten) Original(s Span) Span {
	if len(r.edits) == 0 {
		return s
	}
	start := r.byteOrigin(s.Start).Start
	if s.End == s.Start {
		return Span{start, start}
	}
	return Span{start, r.byteOrigin(s.End - 1).End}
}

func (r Rewritten) byteOrigin(at int) Span {
	after := sort.Search(len(r.edits), func(i int) bool { return int(r.edits[i].start) > at })
	if after > 0 {
		e := r.edits[after-1]
		if at < int(e.end) {
			return Span{int(e.oldStart), int(e.oldEnd)}
		}
		at += int(e.oldEnd - e.end)
	}
	return Span{at, at + 1}
}

// rewriter makes a Rewritten. It copies nothing until the first replacement.
type rewriter struct {
	old   string
	done  int // the bytes of old that text accounts for
	text  []byte
	edits []edit
}

// replace must be given ranges in order.
func (w *rewriter) replace(start, end int, with string) {
	if w.text == nil {
		w.text = make([]byte, 0, len(w.old))
	}
	w.text = append(w.text, w.old[w.done:start]...)
	w.edits = append(w.edits, edit{int32(start), int32(end), int32(len(w.text)), int32(len(w.text) + len(with))})
	w.text, w.done = append(w.text, with...), end
}

func (w *rewriter) result() Rewritten {
	if w.edits == nil {
		return Rewritten{Text: w.old}
	}
	return Rewritten{string(append(w.text, w.old[w.done:]...)), w.edits}
}
