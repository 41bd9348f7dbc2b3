package rank

import (
	"math"

	"github.com/sealdex/sealdex/postings"
)

// timeRanking is the ranking of the empty query. Every score is zero.
type timeRanking struct {
	view *View
	docs []*postings.Set // for each part; nil for all
}

func (n timeRanking) top(k int, after *position) ([]hit, error) {
	first, last := n.oldestNeeded(k, after), int64(math.MaxInt64)
	if after != nil && after.score == 0 {
		last = after.time
	}
	best := n.view.selection(k, after)
	for part, docs := range n.docs {
		span := n.view.parts[part].Segment.Between(first, last)
		if docs != nil {
			span.And(docs)
		}
		for doc := range span.All() {
			best.offer(hit{Scope: uint32(part), Doc: doc})
		}
	}
	return best.sorted(), nil
}

// oldestNeeded returns a time that none of the best k is older than. Documents are not in order of
// time, and the k-th best of a sample spares reading them all.
func (n timeRanking) oldestNeeded(k int, after *position) int64 {
	count := 0
	for part, docs := range n.docs {
		if docs == nil {
			count += n.view.parts[part].Segment.Len()
		}
		count += docs.Count()
	}
	// This stride makes the sample about as large as what it leaves.
	stride := int(math.Sqrt(float64(count / k)))
	if stride < 2 {
		return math.MinInt64
	}
	sample := n.view.selection(k, after)
	for part, docs := range n.docs {
		for doc := 0; doc < n.view.parts[part].Segment.Len(); doc += stride {
			if docs == nil || docs.Contains(uint32(doc)) {
				sample.offer(hit{Scope: uint32(part), Doc: uint32(doc)})
			}
		}
	}
	sample.trim()
	if !sample.trimmed {
		return math.MinInt64
	}
	return sample.kept[k-1].time
}
