package postings

// A Probe tells whether a document has any of a few terms by reading its words. That is quicker than
// reading the terms' lists when they are long and few documents are asked about.
type Probe struct {
	index   *Index
	members []member
	// Nearly all cells are ruled out by their last bits alone.
	suspect [probeEndings]bool

	// Postings is the sum of the lengths of the terms' lists.
	Postings int
}

const (
	probeEndings   = 512
	maxProbedTerms = 8
)

// Probe returns the probe for some terms, or nil if the words of a document do not settle whether it
// has them: for a group, a term in a field, or one that also occurs with no form.
func (s *Scope) Probe(terms []Term) *Probe {
	if len(terms) > maxProbedTerms {
		return nil
	}
	x := s.index
	p := &Probe{index: x, members: make([]member, 0, len(terms))}
	var e entry
	for i := range terms {
		t := &terms[i]
		if t.FormPrefix || t.Forms != nil || t.Field != "" {
			return nil
		}
		term, ok := x.find(t.Text)
		if !ok {
			continue
		}
		e.read(x.record(term))
		if e.unwritten || e.words == 0 {
			return nil
		}
		p.members, p.Postings = append(p.members, e.member), p.Postings+x.list(term).Count()
		for i := range min(e.words, probeEndings) {
			p.suspect[(e.firstWord+i)%probeEndings], p.suspect[(x.words+e.firstWord+i)%probeEndings] = true, true
		}
	}
	return p
}

// Has reports whether a document, eligible or not, has any of the terms.
func (p *Probe) Has(doc uint32) bool {
	x := p.index
	if doc >= uint32(x.n) {
		return false
	}
	start, end := x.extent(doc)
	if doc >= x.firstLong {
		return p.hasPosition(start, end)
	}
	for cell := range x.cells.values(start, end) {
		if !p.suspect[cell%probeEndings] {
			continue
		}
		for i := range p.members {
			if m := &p.members[i]; m.has(cell) || m.has(cell-x.words) {
				return true
			}
		}
	}
	return false
}

func (p *Probe) hasPosition(start, end uint32) bool {
	positions := &p.index.positions
	within := func(first, count uint32) bool {
		i := positions.search(first, first+count, start)
		return i < first+count && positions.at(i) < end
	}
	for _, m := range p.members {
		if within(m.position, m.sources) || within(m.position+m.sources, m.derived) {
			return true
		}
	}
	return false
}
