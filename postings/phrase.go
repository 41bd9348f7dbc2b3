package postings

// A phrase is a [Phrase] condition in one index. It is sought from the occurrences of its rarest
// word, by reading the cells around each.
type phrase struct {
	index  *Index
	words  []*lookup
	anchor uint32 // the place of the rarest
	field  string
	hint   uint32
}

// phraseOf reports false if no document of the scope can have the phrase.
func (s *Scorer) phraseOf(scope int, c *Condition) (p phrase, possible bool) {
	p = phrase{index: s.scopes[scope].index, words: make([]*lookup, len(c.Of))}
	for i := range c.Of {
		if !s.isTerm(&c.Of[i]) {
			return p, false
		}
		p.words[i] = s.lookup(scope, c.Of[i].Term)
		if len(p.words[i].members) == 0 {
			return p, false
		}
		if p.words[i].commonness() < p.words[p.anchor].commonness() {
			p.anchor = uint32(i)
		}
	}
	if len(c.Of) == 0 {
		return p, false
	}
	p.field = s.query.Terms[c.Of[0].Term].Field
	return p, true
}

// commonness is about how many occurrences a phrase would have to try from this word.
func (l *lookup) commonness() int {
	n := l.list.Count()
	for i := range l.members {
		n += int(l.members[i].sources)
	}
	return n
}

// A miss is where the last try of a phrase failed. Trying that cell and that word first keeps a
// long phrase from being read again and again along a text that repeats itself.
type miss struct{ position, place uint32 }

// around reports whether the phrase stands around an occurrence of its anchor. The cells may still
// run from one document into the next.
func (p *phrase) around(anchor uint32, last *miss) bool {
	x, start, size := p.index, anchor-p.anchor, uint32(len(p.words))
	if anchor < p.anchor || uint64(start)+uint64(size) > uint64(x.cells.count) {
		return false
	}
	if !p.words[last.place].has(x.cells.at(start + last.place)) {
		return false
	}
	if place := last.position - start; place < size && !p.words[place].has(x.cells.at(last.position)) {
		return false
	}
	for place, word := range p.words {
		if at := start + uint32(place); !word.has(x.cells.at(at)) {
			*last = miss{at, uint32(place)}
			return false
		}
	}
	return true
}

// inSpan reports whether the phrase around an anchor lies within a span, of the right field.
func (p *phrase) inSpan(anchor uint32, l *locator) bool {
	start := anchor - p.anchor
	return l.seek(anchor) && start >= l.start && uint32(len(p.words)) <= l.end-start && (p.field == "" || p.field == l.fieldOf(l.span).name)
}

// in reports whether a document has the phrase.
func (p *phrase) in(doc uint32, scratch *scratch) bool {
	x := p.index
	scratch.positions = x.appendOccurrences(scratch.positions[:0], p.words[p.anchor], x.textOf(doc), &p.hint)
	var last miss
	for _, at := range scratch.positions {
		if p.around(at, &last) {
			l := locator{forward: &x.forward, doc: doc}
			l.span, _ = x.spans(doc)
			if p.inSpan(at, &l) {
				return true
			}
		}
	}
	return false
}

// addLong adds to set every long document that has the phrase.
func (p *phrase) addLong(set *Set) {
	x := p.index
	// Most occurrences fail at the first other word that is tried, so that test is kept in registers.
	other := p.anchor
	for place, word := range p.words {
		if uint32(place) != p.anchor && (other == p.anchor || word.commonness() < p.words[other].commonness()) {
			other = uint32(place)
		}
	}
	members := p.words[other].members
	firstWord := members[0].firstWord
	words := members[len(members)-1].firstWord + members[len(members)-1].words - firstWord
	cells, positions, offset := x.cells, x.positions, other-p.anchor

	var last miss
	for _, m := range p.words[p.anchor].members {
		l, found := locator{forward: &x.forward}, uint32(0) // found is the end of the last span that had it
		for i, end := m.position, m.position+m.sources; i < end; i++ {
			at := positions.at(i)
			if at+offset >= cells.count || cells.at(at+offset)-firstWord >= words || at < found {
				continue
			}
			if p.around(at, &last) && p.inSpan(at, &l) {
				set.Add(l.doc)
				found = l.end
			}
		}
	}
}
