package postings

import (
	"cmp"
	"slices"
	"sort"
)

// A lookup is what a term of a query comes to in one index.
type lookup struct {
	list    List     // that of a group is made for the occasion, and may lack ineligible documents
	members []member // the words that it stands for, in order

	written       uint32 // the word that earns the bonus for its form, or 0
	writtenIn     member // that word's term
	alwaysWritten bool   // so there is no need to look
}

func (l *lookup) has(word uint32) bool {
	if len(l.members) == 1 {
		return l.members[0].has(word)
	}
	after := sort.Search(len(l.members), func(i int) bool { return l.members[i].firstWord > word })
	return after > 0 && l.members[after-1].has(word)
}

// A choice is some words of a term, or else the whole term, with its occurrences that have no form.
type choice struct {
	term             uint32
	whole            bool
	firstWord, words uint32
}

// resolve looks a term up. It appends the members to an empty slice.
func (s *Scope) resolve(t *Term, members []member) (l lookup) {
	x := s.index
	if s.count == 0 {
		return l
	}
	var e entry
	plain := !t.Prefix && !t.FormPrefix && t.Forms == nil && t.Field == ""
	if plain {
		if term, ok := x.find(t.Text); ok {
			e.read(x.record(term))
			l.list, l.written, l.writtenIn = x.list(term), e.wordOf(t.Written), e.member
		}
	}
	if plain && len(t.Also) == 0 {
		l.alwaysWritten = e.words == 1 && !e.unwritten
		if e.words > 0 {
			l.members = append(members, e.member)
		}
		return l
	}

	u := borrowUnion(x.n)
	for choices := x.choose(t); len(choices) > 0; {
		term, first := choices[0].term, len(members)
		e.read(x.record(term))
		whole, chosen := false, uint32(0)
		for ; len(choices) > 0 && choices[0].term == term; choices = choices[1:] {
			c, m := choices[0], e.member
			if !c.whole && !whole {
				m.firstWord, m.words, m.partial = c.firstWord, c.words, true
				members = append(members, m)
				chosen += c.words
			}
			whole = whole || c.whole
		}
		if whole || chosen == e.words {
			members = members[:first]
			if e.words > 0 {
				members = append(members, e.member)
			}
			whole = whole || !e.unwritten
		}
		s.addOccurrences(u, x.list(term), &lookup{members: members[first:]}, whole, t.Field)
	}
	l.list, l.members = u.list(), members
	return l
}

// wordOf returns the number of one of the entry's forms, or 0.
func (e *entry) wordOf(written string) uint32 {
	if written == "" {
		return 0
	}
	for word, form := range e.eachForm {
		if string(form) == written {
			return word
		}
	}
	return 0
}

// choose returns all that a term stands for, in order and once each.
func (x *Index) choose(t *Term) (choices []choice) {
	var e entry
	addWhole := func(text string) {
		if term, ok := x.find(text); ok {
			choices = append(choices, choice{term: term, whole: true})
		}
	}
	switch {
	case t.Forms != nil:
		for _, f := range t.Forms {
			if term, ok := x.find(f.Term); ok {
				e.read(x.record(term))
				if word := e.wordOf(f.Written); word != 0 {
					choices = append(choices, choice{term: term, firstWord: word, words: 1})
				}
			}
		}
	case t.FormPrefix:
		terms := x.termsOfPrefix(t.Text)
		choices = make([]choice, 0, len(terms))
		for _, term := range terms {
			e.read(x.record(term))
			c := choice{term: term}
			for word, form := range e.eachForm { // they are in order, so those chosen are consecutive
				if len(form) > 0 && hasPrefix(form, t.Text) {
					c.firstWord, c.words = cmp.Or(c.firstWord, word), c.words+1
				}
			}
			if c.words > 0 {
				choices = append(choices, c)
			}
		}
	case t.Prefix:
		for term, end := x.beginning(t.Text); term < end; term++ {
			choices = append(choices, choice{term: term, whole: true})
		}
	default:
		addWhole(t.Text)
	}
	for _, text := range t.Also {
		addWhole(text)
	}
	slices.SortFunc(choices, func(a, b choice) int {
		return cmp.Or(cmp.Compare(a.term, b.term), cmp.Compare(a.firstWord, b.firstWord))
	})
	return slices.Compact(choices)
}

// addOccurrences adds to u the occurrences of one term that are of the chosen words, or all of
// them if whole, and in the field, if one is named.
func (s *Scope) addOccurrences(u *union, list List, chosen *lookup, whole bool, name string) {
	if whole && name == "" {
		u.addList(list)
		return
	}
	x := s.index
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
	for p := range list.planes {
		if !whole && x.firstLong <= p.chunk<<chunkBits {
			break
		}
		for doc := range p.each {
			if !whole && doc >= x.firstLong {
				break
			}
			if !s.contains(doc) {
				continue
			}
			span, end := x.spans(doc)
			if listSuffices(doc) {
				if inField(span) {
					u.add(doc, p.tf)
				}
				continue
			}
			for ; doc < x.firstLong && span < end; span++ {
				for at, after := x.spanStarts.at(span), x.spanStarts.at(span+1); at < after && inField(span); at++ {
					if isChosen(x.cells.at(at)) {
						u.add(doc, x.fieldOf(span).weight)
					}
				}
			}
		}
	}
	if len(chosen.members) == 0 || whole && x.firstSpans.count == 0 {
		return
	}
	m, l := &chosen.members[0], locator{forward: &x.forward}
	for i := range m.sources + m.derived {
		at := x.positions.at(m.position + i)
		if (!m.partial || isChosen(x.cell(at))) && l.seek(at) && inField(l.span) && !listSuffices(l.doc) {
			u.add(l.doc, x.fieldOf(l.span).weight)
		}
	}
}
