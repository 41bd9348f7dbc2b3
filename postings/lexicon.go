package postings

import (
	"bytes"
	"iter"
	"slices"
	"sort"
	"sync"
)

// Form is one way in which a term was written. Its spelling is Written up to any zero byte, after
// which an analyser may put what it wants kept apart, such as accents.
type Form struct {
	Term, Written string
}

// A lexicon finds forms by other means than their terms. Its two tables are made on first use.
type lexicon struct {
	strayCount, spellingCount int

	straysOnce sync.Once
	strays     []formRef // the forms that do not begin with their terms, such as "try" of "tri", in order

	spellingsOnce sync.Once
	spellings     spellings
}

// A formRef is a form's place among the records.
type formRef struct{ term, at, size uint32 }

func (l *lexicon) count(term, form []byte) {
	if isStray(term, form) {
		l.strayCount++
	}
	if mayBeMistyped(form) {
		l.spellingCount++
	}
}

func (l *lexicon) size() int {
	return 12*l.strayCount + (16+pairClasses/8)*l.spellingCount + 4*shelves*min(l.spellingCount, 1)
}

func isStray(term, form []byte) bool { return len(form) > 0 && !bytes.HasPrefix(form, term) }

// refs returns the count forms that pass a test.
func (d *dictionary) refs(count int, test func(term, form []byte) bool) []formRef {
	refs := make([]formRef, 0, count)
	var e entry
	for term := range d.terms() {
		e.read(d.record(term))
		for _, form := range e.eachForm {
			if test(e.text, form) {
				refs = append(refs, formRef{term, uint32(cap(d.records.data) - cap(form)), uint32(len(form))})
			}
		}
	}
	return refs
}

func (d *dictionary) form(ref formRef) []byte { return d.records.data[ref.at:][:ref.size] }

// termsOfPrefix returns, in order, terms among which are all that have a form beginning with prefix.
// For "runni" those are "run", which the prefix begins with, as well as "runni" and its like.
func (d *dictionary) termsOfPrefix(prefix string) []uint32 {
	l := &d.lexicon
	l.straysOnce.Do(func() {
		l.strays = d.refs(l.strayCount, isStray)
		slices.SortFunc(l.strays, func(a, b formRef) int { return bytes.Compare(d.form(a), d.form(b)) })
	})
	first, end := d.beginning(prefix)
	terms := make([]uint32, 0, end-first+4)
	for size := range len(prefix) {
		if term, ok := d.find(prefix[:size]); ok {
			terms = append(terms, term)
		}
	}
	for term := first; term < end; term++ {
		terms = append(terms, term)
	}
	i := sort.Search(len(l.strays), func(i int) bool { return string(d.form(l.strays[i])) >= prefix })
	for ; i < len(l.strays) && hasPrefix(d.form(l.strays[i]), prefix); i++ {
		if term := l.strays[i].term; term < first || term >= end {
			terms = append(terms, term)
		}
	}
	terms = d.hapaxes.appendBeginning(terms, prefix)
	slices.Sort(terms)
	return slices.Compact(terms)
}

// Beginning yields the forms that begin with prefix. Like [Scope.Containing] and [Scope.Near], it
// yields those of ineligible documents too: show none until [Scope.CountForm] has found it.
func (s *Scope) Beginning(prefix string) iter.Seq[Form] {
	return func(yield func(Form) bool) {
		for _, term := range s.index.termsOfPrefix(prefix) {
			if !s.index.yieldForms(term, func(form []byte) bool { return hasPrefix(form, prefix) }, yield) {
				return
			}
		}
	}
}

// Containing yields the forms that contain piece.
func (s *Scope) Containing(piece string) iter.Seq[Form] {
	return func(yield func(Form) bool) {
		// One pass over all the records, at the speed of memory, finds the few that are worth decoding.
		d, wanted := &s.index.dictionary, []byte(piece)
		for term := uint32(0); term < d.terms(); term++ {
			start := d.recordStarts.at(term)
			found := bytes.Index(d.records.bytes()[start:], wanted)
			if found < 0 {
				break
			}
			term = lastAtMost(&d.recordStarts, term, start+uint32(found))
			if !d.yieldForms(term, func(form []byte) bool { return bytes.Contains(form, wanted) }, yield) {
				return
			}
		}
		d.hapaxes.yieldContaining(piece, yield)
	}
}

func (d *dictionary) yieldForms(term uint32, test func(form []byte) bool, yield func(Form) bool) bool {
	var e entry
	e.read(d.record(term))
	for _, form := range e.eachForm {
		if len(form) > 0 && test(form) && !yield(Form{string(e.text), string(form)}) {
			return false
		}
	}
	return true
}

// CountForm returns how many eligible documents have a form.
func (s *Scope) CountForm(f Form) int { return s.countForm(f, s.eligible) }

// HasForm reports whether any of a set of eligible documents has a form.
func (s *Scope) HasForm(f Form, among *Set) bool {
	return among.Count() > 0 && s.countForm(f, among.resized(s.index.n)) > 0
}

// countForm counts among a set of documents, or all if it is nil.
func (s *Scope) countForm(f Form, among *Set) (count int) {
	x := s.index
	term, ok := x.find(f.Term)
	if !ok {
		return 0
	}
	var e entry
	e.read(x.record(term))
	word, first, end := e.find(f.Written)
	switch {
	case word != 0 && !e.mixed():
		return x.list(term).countIn(among)
	case among == nil:
		return int(end - first)
	}
	for doc := range x.holders.values(first, end) {
		if among.Contains(doc) {
			count++
		}
	}
	return count
}

// IsSourceWord reports whether an eligible document has a form as a word of its text, and not
// only as a derived term.
func (s *Scope) IsSourceWord(f Form) bool {
	x := s.index
	term, ok := x.find(f.Term)
	if !ok {
		return false
	}
	var e entry
	e.read(x.record(term))
	word, first, end := e.find(f.Written)
	if word == 0 {
		return false
	}
	long := locator{forward: &x.forward}
	for at := range x.positions.values(e.position, e.position+e.sources) {
		if x.cell(at) == word && long.seek(at) && s.contains(long.doc) {
			return true
		}
	}
	docs := x.holders.values(first, end)
	if !e.mixed() {
		docs = x.list(term).unordered
	}
	for doc := range docs {
		if doc >= x.firstLong || !s.contains(doc) {
			continue
		}
		for cell := range x.cells.values(x.extent(doc)) {
			if cell == word {
				return true
			}
		}
	}
	return false
}

// unordered yields the documents plane by plane.
func (l List) unordered(yield func(uint32) bool) {
	for p := range l.planes {
		for doc := range p.each {
			if !yield(doc) {
				return
			}
		}
	}
}
