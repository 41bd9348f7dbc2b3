package analysis

import (
	"unicode"
	"unicode/utf8"
)

// class is what a character, or a word made of such characters, is to the lexer.
type class uint8

const (
	punctuation class = iota
	mark              // belongs to the character before it
	lettered          // letters and digits of a script that puts spaces between words
	unspaced          // a script in which words must be found inside a run of characters
	emoji
)

// Korean has spaces, but its particles are written onto the word.
var (
	ideographic = []*unicode.RangeTable{unicode.Han, unicode.Hiragana, unicode.Hangul}
	phonetic    = []*unicode.RangeTable{unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar}
)

func isPhonetic(r rune) bool { return r == 'ー' || unicode.In(r, phonetic...) }

// classOf answers for the commonest characters without a search of Unicode's tables.
func classOf(r rune) class {
	switch {
	case 'a' <= r && r <= 'z', 'A' <= r && r <= 'Z', '0' <= r && r <= '9', 'А' <= r && r <= 'я':
		return lettered
	case r < utf8.RuneSelf:
		return punctuation
	case '一' <= r && r <= '龥', 'ぁ' <= r && r <= 'ゖ', 'ァ' <= r && r <= 'ヺ', '가' <= r && r <= '힣':
		return unspaced
	}
	return classByTables(r)
}

func classByTables(r rune) class {
	const firstUnspaced, firstEmoji = '\u0e00', '\u2300'
	switch {
	case isApostrophe(r):
		return punctuation
	case unicode.IsDigit(r):
		return lettered
	case unicode.Is(decorations, r) || unicode.In(r, unicode.M, unicode.Cf):
		return mark
	case unicode.In(r, unicode.L, unicode.Nl):
		if r >= firstUnspaced && (unicode.In(r, ideographic...) || isPhonetic(r)) {
			return unspaced
		}
		return lettered
	case r >= firstEmoji && unicode.Is(unicode.So, r) && (r < '─' || r > '▟'): // not the lines of a drawn table
		return emoji
	}
	return punctuation
}
