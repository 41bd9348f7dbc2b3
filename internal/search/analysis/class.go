package analysis

import (
	"unicode"
	"unicode/utf8"
)

// Class is what a character, or a word made of such characters, is to the lexer.
type Class uint8

// The classes.
const (
	punctuation Class = iota
	mark              // belongs to the character before it
	lettered          // letters and digits of a script that puts spaces between words
	Unspaced          // a script in which words must be found inside a run of characters
	Emoji
	Opaque // a name that a program made: see opaqueLength. No character has this class
)

// Korean has spaces, but its particles are written onto the word.
var (
	ideographic = []*unicode.RangeTable{unicode.Han, unicode.Hiragana, unicode.Hangul}
	phonetic    = []*unicode.RangeTable{unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar}
)

// IsPhonetic reports whether r is of an unspaced script whose characters are sounds and not words.
func IsPhonetic(r rune) bool { return r == 'ー' || unicode.In(r, phonetic...) }

// ClassOf answers for the commonest characters without a search of Unicode's tables.
func ClassOf(r rune) Class {
	switch {
	case 'a' <= r && r <= 'z', 'A' <= r && r <= 'Z', '0' <= r && r <= '9', 'А' <= r && r <= 'я':
		return lettered
	case r < utf8.RuneSelf:
		return punctuation
	case '一' <= r && r <= '龥', 'ぁ' <= r && r <= 'ゖ', 'ァ' <= r && r <= 'ヺ', '가' <= r && r <= '힣':
		return Unspaced
	}
	return classByTables(r)
}

func classByTables(r rune) Class {
	const firstUnspaced, firstEmoji = '\u0e00', '\u2300'
	switch {
	case isApostrophe(r):
		return punctuation
	case unicode.IsDigit(r):
		return lettered
	case unicode.Is(decorations, r) || unicode.In(r, unicode.M, unicode.Cf):
		return mark
	case unicode.In(r, unicode.L, unicode.Nl):
		if r >= firstUnspaced && (unicode.In(r, ideographic...) || IsPhonetic(r)) {
			return Unspaced
		}
		return lettered
	case r >= firstEmoji && unicode.Is(unicode.So, r) && (r < '─' || r > '▟'): // not the lines of a drawn table
		return Emoji
	}
	return punctuation
}
