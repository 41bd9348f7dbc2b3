package postings

import (
	"bytes"
	"hash/maphash"
	"sort"

	"github.com/sealdex/sealdex/internal/base/hashtable"
)

// A dictionary has a record and a posting list for each term, in byte order. A record is
//
//	term      its size as a uvarint, and its bytes
//	forms     uvarint: twice the number of its forms, plus 1 if it also occurs with no form
//
// and then, unless it has no forms,
//
//	word      uvarint: the word number of its first form
//	sources   uvarint: its positions in long documents as a source word
//	derived   uvarint: those as a derived term
//	position  uvarint, unless both are zero: where they start among all the positions
//	holder    uvarint, if the term is mixed: where its forms' documents start among the holders
//	each form in byte order: 0 if it is the term itself, or else 1 + its size as a uvarint, and its
//	          bytes; then, if the term is mixed, the number of its documents as a uvarint
//
// A term is mixed if its list alone does not say which form a document has. The holders then have
// the documents of each form in order, since reading the cells of every good match would cost more
// than all the rest of a search.
//
// A word is a term in one form. Words are numbered from 1 in the order in which they stand here,
// so the words of a term are a range, and testing a position for a term takes one subtraction.
type dictionary struct {
	recordStarts, listStarts array // by term, and one more
	records, lists           array // of bytes
	holders                  array
	hapaxes                  hapaxes // the terms that it is spared

	words uint32 // how many there are
	// A hash table of the terms. A search of the records would miss the cache at every step.
	seed    maphash.Seed
	table   hashtable.Table
	lexicon lexicon
}

// An entry is a decoded record.
type entry struct {
	text      []byte
	forms     []byte // encoded
	unwritten bool   // some occurrences have no form
	holder    uint32
	member
}

func (e *entry) mixed() bool { return e.words > 1 || e.words == 1 && e.unwritten }

// A member is some consecutive words of one term, and the positions of all that term's words.
type member struct {
	firstWord, words           uint32
	position, sources, derived uint32
	partial                    bool // the term has other words too
}

func (m *member) has(word uint32) bool { return word-m.firstWord < m.words }

// terms returns how many have records. The numbers after theirs are those of the hapaxes.
func (d *dictionary) terms() uint32 { return d.recordStarts.count - 1 }

func (d *dictionary) record(term uint32) []byte {
	if term >= d.terms() {
		return d.hapaxes.record(term - d.terms())
	}
	return d.records.data[d.recordStarts.at(term):d.recordStarts.at(term+1)]
}

func (d *dictionary) text(term uint32) []byte {
	if term >= d.terms() {
		return d.hapaxes.text(term - d.terms())
	}
	size, rest := uvarint(d.records.data[d.recordStarts.at(term):])
	return rest[:size]
}

func (d *dictionary) list(term uint32) List {
	if term >= d.terms() {
		return List{encoded: appendSoleList(make([]byte, 0, 12), d.hapaxes.doc(term-d.terms())), maxArray: maxArray}
	}
	return List{encoded: d.lists.data[d.listStarts.at(term):d.listStarts.at(term+1)], maxArray: maxArray}
}

// read decodes a record, and reports whether all before its forms is well formed.
func (e *entry) read(record []byte) bool {
	r := reader{rest: record}
	e.text = r.bytes(uint64(r.uvarint()))
	forms := r.uvarint()
	e.unwritten, e.member = forms&1 != 0, member{words: forms / 2}
	if e.words > 0 {
		e.firstWord, e.sources, e.derived = r.uvarint(), r.uvarint(), r.uvarint()
	}
	if e.sources|e.derived != 0 {
		e.position = r.uvarint()
	}
	if e.mixed() {
		e.holder = r.uvarint()
	}
	e.forms = r.rest
	return !r.failed
}

// eachForm yields the word number and text of each form of a valid entry.
func (e *entry) eachForm(yield func(word uint32, form []byte) bool) {
	for word, rest := e.firstWord, e.forms; len(rest) > 0; word++ {
		var form []byte
		form, _, rest = e.nextForm(rest)
		if !yield(word, form) {
			return
		}
	}
}

func (e *entry) nextForm(encoded []byte) (form []byte, holders uint32, rest []byte) {
	size, rest := uvarint(encoded)
	form = e.text
	if size > 0 {
		form, rest = rest[:size-1], rest[size-1:]
	}
	if e.mixed() {
		holders, rest = uvarint(rest)
	}
	return form, holders, rest
}

// find returns the number of one of the entry's forms, or 0, and the range of its holders.
func (e *entry) find(written string) (word, first, end uint32) {
	end = e.holder
	for word, rest := e.firstWord, e.forms; len(rest) > 0 && written != ""; word++ {
		form, holders, after := e.nextForm(rest)
		first, end, rest = end, end+holders, after
		if string(form) == written {
			return word, first, end
		}
	}
	return 0, 0, 0
}

func (d *dictionary) readDictionary(positions uint32) bool {
	if d.records.width != 1 || d.lists.width != 1 || d.listStarts.count != d.recordStarts.count ||
		!d.recordStarts.risesTo(d.records.count) || !d.listStarts.risesTo(d.lists.count) || d.terms() > d.records.count {
		return false
	}
	d.seed, d.table = maphash.MakeSeed(), hashtable.New(int(d.terms()))
	var e entry
	var position, holder uint64
	for term := range d.terms() {
		previous := e.text
		if !e.read(d.record(term)) || term > 0 && bytes.Compare(previous, e.text) >= 0 || !d.validForms(&e, &holder) {
			return false
		}
		if e.words > 0 && e.firstWord != d.words+1 || e.sources|e.derived != 0 && uint64(e.position) != position {
			return false
		}
		d.words += e.words
		position += uint64(e.sources) + uint64(e.derived)
		d.table.Add(maphash.Bytes(d.seed, e.text), term)
	}
	d.hapaxes.firstWord = d.words + 1
	d.words += d.hapaxes.withCells()
	return position+uint64(d.hapaxes.withCells()) == uint64(positions) && holder == uint64(d.holders.count)
}

func (d *dictionary) validForms(e *entry, holder *uint64) bool {
	if e.mixed() && uint64(e.holder) != *holder {
		return false
	}
	r := reader{rest: e.forms}
	var previous []byte
	for i := range e.words {
		form := e.text
		if size := r.uvarint(); size > 0 {
			form = r.bytes(uint64(size - 1))
		}
		if e.mixed() {
			*holder += uint64(r.uvarint())
		}
		if r.failed || i > 0 && bytes.Compare(previous, form) >= 0 {
			return false
		}
		d.lexicon.count(e.text, form)
		previous = form
	}
	return len(r.rest) == 0
}

func (d *dictionary) find(text string) (term uint32, ok bool) {
	term, ok = d.table.Find(maphash.String(d.seed, text), func(term uint32) bool { return string(d.text(term)) == text })
	if ok {
		return term, true
	}
	hapax, ok := d.hapaxes.find(text)
	return d.terms() + hapax, ok
}

// beginning returns the range of the records whose terms begin with prefix.
func (d *dictionary) beginning(prefix string) (first, end uint32) {
	n := int(d.terms())
	low := sort.Search(n, func(i int) bool { return string(d.text(uint32(i))) >= prefix })
	past := func(i int) bool { return !hasPrefix(d.text(uint32(low+i)), prefix) }
	most := 64 // the end is usually near, and a search of all the rest would miss the cache at every step
	for most < n-low && !past(most) {
		most *= 8
	}
	count := sort.Search(min(most, n-low), past)
	return uint32(low), uint32(low + count)
}

func hasPrefix(b []byte, prefix string) bool {
	return len(b) >= len(prefix) && string(b[:len(prefix)]) == prefix
}

// Term returns the documents that hold a term.
func (x *Index) Term(text string) List {
	term, ok := x.find(text)
	if !ok {
		return List{}
	}
	return x.list(term)
}
