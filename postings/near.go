package postings

import "encoding/binary"

// Most long documents that hold two words have them far apart. When many such documents are live, one
// pass over all the positions of the words finds the few that need a closer look. Each word marks
// the blocks of cells that it is near, and the words after it test their own blocks.
type sieve struct {
	of    *Index // that near was found for, during this query
	scope uint32
	near  []uint8 // for each long document, how many of its words may be the lighter of a pair, up to manyNear
	// A bit for each block. They wrap around in a large index, so the spare last byte stands for the first.
	blocks [sieveBlocks/8 + 1]byte
}

const (
	blockShift  = 2 // wider blocks let through too many words that are not near, and narrower ones take longer to clear
	sieveBlocks = 1 << 20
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
	const bytesPerPosition = 64 // that can be cleared in the time of sifting one
	balance := -len(r.sieve.blocksOf(r.scopes[scope].index)) / bytesPerPosition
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
	clear(s.blocksOf(x))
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

// blocksOf returns the bytes that an index's positions can test.
func (s *sieve) blocksOf(x *Index) []byte {
	return s.blocks[:min(int(x.cells.count>>blockShift/8)+1, len(s.blocks))]
}

// nearBlocks has the blocks that are near a word, by where among a byte's cells the first near one lies.
var nearBlocks = func() (marks [8 << blockShift]uint16) {
	for first := range marks {
		for cell := first; cell <= first+2*nearby; cell++ {
			marks[first] |= 1 << (cell >> blockShift)
		}
	}
	return marks
}()

// mark and test read every position of a word, and are written to keep all they need in registers.
func (s *sieve) mark(m *member) {
	data, width, mask := s.of.positions.from(m.position)
	for at, end := uint(0), uint(m.sources)*width; at < end; at += width {
		first := binary.LittleEndian.Uint32(data[at:at+4:at+4])&mask - nearby
		two := s.blocks[blockOf(first)/8:][:2]
		binary.LittleEndian.PutUint16(two, binary.LittleEndian.Uint16(two)|nearBlocks[first%uint32(len(nearBlocks))])
	}
	s.blocks[0], s.blocks[sieveBlocks/8] = s.blocks[0]|s.blocks[sieveBlocks/8], 0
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

// passing returns those of a batch of positions whose blocks are marked. Few are, so it branches.
func (s *sieve) passing(passed *[batchPositions]uint32, first, count uint32) []uint32 {
	data, width, mask := s.of.positions.from(first)
	var n uint
	try := func(position uint32) {
		if block := blockOf(position); uint32(s.blocks[block/8])&(1<<(block%8)) != 0 {
			passed[n%batchPositions] = position
			n++
		}
	}
	at, end := uint(0), uint(count)*width
	for ; width == 3 && at+12 <= end; at += 12 { // an index of 65 thousand to 16 million words
		four := (*[13]byte)(data[at : at+13])
		try(binary.LittleEndian.Uint32(four[0:]) & 0xffffff)
		try(binary.LittleEndian.Uint32(four[3:]) & 0xffffff)
		try(binary.LittleEndian.Uint32(four[6:]) & 0xffffff)
		try(binary.LittleEndian.Uint32(four[9:]) & 0xffffff)
	}
	for ; at < end; at += width {
		try(binary.LittleEndian.Uint32(data[at:at+4:at+4]) & mask)
	}
	return passed[:n]
}
