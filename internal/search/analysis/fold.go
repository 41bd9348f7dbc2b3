package analysis

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// Fold returns the spelling under which a word is compared.
func Fold(word string) string { return unaccent(lower(word)) }

var caseFolder = cases.Fold() // stateless, so safe to share

// lower folds case and digits, and drops what a reader would not count as part of the spelling.
func lower(word string) string {
	if !isASCII(word) {
		word = caseFolder.String(word)
	} else if !hasAnyByte(word, ',', '\'') {
		return strings.ToLower(word)
	}
	return strings.Map(func(r rune) rune {
		switch {
		case r == ',' || isApostrophe(r):
			return -1
		case r < utf8.RuneSelf:
			return unicode.ToLower(r)
		case unicode.IsDigit(r):
			return asciiDigit(r)
		case unicode.In(r, unicode.Cf, unicode.Me, unicode.Variation_Selector, decorations):
			return -1
		}
		return unicode.ToLower(r) // case folding swaps the cases of Cherokee
	}, word)
}

// decorations are the Arabic tatweel and the skin tones of emoji.
var decorations = &unicode.RangeTable{
	R16: []unicode.Range16{{Lo: 0x0640, Hi: 0x0640, Stride: 1}},
	R32: []unicode.Range32{{Lo: 0x1F3FB, Hi: 0x1F3FF, Stride: 1}},
}

// accents are the marks that people leave out: those of Latin and Greek, and the vowel points of
// Hebrew and Arabic. In Indic scripts, Thai and kana most marks make another word, and stay.
var accents = &unicode.RangeTable{R16: []unicode.Range16{
	{Lo: 0x0300, Hi: 0x036F, Stride: 1}, {Lo: 0x0591, Hi: 0x05C7, Stride: 1}, {Lo: 0x064B, Hi: 0x065F, Stride: 1},
	{Lo: 0x0670, Hi: 0x0670, Stride: 1}, {Lo: 0x1AB0, Hi: 0x1AFF, Stride: 1}, {Lo: 0x1DC0, Hi: 0x1DFF, Stride: 1},
}}

// plainLetters spells the letters that Unicode does not decompose.
var plainLetters = map[rune]string{
	'æ': "ae", 'œ': "oe", 'ø': "o", 'ł': "l", 'đ': "d", 'ð': "d", 'þ': "th", 'ħ': "h", 'ı': "i", 'ŧ': "t",
}

// unaccent drops accents, and the other differences of spelling that a writer may not bother with.
func unaccent(word string) string {
	if isASCII(word) {
		return word
	}
	var plain strings.Builder
	var previous rune
	for _, r := range norm.NFD.String(word) {
		ownLetter := previous == 'и' && r == '\u0306' || previous == 'і' && r == '\u0308' // й and ї
		if spelling, ok := plainLetters[r]; ok {
			plain.WriteString(spelling)
		} else if ownLetter || !unicode.Is(accents, r) {
			plain.WriteRune(r)
		}
		previous = r
	}
	return norm.NFC.String(letterForms.Replace(plain.String()))
}

// asciiDigit relies on Unicode's promise that digits come in runs of ten, from zero.
func asciiDigit(r rune) rune {
	zero := r
	for unicode.IsDigit(zero - 1) {
		zero--
	}
	return '0' + (r-zero)%10
}

func isApostrophe(r rune) bool { return r == '\'' || r == '’' || r == 'ʼ' }

// isASCII must be given valid UTF-8, as every chunk is.
func isASCII(s string) bool { return utf8.RuneCountInString(s) == len(s) }

// hasAnyByte is quicker than strings.ContainsAny on a word.
func hasAnyByte(word string, a, b byte) bool {
	for i := range len(word) {
		if word[i] == a || word[i] == b {
			return true
		}
	}
	return false
}

// FirstRune returns utf8.RuneError for an empty string, as does LastRune.
func FirstRune(s string) rune {
	r, _ := utf8.DecodeRuneInString(s)
	return r
}

// LastRune returns the last character of s.
func LastRune(s string) rune {
	r, _ := utf8.DecodeLastRuneInString(s)
	return r
}
