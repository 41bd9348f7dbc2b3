package query

import (
	"strings"

	"github.com/sealdex/sealdex/internal/search/analysis"
)

// maxScans is the most terms of a query that each cost a scan of all an index's forms. Past it, a
// star at the start of a word is punctuation.
const maxScans = 32

func prefixOf(folded string) Term { return Term{Kind: Prefix, Text: analysis.StartOf(folded)} }

// pattern asks for a term that counts as one word, and has no form of its own.
func (p *parser) pattern(t Term) Condition {
	c := p.use(t, 1)
	p.addWord(Word{Term: c.Term})
	return c
}

// stars returns text without the star at either end. Two in a row are Markdown's, and stay.
func (p *parser) stars(text string) (inner string, before, after bool) {
	if p.Literal || !strings.Contains(text, "*") || strings.HasPrefix(text, "**") {
		return text, false, false
	}
	inner, before = strings.CutPrefix(strings.TrimRight(text, trailingMarks+")"), "*")
	after = strings.HasSuffix(inner, "*")
	return strings.TrimRight(inner, "*"), before, after
}

// substring asks for text that may begin inside a word, and with open may end inside one too. It
// reports false if the star has nothing to stand for, as in *.pdf.
func (p *parser) substring(text string, open bool) (Condition, bool) {
	var words []analysis.Token
	var joined strings.Builder
	for tok := range p.Tokens(text, analysis.Plain) {
		if tok.Word {
			words = append(words, tok)
			joined.WriteString(analysis.Folded(tok.Form))
		}
	}
	if len(words) == 0 || words[0].Start > 0 || isUnspaced(words[0].Term) || p.scans >= maxScans {
		return Condition{}, false
	}
	open = open && words[len(words)-1].End == len(text)
	whole := Term{Kind: Suffix, Text: joined.String()}
	if open {
		whole.Kind = Substring
	}
	if len(words) == 1 {
		return p.pattern(whole), true
	}
	first := len(p.query.Words)
	apart := p.phrase(text, words, true, open)
	return combine(Any, apart, p.alsoFor(first, p.use(whole, 1))), true
}

// The lengths of what people quote of a digest or a UUID.
const (
	shortHash      = 7 // as git prints it
	shortestDigest = 16
	wholeID        = 32 // a UUID
)

// hexFragment returns the term that finds the digests and UUIDs which have a chunk in them. An
// index has them only whole.
func (p *parser) hexFragment(chunk string) (Term, bool) {
	if len(chunk) < shortHash || p.Literal || p.scans >= maxScans || strings.Trim(chunk, "0123456789abcdefABCDEF-") != "" ||
		!strings.ContainsAny(chunk, "0123456789") || !strings.ContainsAny(chunk, "abcdefABCDEF") {
		return Term{}, false
	}
	digits := analysis.OpaqueSpelling(chunk)
	return Term{Kind: Substring, Text: digits, inDigest: true}, len(digits) >= shortHash && len(digits) < wholeID
}
