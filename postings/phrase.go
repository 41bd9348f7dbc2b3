package postings

// A phrase is a [Phrase] condition in one index. It is sought from the occurrences of its rarest
// word, by reading the cells around each.
type phrase struct {
	index  *Index
	words  []*lookup
	anchor uint32 // the place of the rarest
	second uint32 // that of the next rarest, if there is another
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
	p.second = p.anchor
	for place, word := range p.words {
		if uint32(place) != p.anchor && (p.second == p.anchor || word.commonness() < p.words[p.second].commonness()) {
			p.second = uint32(place)
		}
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
	x, t := p.index, p.index.textOf(doc)
	if t.fitsWord() {
		earlier, later := min(p.anchor, p.second), max(p.anchor, p.second)
		a, b := x.placesOf(p.words[earlier], p.words[later], t)
		both := a & (b << (later - earlier))
		if both == 0 || len(p.words) <= 2 && p.field == "" {
			return both != 0
		}
	}
	scratch.positions = x.appendOccurrences(scratch.positions[:0], p.words[p.anchor], t, &p.hint)
	var last miss
	for _, at := range scratch.positions {
		if p.around(at, &last) {
			l := locator{forward: &x.forward, doc: doc}
			if p.inSpan(at, &l) {
				return true
			}
		}
	}
	return false
}

func hasPhrases(phrases []phrase, doc uint32, scratch *scratch) bool {
	for i := range phrases {
		if !phrases[i].in(doc, scratch) {
			return false
		}
	}
	return true
}

// addLong adds to set every long document that has the phrase.
func (p *phrase) addLong(set *Set) {
	anchors, seconds := p.words[p.anchor].members, p.words[p.second].members
	for i := range anchors {
		m, found := &anchors[i], longMatches{phrase: p, set: set, locator: locator{forward: &p.index.forward}}
		if len(seconds) == 1 && m.sources > fewAnchors && seconds[0].sources/positionsPerCell < m.sources {
			p.joinPositions(m, &seconds[0], &found)
		} else {
			p.tryCells(m, &found)
		}
	}
}

const (
	// positionsPerCell is about how many positions can be read in order while one cell comes from memory.
	positionsPerCell = 12
	fewAnchors       = 32
)

// longMatches adds the documents of ascending occurrences of the anchor that have the phrase around them.
type longMatches struct {
	*phrase
	set     *Set
	locator locator
	last    miss
	done    uint32 // the end of the last span that had it
}

func (f *longMatches) try(anchor uint32) {
	if anchor >= f.done && f.around(anchor, &f.last) && f.inSpan(anchor, &f.locator) {
		f.set.Add(f.locator.doc)
		f.done = f.locator.end
	}
}

// tryCells looks beside each occurrence of a member of the anchor. Most fail at the second word,
// so that test is kept in registers.
func (p *phrase) tryCells(m *member, found *longMatches) {
	members := p.words[p.second].members
	firstWord := members[0].firstWord
	words := members[len(members)-1].firstWord + members[len(members)-1].words - firstWord
	cells, offset := p.index.cells, p.second-p.anchor
	for at := range p.index.positions.values(m.position, m.position+m.sources) {
		if at+offset < cells.count && cells.at(at+offset)-firstWord < words {
			found.try(at)
		}
	}
}

// joinPositions reads no cell until the positions of the two rarest words agree. For a few hundred
// anchors at a time, it marks where they want the second word, and tests where that word is.
func (p *phrase) joinPositions(anchor, second *member, found *longMatches) {
	const batch = 256
	var wanted positionFilter
	var agreed [2 * batch]uint32
	positions, offset := &p.index.positions, p.second-p.anchor
	a, aEnd, b, bEnd := anchor.position, anchor.position+anchor.sources, second.position, second.position+second.sources
	for a < aEnd && b < bEnd {
		next := min(a+batch, aEnd)
		wanted.add(positions, a, next, offset)
		last := int64(positions.at(next-1)) + int64(int32(offset))
		for end := positions.search(b, bEnd, uint32(max(last+1, 0))); b < end; {
			var n int
			n, b = wanted.filter(agreed[:], positions, b, end)
			for _, at := range agreed[:n] {
				p.index.cells.prefetch(min(at, p.index.cells.count), min(at+1, p.index.cells.count))
			}
			for _, at := range agreed[:n] {
				found.try(at - offset)
			}
		}
		clear(wanted[:])
		a = next
	}
}
