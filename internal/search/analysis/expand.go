package analysis

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// expander finds the tokens of one chunk of a document.
type expander struct {
	*Analyzer
	Rewritten
	yield func(Token)
	given []string // the terms of the current word, which counts once for each
}

// expand yields the tokens of a chunk. Their strings may alias it.
func (a *Analyzer) expand(chunk string, yield func(Token)) {
	if isSimpleWord(chunk) && (len(a.languages) == 0 || len(a.languages) == 1 && a.english) {
		folded := strings.ToLower(chunk)
		yield(Token{a.Term(folded), folded, Span{0, len(chunk)}, true})
		return
	}
	e := expander{Analyzer: a, Rewritten: Normalise(chunk), yield: yield, given: make([]string, 0, 8)}
	for compound := range a.Compounds(e.Text) {
		switch first := compound[0]; first.Class {
		case Unspaced:
			e.run(first.Span)
		case Emoji:
			term := EmojiTerm(first.Of(e.Text))
			e.emit(Token{term, term, first.Span, true})
		case Opaque:
			spelt := OpaqueSpelling(first.Of(e.Text))
			e.emit(Token{e.Term(spelt), shorten(spelt), first.Span, true})
		default:
			for i, w := range compound {
				e.word(w)
				if term, length := Mention(e.Text, compound, i); term != "" {
					e.emit(Token{Term: term, Form: term, Span: Span{w.Start - 1, compound[i+length-1].End}})
				}
			}
			e.wholes(compound)
		}
	}
}

// isSimpleWord reports whether a chunk is small ASCII letters, perhaps after one capital. Most new
// chunks are, and need none of the steps that follow.
func isSimpleWord(chunk string) bool {
	for i := 1; i < len(chunk); i++ {
		if chunk[i] < 'a' || chunk[i] > 'z' {
			return false
		}
	}
	return chunk != "" && len(chunk) <= maxTerm && isASCIILetter(chunk[0])
}

func (e *expander) emit(tok Token) {
	tok.Span = e.Original(tok.Span)
	e.yield(tok)
}

// also gives the current word a further term.
func (e *expander) also(term, form string, s Span) {
	if term != "" && !slices.Contains(e.given, term) {
		e.given = append(e.given, term)
		e.emit(Token{Term: term, Form: form, Span: s})
	}
}

// run indexes unspaced text by each character and each pair, which needs no dictionary.
func (e *expander) run(run Span) {
	previous := -1
	for c := range Characters(e.Text, run) {
		term := Gram(c.Of(e.Text))
		e.emit(Token{term, term, c, true})
		if previous >= 0 {
			pair := Span{previous, c.End}
			e.emit(Token{Term: Gram(pair.Of(e.Text)), Span: pair})
		}
		previous = c.Start
	}
	if term := ShortNoun(run.Of(e.Text)); term != "" {
		e.emit(Token{Term: term, Span: run})
	}
	if term, span := SignedRun(e.Text, run); term != "" {
		e.emit(Token{Term: term, Span: span})
	}
}

// SignedRun returns the term and the place of the @ or # before an unspaced run, or "" if it has
// none. Nothing shows where such a name ends, so the term has only its first two characters.
func SignedRun(text string, run Span) (string, Span) {
	sign := LastRune(text[:run.Start])
	if sign != '@' && sign != '#' || ClassOf(LastRune(text[:run.Start-1])) == lettered { // as in C#入門
		return "", Span{}
	}
	opening := Span{run.Start - 1, run.Start}
	for c := range Characters(text, run) {
		opening.End = c.End
		if c.Start > run.Start {
			break
		}
	}
	return Gram(opening.Of(text)), opening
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

func (e *expander) word(w Word) {
	word := w.Of(e.Text)
	form := Form(word)
	e.given = e.Variants(e.given[:0], word)
	e.emit(Token{e.given[0], form, w.Span, true})
	for _, term := range e.given[1:] {
		e.emit(Token{Term: term, Span: w.Span})
	}
	e.also(e.Acronym(word), "", w.Span)
	if name, signed := strings.CutSuffix(word, "++"); signed && !isOneLetter(name) {
		e.also(e.Term(Fold(name)), "", w.Span) // notepad finds notepad++, but C does not find C++
	}
	if w.Escaped {
		e.piece(Span{w.Start + 1, w.End})
	}
	e.numberParts(w.Span)
	for _, piece := range pieces(e.Text, w.Span) {
		e.piece(piece)
	}
}

func (e *expander) piece(s Span) {
	if folded := Fold(s.Of(e.Text)); !isOneLetter(folded) {
		e.also(e.Term(folded), Form(s.Of(e.Text)), s)
	}
	e.numberParts(s)
}

func isOneLetter(s string) bool { return utf8.RuneCountInString(s) == 1 && (s[0] < '0' || s[0] > '9') }

// numberParts lets 2.14.1 be found by 2.14, and by 2, 14 and 1.
func (e *expander) numberParts(number Span) {
	text := number.Of(e.Text)
	if len(text) > maxTerm || !hasAnyByte(text, '.', ',') {
		return
	}
	start := number.Start
	for part := range strings.SplitSeq(strings.ReplaceAll(text, ",", "."), ".") {
		end := start + len(part)
		e.also(e.Term(Fold(part)), "", Span{start, end})
		if end < number.End && e.Text[end] == '.' {
			e.also(e.Term(Fold(e.Text[number.Start:end])), "", Span{number.Start, end})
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
	if len(compound) == 1 {
		return
	}
	for g, links := range groupings {
		for first := 0; first < len(compound); {
			var used Link
			end := first + 1
			for ; end < len(compound) && compound[end].Link&links != 0; end++ {
				used |= compound[end].Link
			}
			seen := slices.ContainsFunc(groupings[:g], func(tighter Link) bool { return used&^tighter == 0 })
			// Times, measures and links that end in a number are nearly all different.
			counted := used&slash != 0 && isASCIIDigit(e.Text[compound[end-1].Start])
			if used != 0 && !seen && !counted {
				joined := RunTogether(e.Text, compound[first:end])
				e.emit(Token{Term: e.Term(joined), Form: shorten(joined), Span: Span{compound[first].Start, compound[end-1].End}})
			}
			first = end
		}
	}
}
