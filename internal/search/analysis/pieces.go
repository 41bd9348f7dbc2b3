package analysis

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxSplit   = 128 // bytes in a word that has pieces
	maxNumbers = 2   // numbers in one: with more it is a digest or a key, whose pieces mean nothing
)

// pieces splits a word where its case changes and where letters meet digits: parseHTTP2Frame into
// parse, HTTP, 2 and Frame. It also parts a Persian word from its affixes. It returns nil for a word that has only one.
func pieces(text string, w Span) []Span {
	if w.End-w.Start > maxSplit || isSimpleWord(w.Of(text)) {
		return nil
	}
	var found []Span
	var previous rune
	start, numbers := w.Start, 0
	for i, r := range w.Of(text) {
		at := w.Start + i
		if after := at + utf8.RuneLen(r); r == nonJoiner && unicode.Is(unicode.Arabic, previous) && ClassOf(FirstRune(text[after:w.End])) == lettered {
			found, start, previous = append(found, Span{start, at}), after, 0
		}
		if ClassOf(r) != lettered {
			continue
		}
		if unicode.IsDigit(r) && !unicode.IsDigit(previous) {
			numbers++
		}
		if previous != 0 && beginsPiece(previous, r, text[at+utf8.RuneLen(r):w.End]) {
			found, start = append(found, Span{start, at}), at
		}
		previous = r
	}
	if found == nil || numbers > maxNumbers {
		return nil
	}
	return append(found, Span{start, w.End})
}

func beginsPiece(previous, r rune, rest string) bool {
	switch {
	case unicode.IsDigit(previous) != unicode.IsDigit(r):
		return true
	case !unicode.IsUpper(r):
		return false
	case unicode.IsUpper(previous): // HTTP|Server, but not the plural UR|Ls
		next, size := utf8.DecodeRuneInString(rest)
		return unicode.IsLower(next) && (next != 's' || unicode.IsLower(FirstRune(rest[size:])))
	}
	return unicode.IsLower(previous)
}

// MeaningfulPieces returns the folded pieces of getUserName or v2.14, which could be written apart,
// and nothing for iPhone or sda1, which could not.
func MeaningfulPieces(text string, w Span) []string {
	var spelt []string
	names := 0
	for i, piece := range pieces(text, w) {
		switch folded := Fold(piece.Of(text)); {
		case i == 0 && folded == "v":
		case isOneLetter(folded):
			return nil
		default:
			spelt = append(spelt, folded)
			if !unicode.IsDigit(FirstRune(folded)) {
				names++
			}
		}
	}
	if names < 2 && !strings.Contains(w.Of(text), ".") {
		return nil
	}
	return spelt
}
