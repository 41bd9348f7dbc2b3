package analysis

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v2/words"
)

// Link is the punctuation that joins a word to the one before it in a compound.
type Link uint8

// The links.
const (
	Hyphen Link = 1 << iota
	underscore
	Apostrophe
	dot
	slash // and the rest of what divides a link, an address or a path
)

// linkOf returns zero for a gap that does not join, such as a comma, a dash or an ellipsis.
func linkOf(gap string) Link {
	switch gap {
	case "-", "‐":
		return Hyphen
	case "_", "__", "": // nothing stands between C++ and 17
		return underscore
	case "'", "’", "ʼ":
		return Apostrophe
	case ".":
		return dot
	}
	pause := strings.Trim(gap, ".") == "" || strings.Trim(gap, "-") == ""
	if !pause && len(gap) <= len(":///") && strings.Trim(gap, `-_./\@:?=&#+~%`) == "" {
		return slash
	}
	return 0
}

// Word is a word of a normalised chunk, or a whole run of unspaced characters.
type Word struct {
	Span
	Class Class
	Link  Link
}

// maxCompound is the most words in a compound. A longer one is taken as several.
const maxCompound = 32

// Compounds yields the words of a normalised chunk, grouped by the punctuation that joins them.
// Only lettered words join. The slice is reused.
func (a *Analyzer) Compounds(text string) iter.Seq[[]Word] {
	return func(yield func([]Word) bool) {
		var group []Word
		for w := range a.words(text) {
			if len(group) > 0 {
				last := group[len(group)-1]
				if last.Class == lettered && w.Class == lettered && len(group) < maxCompound {
					w.Link = linkOf(text[last.End:w.Start])
				}
				if w.Link == 0 {
					if !yield(group) {
						return
					}
					group = group[:0]
				}
			}
			group = append(group, w)
		}
		if len(group) > 0 {
			yield(group)
		}
	}
}

// words refines Unicode's word boundaries, which keep "node.js" and "snake_case" in one piece, cut
// the signs off "C++", and make a word of every ideograph.
func (a *Analyzer) words(text string) iter.Seq[Word] {
	return func(yield func(Word) bool) {
		var current Word
		at := 0
		for segments := words.FromString(text); segments.Next(); {
			for at < segments.End() {
				r, size := utf8.DecodeRuneInString(text[at:])
				c := ClassOf(r)
				open := current.Class != punctuation && current.End == at
				switch {
				case open && (c == mark || c == current.Class && c != Emoji):
					current.End += size
				case open && c == punctuation && current.Class == lettered:
					if joins(text[current.Start:at], text[at:segments.End()]) || a.english && isNegation(text[:at], text[at:]) {
						current.End += size
					} else if signs := nameSigns(text[current.Start:at], text[at:]); signs > 0 {
						size, current.End = signs, at+signs
						if !yield(current) {
							return
						}
						current = Word{}
					} else if a.english && isApostrophe(r) {
						size += cliticLength(text[at+size:])
					}
				case c >= lettered:
					if current.Class != punctuation && !yield(current) {
						return
					}
					if c == Emoji {
						size = segments.End() - at
					}
					current = Word{Span: Span{at, at + size}, Class: c}
				}
				at += size
			}
		}
		if current.Class != punctuation {
			yield(current)
		}
	}
}

// joins reports whether rest begins with the point of a number or version, or a thousands comma.
func joins(before, rest string) bool {
	if !unicode.IsDigit(LastRune(before)) {
		return false
	}
	after := rest[1:]
	digits := len(after) - len(strings.TrimLeftFunc(after, unicode.IsDigit))
	return rest[0] == '.' && digits > 0 || rest[0] == ',' && digits == 3
}

// nameSigns returns the length of the signs at the start of rest that belong to the name before
// them, as in C++, notepad++, F# and A+.
func nameSigns(name, rest string) int {
	signs := 0
	switch {
	case !unicode.IsLetter(LastRune(name)):
	case strings.HasPrefix(rest, "++"):
		signs = 2
	case len(name) == 1 && (rest[0] == '#' || rest[0] == '+' && !unicode.IsDigit(FirstRune(rest[1:]))):
		signs = 1
	}
	if ClassOf(FirstRune(rest[signs:])) == lettered && !unicode.IsDigit(FirstRune(rest[signs:])) {
		return 0
	}
	return signs
}

// isNegation reports whether rest begins with the apostrophe of "n't".
func isNegation(before, rest string) bool {
	r, size := utf8.DecodeRuneInString(rest)
	return isApostrophe(r) && unicode.ToLower(LastRune(before)) == 'n' && beginsWithWord(rest[size:], "t")
}

// cliticLength returns the length of the English possessive or short verb that rest begins with.
func cliticLength(rest string) int {
	for _, clitic := range []string{"s", "m", "d", "re", "ve", "ll"} {
		if beginsWithWord(rest, clitic) {
			return len(clitic)
		}
	}
	return 0
}

func beginsWithWord(text, word string) bool {
	return len(text) >= len(word) && strings.EqualFold(text[:len(word)], word) && ClassOf(FirstRune(text[len(word):])) != lettered
}

// Characters yields each character of an unspaced run, with its marks.
func Characters(text string, run Span) iter.Seq[Span] {
	return func(yield func(Span) bool) {
		start := run.Start
		for i, r := range run.Of(text) {
			if i > 0 && ClassOf(r) != mark {
				if !yield(Span{start, run.Start + i}) {
					return
				}
				start = run.Start + i
			}
		}
		yield(Span{start, run.End})
	}
}

// RunTogether spells a compound without its punctuation. A point stays between digits, so that
// 1-23 and 12-3 differ.
func RunTogether(text string, compound []Word) string {
	var joined strings.Builder
	for _, w := range compound {
		folded := Fold(w.Of(text))
		if unicode.IsDigit(LastRune(joined.String())) && unicode.IsDigit(FirstRune(folded)) {
			joined.WriteByte('.')
		}
		joined.WriteString(folded)
	}
	return joined.String()
}
