package rank

import (
	"iter"
	"sort"

	"github.com/sealdex/sealdex/postings"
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
	// leastExcerpted is the fewest documents whose lists take longer to read than an excerpt does.
	leastExcerpted = 4096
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
	count := size
	if docs != nil {
		count = docs.Count()
	}
	// If the documents are spread evenly in time, the best k are k*size/count steps from the end.
	if count > max(fewDocuments, best.k) && best.k*size/count < stepsPerRead*count {
		line := r.timeline(part)
		r.gatherFirst(best, part, line.among(docs, r.skipped(line, part, best.after)))
		best.offerBatch()
		return
	}
	if docs == nil {
		docs = fullSet(size)
	}
	for batch := range docs.Batches() {
		best.batch = best.batch[:0]
		for _, doc := range batch {
			best.gather(hit{Scope: part, Doc: doc})
		}
		best.offerBatch()
	}
}

func (r timeRanking) timeline(part uint32) timeline {
	return r.ranker.timeline(r.view.parts[part].Segment, r.view.oldestFirst)
}

// skipped returns how many documents at the start of a timeline surely rank before a position.
func (r timeRanking) skipped(line timeline, part uint32, after *position) int {
	if after == nil || after.score != 0 {
		return 0
	}
	return sort.Search(len(line.docs), func(n int) bool { return r.view.time(ref{Part: part, Doc: line.at(n)}) <= after.time })
}

// gatherFirst takes a part's documents in order of time, and makes a batch of those that may be among the
// best k. It reports whether it came to one that is too late, as all those after it must then be.
func (r timeRanking) gatherFirst(best *selection, part uint32, docs iter.Seq[uint32]) (enough bool) {
	best.batch = best.batch[:0]
	for doc := range docs {
		h := hit{Scope: part, Doc: doc}
		// Equal times go by ID, which a timeline does not know.
		if len(best.batch) >= best.k && r.view.time(refOf(h)) != r.view.time(refOf(best.batch[best.k-1])) {
			return true
		}
		if r.view.follows(h, best.after) {
			best.gather(h)
		}
	}
	return false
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
// common words lies among the few newest documents, so it asks an excerpt of those, and leaves the
// long lists alone.
type anyTermByTime struct{ *target }

func (r anyTermByTime) top(k int, after *position) ([]hit, error) {
	best, byTime := r.view.selection(k, after), r.byTime(nil)
	for part := range r.eligible {
		if r.gatherFromExcerpt(best, uint32(part)) {
			best.offerBatch()
		} else {
			byTime.offerSet(best, uint32(part), r.sets().Matching(part))
		}
	}
	return best.sorted(), nil
}

// gatherFromExcerpt is gatherFirst for the matches that the part's excerpt has.
func (r anyTermByTime) gatherFromExcerpt(best *selection, part uint32) (enough bool) {
	const usualWords = 16
	byTime, eligible := r.byTime(nil), r.eligible[part]
	if r.view.parts[part].Segment.Len() < leastExcerpted || eligible.scope.Count() <= best.k {
		return false
	}
	// The first use of a timeline sorts the segment, which is far dearer than reading a short list.
	sought, settled := eligible.scope.Seek(r.plan.Terms)
	if !settled || 2*sought.Expected < best.k {
		return false
	}
	line := byTime.timeline(part)
	having := line.excerpt().Having(make(postings.Places, 0, usualWords), sought)
	if having.Most() <= best.k {
		return false
	}
	skipped := byTime.skipped(line, part, best.after)
	return byTime.gatherFirst(best, part, func(yield func(uint32) bool) {
		for place := range having.All {
			if doc := line.at(place); place >= skipped && eligible.has(doc) && !yield(doc) {
				return
			}
		}
	})
}
