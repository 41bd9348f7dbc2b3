package postings

import (
	"cmp"
	"slices"
)

// resolveGroup is resolve for a term that has no list of its own: a prefix, some forms, or a term
// in one field.
func (s *Scope) resolveGroup(t *Term, members []member) (l lookup) {
	x := s.index
	var e entry
	u := borrowUnion(x.n)
	switch {
	case t.Forms != nil:
		for chosen := x.wordsOf(t.Forms); len(chosen) > 0; {
			term, first := chosen[0].term, len(members)
			e.read(x.record(term))
			for ; len(chosen) > 0 && chosen[0].term == term; chosen = chosen[1:] {
				members = append(members, e.some(chosen[0].word, 1))
			}
			if len(members)-first == int(e.words) {
				members = append(members[:first], e.member)
			}
			s.addOccurrences(u, term, &e, members[first:], e.isAll(members[first]), t.Field)
		}
	case t.FormPrefix:
		terms := x.termsOfPrefix(t.Text)
		members = slices.Grow(members, len(terms))
		for _, term := range terms {
			e.read(x.record(term))
			var firstWord, words uint32
			for word, form := range e.eachForm { // they are in order, so those chosen are consecutive
				if len(form) > 0 && hasPrefix(form, t.Text) {
					firstWord, words = cmp.Or(firstWord, word), words+1
				}
			}
			if words > 0 {
				members = append(members, e.some(firstWord, words))
				s.addOccurrences(u, term, &e, members[len(members)-1:], e.isAll(members[len(members)-1]), t.Field)
			}
		}
	default:
		if term, ok := x.find(t.Text); ok {
			e.read(x.record(term))
			if e.words > 0 {
				members = append(members, e.member)
			}
			s.addOccurrences(u, term, &e, members, true, t.Field)
		}
	}
	l.list, l.members = u.list(), members
	return l
}

// isAll reports whether a member has every occurrence of the entry's term.
func (e *entry) isAll(m member) bool { return !m.partial && !e.unwritten }

// some returns the member for some consecutive words of the entry.
func (e *entry) some(firstWord, words uint32) member {
	m := e.member
	m.firstWord, m.words, m.partial = firstWord, words, words < e.words
	return m
}

type termWord struct{ term, word uint32 }

// wordsOf returns the words of those forms that the index has, in order and once each.
func (x *Index) wordsOf(forms []Form) (words []termWord) {
	var e entry
	for _, f := range forms {
		if term, ok := x.find(f.Term); ok {
			e.read(x.record(term))
			if word, _, _ := e.find(f.Written); word != 0 {
				words = append(words, termWord{term, word})
			}
		}
	}
	slices.SortFunc(words, func(a, b termWord) int { return cmp.Compare(a.word, b.word) })
	return slices.Compact(words)
}

// addOccurrences adds to u the occurrences of some words of one term, or if whole then those with
// no form too, in a field if one is named.
func (s *Scope) addOccurrences(u *union, term uint32, e *entry, members []member, whole bool, field string) {
	list, c := s.index.list(term), choice{s.index, lookup{members: members}, field}
	switch {
	case !whole:
		s.addSomeForms(u, list, e, &c)
	case field != "":
		s.addInField(u, list, &c)
	default:
		u.addList(list)
	}
}

// addInField adds a whole term's occurrences in one field.
func (s *Scope) addInField(u *union, list List, c *choice) {
	x := s.index
	u.several = true
	for p := range list.planes {
		for doc := range p.each {
			switch span, end := x.spans(doc); {
			case !s.contains(doc):
			case end-span != 1:
				u.add(doc, c.frequency(doc))
			case x.fieldOf(span).name == c.field:
				u.add(doc, p.tf)
			}
		}
	}
}

// addSomeForms adds the occurrences of some of a mixed term's words. The holders say which documents
// have those, and the list how often a document has any. That settles a document which has the term
// once, or in none of its other forms, so few have to be read.
func (s *Scope) addSomeForms(u *union, list List, e *entry, c *choice) {
	// Marking a document costs about this much less than reading one.
	const marksPerRead = 16
	x := s.index
	chosen, others := 0, 0
	for word, docs := range e.eachHolders {
		if c.words.has(word) {
			chosen += int(docs.end - docs.first)
		} else {
			others += int(docs.end - docs.first)
		}
	}
	listSuffices := c.field == "" && !e.unwritten && others < marksPerRead*chosen
	u.several = true
	u.chosen.reset(x.n)
	u.others.reset(x.n)
	for word, docs := range e.eachHolders {
		if c.words.has(word) {
			x.markHolders(&u.chosen, docs)
		} else if listSuffices {
			x.markHolders(&u.others, docs)
		}
	}
	for p := range list.planes {
		u.docs = p.appendDocs(u.docs[:0], &u.chosen)
		for _, doc := range u.docs {
			switch {
			case p.tf == 1 && c.field == "" || listSuffices && !u.others.Contains(doc):
				u.add(doc, p.tf)
			case p.tf == 2 && listSuffices: // once in another form, and so once in these
				u.add(doc, 1)
			case s.contains(doc):
				u.add(doc, c.frequency(doc))
			}
		}
	}
}

// holders is where the documents of one form are, among those of all.
type holders struct{ first, end uint32 }

// eachHolders yields each word of a mixed term, and where its documents are.
func (e *entry) eachHolders(yield func(word uint32, docs holders) bool) {
	for word, first, rest := e.firstWord, e.holder, e.forms; len(rest) > 0; word++ {
		_, count, after := e.nextForm(rest)
		if !yield(word, holders{first, first + count}) {
			return
		}
		first, rest = first+count, after
	}
}

// markHolders adds a form's documents to a set, and does not keep its count.
func (x *Index) markHolders(set *Set, docs holders) {
	words := set.words
	for doc := range x.holders.values(docs.first, docs.end) {
		if int(doc/64) < len(words) {
			words[doc/64] |= 1 << (doc % 64)
		}
	}
}

// A choice is some words of one term, in a field if one is named.
type choice struct {
	index *Index
	words lookup
	field string
}

// frequency reads a document, and returns how often it has the words, by the weights of their fields.
func (c *choice) frequency(doc uint32) (tf uint32) {
	x := c.index
	for span, end := x.spans(doc); span < end && len(c.words.members) > 0; span++ {
		field := x.fieldOf(span)
		if c.field != "" && field.name != c.field {
			continue
		}
		first, after := x.spanStarts.at(span), x.spanStarts.at(span+1)
		if doc < x.firstLong {
			tf += field.weight * c.countInCells(first, after)
			continue
		}
		m := &c.words.members[0]
		tf += field.weight * c.countInPositions(m.position, m.position+m.sources, first, after)
		tf += field.weight * c.countInPositions(m.position+m.sources, m.position+m.sources+m.derived, first, after)
	}
	return tf
}

func (c *choice) countInCells(first, end uint32) (count uint32) {
	// Most cells are of other terms, and fail the first test.
	words, last := c.index.words, c.words.members[len(c.words.members)-1]
	least := c.words.members[0].firstWord
	width := last.firstWord + last.words - least
	for cell := range c.index.cells.values(first, end) {
		if (cell-least < width || cell-words-least < width) && c.has(cell) {
			count++
		}
	}
	return count
}

// countInPositions counts the words among some of the term's positions, within a range of cells.
func (c *choice) countInPositions(first, end, firstCell, endCell uint32) (count uint32) {
	x, m := c.index, c.words.members[0]
	for at := range x.positions.values(x.positions.search(first, end, firstCell), end) {
		switch {
		case at >= endCell:
			return count
		case !m.partial:
			count++
		case len(c.words.members) == 1: // as for a prefix. The forms come in no order that a branch could predict.
			cell := x.cells.at(at)
			count += uint32((uint64(min(cell-m.firstWord, cell-x.words-m.firstWord)) - uint64(m.words)) >> 63)
		case c.has(x.cells.at(at)):
			count++
		}
	}
	return count
}

func (c *choice) has(cell uint32) bool {
	if cell > c.index.words {
		cell -= c.index.words
	}
	return c.words.has(cell)
}
