package postings

import "math/bits"

// A counter sums frequencies for the documents of one chunk. It marks those that it has, and the
// words of those marks, so that a few are found again quickly. Draining it leaves all zeros.
type counter struct {
	marked      mask
	markedWords [chunkWords / 64]uint64
	tfs         [chunkDocs]uint32
	// dealt is scratch for drainAll: a row for each usual frequency, for none and for all the greater.
	// The rows are padded so that they do not compete for one place in the processor's cache.
	dealt [usualTFs + 2][dealtAtOnce + 32]uint16
}

const dealtAtOnce = 4096

func (c *counter) add(low uint16, tf uint32) {
	c.tfs[low] += tf
	c.marked[low/64] |= 1 << (low % 64)
	c.markedWords[low/64/64] |= 1 << (low / 64 % 64)
}

func (c *counter) addPlane(p *plane) {
	if p.dense {
		for doc := range p.each {
			c.add(uint16(doc), p.tf)
		}
		return
	}
	for i := range len(p.data) / 2 {
		c.add(lowAt(p.data, i), p.tf)
	}
}

// addUnmarked is addPlane for a counter that drainAll will read.
func (c *counter) addUnmarked(p *plane) {
	if p.dense {
		c.addPlane(p)
		return
	}
	for array, tf := p.data, p.tf; len(array) >= 2; array = array[2:] {
		c.tfs[lowAt(array, 0)] += tf
	}
}

// drain hands over the marked documents in order, with their sums.
func (c *counter) drain(take func(low uint16, tf uint32)) {
	for i, words := range c.markedWords {
		for ; words != 0; words &= words - 1 {
			at := uint16(i*64+bits.TrailingZeros64(words)) % chunkWords
			for word := c.marked[at]; word != 0; word &= word - 1 {
				low := at*64 + uint16(bits.TrailingZeros64(word))
				take(low, max(c.tfs[low], 1)) // only in a forged index can a sum wrap around
				c.tfs[low] = 0
			}
			c.marked[at] = 0
		}
	}
	clear(c.markedWords[:])
}

// drainAll gives an encoder the sums of the first so many documents, which are all that it has.
func (c *counter) drainAll(docs int, e *listEncoder) {
	const greater = usualTFs + 1
	for first := 0; first < docs; first += dealtAtOnce {
		var sizes [len(c.dealt)]uint16
		for i, tf := range c.tfs[first:min(first+dealtAtOnce, docs)] { // no branch to mispredict
			row := min(tf, greater)
			c.dealt[row][sizes[row]%dealtAtOnce] = uint16(first + i)
			sizes[row]++
		}
		for tf := uint32(1); tf <= usualTFs; tf++ {
			e.addUsual(c.dealt[tf][:sizes[tf]], tf)
		}
		for _, low := range c.dealt[greater][:sizes[greater]] {
			e.add(low, c.tfs[low])
		}
	}
	clear(c.tfs[:docs])
	clear(c.marked[:(docs+63)/64])
	clear(c.markedWords[:])
}
