package query

import (
	"slices"

	"github.com/sealdex/sealdex/internal/search/analysis"
)

// Parse reads a query. No text is a syntax error. The Query does not refer to the Tokenizer.
//
// As in Postgres, "or" divides a query into alternatives. Within one, every phrase is required and
// every minus excludes. Its bare words are all required under AllWords; otherwise one of them is,
// unless there is a phrase, beside which they only add to the score.
func Parse(t *analysis.Tokenizer, text string, o Options) Query {
	items := readItems(text, o.Literal)
	p := parser{Tokenizer: t, Options: o}
	q := p.parse(items)
	if p.droppedStops && !slices.ContainsFunc(q.Terms, func(term Term) bool { return term.Weight > 0 }) {
		p = parser{Tokenizer: t, Options: o, keepStops: true}
		q = p.parse(items)
	}
	return q
}

type parser struct {
	*analysis.Tokenizer
	Options
	query  Query
	places map[termKey]int // in query.Terms

	keepStops    bool // the query has nothing else
	droppedStops bool
	item         item // the one being read
}

type termKey struct {
	text   string
	prefix bool
}

func (p *parser) parse(items []item) Query {
	p.query.Terms, p.places = make([]Term, 0, len(items)), map[termKey]int{}
	var alternatives []Condition
	for len(items) > 0 {
		end := slices.IndexFunc(items, func(it item) bool { return it.or })
		if end < 0 {
			end = len(items)
		}
		c, ok := p.alternative(items[:end])
		if ok {
			alternatives = append(alternatives, c)
		}
		items = items[min(end+1, len(items)):]
	}
	q := p.query
	q.Strict = q.Strict || p.AllWords
	if where := combine(Any, alternatives...); !where.isAnyTerm() || p.hasOptionalTerms(where) {
		q.exact, q.Verify = new(where), len(q.phrases) > 0
		q.Where = q.exact
		if q.Verify {
			q.Where = new(where.withoutPhrases())
		}
	}
	return q
}

// hasOptionalTerms reports whether the query has terms that a condition of any term leaves out.
func (p *parser) hasOptionalTerms(where Condition) bool {
	if where.Op == Has {
		return len(p.query.Terms) > 1
	}
	named := make([]bool, len(p.query.Terms))
	for _, c := range where.Of {
		named[c.Term] = true
	}
	return slices.Contains(named, false)
}

// alternative returns the condition of the items between two "or"s, if they ask for anything.
func (p *parser) alternative(items []item) (Condition, bool) {
	bare := make([]Condition, 0, len(items))
	var required []Condition
	quoted := false
	for _, it := range items {
		p.item = it
		var clauses []Condition
		switch {
		case p.item.quoted:
			clauses = p.appendPhrase(nil)
		case p.item.negated:
			clauses = p.appendItem(nil)
		default:
			bare = p.appendItem(bare)
		}
		if len(clauses) == 0 {
			continue
		}
		p.query.Strict = true
		if p.item.negated {
			required = append(required, Condition{Op: Not, Of: []Condition{combine(All, clauses...)}})
		} else {
			required, quoted = append(required, clauses...), true
		}
	}
	switch {
	case p.AllWords:
		required = append(required, bare...)
	case len(bare) > 0 && !quoted:
		required = append(required, combine(Any, bare...))
	}
	return combine(All, required...), len(required) > 0
}

// has adds weight to a term and returns the condition that a record has it.
func (p *parser) has(text string, weight float64) Condition {
	return p.use(termKey{text: text}, weight)
}

func (p *parser) use(key termKey, weight float64) Condition {
	place, known := p.places[key]
	if !known {
		place = len(p.query.Terms)
		p.places[key], p.query.Terms = place, append(p.query.Terms, Term{Text: key.text, Prefix: key.prefix})
	}
	if term := &p.query.Terms[place]; !p.item.negated {
		term.Weight += weight
		term.shown = term.shown || weight > 0 && !p.item.quoted
	}
	return Condition{Op: Has, Term: place}
}

// appendPhrase appends the condition of a quoted item, if it has any words.
func (p *parser) appendPhrase(dst []Condition) []Condition {
	text := p.item.text
	var words, grams []analysis.Token
	for tok := range p.Tokens(text) {
		if tok.Source {
			words = append(words, tok)
		} else if analysis.ClassOf(analysis.FirstRune(tok.Term)) == analysis.Unspaced {
			grams = append(grams, tok) // far rarer than its characters, so fewer records need opening
		}
	}
	isStop := func(w analysis.Token) bool { return p.IsStop(w.Of(text)) }
	onlyStops := !slices.ContainsFunc(words, func(w analysis.Token) bool { return !isStop(w) })

	c := Condition{Op: hasPhrase, Term: len(p.query.phrases)}
	sought := phrase{pairs: analysis.PairsOf(words), shown: !p.item.negated}
	for _, w := range words {
		weight := 1.0
		if isStop(w) && !onlyStops {
			weight = 0
		}
		has := p.has(w.Term, weight)
		c.Of, sought.terms = append(c.Of, has), append(sought.terms, has.Term)
	}
	switch len(words) {
	case 0:
		return dst
	case 1:
		term := &p.query.Terms[sought.terms[0]]
		term.shown = term.shown || sought.shown
		return append(dst, c.Of[0])
	}
	for _, twoCharacters := range grams {
		c.Of = append(c.Of, p.has(twoCharacters.Term, 1))
	}
	p.query.phrases = append(p.query.phrases, sought)
	return append(dst, c)
}
