package postings

// Most long documents that hold two words have them far apart. When many such documents are live, one
// pass over all the positions of the words finds the few that need a closer look. Each word marks
// the blocks of cells that it is near, and the words after it test their own blocks.
type sieve struct {
	of     *Index // that near was found for, during this query
	scope  uint32
	near   []uint64                 // a bit for each document that may have a pair
	blocks [sieveBlocks / 64]uint64 // which wrap around in a large index
}

const (
	blockShift  = 4 // a block is wider than what is near a word, so that touches two at most
	sieveBlocks = 1 << 18
	// positionsPerSearch is about how many positions can be sifted in the time of one search for a document's.
	positionsPerSearch = 40
)

// sifted reports whether the sieve is ready for a scope. It makes it so if that costs less than
// searching so many long documents one by one.
func (r *ranking) sifted(scope uint32, long int) bool {
	if r.sieve.of != nil && r.sieve.scope == scope {
		return true
	}
	const setUp = 1000 // clearing the blocks, in positions
	balance := -setUp
	for i := range r.scoring {
		if t := &r.scoring[i]; t.paired {
			balance += long * positionsPerSearch
			for _, m := range r.lookup(int(scope), t.place).members {
				balance -= int(m.sources)
			}
		}
	}
	if balance > 0 {
		r.sift(scope)
	}
	return balance > 0
}

// withoutDistantSlack takes the slack from the sum of a long document, if the sieve found no pair in it.
func (r *ranking) withoutDistantSlack(doc uint32, sum accumulator) accumulator {
	distant := points(^r.sieve.near[doc/64] >> (doc % 64) & 1)
	return sum - r.gainOf(0, sum.slack()*distant)
}

func (r *ranking) sift(scope uint32) {
	s, x := &r.sieve, r.scopes[scope].index
	s.of, s.scope, s.near = x, scope, append(s.near[:0], make([]uint64, (x.n+63)/64)...)
	clear(s.blocks[:min(int(x.cells.count>>blockShift/64)+1, len(s.blocks))])
	for i := range r.scoring {
		if !r.scoring[i].paired {
			continue
		}
		members := r.lookup(int(scope), r.scoring[i].place).members
		for j := 0; j < len(members) && i > 0; j++ {
			s.test(&members[j])
		}
		for j := 0; j < len(members) && i < len(r.scoring)-1; j++ {
			s.mark(&members[j])
		}
	}
}

func blockOf(position uint32) uint32 { return position >> blockShift % sieveBlocks }

func (s *sieve) mark(m *member) {
	for at := range s.of.positions.values(m.position, m.position+m.sources) {
		before, after := blockOf(at-nearby), blockOf(at+nearby)
		s.blocks[before/64] |= 1 << (before % 64)
		s.blocks[after/64] |= 1 << (after % 64)
	}
}

func (s *sieve) test(m *member) {
	l := locator{forward: &s.of.forward}
	for at := range s.of.positions.values(m.position, m.position+m.sources) {
		if block := blockOf(at); s.blocks[block/64]&(1<<(block%64)) != 0 && l.seek(at) {
			s.near[l.doc/64] |= 1 << (l.doc % 64)
		}
	}
}
