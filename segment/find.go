package segment

import (
	"hash/maphash"
	"slices"

	"github.com/sealdex/sealdex/internal/base/hashtable"
	"github.com/sealdex/sealdex/postings"
)

// indexIDs fills the table from IDs to documents. It waits for the first use, since a search has none.
func (s *Segment) indexIDs() {
	s.seed, s.byID = maphash.MakeSeed(), hashtable.New(s.Len())
	for doc := range uint32(s.Len()) {
		k := s.row(doc).key()
		identity := k[:]
		if k.form() == longForm {
			identity = k.in(s.longIDs)
		}
		s.byID.Add(maphash.Bytes(s.seed, identity), doc)
	}
}

func (s *Segment) hash(k *key, id string) uint64 {
	if k.form() == longForm {
		return maphash.String(s.seed, id)
	}
	return maphash.Bytes(s.seed, k[:])
}

func (s *Segment) find(hash uint64, wanted *key, id string) (doc uint32, ok bool) {
	return s.byID.Find(hash, func(doc uint32) bool {
		k := s.row(doc).key()
		if k.form() == longForm {
			return string(k.in(s.longIDs)) == id
		}
		return *k == *wanted
	})
}

// Find returns the number of the document with this ID. The first call builds a hash table.
func (s *Segment) Find(id string) (doc uint32, ok bool) {
	s.idsOnce.Do(s.indexIDs)
	k := keyOf(id)
	return s.find(s.hash(&k, id), &k, id)
}

// FindAll returns a new set of the documents that have these IDs. It is quicker than [Segment.Find]
// on each.
func (s *Segment) FindAll(ids []string) *postings.Set {
	s.idsOnce.Do(s.indexIDs)
	set := postings.NewSet(s.Len())
	// Each step is taken for a block of IDs at once, so that their cache misses overlap.
	const size = 64
	var wanted, guessed [size]key
	var hashes [size]uint64
	var guesses [size]uint32
	for block := range slices.Chunk(ids, size) {
		for i, id := range block {
			wanted[i] = keyOf(id)
			hashes[i] = s.hash(&wanted[i], id)
		}
		s.byID.Guess(hashes[:len(block)], guesses[:])
		for i := range block {
			guessed[i] = *s.row(guesses[i]).key()
		}
		for i, id := range block {
			if wanted[i].form() != longForm && guessed[i] == wanted[i] {
				set.Add(guesses[i])
			} else if doc, ok := s.find(hashes[i], &wanted[i], id); ok {
				set.Add(doc)
			}
		}
	}
	return set
}
