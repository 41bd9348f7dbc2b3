package query

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sealdex/sealdex/internal/search/analysis"
)

// appendItem appends a condition for each word or compound of an unquoted item. The conditions ask
// only for terms that expand gives the same text, so a text always finds itself.
func (p *parser) appendItem(dst []Condition) []Condition {
	if p.item.phone != nil {
		return append(dst, p.phone())
	}
	chunk := analysis.TrimMarks(p.item.text)
	if term, stop, ok := p.PlainWord(chunk); ok && !p.item.prefix {
		if !stop || p.keepStop() {
			dst = append(dst, p.has(term, 1))
		}
		return dst
	}
	text := analysis.Normalise(chunk)
	for compound := range p.Compounds(text) {
		first, last := compound[0], compound[len(compound)-1]
		prefix := p.item.prefix && strings.Trim(text[last.End:], "*") == ""
		switch {
		case first.Class == analysis.Unspaced:
			dst = append(dst, p.run(text, first.Span))
		case first.Class == analysis.Emoji:
			dst = append(dst, p.has(analysis.EmojiTerm(first.Of(text)), 1))
		case len(compound) > 1:
			dst = append(dst, p.compound(text, compound, prefix))
		case prefix:
			dst = append(dst, p.prefix(analysis.Fold(first.Of(text))))
		case !p.IsStop(first.Of(text)) || p.keepStop():
			dst = append(dst, p.word(text, first.Span, 1))
		}
	}
	return dst
}

// keepStop reports whether a stop word counts here, and notes when one is left out.
func (p *parser) keepStop() bool {
	keep := p.keepStops || p.item.negated
	p.droppedStops = p.droppedStops || !keep
	return keep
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
func (p *parser) word(text string, w analysis.Span, weight float64) Condition {
	term, accented := p.Stems(w.Of(text))
	if accented != term {
		return combine(Any, p.has(term, weight/2), p.has(accented, weight/2))
	}
	whole := p.has(term, weight)
	spelt := analysis.MeaningfulPieces(text, w)
	if len(spelt) == 0 || p.partsOp(false) == Any {
		return whole
	}
	parts := make([]Condition, len(spelt))
	for i, piece := range spelt {
		parts[i] = p.has(p.Term(piece), weight/float64(len(spelt)))
	}
	return combine(Any, whole, combine(All, parts...))
}

// compound asks for the words run together, or for them all.
func (p *parser) compound(text string, compound []analysis.Word, prefix bool) Condition {
	var whole Condition
	joined := analysis.RunTogether(text, compound)
	if prefix {
		whole = p.prefix(joined)
	} else {
		whole = p.has(p.Term(joined), 1)
	}
	for len(compound) > 2 && slices.Contains(linkOpenings, strings.ToLower(compound[0].Of(text))) {
		compound = compound[1:]
	}
	op := p.partsOp(!prefix && p.isProse(text, compound))
	onlyStops := !slices.ContainsFunc(compound, func(w analysis.Word) bool { return !p.IsStop(w.Of(text)) })
	var parts []Condition
	for i, w := range compound {
		switch {
		case prefix && i == len(compound)-1:
			parts = append(parts, p.prefix(analysis.Fold(w.Of(text))))
		case !p.IsStop(w.Of(text)):
			parts = append(parts, p.word(text, w.Span, 1))
		case onlyStops && !p.Literal:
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

// elided reports whether word i is like the article of "l'hôtel".
func (p *parser) elided(compound []analysis.Word, i int) bool {
	return i+1 < len(compound) && compound[i+1].Link == analysis.Apostrophe
}

// isProse tells "boundary-layer", which is two words, from "e-mail" and "ACME-42", which are one.
func (p *parser) isProse(text string, compound []analysis.Word) bool {
	for i, w := range compound {
		word := w.Of(text)
		if i > 0 && w.Link != analysis.Hyphen || strings.ContainsFunc(word, unicode.IsDigit) ||
			utf8.RuneCountInString(word) < 3 && !p.IsStop(word) {
			return false
		}
	}
	return true
}

// maxPhoneticWord is the most characters of katakana or Thai that are taken for one word.
const maxPhoneticWord = 10

// run asks for unspaced text by its pairs of characters. A pair of ideographs is often a word, so
// any will do; a pair of phonetic characters is only a syllable or two.
func (p *parser) run(text string, run analysis.Span) Condition {
	all := slices.Collect(analysis.Characters(text, run))
	if len(all) == 1 {
		return p.has(analysis.Gram(run.Of(text)), 1)
	}
	pairs := make([]Condition, len(all)-1)
	for i := range pairs {
		pairs[i] = p.has(analysis.Gram(text[all[i].Start:all[i+1].End]), 1)
	}
	oneWord := len(all) <= maxPhoneticWord && !slices.ContainsFunc(all, func(c analysis.Span) bool { return !analysis.IsPhonetic(analysis.FirstRune(c.Of(text))) })
	return combine(p.partsOp(!oneWord), pairs...)
}

// phone asks for any spelling of a number, or for its groups.
func (p *parser) phone() Condition {
	text, spellings := p.item.text, p.item.phone.Spellings()
	var wholes, groups []Condition
	for _, digits := range spellings {
		wholes = append(wholes, p.has(digits, 1))
	}
	for tok := range p.Tokens(text) {
		if tok.Source && tok.Term != spellings[0] {
			groups = append(groups, p.has(tok.Term, 1))
		}
	}
	if len(groups) > 0 {
		onlySpaces := !strings.ContainsAny(text, "+(-") // such as two years
		wholes = append(wholes, combine(p.partsOp(onlySpaces), groups...))
	}
	return combine(Any, wholes...)
}

// prefix asks for every word that begins with a folded text.
func (p *parser) prefix(folded string) Condition {
	known := len(p.query.Terms)
	c := p.use(termKey{text: analysis.StartOf(folded), prefix: true}, 1)
	if term := &p.query.Terms[c.Term]; c.Term == known {
		term.Stems = p.StemsBeyond(term.Text)
	}
	return c
}
