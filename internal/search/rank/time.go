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
	// postingsPerProbe is how many postings are put in a set in the time that it takes to read the
	// words of one document, and emptySetDocuments how many documents of that set cost as much as one.
	postingsPerProbe  = 32
	emptySetDocuments = 32
)

func (r timeRanking) top(k int, after *position) ([]hit, error) {
	best := r.view.selection(k, after)
	for part, docs := range r.docs {
		r.offerSet(best, uint32(part), docs)
	}
	return best.sorted(), nil
}

func (r timeRanking) offerSet(best *selection, part uint32, docs *postings.Set) {
	size := r.view.parts[part].Segment.Len()
	if docs == nil {
		docs = fullSet(size)
	}
	// If the documents are spread evenly in time, the best k are k*size/count steps from the end.
	if count := docs.Count(); count > max(fewDocuments, best.k) && best.k*size/count < stepsPerRead*count {
		r.offerInOrder(best, part, docs, nil, size)
		return
	}
	for doc := range docs.All() {
		best.offer(hit{Scope: part, Doc: doc})
	}
}

// offerInOrder offers a part's documents from the best on, until the rest cannot be among the best k:
// those that are in docs and pass the probe, of which either may be nil. If that takes more than so
// many steps, it offers none and reports false.
func (r timeRanking) offerInOrder(best *selection, part uint32, docs *postings.Set, probe *postings.Probe, steps int) bool {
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
	found, latest, end := make([]ref, 0, 32), int64(0), min(first+steps, len(order))
	n := first
	for ; n < end; n++ {
		d := nth(n)
		// Equal times go by ID, which this order does not know.
		if len(found) >= best.k && r.view.time(d) != latest {
			break
		}
		if (docs == nil || docs.Contains(d.Doc)) && (probe == nil || probe.Has(d.Doc)) && r.view.follows(scored(d, 0), best.after) {
			found, latest = append(found, d), r.view.time(d)
		}
	}
	if n == end && end < len(order) {
		return false
	}
	for _, d := range found {
		best.offer(scored(d, 0))
	}
	return true
}

// matchesByTime returns the ranking by time of the query's matches.
func (t *target) matchesByTime() (ranking, error) {
	if t.vectors == nil && t.plan.Where == nil && !t.query.Empty() && t.hasText() {
		return anyTermByTime{t}, nil
	}
	matches, err := t.matches()
	return t.byTime(matches), err
}

// anyTermByTime ranks by time the documents that have any of a query's terms. A page of the matches of
// common words lies among the few newest documents, so it reads those, and leaves the long lists alone.
type anyTermByTime struct{ *target }

func (r anyTermByTime) top(k int, after *position) ([]hit, error) {
	best, byTime := r.view.selection(k, after), r.byTime(nil)
	for part := range r.eligible {
		if !r.offerProbed(best, part) {
			byTime.offerSet(best, uint32(part), r.sets().Matching(part))
		}
	}
	return best.sorted(), nil
}

// offerProbed gives up, and reports false, once making a set of the matches would have been quicker.
func (r anyTermByTime) offerProbed(best *selection, part int) bool {
	eligible, size := r.eligible[part], r.view.parts[part].Segment.Len()
	if size <= fewDocuments || slices.ContainsFunc(r.plan.Terms, func(t postings.Term) bool { return t.Weight <= 0 }) {
		return false
	}
	probe := eligible.scope.Probe(r.plan.Terms)
	if probe == nil || probe.Postings == 0 {
		return false
	}
	affordable := (probe.Postings + size/emptySetDocuments) / postingsPerProbe
	if best.k*size/probe.Postings > affordable {
		return false
	}
	return r.byTime(nil).offerInOrder(best, uint32(part), eligible.set, probe, 2*affordable)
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
