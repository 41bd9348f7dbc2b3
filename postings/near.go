package postings

import "encoding/binary"

// Most long documents that hold two words have them far apart. When many such documents are live, one
// pass over all the positions of the words finds the few that need a closer look. Each word marks
// the blocks of cells that it is near, and the words after it test their own blocks.
type sieve struct {
	of     *Index // that near was found for, during this query
	scope  uint32
	near   []uint8                  // for each long document, how many of its words may be the lighter of a pair, up to manyNear
	blocks [sieveBlocks / 64]uint64 // which wrap around in a large index
}

const (
	blockShift  = 4 // a block is wider than what is near a word, so that touches two at most
	sieveBlocks = 1 << 18
	manyNear    = 255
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

// withSiftedSlack leaves a long document only the slack for the pairs that the sieve found in it.
func (r *ranking) withSiftedSlack(doc uint32, sum accumulator) accumulator {
	x := r.sieve.of
	near, slack := r.sieve.near[doc-x.firstLong], sum.slack()
	if near == manyNear {
		return sum
	}
	var needed accumulator
	for i := 0; i < len(r.scoring) && near > 0; i++ {
		t := &r.scoring[i]
		needed += r.pairGain(t, r.contribution(t.weight, float64(near), float64(x.runOf(doc).length)))
	}
	return sum - r.gainOf(0, max(slack-needed.slack(), 0))
}

func (r *ranking) sift(scope uint32) {
	s, x := &r.sieve, r.scopes[scope].index
	s.of, s.scope, s.near = x, scope, append(s.near[:0], make([]uint8, x.n-int(x.firstLong))...)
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

// mark and test read every position of a word, and are written to keep all they need in registers.
func (s *sieve) mark(m *member) {
	data, width, mask := s.of.positions.from(m.position)
	for at, end := uint(0), uint(m.sources)*width; at < end; at += width {
		position := binary.LittleEndian.Uint32(data[at:at+4:at+4]) & mask
		before, after := blockOf(position-nearby), blockOf(position+nearby)
		s.blocks[before/64] |= 1 << (before % 64)
		s.blocks[after/64] |= 1 << (after % 64)
	}
}

func (s *sieve) test(m *member) {
	x, l := s.of, locator{forward: &s.of.forward}
	var passed [batchPositions]uint32
	for first, end := m.position, m.position+m.sources; first < end; first += batchPositions {
		for _, position := range s.passing(&passed, first, min(end-first, batchPositions)) {
			if l.seek(position) && l.doc >= x.firstLong && s.near[l.doc-x.firstLong] < manyNear {
				s.near[l.doc-x.firstLong]++
			}
		}
	}
}

const batchPositions = 256

// passing returns those of a batch of positions whose blocks are marked.
func (s *sieve) passing(passed *[batchPositions]uint32, first, count uint32) []uint32 {
	data, width, mask := s.of.positions.from(first)
	var n uint
	for at, end := uint(0), uint(count)*width; at < end; at += width {
		position := binary.LittleEndian.Uint32(data[at:at+4:at+4]) & mask
		block := blockOf(position)
		passed[n%batchPositions] = position
		n += uint(s.blocks[block/64] >> (block % 64) & 1)
	}
	return passed[:n]
}
