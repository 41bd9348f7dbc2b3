package postings

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"github.com/sealdex/sealdex/internal/base"
)

// A writer encodes an index for a [Builder] or a merge. Each of those has its own provisional
// numbers for words and fields, in which one word may have several. The steps are survey, addTerm
// or addSole for each term in byte order, and finish.
type writer struct {
	lengths []uint32 // by document
	// spans appends a document's spans, which need last only until the next call.
	spans func(dst []span, doc int) []span

	fields     []field // by provisional number
	usedFields []bool
	words      []wordUse // by provisional number
	cells      int
	spanCount  int
	several    bool // some document has other than one span

	kept                     []writtenForm
	hapaxes                  hapaxWriter
	records, lists           []byte
	recordStarts, listStarts []uint32
	wordCount                uint32
	greatestDerived          uint32
	nextPosition             []uint32 // for each term, where its next source and derived positions go
	nextHolder               []uint32 // for each form of a mixed term, where its next document goes
	positions, holders       uint32
}

// A span is one field of a document on its way into an index.
type span struct {
	field          uint32
	words, derived []uint32
}

// A wordUse is what the documents do with a word. Each pair is for source words and derived terms.
type wordUse struct {
	frequency uint32 // the sum of the weights of its cells
	// Until addTerm, these count its cells in long documents. Then they are its number, which is
	// zero if it is dropped, and its term's place in nextPosition.
	long [2]uint32
	// Until addTerm, docs counts its documents. Then it is 1 + its place in nextHolder, or zero.
	docs     uint32
	lastDoc  uint32 // 1 + the last that had it
	used     [2]bool
	formless bool
}

const (
	asSource = iota
	asDerived
)

// A writtenForm is a form of the term being added.
type writtenForm struct {
	text   []byte
	number uint32 // provisional
	docs   uint32
}

func (u *wordUse) note(as, doc, weight, long uint32) {
	u.frequency += weight
	u.long[as] += long
	u.used[as] = true
	u.docs += min(doc+1-u.lastDoc, 1)
	u.lastDoc = doc + 1
}

// survey counts what the forward index will hold.
func (w *writer) survey() {
	w.usedFields = make([]bool, len(w.fields))
	var spans []span
	for doc, length := range w.lengths {
		spans = w.spans(spans[:0], doc)
		w.spanCount += len(spans)
		w.several = w.several || len(spans) != 1
		w.cells += nearby * (len(spans) - 1)
		var long uint32
		if length > maxShort {
			long = 1
		}
		for _, s := range spans {
			weight := w.fields[s.field].weight
			w.usedFields[s.field] = true
			w.cells += len(s.words)
			for _, word := range s.words {
				w.words[word].note(asSource, uint32(doc), weight, long)
			}
			for _, word := range s.derived {
				if u := &w.words[word]; !u.formless || len(spans) > 1 {
					u.note(asDerived, uint32(doc), weight, long)
					w.cells++
				}
			}
		}
	}
}

// addTerm adds a term, given its forms in byte order, its list and the sum of its
// frequencies. A term with no list, and a form that no document has, leave no trace.
func (w *writer) addTerm(text []byte, forms []writtenForm, list []byte, frequency uint32) {
	firstWord, slot := w.wordCount+1, uint32(len(w.nextPosition))
	var long [2]uint32
	kept := w.kept[:0]
	for _, f := range forms {
		u := &w.words[f.number]
		if len(list) == 0 || u.used == [2]bool{} {
			u.long, u.docs = [2]uint32{}, 0
			continue
		}
		if len(kept) == 0 || !bytes.Equal(kept[len(kept)-1].text, f.text) {
			kept = append(kept, f)
			w.wordCount++
		}
		if !u.formless {
			frequency -= u.frequency
			kept[len(kept)-1].docs += u.docs
		}
		if u.used[asDerived] {
			w.greatestDerived = w.wordCount
		}
		long[asSource] += u.long[asSource]
		long[asDerived] += u.long[asDerived]
		u.long = [2]uint32{w.wordCount, slot}
	}
	if len(list) == 0 {
		return
	}
	mixed := len(kept) > 1 || len(kept) == 1 && frequency != 0
	for _, f := range forms {
		u := &w.words[f.number]
		u.docs, u.lastDoc = 0, 0
		if word := u.long[0]; mixed && word != 0 && !u.formless {
			u.docs = 1 + uint32(len(w.nextHolder)) + word - firstWord
		}
	}

	b := append(binary.AppendUvarint(w.records, uint64(len(text))), text...)
	b = binary.AppendUvarint(b, uint64(2*len(kept))+uint64(min(frequency, 1)))
	if len(kept) > 0 {
		b = appendUvarints(b, firstWord, long[asSource], long[asDerived])
	}
	if long != [2]uint32{} {
		b = appendUvarints(b, w.positions)
		w.nextPosition = append(w.nextPosition, w.positions, w.positions+long[asSource])
		w.positions += long[asSource] + long[asDerived]
	}
	if mixed {
		b = appendUvarints(b, w.holders)
	}
	for _, f := range kept {
		if bytes.Equal(f.text, text) {
			b = append(b, 0)
		} else {
			b = append(binary.AppendUvarint(b, uint64(1+len(f.text))), f.text...)
		}
		if mixed {
			b = appendUvarints(b, f.docs)
			w.nextHolder = append(w.nextHolder, w.holders)
			w.holders += f.docs
		}
	}
	w.records, w.kept = b, kept
	w.recordStarts = append(w.recordStarts, uint32(len(b)))
	w.lists = append(w.lists, list...)
	w.listStarts = append(w.listStarts, uint32(len(w.lists)))
}

// reserve makes room for about so many terms, whose records and lists take so many bytes.
func (w *writer) reserve(terms, recordBytes, listBytes int) {
	w.records, w.lists = make([]byte, 0, recordBytes), make([]byte, 0, listBytes)
	if len(w.lengths) > 0 && w.lengths[len(w.lengths)-1] > maxShort {
		w.nextPosition = make([]uint32, 0, 2*terms)
	}
	w.recordStarts, w.listStarts = make([]uint32, 1, terms+1), make([]uint32, 1, terms+1)
}

func appendUvarints(b []byte, values ...uint32) []byte {
	for _, value := range values {
		b = binary.AppendUvarint(b, uint64(value))
	}
	return b
}

// finish appends the index.
func (w *writer) finish(dst []byte) ([]byte, error) {
	dst, err := w.appendRuns(append(dst, formatVersion))
	if err != nil {
		return nil, err
	}
	dst, fields := w.appendFields(dst)
	positions := w.positions + w.numberHapaxes()
	var firstSpans shape
	if w.several {
		firstSpans = shape{len(w.lengths) + 1, widthOf(w.spanCount)}
	}
	dst, arrays, ok := appendArrays(dst, append([]shape{
		{len(w.recordStarts), widthOf(len(w.records))}, {len(w.listStarts), widthOf(len(w.lists))},
		{len(w.records), 1}, {len(w.lists), 1}, {int(w.holders), widthOf(len(w.lengths))},
		firstSpans, {w.spanCount + 1, widthOf(w.cells)}, {w.spanCount, widthOf(int(slices.Max(append(fields, 0))))},
		{w.cells, max(1, widthOf(int(w.wordCount)+int(w.greatestDerived)))}, {int(positions), widthOf(w.cells)},
	}, w.hapaxes.shapes(len(w.lengths))...)...)
	if !ok {
		return nil, base.Errorf(base.ErrInvalid, "an index would pass 4 GiB; divide its documents among several")
	}
	for i := range w.recordStarts {
		arrays[0].set(uint32(i), w.recordStarts[i])
		arrays[1].set(uint32(i), w.listStarts[i])
	}
	copy(arrays[2].data, w.records)
	copy(arrays[3].data, w.lists)
	w.hapaxes.fill(arrays[10:])
	w.fill(&forward{firstSpans: arrays[5], spanStarts: arrays[6], spanFields: arrays[7], cells: arrays[8]}, &arrays[4], &arrays[9], fields)
	return dst, nil
}

func (w *writer) appendRuns(b []byte) ([]byte, error) {
	var runs []byte
	count := uint32(0)
	for first, end := 0, 0; first < len(w.lengths); first = end {
		length := w.lengths[first]
		if first > 0 && length < w.lengths[first-1] {
			return nil, base.Errorf(base.ErrInvalid, "documents are out of order; give the shortest first")
		}
		for end < len(w.lengths) && w.lengths[end] == length {
			end++
		}
		runs = appendUvarints(runs, length, uint32(end-first))
		count++
	}
	return append(appendUvarints(b, count), runs...), nil
}

// appendFields appends the fields in use, and returns the number of each provisional one.
func (w *writer) appendFields(b []byte) (_ []byte, numbers []uint32) {
	compare := func(a, b field) int { return cmp.Or(strings.Compare(a.name, b.name), cmp.Compare(a.weight, b.weight)) }
	var used []field
	for i, f := range w.fields {
		if w.usedFields[i] {
			used = append(used, f)
		}
	}
	slices.SortFunc(used, compare)
	used = slices.Compact(used)
	b = appendUvarints(b, uint32(len(used)))
	for _, f := range used {
		b = appendUvarints(append(appendUvarints(b, uint32(len(f.name))), f.name...), f.weight)
	}
	numbers = make([]uint32, len(w.fields))
	for i, f := range w.fields {
		if number, ok := slices.BinarySearchFunc(used, f, compare); ok {
			numbers[i] = uint32(number)
		}
	}
	return b, numbers
}

// fill writes the forward index, and sorts the holders and the positions by counting.
func (w *writer) fill(f *forward, holders, positions *array, fields []uint32) {
	var spans []span
	var position, spanNumber uint32
	put := func(u *wordUse, as, doc uint32, long bool) {
		if u.docs != 0 && u.lastDoc != doc+1 {
			holders.set(w.nextHolder[u.docs-1], doc)
			w.nextHolder[u.docs-1]++
			u.lastDoc = doc + 1
		}
		if word, slot := u.long[0], u.long[1]; word != 0 {
			f.cells.set(position, word+as*w.wordCount)
			if word >= w.hapaxes.firstWord {
				positions.set(w.positions+word-w.hapaxes.firstWord, position)
			} else if long {
				positions.set(w.nextPosition[slot+as], position)
				w.nextPosition[slot+as]++
			}
		}
		position++
	}
	for doc, length := range w.lengths {
		spans = w.spans(spans[:0], doc)
		for i, s := range spans {
			for _, word := range s.words {
				put(&w.words[word], asSource, uint32(doc), length > maxShort)
			}
			for _, word := range s.derived {
				if u := &w.words[word]; !u.formless || len(spans) > 1 {
					put(u, asDerived, uint32(doc), length > maxShort)
				}
			}
			if i+1 < len(spans) {
				position += nearby
			}
			f.spanFields.set(spanNumber, fields[s.field])
			spanNumber++
			f.spanStarts.set(spanNumber, position)
		}
		f.firstSpans.set(uint32(doc+1), spanNumber)
	}
}

// dropped is the new number of a document that an order leaves out.
const dropped = math.MaxUint32

// renumber inverts an order over n documents.
func renumber(order []uint32, n int) ([]uint32, error) {
	numbers := slices.Repeat([]uint32{dropped}, n)
	for doc, old := range order {
		if int64(old) >= int64(n) || numbers[old] != dropped {
			return nil, base.Errorf(base.ErrInvalid, "the order repeats a document or names one that does not exist; list each at most once")
		}
		numbers[old] = uint32(doc)
	}
	return numbers, nil
}
