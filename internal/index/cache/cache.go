// Package cache keeps sealed segments on local disk, so that a restart need not download them.
//
// The cache is disposable. Whatever goes wrong with its file is a miss, and callers authenticate
// what they get by opening it.
package cache

import (
	"errors"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/store/embedded/boltfile"
)

// FileName is the cache's one file. Its number is the version of the layout, so that releases
// with different layouts never read each other's.
const FileName = "segments-2.db"

// formerName is the file of format 1, whose segments nothing reads.
const formerName = "segments-1.db"

// Cache is a bounded store of sealed segments that drops the least recently used.
// A nil Cache holds nothing.
type Cache struct {
	path     string
	maxBytes int64
	log      *slog.Logger

	mu      sync.Mutex
	file    *file // nil when closed or unusable
	entries map[uuid.UUID]entry
	bytes   int64
	clock   uint64
	// removed is when the oldest segment was removed whose bytes may be in the file's free pages.
	removed time.Time
}

type entry struct {
	owner store.Index
	size  int64
	used  uint64 // by Cache.clock
}

// Open returns the cache in dir, whose file stays within maxBytes. A damaged file is replaced.
// When the file is locked or cannot be made, the cache holds nothing.
func Open(dir string, maxBytes int64, log *slog.Logger) *Cache {
	if dir == "" || maxBytes <= 0 {
		return nil
	}
	if log == nil {
		log = slog.New(slog.DiscardHandler)
	}
	c := &Cache{path: filepath.Join(dir, FileName), maxBytes: maxBytes, log: log}
	_ = os.Remove(filepath.Join(dir, formerName)) // usually there is none
	if err := os.MkdirAll(dir, 0o700); err != nil {
		c.disable(err)
	} else if err := c.load(); errors.Is(err, bolterrors.ErrTimeout) {
		c.disable(errors.New("another process is using it"))
	} else if err != nil {
		c.replace(err)
	}
	return c
}

func (c *Cache) load() (err error) {
	if c.file, err = openFile(c.path, c.maxBytes); err != nil {
		return err
	}
	if c.entries, err = c.file.list(); err != nil {
		return err
	}
	c.bytes, c.removed = 0, time.Now() // the last process may have been killed before it scrubbed
	for _, e := range c.entries {
		c.bytes, c.clock = c.bytes+e.size, max(c.clock, e.used)
	}
	return nil
}

// replace starts again with an empty file.
func (c *Cache) replace(why error) {
	c.log.Warn("the segment cache is unusable; starting it afresh", "path", c.path, "error", why)
	c.release()
	if err := os.Remove(c.path); err != nil && !errors.Is(err, os.ErrNotExist) {
		c.disable(err)
	} else if err := c.load(); err != nil {
		c.disable(err)
	}
}

func (c *Cache) disable(why error) {
	c.log.Warn("running without a segment cache", "path", c.path, "error", why)
	c.release()
}

func (c *Cache) release() {
	if c.file != nil {
		c.file.close()
	}
	c.file, c.entries = nil, nil
}

// Get returns a copy of what was put under id.
func (c *Cache) Get(id uuid.UUID) ([]byte, bool) {
	if c == nil {
		return nil, false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	e, ok := c.entries[id]
	if !ok {
		return nil, false
	}
	sealed, err := c.file.get(id, e.size)
	if err != nil {
		c.replace(err)
		return nil, false
	}
	c.clock++
	e.used = c.clock
	c.entries[id] = e
	return sealed, true
}

// Put stores a sealed segment, unless it is too large. An ID always names the same bytes.
func (c *Cache) Put(owner store.Index, id uuid.UUID, sealed []byte) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	// The rest of the file is bbolt's own, and room for it to copy pages.
	size, room := int64(len(sealed)), c.maxBytes-c.maxBytes/8
	if _, held := c.entries[id]; held || c.file == nil || size > room {
		return
	}
	c.clock++
	for e := (entry{owner: owner, size: size, used: c.clock}); c.file != nil; c.remove(c.oldest()) {
		if c.bytes+size > room {
			continue
		}
		switch err := c.file.put(id, e, sealed); {
		case err == nil:
			c.entries[id], c.bytes = e, c.bytes+size
			return
		case !errors.Is(err, bolterrors.ErrMaxSizeReached):
			c.replace(err)
			return
		case len(c.entries) == 0:
			return
		}
	}
}

func (c *Cache) oldest() (id uuid.UUID) {
	least := ^uint64(0)
	for other, e := range c.entries {
		if e.used <= least {
			id, least = other, e.used
		}
	}
	return id
}

// Delete forgets a segment.
func (c *Cache) Delete(id uuid.UUID) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.remove(id)
}

// DeleteFunc forgets the segments that unwanted picks.
func (c *Cache) DeleteFunc(unwanted func(owner store.Index, id uuid.UUID) bool) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for id, e := range c.entries {
		if unwanted(e.owner, id) {
			c.remove(id)
		}
	}
}

// Retain forgets all of an index's segments but these.
func (c *Cache) Retain(owner store.Index, ids []uuid.UUID) {
	c.DeleteFunc(func(other store.Index, id uuid.UUID) bool { return other == owner && !slices.Contains(ids, id) })
}

// Owners lists the indexes that have a segment here.
func (c *Cache) Owners() []store.Index {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	owners := map[store.Index]bool{}
	for _, e := range c.entries {
		owners[e.owner] = true
	}
	return slices.Collect(maps.Keys(owners))
}

// Scrub overwrites the bytes of the segments that have been forgotten, if any was before a time.
func (c *Cache) Scrub(before time.Time) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.file == nil || c.removed.IsZero() || c.removed.After(before) {
		return
	}
	c.removed = time.Time{}
	if err := boltfile.ScrubFile(c.path, bucketName); err != nil {
		c.replace(err)
	}
}

func (c *Cache) remove(id uuid.UUID) {
	e, ok := c.entries[id]
	if !ok {
		return
	}
	delete(c.entries, id)
	c.bytes -= e.size
	if c.removed.IsZero() {
		c.removed = time.Now()
	}
	if err := c.file.remove(id); err != nil {
		c.replace(err)
	}
}

// Close releases the file. The cache then holds nothing.
func (c *Cache) Close() {
	if c == nil {
		return
	}
	c.Scrub(time.Now())
	c.mu.Lock()
	defer c.mu.Unlock()
	c.release()
}
