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
	case "/", ":", "=":
		return slash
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
	// Escaped says that the first letter may be the end of \n, \r or \t, and not of the word.
	Escaped bool
}

// maxCompound is the most words in a compound. A longer one is taken as several.
const maxCompound = 32

// Compounds yields the words of a normalised chunk, grouped by the punctuation that joins them.
// Only lettered words join. The slice is reused.
func (a *Analyzer) Compounds(text string) iter.Seq[[]Word] {
	return func(yield func([]Word) bool) {
		escapes := strings.Contains(text, `\`) && !isWindowsPath(text)
		group := make([]Word, 0, 4)
		for w, ok := a.nextWord(text, 0); ok; w, ok = a.nextWord(text, w.End) {
			w.Escaped = escapes && w.Class == lettered && strings.HasSuffix(text[:w.Start], `\`) &&
				strings.Contains("nrt", text[w.Start:w.Start+1]) && ClassOf(FirstRune(text[w.Start+1:w.End])) == lettered
			if len(group) > 0 {
				last := group[len(group)-1]
				if last.Class == lettered && w.Class == lettered && len(group) < maxCompound {
					w.Link = linkOf(text[last.End:w.Start])
					if w.Start == last.End+1 && isClockGap(text, last.End) {
						w.Link = slash
					}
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

// nextWord returns the first word after from, which is 0 or the end of a word. It departs from
// Unicode's word boundaries, which keep "node.js" and "snake_case" in one piece, cut the signs off
// "C++", and make a word of every ideograph.
func (a *Analyzer) nextWord(text string, from int) (w Word, ok bool) {
	at := from
	if r, size := utf8.DecodeRuneInString(text[at:]); a.english && isApostrophe(r) && endsWord(text[:at]) {
		at += size + cliticLength(text[at+size:])
	} else if (r == 'T' || r == 'Z') && at > 0 && isASCIIDigit(text[at-1]) { // only a field of a time ends there
		at += size
	}
	for at < len(text) {
		r, size := utf8.DecodeRuneInString(text[at:])
		switch class := ClassOf(r); class {
		case lettered:
			if length := clockField(text, at); length > 0 {
				return Word{Span: Span{at, at + length}, Class: class}, true
			}
			if length := opaqueLength(text[at:]); length > 0 {
				return Word{Span: Span{at, at + length}, Class: Opaque}, true
			}
			return Word{Span: Span{at, a.letteredEnd(text, at)}, Class: class}, true
		case Unspaced:
			return Word{Span: Span{at, runEnd(text, at, class)}, Class: class}, true
		case Emoji:
			sequence := words.FromString(text[at:])
			sequence.Next()
			return Word{Span: Span{at, runEnd(text, at+sequence.End(), mark)}, Class: class}, true
		}
		at += size
	}
	return Word{}, false
}

func endsWord(text string) bool {
	class := ClassOf(LastRune(text))
	return class == lettered || class == mark
}

// runEnd returns the end of the characters of one class that begin at text[at:], with their marks.
func runEnd(text string, at int, class Class) int {
	for i, r := range text[at:] {
		if c := ClassOf(r); c != class && c != mark {
			return at + i
		}
	}
	return len(text)
}

// letteredEnd returns the end of a word, which may have punctuation of its own: 2.14, didn't, C++.
func (a *Analyzer) letteredEnd(text string, start int) int {
	for at := start; ; {
		at = runEnd(text, at, lettered)
		word, rest := text[start:at], text[at:]
		if rest == "" {
			return at
		}
		if !joins(word, rest) && (!a.english || !isNegation(word, rest)) {
			return at + nameSigns(word, rest)
		}
		at += utf8.RuneLen(FirstRune(rest))
	}
}

// Mention returns the term of the @name or #tag that begins at compound[i], and the number of words
// in it. The term is "" if there is none. Inside a compound only a domain or a number has a sign:
// ana@mail.example and PR#12, but not page#top.
func Mention(text string, compound []Word, i int) (term string, length int) {
	first := compound[i]
	before := text[:first.Start]
	if first.Class != lettered || !strings.HasSuffix(before, "@") && !strings.HasSuffix(before, "#") {
		return "", 0
	}
	before, sign := before[:len(before)-1], before[len(before)-1:]
	end, dotted := i+1, false
	for ; end < len(compound) && compound[end].Link&(Hyphen|underscore|dot) != 0; end++ {
		dotted = dotted || compound[end].Link == dot
	}
	inside := i > 0 && compound[i-1].End >= len(before)
	if inside && (sign == "@" && !dotted || sign == "#" && !isASCIIDigit(text[first.Start])) {
		return "", 0
	}
	return shorten(sign + RunTogether(text, compound[i:end])), end - i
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
	joined.Grow(compound[len(compound)-1].End - compound[0].Start)
	for _, w := range compound {
		folded := Fold(w.Of(text))
		if unicode.IsDigit(LastRune(joined.String())) && unicode.IsDigit(FirstRune(folded)) {
			joined.WriteByte('.')
		}
		joined.WriteString(folded)
	}
	return joined.String()
}
