package rank

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sealdex/sealdex/segment"
)

// A segmentCache is what searches have derived from one segment.
type segmentCache struct {
	serial uint64 // unique in the process
	size   atomic.Int64

	mu      sync.Mutex
	filters []preparedFilter // the most recently used first
	joins   joins            // replaced, and never changed

	columns     sync.Map // a tag's name to its *column
	timelines   timelines
	authorsOnce sync.Once
	authors     authors
}

var cacheSerials atomic.Uint64

// Size returns the bytes that the caches hold.
func (r *Ranker) Size() int64 {
	size := r.threads.Size()
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, cache := range r.caches {
		size += cache.size.Load()
	}
	return size
}

// Retain drops what was derived from segments that are not in v.
func (r *Ranker) Retain(v *View) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.retained = v
	maps.DeleteFunc(r.caches, func(seg *segment.Segment, _ *segmentCache) bool { return !v.holds(seg) })
	r.threads.Retain(v.parts)
}

// cache returns a segment's cache. A search that outlives its segment gets one that is not kept,
// since keeping it would keep deleted words in memory.
func (r *Ranker) cache(seg *segment.Segment) *segmentCache {
	r.mu.RLock()
	cache := r.caches[seg]
	r.mu.RUnlock()
	if cache != nil {
		return cache
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	cache = r.caches[seg]
	if cache == nil {
		cache = &segmentCache{serial: cacheSerials.Add(1)}
		if r.retained == nil || r.retained.holds(seg) {
			r.caches[seg] = cache
		}
	}
	return cache
}

// keptFilters is how many prepared filters a segment keeps.
const keptFilters = 16

func (c *segmentCache) filter(serial uint64) (preparedFilter, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i := range c.filters {
		if c.filters[i].serial == serial {
			found := c.filters[i]
			copy(c.filters[1:], c.filters[:i])
			c.filters[0] = found
			return found, true
		}
	}
	return preparedFilter{}, false
}

func (c *segmentCache) keepFilter(f preparedFilter) {
	c.mu.Lock()
	defer c.mu.Unlock()
	old := slices.IndexFunc(c.filters, func(other preparedFilter) bool { return other.serial == f.serial })
	if old < 0 && len(c.filters) == keptFilters {
		old = keptFilters - 1
	}
	if old >= 0 {
		c.size.Add(-c.filters[old].size())
		c.filters = slices.Delete(c.filters, old, old+1)
	}
	c.filters = slices.Insert(c.filters, 0, f)
	c.size.Add(f.size())
}
