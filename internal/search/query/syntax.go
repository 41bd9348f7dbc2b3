package query

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sealdex/sealdex/internal/search/analysis"
)

// item is one thing that a query asks for, a bracket or an operator.
type item struct {
	kind              itemKind
	text              string
	required, negated bool
	field, tag        string // the name before its colon
	phone             *analysis.Phone
	meant             bool // a stop word here counts: see markStops
}

type itemKind uint8

const (
	bare itemKind = iota
	quoted
	opening
	closing
	and
	or
)

// quotes has the marks that phones and word processors put in place of the plain one, in any language.
const quotes = `"“”„‟＂«»‹›「」『』`

// maxBrackets is how deep brackets nest. Deeper ones are ignored.
const maxBrackets = 16

// readItems splits a query into items. What is not a whole operator is text: a quote that never
// closes, a dash that stands alone, an OR with nothing on one side. Brackets come out balanced.
func readItems(text string, o Options) []item {
	l := lexer{Options: o, text: text, items: make([]item, 0, 4)}
	if o.Literal {
		l.text = analysis.Unescape(text).Text
	}
	for {
		next := strings.IndexFunc(l.text[l.at:], func(r rune) bool { return !analysis.IsSpace(r) })
		if next < 0 {
			break
		}
		l.at += next
		l.read()
	}
	for l.depth > 0 {
		l.close()
	}
	if o.Literal {
		return l.items
	}
	return findOperators(l.items)
}

type lexer struct {
	Options
	text       string
	at         int
	items      []item
	depth      int // of brackets
	numbersEnd int // of the last run of numbers, which is read only once
}

func (l *lexer) read() {
	var it item
	if !l.Literal {
		l.readSign(&it)
		l.readName(&it)
	}
	switch {
	case it.tag == "" && l.readPhone(it):
	case !l.Literal && l.readQuoted(it):
	case !l.Literal && l.text[l.at] == '(':
		l.at++
		l.depth++
		if l.depth <= maxBrackets {
			it.kind = opening
			l.items = append(l.items, it)
		}
	default:
		l.readBare(it, l.bareEnd(l.at))
	}
}

// readSign reads a minus or a plus, but not those of --force or +1.
func (l *lexer) readSign(it *item) {
	sign, next := l.text[l.at], analysis.FirstRune(l.text[l.at+1:])
	if (sign == '-' || sign == '+' && !unicode.IsDigit(next)) && next != rune(sign) && !analysis.IsSpace(next) {
		it.negated, it.required = sign == '-', sign == '+'
		l.at++
	}
}

// readName reads the name of a field or a tag, and its colon.
func (l *lexer) readName(it *item) {
	rest := l.text[l.at:]
	begins := func(name string) bool {
		return name != "" && len(rest) > len(name) && rest[len(name)] == ':' && strings.EqualFold(rest[:len(name)], name) &&
			!analysis.IsSpace(analysis.FirstRune(rest[len(name)+1:]))
	}
	if i := slices.IndexFunc(l.Fields, begins); i >= 0 {
		it.field = l.Fields[i]
	} else if i := slices.IndexFunc(l.Tags, begins); i >= 0 {
		it.tag = l.Tags[i]
	} else {
		return
	}
	l.at += len(it.field) + len(it.tag) + len(":")
}

func (l *lexer) readPhone(it item) bool {
	if l.at < l.numbersEnd || !analysis.BeginsPhone(analysis.FirstRune(l.text[l.at:])) {
		return false
	}
	p, ok := analysis.ReadPhone(l.text, l.at)
	number := p.Of(l.text)
	if !l.Literal && strings.Count(number, "(") != strings.Count(number, ")") {
		return false // the bracket is the query's
	}
	l.numbersEnd = p.End
	if !ok {
		return false
	}
	end := l.bareEnd(p.End)
	// A minus takes no more than it does anywhere else.
	if strings.Trim(l.text[p.End:end], trailingMarks+")") != "" || it.negated && end != l.bareEnd(l.at) {
		return false
	}
	it.phone = new(p)
	l.readBare(it, end)
	return true
}

func (l *lexer) readQuoted(it item) bool {
	inside, end, ok := quotation(l.text[l.at:])
	if !ok {
		return false
	}
	l.at += end
	it.kind, it.text = quoted, inside
	if after, star := strings.CutPrefix(l.text[l.at:], "*"); star && !unicode.IsLetter(analysis.FirstRune(after)) {
		it.text += "*"
	}
	l.items = append(l.items, it)
	return true
}

// quotation reads the quotes that text begins with.
func quotation(text string) (inside string, end int, ok bool) {
	first, size := utf8.DecodeRuneInString(text)
	if !isQuote(first) {
		return "", 0, false
	}
	length := strings.IndexFunc(text[size:], isQuote)
	if length < 0 {
		return "", 0, false
	}
	end = size + length
	return text[size:end], end + utf8.RuneLen(analysis.FirstRune(text[end:])), true
}

// CloseQuote returns a query that is still being typed with its last quotation closed, if it is open.
func CloseQuote(text string) string {
	open := false
	for _, r := range text {
		open = open != isQuote(r)
	}
	if open {
		return text + `"`
	}
	return text
}

func isQuote(r rune) bool { return r == '"' || r >= utf8.RuneSelf && strings.ContainsRune(quotes, r) }

// bareEnd returns the place of the next white space or quotation, or where an operator touches a bracket.
func (l *lexer) bareEnd(from int) int {
	for i, r := range l.text[from:] {
		if analysis.IsSpace(r) || !l.Literal && l.dividesOperator(from, from+i) {
			return from + i
		}
		if !l.Literal && isQuote(r) {
			if _, _, ok := quotation(l.text[from+i:]); ok {
				return from + i
			}
		}
	}
	return len(l.text)
}

// dividesOperator reports whether at lies between an operator and a bracket, as in (a OR b)AND(c OR d).
func (l *lexer) dividesOperator(from, at int) bool {
	before, rest := l.text[from:at], l.text[at:]
	afterGroup := l.depth > 0 && strings.HasSuffix(before, ")")
	if !afterGroup && rest[0] != '(' {
		return false
	}
	return slices.ContainsFunc([]string{"AND", "OR", "NOT"}, func(operator string) bool {
		after, begins := strings.CutPrefix(rest, operator)
		return before == operator || afterGroup && begins && (strings.HasPrefix(after, "(") || analysis.IsSpace(analysis.FirstRune(after)))
	})
}

// trailingMarks may follow a word or a bracket and mean nothing.
const trailingMarks = ".,;:!?"

// readBare reads up to end. Brackets that end the text close groups, unless it opened them: main().
func (l *lexer) readBare(it item, end int) {
	it.text, l.at = l.text[l.at:end], end
	closed := 0
	for most := min(l.depth, strings.Count(it.text, ")")-strings.Count(it.text, "(")); closed < most; closed++ {
		before, ok := strings.CutSuffix(strings.TrimRight(it.text, trailingMarks), ")")
		if !ok {
			break
		}
		it.text = before
	}
	if it.text != "" {
		l.items = append(l.items, it)
	}
	for range closed {
		l.close()
	}
}

func (l *lexer) close() {
	if l.depth <= maxBrackets {
		l.items = append(l.items, item{kind: closing})
	}
	l.depth--
}

// isPlain reports whether the item is bare text with no sign or name.
func (it *item) isPlain() bool {
	return it.kind == bare && !it.negated && !it.required && it.field == "" && it.tag == ""
}

// findOperators tells AND, OR and NOT from words. It turns NOT into a minus, and AND into a plus on
// either side. Only "or" may be in lower case, as it may in Postgres.
func findOperators(items []item) []item {
	// Going backwards, what follows each item is already settled.
	first := len(items) // of those that are
	for i := len(items) - 1; i >= 0; i-- {
		it := items[i]
		if it.isPlain() && first < len(items) && items[first].kind != closing && items[first].kind < and {
			follows := i > 0 && items[i-1].kind != opening
			switch {
			case it.text == "NOT":
				items[first].negated = !items[first].negated
				continue
			case it.text == "AND" && follows:
				it.kind = and
			case strings.EqualFold(it.text, "or") && follows:
				it.kind = or
			}
		}
		first--
		items[first] = it
	}
	items = items[first:]

	var opened []int
	operand := 0 // where the latest one begins
	for i, it := range items {
		switch it.kind {
		case and:
			items[operand].required, items[i+1].required = true, true
		case opening:
			opened = append(opened, i)
		case closing:
			operand, opened = opened[len(opened)-1], opened[:len(opened)-1]
		default:
			operand = i
		}
	}
	return slices.DeleteFunc(items, func(it item) bool { return it.kind == and })
}
