package postings

import (
	"iter"
	"math/bits"
	"slices"
	"unicode"
	"unicode/utf8"
)

// spellings finds the forms that are near a word, by a bigram count filter. An edit takes at most
// two pairs of adjacent letters from a word, if their order is ignored and its ends count as a letter:
//
//	field   _f  fi  ei  el  dl  d_
//	feild   _f  ef  ei  il  dl  d_    lacks "fi" and "el"
//
// So a form that lacks more than 2k of a word's pairs is more than k edits away. Pairs are hashed into
// classes, and a class has a bit for each form, so that one step tests 64 forms.
type spellings struct {
	forms   []formRef // those that may be mistyped, by their shelves
	letters []uint32  // of each form, as a set
	starts  []uint32  // where each shelf's forms begin, and the last one's end
	having  [pairClasses][]uint64
}

// A shelf has the forms of one number of letters, and of one class of first letter.
func shelfOf(letters int, first rune) int { return letters*letterClasses + int(first%letterClasses) }

const shelves = (maxLetters + 1) * letterClasses

const (
	// maxLetters is the most that a word with a typo may have.
	maxLetters    = 64
	maxEdits      = 2
	pairClasses   = 64
	letterClasses = 32
	// maxEnding is the most letters that may follow the part of a form which [Scope.BeginningNear] compares.
	maxEnding = 4
)

// appendLetters appends the letters of a form's spelling.
func appendLetters(letters []rune, form []byte) []rune {
	for len(form) > 0 && form[0] != 0 {
		r, size := utf8.DecodeRune(form)
		letters, form = append(letters, r), form[size:]
	}
	return letters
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

func pairClass(a, b rune) uint64 {
	const goldenRatio = 0x9e3779b97f4a7c15 // Fibonacci hashing
	return (uint64(min(a, b))*257 + uint64(max(a, b))) * goldenRatio >> 58
}

// pairsOf returns the classes of a word's pairs, as a set.
func pairsOf(letters []rune) (classes uint64) {
	var previous rune
	for _, r := range letters {
		classes |= 1 << pairClass(previous, r)
		previous = r
	}
	return classes | 1<<pairClass(previous, 0)
}

func letterSet(letters []rune) (set uint32) {
	for _, r := range letters {
		set |= 1 << (r % letterClasses)
	}
	return set
}

func (d *dictionary) indexSpellings() {
	s := &d.lexicon.spellings
	forms := d.refs(d.lexicon.spellingCount, func(_, form []byte) bool { return mayBeMistyped(form) })
	s.starts = make([]uint32, shelves+1)
	var letters []rune
	for _, ref := range forms {
		letters = appendLetters(letters[:0], d.form(ref))
		s.starts[shelfOf(len(letters), letters[0])+1]++
	}
	for shelf := range shelves {
		s.starts[shelf+1] += s.starts[shelf]
	}
	s.forms, s.letters = make([]formRef, len(forms)), make([]uint32, len(forms))
	for class := range s.having {
		s.having[class] = make([]uint64, (len(forms)+63)/64)
	}
	next := slices.Clone(s.starts)
	for _, ref := range forms {
		letters = appendLetters(letters[:0], d.form(ref))
		shelf := shelfOf(len(letters), letters[0])
		i := next[shelf]
		next[shelf]++
		s.forms[i], s.letters[i] = ref, letterSet(letters)
		for classes := pairsOf(letters); classes != 0; classes &= classes - 1 {
			s.having[bits.TrailingZeros64(classes)][i/64] |= 1 << (i % 64)
		}
	}
}

// candidates yields the forms whose length, pairs and letters allow them to be within so many edits of a word.
func (s *spellings) candidates(word []rune, edits int) iter.Seq[formRef] {
	return func(yield func(formRef) bool) {
		rows, letters := make([][]uint64, 0, 16), letterSet(word)
		for classes := pairsOf(word); classes != 0; classes &= classes - 1 {
			rows = append(rows, s.having[bits.TrailingZeros64(classes)])
		}
		first, end := s.starts[shelfOf(max(len(word)-edits, 0), 0)], s.starts[shelfOf(min(len(word)+edits, maxLetters)+1, 0)]
		for block, inRange := range wordsOfRange(first, end) {
			for near := inRange &^ lackingTooMany(rows, block, edits); near != 0; near &= near - 1 {
				// An edit brings in at most one letter, and takes out at most one.
				i := 64*int(block) + bits.TrailingZeros64(near)
				differing := max(bits.OnesCount32(s.letters[i]&^letters), bits.OnesCount32(letters&^s.letters[i]))
				if differing <= edits && !yield(s.forms[i]) {
					return
				}
			}
		}
	}
}

// beginningNear yields the forms whose first letter, length and pairs allow them to begin within so many
// edits of a word, and to end soon after.
func (s *spellings) beginningNear(word []rune, edits int) iter.Seq[formRef] {
	return func(yield func(formRef) bool) {
		rows := make([][]uint64, 0, 16)
		var classes uint64
		for i := 1; i < len(word); i++ {
			classes |= 1 << pairClass(word[i-1], word[i])
		}
		for ; classes != 0; classes &= classes - 1 {
			rows = append(rows, s.having[bits.TrailingZeros64(classes)])
		}
		letters := letterSet(word)
		for length := max(len(word)-edits, 0); length <= min(len(word)+edits+maxEnding, maxLetters); length++ {
			shelf := shelfOf(length, word[0])
			for block, inRange := range wordsOfRange(s.starts[shelf], s.starts[shelf+1]) {
				for near := inRange &^ lackingTooMany(rows, block, edits); near != 0; near &= near - 1 {
					i := 64*int(block) + bits.TrailingZeros64(near)
					if bits.OnesCount32(letters&^s.letters[i]) <= edits && !yield(s.forms[i]) {
						return
					}
				}
			}
		}
	}
}

// lackingTooMany returns the forms of a block that are missing from more than 2×edits of the rows.
func lackingTooMany(rows [][]uint64, block uint32, edits int) uint64 {
	var one, two, three, four, five uint64 // the forms that are missing from at least so many
	if edits < maxEdits {
		for _, row := range rows {
			lacking := ^row[block]
			three |= two & lacking
			two |= one & lacking
			one |= lacking
		}
		return three
	}
	for _, row := range rows {
		lacking := ^row[block]
		five |= four & lacking
		four |= three & lacking
		three |= two & lacking
		two |= one & lacking
		one |= lacking
	}
	return five
}

// Near yields the forms whose spelling is within so many edits of a word's, with the number of
// edits, which may be zero. An edit adds, drops or changes a letter, or swaps two that are
// adjacent. More than two are never allowed. Forms with digits are left out.
func (s *Scope) Near(word string, edits int) iter.Seq2[Form, int] {
	return func(yield func(Form, int) bool) {
		d, l := &s.index.dictionary, &s.index.lexicon
		wanted, other := appendLetters(make([]rune, 0, maxLetters), []byte(word)), make([]rune, 0, maxLetters)
		edits := min(edits, maxEdits)
		if edits < 0 || l.spellingCount == 0 || len(wanted) > maxLetters {
			return
		}
		l.spellingsOnce.Do(d.indexSpellings)
		for ref := range l.spellings.candidates(wanted, edits) {
			distance := editDistance(wanted, appendLetters(other, d.form(ref)), edits)
			if distance <= edits && !yield(Form{string(d.text(ref.term)), string(d.form(ref))}, distance) {
				return
			}
		}
	}
}

// BeginningNear yields each form, with each of its beginnings that is within so many edits of a word and
// leaves at most four letters over. The first letter must be right, or there would be too many to look at.
func (s *Scope) BeginningNear(word string, edits int) iter.Seq2[Form, string] {
	return func(yield func(Form, string) bool) {
		d, l := &s.index.dictionary, &s.index.lexicon
		wanted, other := appendLetters(make([]rune, 0, maxLetters), []byte(word)), make([]rune, 0, maxLetters)
		edits := min(edits, maxEdits)
		if edits < 0 || l.spellingCount == 0 || len(wanted) == 0 || len(wanted) > maxLetters {
			return
		}
		l.spellingsOnce.Do(d.indexSpellings)
		for ref := range l.spellings.beginningNear(wanted, edits) {
			form := appendLetters(other, d.form(ref))
			for n := max(1, len(wanted)-edits, len(form)-maxEnding); n <= min(len(form), len(wanted)+edits) && form[0] == wanted[0]; n++ {
				if editDistance(wanted, form[:n], edits) <= edits && !yield(Form{string(d.text(ref.term)), string(d.form(ref))}, string(form[:n])) {
					return
				}
			}
		}
	}
}

// editDistance is the optimal string alignment distance of two words of at most maxLetters, or
// any number above limit if it is above limit.
func editDistance(a, b []rune, limit int) int {
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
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
