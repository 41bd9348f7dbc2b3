package query

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sealdex/sealdex/internal/search/analysis"
)

// appendItem appends a condition for each word or compound of a bare item. The conditions ask only
// for terms that a document with the same text would have, so a text always finds itself.
func (p *parser) appendItem(dst []Condition) []Condition {
	if p.item.phone != nil {
		return append(dst, p.phone())
	}
	text, suffix, prefix := p.stars(p.item.text)
	if suffix {
		c, ok := p.substring(text, prefix)
		if ok {
			return append(dst, c)
		}
	}
	if !p.Literal { // a literal query was decoded whole
		text = analysis.Unescape(text).Text
	}
	for chunk := analysis.NextChunk(text, 0); chunk.Start < chunk.End; chunk = analysis.NextChunk(text, chunk.End) {
		dst = p.appendChunk(dst, chunk.Of(text), prefix && chunk.End == len(text))
	}
	return dst
}

func (p *parser) appendChunk(dst []Condition, chunk string, prefix bool) []Condition {
	start, firstWord := len(dst), len(p.query.Words)
	tok, stop, plain := p.PlainWord(chunk)
	switch {
	case !plain || prefix || p.seeksParts(tok.Form):
		dst = p.appendCompounds(dst, analysis.Normalise(chunk).Text, prefix)
	case stop == analysis.NotStop || p.keepStop():
		dst = append(dst, p.has(tok.Term, 1))
		p.addWord(Word{Term: dst[start].Term, Form: tok.Form, Typos: p.mayHaveTypos(chunk), Stop: stop != analysis.NotStop})
	}
	if fragment, ok := p.hexFragment(chunk); ok && len(dst) == start+1 {
		if prefix {
			fragment = prefixOf(fragment.Text)
		}
		dst[start] = combine(Any, dst[start], p.alsoFor(firstWord, p.use(fragment, 1)))
	}
	return dst
}

func (p *parser) appendCompounds(dst []Condition, text string, prefix bool) []Condition {
	start, opaque := len(dst), false
	for compound := range p.Compounds(text) {
		first := compound[0]
		word := first.Of(text)
		prefix := prefix && compound[len(compound)-1].End == len(text)
		mention, length := analysis.Mention(text, compound, 0)
		switch {
		case first.Class == analysis.Unspaced:
			if signed, _ := analysis.SignedRun(text, first.Span); signed != "" && !p.Literal {
				dst = append(dst, combine(All, p.has(signed, 1), p.run(word, true)))
			} else if !isParticle(text, first.Span) || len(dst) == start {
				dst = append(dst, p.run(word, false))
			}
		case first.Class == analysis.Emoji:
			dst = append(dst, p.pattern(Term{Text: analysis.EmojiTerm(word)}))
		case first.Class == analysis.Opaque && prefix:
			dst, opaque = append(dst, p.pattern(prefixOf(analysis.OpaqueSpelling(word)))), true
		case first.Class == analysis.Opaque:
			dst, opaque = append(dst, p.pattern(Term{Text: p.Term(analysis.OpaqueSpelling(word))})), true
		case mention != "" && !p.Literal && length == len(compound) && prefix:
			dst = append(dst, p.pattern(prefixOf(analysis.Folded(mention))))
		case mention != "" && !p.Literal && length == len(compound):
			dst = append(dst, p.pattern(Term{Text: mention}))
		case len(compound) > 1:
			dst = append(dst, p.compound(text, compound, prefix))
		case prefix:
			dst = append(dst, p.pattern(prefixOf(analysis.Fold(word))))
		case !p.IsStop(word) || p.keepStop():
			dst = append(dst, p.word(text, first, 1, true))
		}
	}
	if opaque { // it joins no compound, but a link or a path that has one is still one thing
		return append(dst[:start], combine(p.partsOp(false), dst[start:]...))
	}
	return dst
}

// lenient reports whether one part may stand for something that could as well be several words.
func (p *parser) lenient() bool { return !p.AllWords && !p.negated && !p.item.required }

// partsOp is how the parts of a name combine. A literal query is a passage and not a request for
// each name in it, so there one part is enough.
func (p *parser) partsOp(severalWords bool) Op {
	if p.lenient() && (severalWords || p.Literal) {
		return Any
	}
	return All
}

// mayHaveTypos reports whether a word is of letters alone, and is no identifier or acronym.
func (p *parser) mayHaveTypos(word string) bool {
	_, size := utf8.DecodeRuneInString(word)
	shouted := len(word) > maxAcronym && !strings.ContainsFunc(word, unicode.IsLower)
	return !strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsMark(r) }) &&
		(shouted || !strings.ContainsFunc(word[size:], unicode.IsUpper))
}

const maxAcronym = 5

// maxPartsQuery is the most items in a query whose words are also sought inside compounds.
const maxPartsQuery = 8

func (p *parser) seeksParts(word string) bool {
	return !p.negated && p.size <= maxPartsQuery && p.scans < maxScans && p.HasCompounds(analysis.Folded(word))
}

// word asks for a word under any of its terms or, when it is an identifier or a version, for its
// pieces. One that stands alone may also be corrected, or be found as a part of a compound.
func (p *parser) word(text string, w analysis.Word, weight float64, alone bool) Condition {
	word := w.Of(text)
	form, stop := analysis.Form(word), p.IsStop(word)
	variants := p.Variants(nil, word)
	var ways []Condition
	for _, term := range variants {
		ways = append(ways, p.has(term, weight/float64(len(variants))))
	}
	if acronym := p.Acronym(word); acronym != "" && weight > 0 {
		ways = append(ways, p.has(acronym, weight))
	}
	if w.Escaped {
		ways = append(ways, p.has(p.Term(analysis.Fold(word[1:])), weight))
	}
	if alone && !stop && p.seeksParts(form) {
		if part, ok := asPart(p.Analyzer, analysis.Folded(form)); ok {
			ways = append(ways, p.use(part, weight/2))
		}
	}
	if weight > 0 {
		typed := Word{Term: ways[0].Term, Form: form, Typos: alone && p.mayHaveTypos(word), Stop: stop}
		for _, way := range ways[1:] {
			typed.Also = append(typed.Also, way.Term)
		}
		p.addWord(typed)
	}
	if spelt := analysis.MeaningfulPieces(text, w.Span); len(spelt) > 0 && p.partsOp(false) == All {
		pieces := make([]Condition, len(spelt))
		for i, piece := range spelt {
			pieces[i] = p.has(p.Term(piece), weight/float64(len(spelt)))
		}
		ways = append(ways, combine(All, pieces...))
	}
	return combine(Any, ways...)
}

// compound asks for the words run together, or for them all.
func (p *parser) compound(text string, compound []analysis.Word, prefix bool) Condition {
	joined := analysis.RunTogether(text, compound)
	term := Term{Text: p.Term(joined)}
	if prefix {
		term = prefixOf(joined)
	}
	whole := p.use(term, 1)
	for len(compound) > 2 && slices.Contains(linkOpenings, strings.ToLower(compound[0].Of(text))) {
		compound = compound[1:]
	}
	op := p.partsOp(!prefix && p.isProse(text, compound))
	onlyStops := !slices.ContainsFunc(compound, func(w analysis.Word) bool { return !p.IsStop(w.Of(text)) })
	firstWord := len(p.query.Words)
	var parts []Condition
	for i, w := range compound {
		switch {
		case prefix && i == len(compound)-1:
			parts = append(parts, p.pattern(prefixOf(analysis.Fold(w.Of(text)))))
		case !p.IsStop(w.Of(text)):
			parts = append(parts, p.word(text, w, 1, false))
		case onlyStops && (!p.Literal || op == All):
			op = All
			parts = append(parts, p.word(text, w, 1, false))
		case op == All && !p.elided(compound, i):
			parts = append(parts, p.word(text, w, 0, false))
		}
	}
	if len(parts) == 0 {
		p.addWord(Word{Term: whole.Term})
		return whole
	}
	return combine(Any, p.alsoFor(firstWord, whole), combine(op, parts...))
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

// phone asks for any spelling of a number, or for its groups.
func (p *parser) phone() Condition {
	text, spellings := p.item.text, p.item.phone.Spellings()
	firstWord := len(p.query.Words)
	var groups, wholes []Condition
	for tok := range p.Tokens(text, analysis.Plain) {
		if tok.Word && tok.Term != spellings[0] {
			groups = append(groups, p.pattern(Term{Text: tok.Term}))
		}
	}
	for i, digits := range spellings {
		if i == 0 && len(groups) == 0 {
			wholes = append(wholes, p.pattern(Term{Text: digits}))
		} else {
			wholes = append(wholes, p.alsoFor(firstWord, p.has(digits, 1)))
		}
	}
	if !p.Literal && text == spellings[0] && len(text) < shortestDigest { // one short hash in 27 has no letter
		inDigest := Term{Kind: Written, Text: text, inDigest: true}
		if len(text) > shortHash && p.scans < maxScans { // and one UUID in 280 none in its last group
			inDigest.Kind = Substring
		}
		wholes = append(wholes, p.alsoFor(firstWord, p.use(inDigest, 1)))
	}
	if len(groups) > 0 {
		onlySpaces := !strings.ContainsAny(text, "+(-") // such as two years
		wholes = append(wholes, combine(p.partsOp(onlySpaces), groups...))
	}
	return combine(Any, wholes...)
}
