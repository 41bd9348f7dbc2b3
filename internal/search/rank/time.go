package rank

import (
	"cmp"
	"slices"
	"sort"

	"github.com/sealdex/sealdex/postings"
	"github.com/sealdex/sealdex/segment"
)

// timeRanking is the ranking by time, in the direction of its view. Every score is zero.
type timeRanking struct {
	ranker *Ranker
	view   *View
	docs   []*postings.Set // for each part; nil for all
}

func (t *target) byTime(docs []*postings.Set) timeRanking {
	return timeRanking{t.source.Ranker, t.view, docs}
}

const (
	// fewDocuments are read sooner than a segment is put in order of time.
	fewDocuments = 128
	// stepsPerRead is how many steps along that order cost as much as reading one document's time.
	stepsPerRead = 32
)

func (r timeRanking) top(k int, after *position) ([]hit, error) {
	best := r.view.selection(k, after)
	for part, docs := range r.docs {
		size := r.view.parts[part].Segment.Len()
		if docs == nil {
			docs = fullSet(size)
		}
		// If the documents are spread evenly in time, the best k are k*size/count steps from the end.
		if count := docs.Count(); count > max(fewDocuments, k) && k*size/count < stepsPerRead*count {
			r.offerInOrder(best, uint32(part), docs)
			continue
		}
		for doc := range docs.All() {
			best.offer(hit{Scope: uint32(part), Doc: doc})
		}
	}
	return best.sorted(), nil
}

// offerInOrder offers a part's documents from the best on, until the rest cannot be among the best k.
func (r timeRanking) offerInOrder(best *selection, part uint32, docs *postings.Set) {
	order := r.ranker.timeOrder(r.view.parts[part].Segment)
	nth := func(n int) ref {
		if !r.view.oldestFirst {
			n = len(order) - 1 - n
		}
		return ref{Part: part, Doc: order[n]}
	}
	first := 0
	if after := best.after; after != nil && after.score == 0 {
		first = sort.Search(len(order), func(n int) bool { return r.view.time(nth(n)) <= after.time })
	}
	offered, latest := 0, int64(0)
	for n := first; n < len(order); n++ {
		d := nth(n)
		if !docs.Contains(d.Doc) || !r.view.follows(scored(d, 0), best.after) {
			continue
		}
		// Equal times go by ID, which this order does not know.
		if offered >= best.k && r.view.time(d) != latest {
			return
		}
		best.offer(scored(d, 0))
		offered, latest = offered+1, r.view.time(d)
	}
}

// timeOrder returns a segment's documents, oldest first. The segment has them by length.
func (r *Ranker) timeOrder(seg *segment.Segment) []uint32 {
	cache := r.cache(seg)
	cache.byTimeOnce.Do(func() {
		type timed struct {
			time int64
			doc  uint32
		}
		all := make([]timed, seg.Len())
		for i := range all {
			all[i] = timed{seg.Time(uint32(i)), uint32(i)}
		}
		slices.SortFunc(all, func(a, b timed) int { return cmp.Compare(a.time, b.time) })
		cache.byTime = make([]uint32, len(all))
		for i, each := range all {
			cache.byTime[i] = each.doc
		}
		cache.size.Add(4 * int64(len(all)))
	})
	return cache.byTime
}
