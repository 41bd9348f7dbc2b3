package query

import (
	"slices"

	"github.com/sealdex/sealdex/internal/search/analysis"
)

// maxPhoneticWord is the most characters of katakana or Thai that are taken for one word.
const maxPhoneticWord = 10

// run asks for unspaced text by its pairs of characters. A pair of ideographs is often a word, so
// any will do; a pair of phonetic characters is only a syllable or two. A name needs them all.
func (p *parser) run(run string, name bool) Condition {
	all := slices.Collect(analysis.Characters(run, analysis.Span{End: len(run)}))
	if len(all) == 1 {
		return p.pattern(Term{Text: analysis.Gram(run)})
	}
	oneWord := len(all) <= maxPhoneticWord &&
		!slices.ContainsFunc(all, func(c analysis.Span) bool { return !analysis.IsPhonetic(analysis.FirstRune(c.Of(run))) })
	op := p.partsOp(!oneWord && !name)

	// The pairs in a Korean particle add to the score, but another particle will do as well.
	noun, _ := analysis.CutParticle(run, 2)
	first := len(p.query.Words)
	var pairs []Condition
	for i := range len(all) - 1 {
		term := analysis.Gram(run[all[i].Start:all[i+1].End])
		if all[i+1].End <= len(noun) {
			pairs = append(pairs, p.pattern(Term{Text: term}))
		} else if c := p.has(term, 1); op == Any {
			pairs = append(pairs, c)
		}
	}
	c := combine(op, pairs...)
	if short := analysis.ShortNoun(run); short != "" {
		c = combine(Any, c, p.alsoFor(first, p.has(short, 1)))
	}
	return c
}

// isParticle reports whether a run is only the Korean particle of the word before it, as in "API를".
func isParticle(text string, run analysis.Span) bool {
	noun, found := analysis.CutParticle(run.Of(text), 0)
	return found && noun == "" && run.Start > 0
}
