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
func (s *Scope) addOccurrences(u *union, term uint32, e *entry, members []member, whole bool, name string) {
	x, chosen := s.index, lookup{members: members}
	if whole && name == "" {
		u.addList(x.list(term))
		return
	}
	u.several = true
	inField := func(span uint32) bool { return name == "" || x.fieldOf(span).name == name }
	isChosen := func(cell uint32) bool {
		if cell > x.words {
			cell -= x.words
		}
		return chosen.has(cell)
	}
	// The list itself has the answer for a whole term in a document of one span.
	listSuffices := func(doc uint32) bool {
		first, end := x.spans(doc)
		return whole && end-first == 1
	}

	holding := u.markHolders(x, e, &chosen, whole)
	for c := x.list(term).cursor(); len(c.directory) > 0; {
		p := c.next()
		if !whole && x.firstLong <= p.chunk<<chunkBits {
			break
		}
		u.docs = p.appendDocs(u.docs[:0], holding)
		for _, doc := range u.docs {
			span, end := x.spans(doc)
			switch {
			case !s.contains(doc):
			case listSuffices(doc):
				if inField(span) {
					u.add(doc, p.tf)
				}
			case doc >= x.firstLong:
			case p.tf == 1 && name == "": // its one occurrence is the one that made it a holder
				u.add(doc, 1)
			default:
				for ; span < end; span++ {
					if !inField(span) {
						continue
					}
					for at, after := x.spanStarts.at(span), x.spanStarts.at(span+1); at < after; at++ {
						if isChosen(x.cells.at(at)) {
							u.add(doc, x.fieldOf(span).weight)
						}
					}
				}
			}
		}
	}
	if len(members) == 0 || whole && x.firstSpans.count == 0 {
		return
	}
	m, l := &members[0], locator{forward: &x.forward}
	for i := range m.sources + m.derived {
		at := x.positions.at(m.position + i)
		if (!m.partial || isChosen(x.cell(at))) && l.seek(at) && inField(l.span) && !listSuffices(l.doc) {
			u.add(l.doc, x.fieldOf(l.span).weight)
		}
	}
}

// markHolders returns the short documents that have one of the chosen words of a mixed term, in a
// set that lasts until the next call. For a whole term it returns nil.
func (u *union) markHolders(x *Index, e *entry, chosen *lookup, whole bool) *Set {
	if whole {
		return nil
	}
	words := slices.Grow(u.holding.words[:0], len(u.seen))[:len(u.seen)]
	clear(words)
	for word, first, rest := e.firstWord, e.holder, e.forms; len(rest) > 0; word++ {
		_, holders, after := e.nextForm(rest)
		for i := first; i < first+holders && chosen.has(word); i++ {
			doc := x.holders.at(i)
			if doc >= x.firstLong {
				break
			}
			words[doc/64] |= 1 << (doc % 64)
		}
		first, rest = first+holders, after
	}
	u.holding.words = words
	return &u.holding
}
