package boltfile

import (
	"bytes"
	"slices"

	"github.com/sealdex/sealdex/internal/base"
)

// A checker proves that the file's structure is one that bbolt can safely build on: every page
// belongs to exactly one tree or to the free list, and every size and key is in its place.
type checker struct {
	*File
	claimed []bool
	free    []uint64
}

func damagedPage(id uint64) error {
	return base.Errorf(base.ErrCorrupt,
		"page %d of the data file is damaged, so the file takes no writes; run vacuum to copy what is readable, or restore a backup", id)
}

// CheckFile verifies the structure of any bbolt file that has these buckets, in order, and none nested.
func CheckFile(path string, buckets ...string) error {
	f, err := Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = f.checkBuckets(buckets)
	return err
}

// checkBuckets checks the structure, and returns the pages that are free.
func (f *File) checkBuckets(names []string) (free []uint64, err error) {
	if uint64(len(f.pages)/pageSize) != f.meta.pages {
		return nil, damagedPage(uint64(len(f.pages) / pageSize))
	}
	c := checker{File: f, claimed: make([]bool, f.meta.pages)}
	err = Guard(func() error {
		if err := c.buckets(f.meta.root, names); err != nil {
			return err
		}
		return c.freelist(f.meta.freelist)
	})
	if err != nil {
		return nil, err
	}
	if lost := slices.Index(c.claimed[2:], false); lost >= 0 {
		return nil, damagedPage(uint64(lost + 2))
	}
	return c.free, nil
}

// claim returns a whole page, or nil if any of it has been claimed before.
func (c *checker) claim(id uint64) page {
	p := c.pages.whole(id)
	if p == nil {
		return nil
	}
	for i := id; i <= id+p.overflow(); i++ {
		if c.claimed[i] {
			return nil
		}
		c.claimed[i] = true
	}
	c.ReadInBulk(len(p))
	return p
}

func (c *checker) buckets(root uint64, names []string) error {
	p := c.claim(root)
	if !wellFormed(p, bucketFlag, nil, nil) || p.flags() != leafPage || p.count() != len(names) {
		return damagedPage(root)
	}
	for i, want := range names {
		name, value := p.pair(i)
		top := c.pages.bucket(value)
		if string(name) != want || top == nil {
			return damagedPage(root)
		}
		if id := native.Uint64(value); id != 0 {
			if err := c.tree(id, nil, nil, 0); err != nil {
				return err
			}
		} else if !wellFormed(top, 0, nil, nil) || top.flags() != leafPage || top.id() != 0 {
			return damagedPage(root)
		}
	}
	return nil
}

func (c *checker) tree(id uint64, first, limit []byte, depth int) error {
	p := c.claim(id)
	if depth == maxDepth || !wellFormed(p, 0, first, limit) {
		return damagedPage(id)
	}
	if p.flags() == leafPage {
		return nil
	}
	for i := range p.count() {
		key, _ := p.pair(i)
		next := limit
		if i+1 < p.count() {
			next, _ = p.pair(i + 1)
		}
		if err := c.tree(p.child(i), key, next, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// wellFormed checks a page whose keys must begin with first and stay below limit, where given.
func wellFormed(p page, leafFlags uint32, first, limit []byte) bool {
	if !p.holdsElements() || p.count() == 0 && (first != nil || p.flags() == branchPage) {
		return false
	}
	var previous []byte
	next := uint64(pageHeader + p.count()*elementSize)
	for i := range p.count() {
		start, _, end := p.span(i)
		key, _ := p.pair(i)
		if start != next || bytes.Compare(key, previous) <= 0 ||
			i == 0 && first != nil && !bytes.Equal(key, first) ||
			p.flags() == leafPage && native.Uint32(p.element(i)) != leafFlags {
			return false
		}
		previous, next = key, end
	}
	return limit == nil || bytes.Compare(previous, limit) < 0
}

func (c *checker) freelist(id uint64) error {
	p := c.claim(id)
	if p == nil || p.flags() != freelistPage {
		return damagedPage(id)
	}
	ids, count := p.freeIDs()
	if count > uint64(len(ids)/8) {
		return damagedPage(id)
	}
	for i := range count {
		free := native.Uint64(ids[8*i:])
		if c.pages.page(free) == nil || c.claimed[free] {
			return damagedPage(id)
		}
		c.claimed[free], c.free = true, append(c.free, free)
	}
	return nil
}
