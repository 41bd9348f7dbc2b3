package analysis

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// Token is a term and the text that it stands for.
type Token struct {
	Term string
	Span
	Hash uint32 // of Term
	// Source marks the one token of each source word. Lengths count these, and phrases match them.
	Source bool
}

// expander finds the tokens of one chunk of a document.
type expander struct {
	*Analyzer
	normalised
	yield func(Token)
	given []string // the terms of the current word, which counts once for each
}

// expand yields the tokens of a chunk. Their terms may alias it.
func (a *Analyzer) expand(chunk string, yield func(Token)) {
	e := expander{Analyzer: a, normalised: normalise(chunk), yield: yield}
	for compound := range a.Compounds(e.text) {
		switch first := compound[0]; first.Class {
		case Unspaced:
			e.run(first.Span)
		case Emoji:
			e.emit(EmojiTerm(first.Of(e.text)), first.Span, true)
		default:
			for _, w := range compound {
				e.word(w.Span)
			}
			e.wholes(compound)
		}
	}
}

func (e *expander) emit(term string, s Span, source bool) {
	e.yield(Token{term, e.original(s), Hash(term), source})
}

// also gives the current word a further term.
func (e *expander) also(term string, s Span) {
	if term != "" && !slices.Contains(e.given, term) {
		e.given = append(e.given, term)
		e.emit(term, s, false)
	}
}

// run indexes unspaced text by each character and each pair, which needs no dictionary.
func (e *expander) run(run Span) {
	previous := -1
	for c := range Characters(e.text, run) {
		e.emit(Gram(c.Of(e.text)), c, true)
		if previous >= 0 {
			e.emit(Gram(e.text[previous:c.End]), Span{previous, c.End}, false)
		}
		previous = c.Start
	}
}

// Gram returns the term of one or two unspaced characters.
func Gram(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return ClassOf(r) == mark }) {
		return shorten(Fold(text))
	}
	return text
}

// EmojiTerm returns the term of an emoji.
func EmojiTerm(text string) string { return shorten(Fold(text)) }

func (e *expander) word(w Span) {
	folded := Fold(w.Of(e.text))
	term, accented := e.Stems(w.Of(e.text))
	e.given = append(e.given[:0], term)
	e.emit(term, w, true)
	if e.inflected() {
		e.also(accented, w)
		e.also(shorten(folded), w) // for a prefix that is longer than the stem
	}
	if name := strings.TrimRight(folded, "+#"); name != folded && !isOneLetter(name) {
		e.also(e.Term(name), w) // notepad finds notepad++, but C does not find C++
	}
	e.numberParts(w)
	for _, piece := range pieces(e.text, w) {
		if folded := Fold(piece.Of(e.text)); !isOneLetter(folded) {
			e.also(e.Term(folded), piece)
		}
		e.numberParts(piece)
	}
}

func isOneLetter(s string) bool { return utf8.RuneCountInString(s) == 1 && (s[0] < '0' || s[0] > '9') }

// numberParts lets 2.14.1 be found by 2.14, and by 2, 14 and 1.
func (e *expander) numberParts(number Span) {
	text := number.Of(e.text)
	if len(text) > maxTerm || !strings.ContainsAny(text, ".,") {
		return
	}
	start := number.Start
	for part := range strings.SplitSeq(strings.ReplaceAll(text, ",", "."), ".") {
		end := start + len(part)
		e.also(e.Term(Fold(part)), Span{start, end})
		if end < number.End && e.text[end] == '.' {
			e.also(e.Term(Fold(e.text[number.Start:end])), Span{number.Start, end})
		}
		start = end + 1
	}
}

// groupings are the sets of links that make a name, from the tightest to the whole compound. So
// "src/node.js" is found by "nodejs", and "user_name.go" by "username".
var groupings = []Link{
	Apostrophe,
	Apostrophe | Hyphen | underscore,
	dot,
	Apostrophe | Hyphen | underscore | dot,
	Apostrophe | Hyphen | underscore | dot | slash,
}

// wholes indexes each name in a compound, run together.
func (e *expander) wholes(compound []Word) {
	for g, links := range groupings {
		for first := 0; first < len(compound); {
			var used Link
			end := first + 1
			for ; end < len(compound) && compound[end].Link&links != 0; end++ {
				used |= compound[end].Link
			}
			seen := slices.ContainsFunc(groupings[:g], func(tighter Link) bool { return used&^tighter == 0 })
			if used != 0 && !seen {
				e.emit(e.Term(RunTogether(e.text, compound[first:end])), Span{compound[first].Start, compound[end-1].End}, false)
			}
			first = end
		}
	}
}
