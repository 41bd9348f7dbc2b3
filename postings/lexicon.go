package postings

import (
	"bytes"
	"cmp"
	"iter"
	"math/bits"
	"slices"
	"sort"
	"sync"
	"unicode"
	"unicode/utf8"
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
	spellings     []formRef // the forms that may be mistyped, by their number of letters
	letters       []uint32  // for each of those, its letters as a set
	lengthStarts  [maxLetters + 2]int
}

// A formRef is a form's place among the records.
type formRef struct{ term, at, size uint32 }

// maxLetters is the most that a word with a typo may have.
const maxLetters = 64

func (l *lexicon) count(term, form []byte) {
	if isStray(term, form) {
		l.strayCount++
	}
	if mayBeMistyped(form) {
		l.spellingCount++
	}
}

func (l *lexicon) size() int { return 12*l.strayCount + 16*l.spellingCount }

func isStray(term, form []byte) bool { return len(form) > 0 && !bytes.HasPrefix(form, term) }

func spellingOf(form []byte) []byte {
	spelling, _, _ := bytes.Cut(form, []byte{0})
	return spelling
}

// mayBeMistyped is false of numbers and identifiers, in which every character matters.
func mayBeMistyped(form []byte) bool {
	letters := 0
	for _, r := range string(form) {
		if r == 0 {
			break
		}
		if unicode.IsDigit(r) {
			return false
		}
		letters++
	}
	return letters > 0 && letters <= maxLetters
}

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

// Near yields the forms whose spelling is within so many edits of a word's, with the number of
// edits, which may be zero. An edit adds, drops or changes a letter, or swaps two that are
// adjacent. Forms with digits are left out.
func (s *Scope) Near(word string, edits int) iter.Seq2[Form, int] {
	return func(yield func(Form, int) bool) {
		d, l := &s.index.dictionary, &s.index.lexicon
		spelling := spellingOf([]byte(word))
		wanted, letters := bytes.Runes(spelling), letterSet(spelling)
		if edits < 0 || len(wanted) > maxLetters {
			return
		}
		l.spellingsOnce.Do(d.indexSpellings)
		edits = min(edits, maxLetters)
		first, end := l.lengthStarts[max(len(wanted)-edits, 0)], l.lengthStarts[min(len(wanted)+edits, maxLetters)+1]
		var other []rune
		for i := first; ; i++ {
			i += skipUnlike(l.letters[i:end], letters, edits)
			if i == end {
				return
			}
			ref := l.spellings[i]
			other = other[:0]
			for _, r := range string(spellingOf(d.form(ref))) {
				other = append(other, r)
			}
			distance := editDistance(wanted, other, edits)
			if distance <= edits && !yield(Form{string(d.text(ref.term)), string(d.form(ref))}, distance) {
				return
			}
		}
	}
}

// skipUnlike returns how many sets of letters come before one that could be within so many edits.
// An edit brings in at most one letter, and takes out at most one.
func skipUnlike(sets []uint32, letters uint32, edits int) int {
	for i, has := range sets {
		// Nearly all lack too many, which clearing the lowest bits shows sooner than counting them.
		lacking := letters &^ has
		lacking &= lacking - 1
		if edits > 1 {
			lacking &= lacking - 1
		}
		if (lacking == 0 || edits > 2) && max(bits.OnesCount32(has&^letters), bits.OnesCount32(letters&^has)) <= edits {
			return i
		}
	}
	return len(sets)
}

func (d *dictionary) indexSpellings() {
	l := &d.lexicon
	l.spellings = d.refs(l.spellingCount, func(_, form []byte) bool { return mayBeMistyped(form) })
	length := func(ref formRef) int { return utf8.RuneCount(spellingOf(d.form(ref))) }
	slices.SortFunc(l.spellings, func(a, b formRef) int { return cmp.Compare(length(a), length(b)) })
	for n := range l.lengthStarts {
		l.lengthStarts[n] = sort.Search(len(l.spellings), func(i int) bool { return length(l.spellings[i]) >= n })
	}
	l.letters = make([]uint32, len(l.spellings))
	for i, ref := range l.spellings {
		l.letters[i] = letterSet(spellingOf(d.form(ref)))
	}
}

func letterSet(spelling []byte) (set uint32) {
	for _, r := range string(spelling) {
		set |= 1 << (r % 32)
	}
	return set
}

// editDistance is the optimal string alignment distance of two words of at most maxLetters, or
// any number above limit if it is above limit.
func editDistance(a, b []rune, limit int) int {
	var rows [3][maxLetters + 1]uint8
	older, old, row := &rows[0], &rows[1], &rows[2]
	for j := range len(b) + 1 {
		row[j] = uint8(j)
	}
	for i, x := range a {
		older, old, row = old, row, older
		row[0] = uint8(i + 1)
		least := row[0]
		for j, y := range b {
			cost := old[j]
			if x != y {
				cost = 1 + min(cost, old[j+1], row[j])
				if i > 0 && j > 0 && x == b[j-1] && y == a[i-1] {
					cost = min(cost, 1+older[j-1])
				}
			}
			row[j+1], least = cost, min(least, cost)
		}
		if int(least) > limit {
			return int(least)
		}
	}
	return int(row[len(b)])
}

// CountForm returns how many eligible documents have a form.
func (s *Scope) CountForm(f Form) int {
	x := s.index
	term, ok := x.find(f.Term)
	if !ok {
		return 0
	}
	var e entry
	e.read(x.record(term))
	word, first, end := e.find(f.Written)
	if word != 0 && !e.mixed() {
		return x.list(term).countIn(s.eligible)
	}
	count := 0
	for i := first; i < end; i++ {
		if s.contains(x.holders.at(i)) {
			count++
		}
	}
	return count
}
