package postings

import (
	"bytes"
	"math"
	"slices"
	"sort"
)

// AppendMerged appends to dst one index of the documents of several. Their numbers run through the
// documents of the first index, then those of the second, and so on; order is as for
// [Builder.AppendIndex]. A term or form that only the omitted documents had is left out.
func AppendMerged(dst []byte, indexes []*Index, order []uint32) ([]byte, error) {
	m := merger{order: order}
	w := &writer{lengths: make([]uint32, len(order)), spans: m.appendSpans}
	var docs, words, terms, recordBytes, listBytes int
	for _, x := range indexes {
		m.inputs = append(m.inputs, &mergeInput{index: x, firstDoc: uint32(docs), firstWord: uint32(words), firstField: uint32(len(w.fields))})
		w.fields = append(w.fields, x.fields...)
		docs, words, terms = docs+x.n, words+int(x.words), terms+int(x.terms())
		recordBytes, listBytes = recordBytes+int(x.records.count), listBytes+int(x.lists.count)
	}
	m.emptyField = uint32(len(w.fields))
	w.fields = append(w.fields, field{"", 1})
	numbers, err := renumber(order, docs)
	if err != nil {
		return nil, err
	}
	w.words = make([]wordUse, words)
	for _, in := range m.inputs {
		in.numbers = numbers[in.firstDoc:][:in.index.n]
		for old, doc := range in.numbers {
			if doc != dropped {
				w.lengths[doc] = in.index.runOf(uint32(old)).length
			}
		}
		in.markFormless(w.words)
	}
	w.survey()
	w.reserve(terms, recordBytes+2*terms, listBytes)
	m.mergeTerms(w)
	return w.finish(dst)
}

// MergeSize returns about the most bytes that [AppendMerged] holds for one of its indexes, its part
// of the result included.
func (x *Index) MergeSize() int {
	const perWord, perTerm, perHapax, perDocument = 24, 56, 16, 32
	// Wider numbers may need another byte in each cell and position.
	forward := int(x.cells.count)*int(min(x.cells.width+1, 3)) + 4*int(x.positions.count) + 3*int(x.holders.count) + 8*int(x.spanFields.count)
	// A hapax is gathered in a slice that may be half empty, or becomes half of a term with a record.
	hapaxes := 0
	for _, g := range x.hapaxes.groups {
		hapaxes += int(g.count) * (perHapax + 4*g.size)
	}
	return forward + hapaxes + 2*int(x.records.count) + 2*int(x.lists.count) + perWord*int(x.words) + perTerm*int(x.terms()) + perDocument*x.n
}

type merger struct {
	inputs     []*mergeInput
	order      []uint32
	emptyField uint32
	words      []uint32 // of the last document's spans
}

// A mergeInput is one index, and where its provisional numbers start.
type mergeInput struct {
	index                           *Index
	firstDoc, firstWord, firstField uint32
	numbers                         []uint32 // the new number of each document
	walk                            walk
}

func (in *mergeInput) provisional(word uint32) uint32 { return in.firstWord + word - 1 }

func (in *mergeInput) markFormless(words []wordUse) {
	x := in.index
	var e entry
	for term := range x.terms() {
		e.read(x.record(term))
		for word, form := range e.eachForm {
			words[in.provisional(word)].formless = len(form) == 0
		}
	}
	for _, g := range x.hapaxes.groups {
		for i := uint32(0); i < g.count && g.kind == withoutForm; i++ {
			words[in.provisional(x.hapaxes.word(g.first+i))].formless = true
		}
	}
}

func (m *merger) appendSpans(spans []span, doc int) []span {
	old := m.order[doc]
	in := m.inputs[sort.Search(len(m.inputs), func(i int) bool { return m.inputs[i].firstDoc > old })-1]
	x := in.index
	start, end := x.extent(old - in.firstDoc)
	m.words = slices.Grow(m.words[:0], int(end-start))
	for s, after := x.spans(old - in.firstDoc); s < after; s++ {
		first, sources := len(m.words), 0
		for at, end := x.spanStarts.at(s), x.spanStarts.at(s+1); at < end; at++ {
			if cell := x.cells.at(at); cell-1 < x.words {
				m.words = append(m.words, in.provisional(cell))
				sources++
			} else if cell-x.words-1 < x.words {
				m.words = append(m.words, in.provisional(cell-x.words))
			}
		}
		spans = append(spans, span{field: in.firstField + x.spanFields.at(s), words: m.words[first:][:sources], derived: m.words[first+sources:]})
	}
	if len(spans) == 0 {
		return append(spans, span{field: m.emptyField})
	}
	return spans
}

// mergeTerms gives the writer every term.
func (m *merger) mergeTerms(w *writer) {
	var e listEncoder
	var forms []writtenForm
	var text, list []byte
	union := newTally(len(m.order))
	var inputs []*mergeInput // those that have terms left, in order of the next
	byNextTerm := func(in *mergeInput, text []byte) int { return bytes.Compare(in.walk.text(), text) }
	enqueue := func(in *mergeInput) {
		if !in.walk.done() {
			at, _ := slices.BinarySearchFunc(inputs, in.walk.text(), byNextTerm)
			inputs = slices.Insert(inputs, at, in)
		}
	}
	for _, in := range m.inputs {
		in.walk = in.index.walk("")
		enqueue(in)
	}
	for len(inputs) > 0 {
		text, forms = append(text[:0], inputs[0].walk.text()...), forms[:0]
		for len(inputs) > 0 && bytes.Equal(inputs[0].walk.text(), text) {
			in := inputs[0]
			forms = in.take(text, forms, union)
			inputs = slices.Delete(inputs, 0, 1)
			enqueue(in)
		}
		slices.SortFunc(forms, func(a, b writtenForm) int { return bytes.Compare(a.text, b.text) })
		postings := union.drain()
		if len(postings) == 1 && postings[0].tf == 1 {
			w.addSole(text, forms, postings[0].doc)
			continue
		}
		list = e.append(list[:0], postings)
		w.addTerm(text, forms, list, sumOf(postings))
	}
}

// take adds the documents of the input's next term to a tally, appends its forms, and moves on.
func (in *mergeInput) take(text []byte, forms []writtenForm, t *tally) []writtenForm {
	x, term := in.index, in.walk.term()
	in.walk.step()
	add := func(old, tf uint32) {
		if doc := in.numbers[old]; doc != dropped {
			t.add(doc, tf)
		}
	}
	if term >= x.terms() { // making up its record and its list would double the time of a merge
		h, hapax := &x.hapaxes, term-x.terms()
		add(h.doc(hapax), 1)
		switch h.groupOf(hapax).kind {
		case withoutCell:
			return forms
		case withoutForm:
			text = nil
		}
		return append(forms, writtenForm{text: text, number: in.provisional(h.word(hapax))})
	}
	for p := range x.list(term).planes {
		for old := range p.each {
			add(old, p.tf)
		}
	}
	var e entry
	e.read(x.record(term))
	for word, form := range e.eachForm {
		forms = append(forms, writtenForm{text: form, number: in.provisional(word)})
	}
	return forms
}

// A tally sums frequencies that arrive in any order of document.
type tally struct {
	tfs      []uint32
	docs     []uint32
	sorter   *Set
	postings []posting
}

func newTally(n int) *tally { return &tally{tfs: make([]uint32, n), sorter: NewSet(n)} }

func (t *tally) add(doc, tf uint32) {
	if t.tfs[doc] == 0 {
		t.docs = append(t.docs, doc)
	}
	t.tfs[doc] += min(tf, math.MaxUint32-t.tfs[doc])
}

// drain empties the tally into postings, which last until the next drain.
func (t *tally) drain() []posting {
	const wordsPerSortedDoc = 32 // about what sorting one document costs in scanned words
	if len(t.docs)*wordsPerSortedDoc < len(t.sorter.words) {
		slices.Sort(t.docs)
	} else {
		for _, doc := range t.docs {
			t.sorter.Add(doc)
		}
		t.docs = slices.AppendSeq(t.docs[:0], t.sorter.All())
		t.sorter.And(nil)
	}
	t.postings = t.postings[:0]
	for _, doc := range t.docs {
		t.postings = append(t.postings, posting{doc: doc, tf: t.tfs[doc]})
		t.tfs[doc] = 0
	}
	t.docs = t.docs[:0]
	return t.postings
}
