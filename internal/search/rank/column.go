package rank

import (
	"github.com/sealdex/sealdex/postings"
	"github.com/sealdex/sealdex/segment"
)

// A column is one tag of one segment, by document. The segment has it only by value, and from
// there counting a few matches would cost as much as counting them all.
type column struct {
	values   []string // in byte order
	ordinals []uint32 // places in values, ascending for each document
	// starts has where each document's ordinals start, and one more. It is nil when each document
	// has one, as is usual, or when there are none.
	starts []uint32
}

func (r *Ranker) column(seg *segment.Segment, tag string) *column {
	cache := r.cache(seg)
	if c, ok := cache.columns.Load(tag); ok {
		return c.(*column)
	}
	c := newColumn(seg, tag)
	if len(c.values) == 0 {
		return c // not kept, so that made-up names cannot fill the cache
	}
	if _, raced := cache.columns.LoadOrStore(tag, c); !raced {
		cache.size.Add(c.size())
	}
	return c
}

func newColumn(seg *segment.Segment, tag string) *column {
	c := new(column)
	var lists []postings.List
	for value, docs := range seg.TagValues(tag) {
		c.values, lists = append(c.values, value), append(lists, docs)
	}
	if len(lists) == 0 {
		return c
	}
	// A counting sort. A document's count goes two places on. Summing makes the place between its
	// start, and filling its end.
	bounds := make([]uint32, seg.Len()+2)
	for _, docs := range lists {
		for doc := range docs.All() {
			bounds[doc+2]++
		}
	}
	for i := 2; i < len(bounds); i++ {
		bounds[i] += bounds[i-1]
	}
	c.ordinals = make([]uint32, bounds[len(bounds)-1])
	for ordinal, docs := range lists {
		for doc := range docs.All() {
			c.ordinals[bounds[doc+1]] = uint32(ordinal)
			bounds[doc+1]++
		}
	}
	for doc, start := range bounds[:len(bounds)-1] {
		if start != uint32(doc) {
			c.starts = bounds[:len(bounds)-1]
			break
		}
	}
	return c
}

func (c *column) of(doc uint32) []uint32 {
	switch {
	case c.starts != nil:
		return c.ordinals[c.starts[doc]:c.starts[doc+1]]
	case c.ordinals != nil:
		return c.ordinals[doc : doc+1]
	}
	return nil
}

// count returns how many of the documents have each value.
func (c *column) count(docs *postings.Set) []uint32 {
	counts := make([]uint32, len(c.values))
	for batch := range docs.Batches() {
		if c.starts == nil && c.ordinals != nil {
			// A loop so short lets its cache misses overlap.
			for _, doc := range batch {
				counts[c.ordinals[doc]]++
			}
			continue
		}
		for _, doc := range batch {
			for _, ordinal := range c.of(doc) {
				counts[ordinal]++
			}
		}
	}
	return counts
}

// least returns a document's smallest value, if it has any.
func (c *column) least(doc uint32) (string, bool) {
	if ordinals := c.of(doc); len(ordinals) > 0 {
		return c.values[ordinals[0]], true
	}
	return "", false
}

func (c *column) size() int64 {
	size := 4*len(c.starts) + 4*len(c.ordinals) + 16*cap(c.values)
	for _, value := range c.values {
		size += len(value)
	}
	return int64(size)
}
