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
	if p := f.pages.whole(f.meta.freelist); p == nil || p.flags() != freelistPage {
		return nil, damagedPage(f.meta.freelist)
	}
	if !wellFormed(f.pages.whole(f.meta.root), bucketFlag, nil, nil) {
		return nil, damagedPage(f.meta.root)
	}
	return &pathCheck{File: &now, sound: map[uint64]bool{}}, nil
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
