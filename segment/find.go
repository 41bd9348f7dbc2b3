package segment

import (
	"hash/maphash"
	"math/bits"
	"slices"

	"github.com/sealdex/sealdex/postings"
)

// A finder is a hash table from IDs to documents. It is not stored: a search has no use for it,
// and a seed chosen in this process keeps anyone from choosing IDs that collide.
type finder struct {
	seed maphash.Seed
	// A slot is zero, or 1 + a document under docMask and some of its ID's hash above it, so that
	// most collisions are passed without reading a row.
	slots   []uint32
	docMask uint32
}

func (f *finder) mark(hash uint64) uint32 { return uint32(hash) &^ f.docMask }

func finderSlots(n int) int { return 2*n + 1 }

func (f *finder) start(hash uint64) int {
	slot, _ := bits.Mul64(hash, uint64(len(f.slots)))
	return int(slot)
}

func (f *finder) after(slot int) int {
	if slot+1 == len(f.slots) {
		return 0
	}
	return slot + 1
}

// identity returns the bytes by which a document's ID is hashed.
func (s *Segment) identity(k *key) []byte {
	if k.form() == longForm {
		return k.in(s.longIDs)
	}
	return k[:]
}

func (s *Segment) buildFinder() {
	f := finder{seed: maphash.MakeSeed(), slots: make([]uint32, finderSlots(s.Len())), docMask: 1<<bits.Len(uint(s.Len())) - 1}
	for doc := range uint32(s.Len()) {
		hash := maphash.Bytes(f.seed, s.identity(s.row(doc).key()))
		slot := f.start(hash)
		for f.slots[slot] != 0 {
			slot = f.after(slot)
		}
		f.slots[slot] = f.mark(hash) | (doc + 1)
	}
	s.finder = f
}

// A probe is the search for one ID.
type probe struct {
	key   key
	mark  uint32
	slot  int
	entry uint32 // what the slot holds
}

func (f *finder) probe(id string) probe {
	var hash uint64
	k := keyOf(id)
	if k.form() == longForm {
		hash = maphash.String(f.seed, id)
	} else {
		hash = maphash.Bytes(f.seed, k[:])
	}
	return probe{key: k, mark: f.mark(hash), slot: f.start(hash)}
}

// follow finishes a probe.
func (s *Segment) follow(p *probe, id string) (doc uint32, ok bool) {
	for f, slot := &s.finder, p.slot; f.slots[slot] != 0; slot = f.after(slot) {
		doc := f.slots[slot]&f.docMask - 1
		if k := s.row(doc).key(); k.form() != longForm && *k == p.key || k.form() == longForm && string(k.in(s.longIDs)) == id {
			return doc, true
		}
	}
	return 0, false
}

// Find returns the number of the document with this ID. The first call builds a hash table.
func (s *Segment) Find(id string) (doc uint32, ok bool) {
	s.findOnce.Do(s.buildFinder)
	p := s.finder.probe(id)
	return s.follow(&p, id)
}

// FindAll returns a new set of the documents that have these IDs. It is quicker than [Segment.Find]
// on each.
func (s *Segment) FindAll(ids []string) *postings.Set {
	s.findOnce.Do(s.buildFinder)
	set := postings.NewSet(s.Len())
	// Each step is taken for a block of IDs at once, so that their cache misses overlap.
	var probes [64]probe
	var first [len(probes)]key
	for block := range slices.Chunk(ids, len(probes)) {
		for i, id := range block {
			probes[i] = s.finder.probe(id)
		}
		for i := range block {
			probes[i].entry = s.finder.slots[probes[i].slot]
		}
		for i := range block {
			p, f := &probes[i], &s.finder
			for p.entry != 0 && p.entry&^f.docMask != p.mark {
				p.slot = f.after(p.slot)
				p.entry = f.slots[p.slot]
			}
			p.entry &= f.docMask
		}
		for i := range block {
			first[i] = *s.row(probes[i].entry - 1).key()
		}
		for i, id := range block {
			if p := &probes[i]; p.entry != 0 && p.key.form() != longForm && first[i] == p.key {
				set.Add(p.entry - 1)
			} else if doc, ok := s.follow(p, id); ok {
				set.Add(doc)
			}
		}
	}
	return set
}
