package query

import (
	"slices"
	"strings"
	"unicode"

	"github.com/sealdex/sealdex/internal/search/analysis"
)

// shortQuery is the most items in a query whose every word was probably chosen.
const shortQuery = 4

// namesToo are stop words that may be a name even where any word would have a capital.
var namesToo = []string{"Will"}

// markStops finds the stop words that carry meaning, by their kind, their place and their capitals.
func (p *parser) markStops(items []item) {
	short := len(items) <= shortQuery
	shouted := !slices.ContainsFunc(items, func(it item) bool { return strings.ContainsFunc(it.text, unicode.IsLower) })
	for i := range items {
		it := &items[i]
		word := strings.TrimRight(it.text, trailingMarks)
		if it.kind != bare || word == "AND" || word == "OR" || word == "NOT" { // an operator that lacks its operand
			continue
		}
		stop := p.stopOf(word)
		if stop == analysis.NotStop {
			continue
		}
		opensSentence := i == 0 || strings.ContainsRune(".:!?", analysis.LastRune(items[i-1].text))
		switch {
		case stop == analysis.WeakStop && (short || p.AllWords): // server down
			it.meant = true
		case stop == analysis.FinalStop && (short || p.AllWords) && i == len(items)-1: // log in
			it.meant = true
		case p.Acronym(word) != "": // IT budget
			it.meant = short || !shouted
		case unicode.IsUpper(analysis.FirstRune(word)) && word != "I" && !shouted: // ask Will, vitamin A
			it.meant = short && (!opensSentence || slices.Contains(namesToo, strings.TrimRight(word, "'’s"))) || !opensSentence && !p.Literal
		}
	}
}

// stopOf is Stop by way of the Tokenizer's memo. It looks past the "'s" of "Will's".
func (p *parser) stopOf(word string) analysis.Stop {
	if _, stop, ok := p.PlainWord(word); ok {
		return stop
	}
	if before, _, ok := strings.Cut(strings.ReplaceAll(word, "’", "'"), "'s"); ok {
		word = before
	}
	return p.Stop(word)
}

// keepStop reports whether a stop word counts here, and notes when one is left out.
func (p *parser) keepStop() bool {
	keep := p.keepStops || p.negated || p.item.required || p.item.meant
	p.droppedStops = p.droppedStops || !keep
	return keep
}
