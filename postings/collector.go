package postings

import (
	"bytes"
	"cmp"
	"math"
	"slices"
)

type candidate struct {
	points     points
	scope, doc uint32
}

// A collector keeps the best k candidates. In place of a heap it counts them in buckets by score,
// which gives a threshold at constant cost for each, and leaves the final sort little to compare.
type collector struct {
	scopes []*Scope
	k      int

	threshold   points // k documents are known to reach it, or it is zero
	kept, spare []candidate

	lowest, summit int // the buckets in use
	floor          int // the lowest bucket that matters
	held           int // the documents counted from there up
	counts         [buckets]uint32

	idA, idB []byte
}

// A bucket is the exponent and the first seven bits of the fraction of a score's points. The
// buckets span the sixteen highest powers of two, and the lowest takes all smaller scores too.
const (
	bucketShift = 52 - 7
	buckets     = 16 << 7
	firstBucket = (1023+pointBits)<<7 - buckets
)

func bucketOf(p points) int {
	return min(max(int(math.Float64bits(float64(p))>>bucketShift)-firstBucket, 0), buckets-1)
}

func leastIn(bucket int) points {
	return points(math.Float64frombits(uint64(firstBucket+bucket) << bucketShift))
}

func (c *collector) reset(scopes []*Scope, k int) {
	c.scopes, c.k, c.threshold, c.kept = scopes, k, 0, c.kept[:0]
	c.forgetCounts()
}

func (c *collector) forgetCounts() {
	clear(c.counts[min(c.lowest, c.summit) : c.summit+1])
	c.lowest, c.floor, c.summit, c.held = buckets, 0, 0, 0
}

// count notes that a document has at least so many points. It need not be kept yet.
func (c *collector) count(p points) {
	if bucket := bucketOf(p); bucket >= c.floor {
		c.counts[bucket]++
		c.lowest, c.summit, c.held = min(c.lowest, bucket), max(c.summit, bucket), c.held+1
	}
}

// recount notes that a document which was counted has more points.
func (c *collector) recount(counted, p points) {
	if bucket := bucketOf(counted); bucket >= c.floor {
		c.counts[bucket]--
		c.held--
	}
	c.count(p)
}

// raise moves the threshold up to the highest bucket that k documents reach.
func (c *collector) raise() {
	if c.held < c.k {
		return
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
		c.threshold = max(c.threshold, leastIn(c.floor))
	}
}

// trim keeps only the best k. Every document that may be among them must have been kept.
func (c *collector) trim() {
	c.kept = append(c.kept[:0], c.sorted()...)
	c.forgetCounts()
	for _, f := range c.kept {
		c.count(f.points)
	}
	if len(c.kept) == c.k {
		c.threshold = c.kept[c.k-1].points
	}
}

// sorted returns the best k candidates in order, by a counting sort. It uses up the counts.
func (c *collector) sorted() []candidate {
	c.forgetCounts()
	for _, f := range c.kept {
		if f.points >= c.threshold {
			c.kept[c.held] = f
			c.count(f.points)
		}
	}
	c.kept = c.kept[:c.held]
	var total uint32
	for bucket := c.summit; bucket >= c.lowest; bucket-- {
		c.counts[bucket], total = total, total+c.counts[bucket]
	}
	c.spare = slices.Grow(c.spare[:0], c.held)
	sorted := c.spare[:c.held]
	for _, f := range c.kept {
		bucket := bucketOf(f.points)
		sorted[c.counts[bucket]] = f
		c.counts[bucket]++
	}
	for first := 0; first < min(c.k, len(sorted)); {
		end := int(c.counts[bucketOf(sorted[first].points)])
		if end-first > 1 && !c.plainlyOrdered(sorted[first:end]) {
			slices.SortFunc(sorted[first:end], c.compare)
		}
		first = end
	}
	return sorted[:min(c.k, len(sorted))]
}

// plainlyOrdered recognises the usual bucket: documents of one length and score, which an index
// has already numbered in order of rank.
func (c *collector) plainlyOrdered(bucket []candidate) bool {
	first, previous := bucket[0], bucket[0].doc
	for _, f := range bucket[1:] {
		if f.points != first.points || f.scope != first.scope || f.doc < previous {
			return false
		}
		previous = f.doc
	}
	return previous < c.scopes[first.scope].index.runOf(first.doc).end
}

// compare orders candidates best first.
func (c *collector) compare(a, b candidate) int {
	if a.points != b.points {
		return cmp.Compare(b.points, a.points)
	}
	sa, sb := c.scopes[a.scope], c.scopes[b.scope]
	sameRun := a.scope == b.scope && max(a.doc, b.doc) < sa.index.runOf(min(a.doc, b.doc)).end
	if !sameRun && sa.documents != nil && sb.documents != nil {
		if order := cmp.Compare(sb.documents.Time(b.doc), sa.documents.Time(a.doc)); order != 0 {
			return order
		}
		c.idA, c.idB = sa.documents.AppendID(c.idA[:0], a.doc), sb.documents.AppendID(c.idB[:0], b.doc)
		if order := bytes.Compare(c.idA, c.idB); order != 0 {
			return order
		}
	}
	return cmp.Compare(uint64(a.scope)<<32|uint64(a.doc), uint64(b.scope)<<32|uint64(b.doc))
}
