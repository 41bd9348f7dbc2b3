package query

import (
	"cmp"
	"slices"

	"github.com/sealdex/sealdex/internal/search/analysis"
)

// Parse reads a query. No text is a syntax error. The Query does not refer to the Tokenizer.
//
// As in Postgres, OR divides a query, or a group in brackets, into alternatives. Within one:
//
//   - a minus or NOT excludes, and a tag narrows;
//   - a phrase, a field, and what has a plus or stands beside AND are required;
//   - the bare words are all required under AllWords. Otherwise one of them is, unless something
//     else in the text is required, beside which they only add to the score.
func Parse(t *analysis.Tokenizer, text string, o Options) Query {
	if q, ok := parsePlain(t, text, o); ok {
		return q
	}
	return parse(t, text, o)
}

func parse(t *analysis.Tokenizer, text string, o Options) Query {
	items := readItems(text, o)
	p := parser{Tokenizer: t, Options: o}
	p.markStops(items)
	q := p.readQuery(items)
	if p.droppedStops && len(q.Words) == 0 {
		p = parser{Tokenizer: t, Options: o, keepStops: true}
		q = p.readQuery(items)
	}
	return q
}

type parser struct {
	*analysis.Tokenizer
	Options
	query  Query
	places map[Term]int // in query.Terms, of each later term without its weight
	scans  int          // terms that cost a scan of the index's forms

	items []item // still to be read
	size  int    // items in all
	item  item   // the one being read
	scope

	keepStops    bool // the query has nothing else
	droppedStops bool
}

// scope is what an item takes from its own sign and name, and from those of the brackets around it.
type scope struct {
	negated    bool
	field, tag string
}

func (p *parser) readQuery(items []item) Query {
	p.items, p.size = items, len(items)
	const usualWords = 4 // of a phrase, which is one item
	size := max(len(items), usualWords)
	p.query.Terms, p.query.Words = make([]Term, 0, size), make([]Word, 0, size)
	where, ok := p.either(p.alternatives(scope{}))
	q := p.query
	q.Strict = q.Strict || p.AllWords
	if ok && !where.isAnyOf(q.Terms) {
		q.Where = new(where)
	}
	return q
}

// alternative is what the items between two ORs ask for.
type alternative struct {
	bare, required []Condition
	narrowing      []Condition // minuses and tags, which do not stand in for a bare word
}

// alternatives reads to the end of the query, or past the bracket that closes a group.
func (p *parser) alternatives(outer scope) []alternative {
	all := make([]alternative, 1)
	for len(p.items) > 0 {
		it := p.items[0]
		p.items = p.items[1:]
		switch it.kind {
		case closing:
			return all
		case or:
			all = append(all, alternative{})
		default:
			p.read(&all[len(all)-1], it, outer)
		}
	}
	return all
}

// read adds an item, or the group that it opens, to an alternative.
func (p *parser) read(into *alternative, it item, outer scope) {
	p.item, p.scope = it, scope{outer.negated || it.negated, cmp.Or(it.field, outer.field), cmp.Or(it.tag, outer.tag)}
	required := it.required || it.field != ""
	var clauses []Condition
	switch {
	case it.kind != opening && p.tag != "":
		clauses = []Condition{{Op: HasTag, Term: len(p.query.Tags)}}
		p.query.Tags = append(p.query.Tags, Tag{p.tag, it.text})
	case it.kind == bare && !required && !it.negated:
		into.bare = p.appendItem(into.bare)
		return
	case it.kind == bare:
		clauses = p.appendItem(nil)
	case it.kind == quoted:
		clauses, required = p.appendQuoted(nil), true
	default:
		group := p.alternatives(p.scope)
		if len(group) == 1 && !required && !it.negated { // brackets as prose has them
			into.bare = append(into.bare, group[0].bare...)
			into.required = append(into.required, group[0].required...)
			into.narrowing = append(into.narrowing, group[0].narrowing...)
			return
		}
		if c, ok := p.either(group); ok {
			clauses = []Condition{c}
		}
	}
	switch {
	case len(clauses) == 0:
		return
	case it.negated:
		into.narrowing = append(into.narrowing, Condition{Op: Not, Of: []Condition{combine(All, clauses...)}})
	case onlyNarrows(clauses[0]):
		into.narrowing = append(into.narrowing, clauses...)
	case required:
		into.required = append(into.required, clauses...)
	default:
		into.bare = append(into.bare, clauses...)
		return
	}
	p.query.Strict = true
}

// onlyNarrows reports whether c has nothing but tags and minuses, as (from:ana OR from:bo) has.
func onlyNarrows(c Condition) bool {
	if c.Op == All || c.Op == Any {
		return !slices.ContainsFunc(c.Of, func(operand Condition) bool { return !onlyNarrows(operand) })
	}
	return c.Op == HasTag || c.Op == Not
}

// either returns the condition that one of the alternatives holds, if any asks for something.
func (p *parser) either(alternatives []alternative) (Condition, bool) {
	conditions := make([]Condition, 0, 2)
	for _, a := range alternatives {
		all := a.required
		switch {
		case p.AllWords:
			all = append(all, a.bare...)
		case len(a.bare) > 0 && len(a.required) == 0:
			all = append(all, combine(Any, a.bare...))
		}
		all = append(all, a.narrowing...)
		if len(all) > 0 {
			conditions = append(conditions, combine(All, all...))
		}
	}
	return combine(Any, conditions...), len(conditions) > 0
}

// has adds weight to a stem and returns the condition that a record has it.
func (p *parser) has(stem string, weight float64) Condition { return p.use(Term{Text: stem}, weight) }

// use adds weight to a term, and has it highlighted unless it is part of a phrase.
func (p *parser) use(t Term, weight float64) Condition {
	c := p.weigh(t, weight)
	if weight > 0 && !p.negated {
		p.query.Terms[c.Term].shown = true
	}
	return c
}

func (p *parser) weigh(t Term, weight float64) Condition {
	t.Field = p.field
	place, known := p.placeOf(t)
	if !known {
		p.query.Terms = append(p.query.Terms, t)
		if t.Kind == Suffix || t.Kind == Substring {
			p.scans++
		}
	}
	if !p.negated {
		p.query.Terms[place].Weight += weight
	}
	return Condition{Op: Has, Term: place}
}

// placeOf returns the place of a term in the query, or else the one that it must be given. The
// first few are searched in turn, since a map would cost a short query more than all its parsing.
func (p *parser) placeOf(t Term) (place int, known bool) {
	const searched = 8
	terms := p.query.Terms
	for i, other := range terms[:min(len(terms), searched)] {
		other.Weight, other.shown = 0, false
		if other == t {
			return i, true
		}
	}
	if place, known := p.places[t]; known {
		return place, true
	}
	if len(terms) >= searched {
		if p.places == nil {
			p.places = map[Term]int{}
		}
		p.places[t] = len(terms)
	}
	return len(terms), false
}

// addWord notes a word that scores.
func (p *parser) addWord(w Word) {
	if !p.negated {
		p.query.Words = append(p.query.Words, w)
	}
}

// alsoFor notes that a term stands for each word from the given one on.
func (p *parser) alsoFor(firstWord int, c Condition) Condition {
	for i := firstWord; i < len(p.query.Words); i++ {
		p.query.Words[i].Also = append(p.query.Words[i].Also, c.Term)
	}
	return c
}
