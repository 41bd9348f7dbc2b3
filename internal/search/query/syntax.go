package query

import (
	"strings"
	"unicode/utf8"

	"github.com/sealdex/sealdex/internal/search/analysis"
)

// item is one thing that a query asks for, or the operator "or".
type item struct {
	text                        string
	or, negated, quoted, prefix bool
	phone                       *analysis.Phone
}

// quotes includes the marks that phones and word processors put in place of the plain one.
const quotes = `"“”„＂`

// readItems splits a query at its operators. What is not a whole operator is text: a quote that
// never closes, a dash that stands alone, an "or" with nothing on one side.
func readItems(text string, literal bool) []item {
	items := make([]item, 0, 4)
	for text != "" {
		before, quoted, after, found := cutPhrase(text)
		if literal || !found {
			items = appendBare(items, text, literal)
			break
		}
		items = appendBare(items, before, false)
		negated := strings.HasSuffix(before, "-") && len(items) > 0 && items[len(items)-1].text == "-"
		items = append(items, item{text: quoted, quoted: true, negated: negated})
		text = after
	}
	for i := 1; i < len(items)-1 && !literal; i++ {
		it := &items[i]
		it.or = !it.quoted && !it.negated && !it.prefix && !items[i-1].or && strings.EqualFold(it.text, "or")
	}
	return items
}

func cutPhrase(text string) (before, quoted, after string, found bool) {
	before, rest, found := cutQuote(text)
	if found {
		quoted, after, found = cutQuote(rest)
	}
	return before, quoted, after, found
}

func cutQuote(text string) (before, after string, found bool) {
	if i := strings.IndexAny(text, quotes); i >= 0 {
		return text[:i], text[i+utf8.RuneLen(analysis.FirstRune(text[i:])):], true
	}
	return text, "", false
}

func appendBare(items []item, text string, literal bool) []item {
	numbersEnd := 0 // of the last run of numbers, which is read only once
	for chunk := analysis.NextChunk(text, 0); chunk.Start < chunk.End; chunk = analysis.NextChunk(text, chunk.End) {
		it := item{text: chunk.Of(text)}
		if !literal && len(it.text) > 1 && it.text[0] == '-' && it.text[1] != '-' {
			it.negated, it.text = true, it.text[1:]
		}
		if start := chunk.End - len(it.text); start >= numbersEnd && analysis.BeginsPhone(analysis.FirstRune(it.text)) {
			p, ok := analysis.ReadPhone(text, start)
			numbersEnd = p.End
			if ok {
				rest := analysis.NextChunk(text, p.End)
				if rest.Start > p.End {
					rest = analysis.Span{Start: p.End, End: p.End}
				}
				// A minus takes one chunk, as it does everywhere else.
				if analysis.TrimMarks(rest.Of(text)) == "" && (!it.negated || rest.End == chunk.End) {
					it.phone, it.text, chunk.End = new(p), text[start:rest.End], rest.End
				}
			}
		}
		inner := analysis.TrimMarks(it.text)
		it.prefix = !literal && strings.HasSuffix(inner, "*") && inner[0] != '*' // *this* is emphasis
		items = append(items, it)
	}
	return items
}
