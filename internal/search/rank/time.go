package rank

import (
	"math"

	"github.com/sealdex/sealdex/postings"
)

// timeRanking is the ranking by time, in the direction of its view. Every score is zero.
type timeRanking struct {
	view *View
	docs []*postings.Set // for each part; nil for all
}

// fewDocuments are read sooner than a span of time is found.
const fewDocuments = 2048

func (r timeRanking) top(k int, after *position) ([]hit, error) {
	count := 0
	for part, docs := range r.docs {
		if docs == nil {
			count += r.view.parts[part].Segment.Len()
		}
		count += docs.Count()
	}
	docs := r.docs
	if count > max(fewDocuments, 4*k) {
		docs = r.span(k, after, count)
	}
	best := r.view.selection(k, after)
	for d := range r.view.each(docs) {
		best.offer(scored(d, 0))
	}
	return best.sorted(), nil
}

// span returns those of the documents that lie in a span of time which holds the best k. Documents
// are not in order of time, and the k-th best of a sample spares reading them all.
func (r timeRanking) span(k int, after *position, count int) []*postings.Set {
	// This stride makes the sample about as large as what it leaves.
	stride := int(math.Sqrt(float64(count / k)))
	sample := r.view.selection(k, after)
	for part, docs := range r.docs {
		for doc := 0; doc < r.view.parts[part].Segment.Len(); doc += stride {
			if docs == nil || docs.Contains(uint32(doc)) {
				sample.offer(hit{Scope: uint32(part), Doc: uint32(doc)})
			}
		}
	}
	sample.trim()
	first, last := int64(math.MinInt64), int64(math.MaxInt64)
	if sample.trimmed {
		first = sample.kept[k-1].time
	}
	if after != nil && after.score == 0 {
		last = after.time
	}
	if r.view.oldestFirst {
		first, last = ^last, ^first
	}
	sets := make([]*postings.Set, len(r.docs))
	for part, docs := range r.docs {
		sets[part] = r.view.parts[part].Segment.Between(first, last)
		if docs != nil {
			sets[part].And(docs)
		}
	}
	return sets
}
