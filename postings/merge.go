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
	w.reserve(terms, recordBytes+2*terms)
	return w.finish(dst, m.mergeTerms(w, make([]byte, 0, listBytes)))
}

// MergeSize returns about the most bytes that [AppendMerged] holds for one of its indexes, its part
// of the result included.
func (x *Index) MergeSize() int {
	const perWord, perTerm, perDocument = 24, 56, 32
	// Wider numbers may need another byte in each cell and position.
	forward := int(x.cells.count)*int(min(x.cells.width+1, 3)) + 4*int(x.positions.count) + 3*int(x.holders.count) + 8*int(x.spanFields.count)
	return forward + 2*int(x.records.count) + 2*int(x.lists.count) + perWord*int(x.words) + perTerm*int(x.terms()) + perDocument*x.n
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

	next uint32 // the term after entry
	entry
}

func (in *mergeInput) provisional(word uint32) uint32 { return in.firstWord + word - 1 }

func (in *mergeInput) markFormless(words []wordUse) {
	for in.advance() {
		for word, form := range in.eachForm {
			words[in.provisional(word)].formless = len(form) == 0
		}
	}
	in.next = 0
}

func (in *mergeInput) advance() bool {
	if in.next == in.index.terms() {
		return false
	}
	in.read(in.index.record(in.next))
	in.next++
	return true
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

// mergeTerms gives the writer every term, and appends their lists.
func (m *merger) mergeTerms(w *writer, lists []byte) []byte {
	var e listEncoder
	var forms []writtenForm
	union := newTally(len(m.order))
	inputs := slices.DeleteFunc(slices.Clone(m.inputs), func(in *mergeInput) bool { return !in.advance() })
	for len(inputs) > 0 {
		least := slices.MinFunc(inputs, func(a, b *mergeInput) int { return bytes.Compare(a.text, b.text) }).text
		forms = forms[:0]
		inputs = slices.DeleteFunc(inputs, func(in *mergeInput) (exhausted bool) {
			if !bytes.Equal(in.text, least) {
				return false
			}
			in.addTo(union)
			for word, form := range in.eachForm {
				forms = append(forms, writtenForm{text: form, number: in.provisional(word)})
			}
			return !in.advance()
		})
		slices.SortFunc(forms, func(a, b writtenForm) int { return bytes.Compare(a.text, b.text) })
		postings, start := union.drain(), len(lists)
		lists = e.append(lists, postings)
		w.addTerm(least, forms, len(lists)-start, sumOf(postings))
	}
	return lists
}

func (in *mergeInput) addTo(t *tally) {
	for p := range in.index.list(in.next - 1).planes {
		for old := range p.each {
			if doc := in.numbers[old]; doc != dropped {
				t.add(doc, p.tf)
			}
		}
	}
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
