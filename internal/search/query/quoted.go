package query

import (
	"slices"
	"strings"

	"github.com/sealdex/sealdex/internal/search/analysis"
)

// maxPatternPhrase is the most words in a phrase that has a star.
const maxPatternPhrase = 32

// appendQuoted appends the condition of a quoted item, if it has any words. One word is sought as
// it is written, and several as a phrase of their stems.
func (p *parser) appendQuoted(dst []Condition) []Condition {
	text := strings.TrimSpace(p.item.text)
	var pairs []analysis.Token
	var mention string
	words := make([]analysis.Token, 0, 4)
	for tok := range p.Tokens(text, analysis.Plain) {
		switch {
		case tok.Word:
			words = append(words, tok)
		case isUnspaced(tok.Term) && !strings.HasSuffix(tok.Term, "."):
			pairs = append(pairs, tok) // far rarer than their characters, so they tell more
		case tok.Span == analysis.Span{End: len(text)} && strings.ContainsAny(tok.Term[:1], "@#"):
			mention = tok.Term
		}
	}
	if len(words) == 0 {
		return dst
	}
	last := words[len(words)-1]
	prefix := text[last.End:] == "*" && text[0] != '*' && !isUnspaced(last.Term)
	switch {
	case mention != "":
		return append(dst, p.pattern(Term{Text: mention}))
	case len(words) == 1 && prefix:
		return append(dst, p.pattern(prefixOf(analysis.Folded(last.Form))))
	case len(words) == 1:
		c := p.use(asWritten(last.Form), 1)
		p.addWord(Word{Term: c.Term, Form: last.Form, Quoted: true})
		return append(dst, c)
	}
	c := p.phrase(text, words, false, prefix)
	for _, pair := range pairs {
		c.Of = append(c.Of, p.weigh(Term{Text: pair.Term}, 1))
	}
	return append(dst, c)
}

func isUnspaced(term string) bool {
	return analysis.ClassOf(analysis.FirstRune(term)) == analysis.Unspaced
}

// phrase asks for two or more words of a text, side by side. The first may be only the end of a
// word, and the last only the start of one.
func (p *parser) phrase(text string, words []analysis.Token, suffix, prefix bool) Condition {
	if len(words) > maxPatternPhrase || p.scans >= maxScans {
		suffix, prefix = false, false
	} else if suffix || prefix {
		p.scans++
	}
	isStop := func(w analysis.Token) bool { return p.IsStop(w.Of(text)) }
	onlyStops := !slices.ContainsFunc(words, func(w analysis.Token) bool { return !isStop(w) })

	c := Condition{Op: HasPhrase, Term: len(p.query.Phrases), Of: make([]Condition, 0, len(words))}
	sought := Phrase{Terms: make([]int, 0, len(words)), shown: !p.negated}
	for i, w := range words {
		term, form, weight := Term{Text: w.Term}, w.Form, 1.0
		switch {
		case suffix && i == 0:
			term, form = Term{Kind: Suffix, Text: analysis.Folded(w.Form)}, ""
		case prefix && i == len(words)-1:
			term, form = prefixOf(analysis.Folded(w.Form)), ""
		case isStop(w) && !onlyStops:
			weight = 0
		}
		has := p.weigh(term, weight)
		if weight > 0 {
			p.addWord(Word{Term: has.Term, Form: form, Quoted: true, Stop: onlyStops})
		}
		c.Of, sought.Terms = append(c.Of, has), append(sought.Terms, has.Term)
	}
	p.query.Phrases = append(p.query.Phrases, sought)
	return c
}
