package analysis

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// token is a term and the text that it stands for.
type token struct {
	term string
	Span
	print uint32 // a hash of term
	// source marks the one token of each source word. Lengths count these, and phrases match them.
	source bool
}

// expander finds the tokens of one chunk of a document.
type expander struct {
	*Analyzer
	normalised
	yield func(token)
	given []string // the terms of the current word, which counts once for each
}

// expand yields the tokens of a chunk. Their terms may alias it.
func (a *Analyzer) expand(chunk string, yield func(token)) {
	e := expander{Analyzer: a, normalised: normalise(chunk), yield: yield}
	for compound := range a.compounds(e.text) {
		switch first := compound[0]; first.class {
		case unspaced:
			e.run(first.Span)
		case emoji:
			e.emit(shorten(fold(first.of(e.text))), first.Span, true)
		default:
			for _, w := range compound {
				e.word(w.Span)
			}
			e.wholes(compound)
		}
	}
}

func (e *expander) emit(term string, s Span, source bool) {
	e.yield(token{term, e.original(s), printOf(term), source})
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
	for c := range characters(e.text, run) {
		e.emit(gram(c.of(e.text)), c, true)
		if previous >= 0 {
			e.emit(gram(e.text[previous:c.End]), Span{previous, c.End}, false)
		}
		previous = c.Start
	}
}

// gram returns the term of one or two unspaced characters.
func gram(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return classOf(r) == mark }) {
		return shorten(fold(text))
	}
	return text
}

func (e *expander) word(w Span) {
	lowered := lower(w.of(e.text))
	folded := unaccent(lowered)
	e.given = append(e.given[:0], e.term(folded))
	e.emit(e.given[0], w, true)
	if e.inflected() {
		e.also(e.accentedTerm(lowered), w)
		e.also(shorten(folded), w) // for a prefix that is longer than the stem
	}
	if name := strings.TrimRight(folded, "+#"); name != folded && !isOneLetter(name) {
		e.also(e.term(name), w) // notepad finds notepad++, but C does not find C++
	}
	e.numberParts(w)
	for _, piece := range pieces(e.text, w) {
		if folded := fold(piece.of(e.text)); !isOneLetter(folded) {
			e.also(e.term(folded), piece)
		}
		e.numberParts(piece)
	}
}

func isOneLetter(s string) bool { return utf8.RuneCountInString(s) == 1 && (s[0] < '0' || s[0] > '9') }

// numberParts lets 2.14.1 be found by 2.14, and by 2, 14 and 1.
func (e *expander) numberParts(number Span) {
	text := number.of(e.text)
	if len(text) > maxTerm || !strings.ContainsAny(text, ".,") {
		return
	}
	start := number.Start
	for part := range strings.SplitSeq(strings.ReplaceAll(text, ",", "."), ".") {
		end := start + len(part)
		e.also(e.term(fold(part)), Span{start, end})
		if end < number.End && e.text[end] == '.' {
			e.also(e.term(fold(e.text[number.Start:end])), Span{number.Start, end})
		}
		start = end + 1
	}
}

// groupings are the sets of links that make a name, from the tightest to the whole compound. So
// "src/node.js" is found by "nodejs", and "user_name.go" by "username".
var groupings = []link{
	apostrophe,
	apostrophe | hyphen | underscore,
	dot,
	apostrophe | hyphen | underscore | dot,
	apostrophe | hyphen | underscore | dot | slash,
}

// wholes indexes each name in a compound, run together.
func (e *expander) wholes(compound []word) {
	for g, links := range groupings {
		for first := 0; first < len(compound); {
			var used link
			end := first + 1
			for ; end < len(compound) && compound[end].link&links != 0; end++ {
				used |= compound[end].link
			}
			seen := slices.ContainsFunc(groupings[:g], func(tighter link) bool { return used&^tighter == 0 })
			if used != 0 && !seen {
				e.emit(e.term(runTogether(e.text, compound[first:end])), Span{compound[first].Start, compound[end-1].End}, false)
			}
			first = end
		}
	}
}
