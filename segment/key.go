package segment

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"

	"github.com/google/uuid"
)

// A key is an ID in 16 bytes, and a last byte that gives its form:
//
//	0 to 16  an ID of that many bytes, padded with zeros
//	17       a lower-case hyphenated UUID, as its 16 bytes
//	18       any other ID: its offset and size among the long IDs, as uint64s
type key [17]byte

const (
	maxShortID = 16
	uuidForm   = 17
	longForm   = 18
	uuidText   = 36
)

func (k *key) form() byte { return k[16] }

// keyOf returns the key of an ID. That of a long one has only its form.
func keyOf(id string) (k key) {
	if len(id) <= maxShortID {
		k[16] = byte(copy(k[:], id))
		return k
	}
	if len(id) == uuidText {
		parsed, err := uuid.Parse(id)
		copy(k[:], parsed[:])
		var text [uuidText]byte
		if k[16] = uuidForm; err == nil && string(k.appendUUID(text[:0])) == id {
			return k
		}
	}
	return key{16: longForm}
}

func (k *key) span() (offset, size uint64) {
	return binary.LittleEndian.Uint64(k[:]), binary.LittleEndian.Uint64(k[8:])
}

func (k *key) setSpan(offset, size int) {
	binary.LittleEndian.PutUint64(k[:], uint64(offset))
	binary.LittleEndian.PutUint64(k[8:], uint64(size))
}

// in returns the ID of a key of the long form.
func (k *key) in(longIDs []byte) []byte {
	offset, size := k.span()
	return longIDs[offset:][:size]
}

// appendUUID is on the path of every hit, and so makes eight digits at a time.
func (k *key) appendUUID(b []byte) []byte {
	b = append(b, "00000000-0000-0000-0000-000000000000"...)
	text, le := (*[uuidText]byte)(b[len(b)-uuidText:]), binary.LittleEndian
	second, third := hexDigits(le.Uint32(k[4:])), hexDigits(le.Uint32(k[8:]))
	le.PutUint64(text[0:], hexDigits(le.Uint32(k[0:])))
	le.PutUint32(text[9:], uint32(second))
	le.PutUint32(text[14:], uint32(second>>32))
	le.PutUint32(text[19:], uint32(third))
	le.PutUint32(text[24:], uint32(third>>32))
	le.PutUint64(text[28:], hexDigits(le.Uint32(k[12:])))
	return b
}

// hexDigits spells four bytes in hexadecimal. Both numbers are little-endian.
func hexDigits(four uint32) uint64 {
	const ones = 0x0101010101010101
	x := uint64(four)
	x = (x | x<<16) & 0x0000ffff0000ffff
	x = (x | x<<8) & 0x00ff00ff00ff00ff
	x = (x>>4 | x<<8) & (15 * ones) // a digit's value in each byte
	return x + '0'*ones + ((x+6*ones)>>4&ones)*('a'-'0'-10)
}

// A finder is a hash table from IDs to documents. It is not stored: a search has no use for it,
// and a seed chosen in this process keeps anyone from choosing IDs that collide.
type finder struct {
	seed  maphash.Seed
	slots []uint32 // 1 + a document, or 0
}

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
	f := finder{seed: maphash.MakeSeed(), slots: make([]uint32, finderSlots(s.Len()))}
	for doc := range uint32(s.Len()) {
		slot := f.start(maphash.Bytes(f.seed, s.identity(s.row(doc).key())))
		for f.slots[slot] != 0 {
			slot = f.after(slot)
		}
		f.slots[slot] = doc + 1
	}
	s.finder = f
}

// Find returns the number of the document with this ID. The first call builds a hash table.
func (s *Segment) Find(id string) (doc uint32, ok bool) {
	s.findOnce.Do(s.buildFinder)
	f, want := &s.finder, keyOf(id)
	long, hash := want.form() == longForm, maphash.Bytes(f.seed, want[:])
	if long {
		hash = maphash.String(f.seed, id)
	}
	for slot := f.start(hash); f.slots[slot] != 0; slot = f.after(slot) {
		k := s.row(f.slots[slot] - 1).key()
		if !long && *k == want || long && k.form() == longForm && string(k.in(s.longIDs)) == id {
			return f.slots[slot] - 1, true
		}
	}
	return 0, false
}
