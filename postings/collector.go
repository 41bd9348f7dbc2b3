package postings

import (
	"bytes"
	"cmp"
	"math"
	"slices"
)

// A collector keeps the best k hits. In place of a heap it counts scores in buckets, which gives
// a threshold at constant cost a hit, and leaves the final sort almost nothing to compare.
type collector struct {
	scopes []*Scope
	k      int

	threshold float64 // k hits are known to reach it, or it is zero
	hits      []Hit
	spare     []Hit

	origin        int64 // the leading bits of the scores in bucket 0
	floor, summit int   // the bucket of the threshold, and the highest in use
	held          int   // hits in the floor bucket and above
	counts        [buckets]uint32

	idA, idB []byte
}

// A score's bucket is its exponent and the first seven bits of its fraction. The buckets span the
// sixteen powers of two below the ceiling, and the lowest takes all smaller scores too.
const (
	bucketShift = 52 - 7
	buckets     = 16 << 7
)

func (c *collector) reset(s *Scorer, k int) {
	c.scopes, c.k, c.threshold, c.hits = s.scopes, k, 0, c.hits[:0]
	c.origin = int64(math.Float64bits(s.ceiling)>>bucketShift) - buckets
	c.floor, c.summit, c.held = 0, 0, 0
	clear(c.counts[:])
}

func (c *collector) bucket(score float64) int {
	return int(min(max(int64(math.Float64bits(score)>>bucketShift)-c.origin, 0), buckets-1))
}

// add takes a hit that reaches the threshold.
func (c *collector) add(h Hit) {
	bucket := c.bucket(h.Score)
	c.counts[bucket]++
	c.held++
	c.summit = max(c.summit, bucket)
	c.hits = append(c.hits, h)
}

// raiseThreshold moves the threshold up to the highest bucket that k hits reach.
func (c *collector) raiseThreshold() {
	if c.held < c.k {
		return
	}
	const slack = 4096 // hits that may gather beyond k before ties are settled
	if len(c.hits)-c.k > max(c.k, slack) {
		best := c.sorted()
		clear(c.counts[:])
		c.hits, c.spare, c.held = c.hits[:0], best, 0
		for _, h := range best {
			c.add(h)
		}
		c.threshold = best[c.k-1].Score
	}
	if c.floor == 0 { // the first time, the way down is shorter
		for c.floor, c.held = c.summit+1, 0; c.held < c.k; c.held += int(c.counts[c.floor]) {
			c.floor--
		}
	}
	for c.held-int(c.counts[c.floor]) >= c.k {
		c.held -= int(c.counts[c.floor])
		c.floor++
	}
	if c.floor > 0 {
		c.threshold = max(c.threshold, math.Float64frombits(uint64(c.origin+int64(c.floor))<<bucketShift))
	}
}

// sorted returns the best k hits in order. It uses up the counts.
func (c *collector) sorted() []Hit {
	if c.held == 0 {
		return nil
	}
	var total uint32
	for bucket := c.summit; total < uint32(c.held); bucket-- {
		c.counts[bucket], total = total, total+c.counts[bucket]
	}
	c.spare = slices.Grow(c.spare[:0], c.held)
	sorted := c.spare[:c.held]
	for _, h := range c.hits {
		if bucket := c.bucket(h.Score); bucket >= c.floor {
			sorted[c.counts[bucket]] = h
			c.counts[bucket]++
		}
	}
	for first := 0; first < min(c.k, len(sorted)); {
		end := int(c.counts[c.bucket(sorted[first].Score)])
		if !c.plainlyOrdered(sorted[first:end]) {
			slices.SortFunc(sorted[first:end], c.compare)
		}
		first = end
	}
	return sorted[:min(c.k, len(sorted))]
}

// plainlyOrdered recognises the usual bucket: documents of one length and score, which an index
// has already numbered in order of rank.
func (c *collector) plainlyOrdered(hits []Hit) bool {
	first, previous := hits[0], hits[0].Doc
	for _, h := range hits[1:] {
		if h.Score != first.Score || h.Scope != first.Scope || h.Doc < previous {
			return false
		}
		previous = h.Doc
	}
	return previous == first.Doc || previous < c.scopes[first.Scope].index.runOf(first.Doc).end
}

// compare orders hits best first.
func (c *collector) compare(a, b Hit) int {
	switch {
	case a.Score > b.Score:
		return -1
	case a.Score < b.Score:
		return 1
	}
	sa, sb := c.scopes[a.Scope], c.scopes[b.Scope]
	sameRun := a.Scope == b.Scope && max(a.Doc, b.Doc) < sa.index.runOf(min(a.Doc, b.Doc)).end
	if !sameRun && sa.documents != nil && sb.documents != nil {
		if order := cmp.Compare(sb.documents.Time(b.Doc), sa.documents.Time(a.Doc)); order != 0 {
			return order
		}
		c.idA, c.idB = sa.documents.AppendID(c.idA[:0], a.Doc), sb.documents.AppendID(c.idB[:0], b.Doc)
		if order := bytes.Compare(c.idA, c.idB); order != 0 {
			return order
		}
	}
	return cmp.Compare(uint64(a.Scope)<<32|uint64(a.Doc), uint64(b.Scope)<<32|uint64(b.Doc))
}
