package analysis

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// appendItem appends a condition for each word or compound of an unquoted item. The conditions ask
// only for terms that expand gives the same text, so a text always finds itself.
func (p *parser) appendItem(dst []Condition) []Condition {
	if p.item.phone != nil {
		return append(dst, p.phone())
	}
	chunk := trimmed(p.item.text, Span{0, len(p.item.text)}).of(p.item.text)
	if len(chunk) <= maxMemoChunk && !p.item.prefix {
		if known := p.recall(chunk, Span{0, len(chunk)}); known.tokens == nil {
			if known.stop && p.dropsStop() {
				return dst
			}
			return append(dst, p.has(known.term, 1))
		}
	}
	text := normalise(chunk).text
	for compound := range p.analyzer.compounds(text) {
		first, last := compound[0], compound[len(compound)-1]
		prefix := p.item.prefix && strings.Trim(text[last.End:], "*") == ""
		switch {
		case first.class == unspaced:
			dst = append(dst, p.run(text, first.Span))
		case first.class == emoji:
			dst = append(dst, p.has(shorten(fold(first.of(text))), 1))
		case len(compound) > 1:
			dst = append(dst, p.compound(text, compound, prefix))
		case prefix:
			dst = append(dst, p.prefix(fold(first.of(text))))
		case !p.isStop(first.of(text)) || !p.dropsStop():
			dst = append(dst, p.word(text, first.Span, 1))
		}
	}
	return dst
}

func (p *parser) isStop(word string) bool { return p.analyzer.stops[lower(word)] }

// dropsStop reports whether to leave a stop word out, and notes that one was.
func (p *parser) dropsStop() bool {
	if p.keepStops || p.item.negated {
		return false
	}
	p.droppedStops = true
	return true
}

// lenient reports whether one part may stand for something that could as well be several words.
func (p *parser) lenient() bool { return !p.AllWords && !p.item.negated }

// partsOp is how the parts of a name combine. A literal query is a passage and not a request for
// each name in it, so there one part is enough.
func (p *parser) partsOp(severalWords bool) Op {
	if p.lenient() && (severalWords || p.Literal) {
		return Any
	}
	return All
}

// word asks for a word or, when it is an identifier or a version, for its pieces.
func (p *parser) word(text string, w Span, weight float64) Condition {
	a := p.analyzer
	lowered := lower(w.of(text))
	term := a.term(unaccent(lowered))
	if a.inflected() {
		if accented := a.accentedTerm(lowered); accented != term {
			return combine(Any, p.has(term, weight/2), p.has(accented, weight/2))
		}
	}
	whole := p.has(term, weight)
	spelt := meaningfulPieces(text, w)
	if len(spelt) == 0 || p.partsOp(false) == Any {
		return whole
	}
	parts := make([]Condition, len(spelt))
	for i, piece := range spelt {
		parts[i] = p.has(a.term(piece), weight/float64(len(spelt)))
	}
	return combine(Any, whole, combine(All, parts...))
}

// meaningfulPieces returns the folded pieces of getUserName or v2.14, which could be written apart,
// and nothing for iPhone or sda1, which could not.
func meaningfulPieces(text string, w Span) []string {
	var spelt []string
	names := 0
	for i, piece := range pieces(text, w) {
		switch folded := fold(piece.of(text)); {
		case i == 0 && folded == "v":
		case isOneLetter(folded):
			return nil
		default:
			spelt = append(spelt, folded)
			if !unicode.IsDigit(firstRune(folded)) {
				names++
			}
		}
	}
	if names < 2 && !strings.Contains(w.of(text), ".") {
		return nil
	}
	return spelt
}

// compound asks for the words run together, or for them all.
func (p *parser) compound(text string, compound []word, prefix bool) Condition {
	var whole Condition
	if joined := runTogether(text, compound); prefix {
		whole = p.prefix(joined)
	} else {
		whole = p.has(p.analyzer.term(joined), 1)
	}
	for len(compound) > 2 && slices.Contains(linkOpenings, lower(compound[0].of(text))) {
		compound = compound[1:]
	}
	op := p.partsOp(!prefix && p.isProse(text, compound))
	var parts []Condition
	for i, w := range compound {
		switch {
		case prefix && i == len(compound)-1:
			parts = append(parts, p.prefix(fold(w.of(text))))
		case !p.isStop(w.of(text)):
			parts = append(parts, p.word(text, w.Span, 1))
		case p.onlyStops(text, compound) && !p.Literal:
			op = All
			parts = append(parts, p.word(text, w.Span, 1))
		case op == All && !p.elided(compound, i):
			parts = append(parts, p.word(text, w.Span, 0))
		}
	}
	if len(parts) == 0 {
		return whole
	}
	return combine(Any, whole, combine(op, parts...))
}

// linkOpenings are the words that people leave off the front of a link.
var linkOpenings = []string{"http", "https", "www"}

func (p *parser) onlyStops(text string, compound []word) bool {
	return !slices.ContainsFunc(compound, func(w word) bool { return !p.isStop(w.of(text)) })
}

// elided reports whether word i is like the article of "l'hôtel".
func (p *parser) elided(compound []word, i int) bool {
	return i+1 < len(compound) && compound[i+1].link == apostrophe
}

// isProse tells "boundary-layer", which is two words, from "e-mail" and "ACME-42", which are one.
func (p *parser) isProse(text string, compound []word) bool {
	for i, w := range compound {
		word := w.of(text)
		if i > 0 && w.link != hyphen || strings.ContainsFunc(word, unicode.IsDigit) ||
			utf8.RuneCountInString(word) < 3 && !p.isStop(word) {
			return false
		}
	}
	return true
}

// maxPhoneticWord is the most characters of katakana or Thai that are taken for one word.
const maxPhoneticWord = 10

// run asks for unspaced text by its pairs of characters. A pair of ideographs is often a word, so
// any will do; a pair of phonetic characters is only a syllable or two.
func (p *parser) run(text string, run Span) Condition {
	all := slices.Collect(characters(text, run))
	if len(all) == 1 {
		return p.has(gram(run.of(text)), 1)
	}
	pairs := make([]Condition, len(all)-1)
	for i := range pairs {
		pairs[i] = p.has(gram(text[all[i].Start:all[i+1].End]), 1)
	}
	oneWord := len(all) <= maxPhoneticWord && !slices.ContainsFunc(all, func(c Span) bool { return !isPhonetic(firstRune(c.of(text))) })
	return combine(p.partsOp(!oneWord), pairs...)
}

// phone asks for any spelling of a number, or for its groups.
func (p *parser) phone() Condition {
	text, spellings := p.item.text, p.item.phone.spellings()
	var wholes, groups []Condition
	for _, digits := range spellings {
		wholes = append(wholes, p.has(digits, 1))
	}
	p.scan(text, func(tok token) {
		if tok.source && tok.term != spellings[0] {
			groups = append(groups, p.has(tok.term, 1))
		}
	})
	if len(groups) > 0 {
		onlySpaces := !strings.ContainsAny(text, "+(-") // such as two years
		wholes = append(wholes, combine(p.partsOp(onlySpaces), groups...))
	}
	return combine(Any, wholes...)
}
