package boltfile

import (
	"bytes"
	"encoding/binary"
	"hash/fnv"
	"sort"
)

// bbolt's layout, version 2, in the machine's byte order. A page is:
//
//	id uint64, flags uint16, count uint16, overflow uint32 (further pages that it runs into)
//	count elements, each with its key at pos bytes from the element's own start:
//	    branch  pos uint32, key size uint32, child uint64
//	    leaf    flags uint32, pos uint32, key size uint32, value size uint32
//	the keys and values, in order and with no gaps
const (
	pageSize    = 4096
	pageHeader  = 16
	elementSize = 16

	branchPage   = 0x01
	leafPage     = 0x02
	freelistPage = 0x10
	bucketFlag   = 0x01

	// A bucket's value is its root page and a sequence. With root 0, its one leaf follows inline.
	bucketHeader = 16

	// maxDepth is beyond any real tree, and ends a walk that damage has sent in a circle.
	maxDepth = 16
)

var native = binary.NativeEndian

// meta is one of the file's first two pages.
type meta struct{ root, freelist, pages, txid uint64 }

func decodeMeta(p []byte) (meta, bool) {
	const magic, version = 0xED0CDAED, 2
	b, sum := p[pageHeader:], fnv.New64a()
	sum.Write(b[:56])
	m := meta{root: native.Uint64(b[16:]), freelist: native.Uint64(b[32:]), pages: native.Uint64(b[40:]), txid: native.Uint64(b[48:])}
	return m, native.Uint32(b) == magic && native.Uint32(b[4:]) == version &&
		native.Uint32(b[8:]) == pageSize && native.Uint64(b[56:]) == sum.Sum64()
}

// A page is at least a header long. Its methods trust nothing else.
type page []byte

func (p page) id() uint64       { return native.Uint64(p) }
func (p page) flags() uint16    { return native.Uint16(p[8:]) }
func (p page) count() int       { return int(native.Uint16(p[10:])) }
func (p page) overflow() uint64 { return uint64(native.Uint32(p[12:])) }

func (p page) holdsElements() bool {
	return p != nil && (p.flags() == branchPage || p.flags() == leafPage) && pageHeader+p.count()*elementSize <= len(p)
}

func (p page) element(i int) []byte { return p[pageHeader+i*elementSize:][:elementSize] }

func (p page) child(i int) uint64 { return native.Uint64(p.element(i)[8:]) }

// freeIDs returns the list of a free list's page, and how long it claims to be.
func (p page) freeIDs() (ids []byte, count uint64) {
	ids, count = p[pageHeader:], uint64(p.count())
	if count == 0xFFFF {
		return ids[8:], native.Uint64(ids)
	}
	return ids, count
}

// span says where element i claims that its key starts, its value starts and its value ends.
func (p page) span(i int) (key, value, end uint64) {
	e, valueSize := p.element(i), uint64(0)
	if p.flags() == leafPage {
		e, valueSize = e[4:], uint64(native.Uint32(e[12:]))
	}
	key = uint64(pageHeader+i*elementSize) + uint64(native.Uint32(e))
	value = key + uint64(native.Uint32(e[4:]))
	return key, value, value + valueSize
}

// pair returns nil for an element that points outside the page.
func (p page) pair(i int) (key, value []byte) {
	k, v, end := p.span(i)
	if end > uint64(len(p)) {
		return nil, nil
	}
	return p[k:v], p[v:end]
}

// search returns the last element that is not above key, or else the first.
func (p page) search(key []byte) int {
	return max(0, sort.Search(p.count(), func(i int) bool {
		k, _ := p.pair(i)
		return bytes.Compare(k, key) > 0
	})-1)
}

// pages is the part of the file that a commit uses.
type pages []byte

// page returns a page and all that follows it, or nil when there is no such page.
func (ps pages) page(id uint64) page {
	if id < 2 || id >= uint64(len(ps)/pageSize) {
		return nil
	}
	return page(ps[id*pageSize:])
}

// whole returns a page cut to its own length, or nil if its header is wrong.
func (ps pages) whole(id uint64) page {
	p := ps.page(id)
	if p == nil || p.id() != id || p.overflow() >= uint64(len(p)/pageSize) {
		return nil
	}
	return p[:(p.overflow()+1)*pageSize]
}

// bucket returns the root of the bucket that has this value.
func (ps pages) bucket(value []byte) page {
	switch {
	case len(value) >= bucketHeader && native.Uint64(value) != 0:
		return ps.page(native.Uint64(value))
	case len(value) >= bucketHeader+pageHeader:
		return page(value[bucketHeader:])
	}
	return nil
}

// find returns the value of a key, or nil. On damaged pages it may miss, or return other bytes.
func (ps pages) find(p page, key []byte) []byte {
	for depth := 0; depth < maxDepth && p.holdsElements() && p.count() > 0; depth++ {
		i := p.search(key)
		if p.flags() == leafPage {
			// Only what was stored is asked for, so a miss means that a damaged key misled the search.
			for tried := range p.count() {
				if k, value := p.pair((i + tried) % p.count()); bytes.Equal(k, key) {
					return value
				}
			}
			return nil
		}
		p = ps.page(p.child(i))
	}
	return nil
}
