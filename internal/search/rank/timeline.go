package rank

import (
	"cmp"
	"iter"
	"slices"
	"sync"

	"github.com/sealdex/sealdex/postings"
	"github.com/sealdex/sealdex/segment"
)

// A timeline is a segment's documents in order of time, in one direction. The segment has them by length.
type timeline struct {
	docs        []uint32 // oldest first
	oldestFirst bool
	// excerpt is of the documents with which the timeline begins. It is made on first use.
	excerpt func() *postings.Excerpt
}

// timelines are a segment's two, which share their documents.
type timelines struct {
	once           sync.Once
	newest, oldest timeline
}

func (r *Ranker) timeline(seg *segment.Segment, oldestFirst bool) timeline {
	cache := r.cache(seg)
	lines := &cache.timelines
	lines.once.Do(func() {
		docs := inOrderOfTime(seg)
		cache.size.Add(4 * int64(len(docs)))
		lines.newest, lines.oldest = timeline{docs: docs}, timeline{docs: docs, oldestFirst: true}
		for _, line := range []*timeline{&lines.newest, &lines.oldest} {
			line.excerpt = sync.OnceValue(func() *postings.Excerpt {
				excerpt := seg.Scope(nil).Excerpt(line.among(nil, 0))
				cache.size.Add(int64(excerpt.Size()))
				return excerpt
			})
		}
	})
	if oldestFirst {
		return lines.oldest
	}
	return lines.newest
}

func inOrderOfTime(seg *segment.Segment) []uint32 {
	type timed struct {
		time int64
		doc  uint32
	}
	all := make([]timed, seg.Len())
	for i := range all {
		all[i] = timed{seg.Time(uint32(i)), uint32(i)}
	}
	slices.SortFunc(all, func(a, b timed) int { return cmp.Compare(a.time, b.time) })
	docs := make([]uint32, len(all))
	for i, each := range all {
		docs[i] = each.doc
	}
	return docs
}

func (l *timeline) at(place int) uint32 {
	if l.oldestFirst {
		return l.docs[place]
	}
	return l.docs[len(l.docs)-1-place]
}

// among yields, from a place on, the documents that are in a set, or all if it is nil.
func (l *timeline) among(set *postings.Set, first int) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		docs, at, step := l.docs, first, 1
		if !l.oldestFirst {
			at, step = len(docs)-1-first, -1
		}
		for ; uint(at) < uint(len(docs)); at += step {
			if (set == nil || set.Contains(docs[at])) && !yield(docs[at]) {
				return
			}
		}
	}
}
