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

// dropDistantSlack takes the slack from the live documents that are long and have no pair.
func (w *maxScore) dropDistantSlack() {
	if len(w.pairs) == 0 || w.base+uint32(w.end) <= w.index.firstLong {
		return
	}
	s, firstLong := &w.sieve, w.index.firstLong
	if s.of != w.index || s.scope != w.scope {
		if !w.repaysSifting() {
			return
		}
		w.sift()
	}
	for _, low := range w.live {
		if doc := w.base + uint32(low); doc >= firstLong {
			distant := points(^s.near[doc/64] >> (doc % 64) & 1)
			w.scores[low] -= w.gainOf(0, w.scores[low].slack()*distant)
		}
	}
}

func (w *maxScore) repaysSifting() bool {
	long := 0
	for _, low := range w.live {
		if w.base+uint32(low) >= w.index.firstLong && w.scores[low].slack() > 0 {
			long++
		}
	}
	const setUp = 1000 // clearing the blocks, in positions
	balance := -setUp
	for i := range w.scoring {
		if t := &w.scoring[i]; t.paired {
			balance += long * positionsPerSearch
			for _, m := range w.lookup(int(w.scope), t.place).members {
				balance -= int(m.sources)
			}
		}
	}
	return balance > 0
}

func (w *maxScore) sift() {
	s, x := &w.sieve, w.index
	s.of, s.scope, s.near = x, w.scope, append(s.near[:0], make([]uint64, (x.n+63)/64)...)
	clear(s.blocks[:min(int(x.cells.count>>blockShift/64)+1, len(s.blocks))])
	for i := range w.scoring {
		if !w.scoring[i].paired {
			continue
		}
		members := w.lookup(int(w.scope), w.scoring[i].place).members
		for j := 0; j < len(members) && i > 0; j++ {
			s.test(&members[j])
		}
		for j := 0; j < len(members) && i < len(w.scoring)-1; j++ {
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
