// Package thread finds a message's neighbours in its thread.
//
// A [Cache] gives the [Overlay] of a view of an index, which finds neighbours. [postings.Threads]
// explains how they are scored.
package thread

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sealdex/sealdex/postings"
	"github.com/sealdex/sealdex/segment"
)

// Doc is one document of a view: the position of its segment, and its number there.
type Doc struct{ Part, Doc uint32 }

// Eligible has, for each part of a view, the documents that a search may see. Nil means all.
type Eligible []*postings.Set

// Has reports whether a document is eligible.
func (e Eligible) Has(d Doc) bool { return e[d.Part] == nil || e[d.Part].Contains(d.Doc) }

// Cache keeps the threads of one index between searches. It is safe for concurrent use.
type Cache struct {
	// Tag names each document's thread. Without one, the index is all one thread.
	Tag string

	building sync.Mutex // held for long, so Retain and Size never wait for it
	overlay  atomic.Pointer[Overlay]

	mu       sync.Mutex
	retained *[]segment.Part // nil until the first Retain
	sorted   map[*segment.Segment]*segmentThreads
	early    *order // of the last overlay, which it outlasts
}

// Overlay returns the threads of a view.
func (c *Cache) Overlay(parts []segment.Part) *Overlay {
	if o := c.overlay.Load(); o != nil && o.covers(parts) {
		return o
	}
	c.building.Lock()
	defer c.building.Unlock()
	if o := c.overlay.Load(); o != nil && o.covers(parts) {
		return o
	}
	sorted := map[*segment.Segment]*segmentThreads{}
	c.mu.Lock()
	maps.Copy(sorted, c.sorted)
	shared := c.early
	c.mu.Unlock()

	threads := make([]*segmentThreads, len(parts))
	for i, p := range parts {
		if sorted[p.Segment] == nil {
			sorted[p.Segment] = sortThreads(p.Segment, c.Tag)
		}
		threads[i] = sorted[p.Segment]
	}
	if early := earlyParts(parts); shared == nil || !shared.covers(early) {
		shared = newOrder(newNumbering(early, slices.Clone(threads[:len(early)])))
	}
	o := newOverlay(newNumbering(parts, threads), shared)

	c.mu.Lock()
	defer c.mu.Unlock()
	c.sorted = sorted
	c.prune()
	if c.retained == nil || o.covers(*c.retained) {
		c.overlay.Store(o)
	}
	if c.retained == nil || shared.covers(earlyParts(*c.retained)) {
		c.early = shared
	}
	return o
}

// Retain drops all that does not serve this view, since a segment that is kept keeps deleted
// words in memory.
func (c *Cache) Retain(parts []segment.Part) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.retained = &parts
	c.prune()
	if o := c.overlay.Load(); o != nil && !o.covers(parts) {
		c.overlay.Store(nil)
	}
	if c.early != nil && !c.early.covers(earlyParts(parts)) {
		c.early = nil
	}
}

func (c *Cache) prune() {
	maps.DeleteFunc(c.sorted, func(seg *segment.Segment, _ *segmentThreads) bool {
		return c.retained != nil && !slices.ContainsFunc(*c.retained, func(p segment.Part) bool { return p.Segment == seg })
	})
}

// Size returns the bytes that the cache holds.
func (c *Cache) Size() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	size := c.overlay.Load().size() + c.early.size()
	for _, threads := range c.sorted {
		size += threads.size
	}
	return size
}
