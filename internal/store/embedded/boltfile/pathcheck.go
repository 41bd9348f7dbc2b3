package boltfile

// The whole file is checked once. Damage can come later, so each transaction also looks at the pages that
// it is about to send bbolt through. A pathCheck holds those that it has looked at.
type pathCheck struct {
	*File
	sound map[uint64]bool
}

// newPathCheck checks the pages that every commit reads.
func (f *File) newPathCheck() (*pathCheck, error) {
	now := *f
	if now.locate() != nil || now.meta != f.meta {
		return nil, errNoMeta
	}
	if !wellFormed(f.pages.whole(f.meta.root), bucketFlag, nil, nil) {
		return nil, damagedPage(f.meta.root)
	}
	if err := now.checkPointers(); err != nil {
		return nil, err
	}
	return &pathCheck{File: &now, sound: map[uint64]bool{}}, nil
}

// checkPointers makes sure that no tree leads to a free page. A damaged pointer may lead to an older
// copy of its page, which reads well enough until bbolt reuses it, as any commit can. Only the
// branches are read, and they are a small part of the file.
func (f *File) checkPointers() error {
	c := checker{File: f, claimed: make([]bool, f.meta.pages)}
	if err := c.freelist(f.meta.freelist); err != nil {
		return err
	}
	for _, root := range f.buckets {
		if root.id() == 0 { // it is inline
			continue
		}
		height := 0
		for p := root; height < maxDepth && p.holdsElements() && p.flags() == branchPage; p = f.pages.page(p.child(0)) {
			height++
		}
		if err := c.pointers(root.id(), height); err != nil {
			return err
		}
	}
	return nil
}

// pointers claims a page that is so far above the leaves, and all below it, without reading a leaf.
func (c *checker) pointers(id uint64, height int) error {
	p := c.pages.page(id)
	if p == nil || c.claimed[id] || height > 0 && (!p.holdsElements() || p.flags() != branchPage) {
		return damagedPage(id)
	}
	c.claimed[id] = true
	for i := 0; height > 0 && i < p.count(); i++ {
		if err := c.pointers(p.child(i), height-1); err != nil {
			return err
		}
	}
	return nil
}

// to checks the path to a key, and the neighbours that bbolt may merge its pages with.
func (c *pathCheck) to(bucket Bucket, key []byte) error {
	p := c.buckets[bucket]
	if p.id() == 0 {
		if !wellFormed(p, 0, nil, nil) {
			return damagedPage(c.meta.root)
		}
		return nil
	}
	if err := c.check(p.id(), nil); err != nil {
		return err
	}
	for depth := 0; p.flags() == branchPage; depth++ {
		if depth == maxDepth {
			return damagedPage(p.id())
		}
		at := p.search(key)
		for i := max(0, at-1); i < min(at+2, p.count()); i++ {
			first, _ := p.pair(i)
			if err := c.check(p.child(i), first); err != nil {
				return err
			}
		}
		p = c.pages.page(p.child(at))
	}
	return nil
}

func (c *pathCheck) check(id uint64, first []byte) error {
	if c.sound[id] {
		return nil
	}
	p := c.pages.whole(id)
	if !wellFormed(p, 0, first, nil) {
		return damagedPage(id)
	}
	if p.count() > 0 {
		// bbolt frees as many pages as this one claims, so it must claim none that it does not use.
		if _, _, end := p.span(p.count() - 1); end+pageSize <= uint64(len(p)) {
			return damagedPage(id)
		}
	}
	c.sound[id] = true
	return nil
}
