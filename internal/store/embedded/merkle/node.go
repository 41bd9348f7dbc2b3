package merkle

import (
	"crypto/sha256"
	"encoding/binary"
	"sort"
)

// Ref names a stored object, and proves its bytes. Numbers start at 1 and are not used twice.
type Ref struct {
	Number uint64
	Size   uint32
	Digest [16]byte // the first half of its SHA-256
}

func refTo(number uint64, data []byte) Ref {
	sum := sha256.Sum256(data)
	return Ref{Number: number, Size: uint32(len(data)), Digest: [16]byte(sum[:])}
}

// Proves reports whether data is what was stored.
func (r Ref) Proves(data []byte) bool { return refTo(r.Number, data) == r }

// Entry is a key with a value or, in a branch, with a child. It never changes once it is in a node.
type Entry struct {
	Key string

	apart bool   // the value is an object of its own
	value []byte // one that is in the node, or is not stored yet
	child *node  // one that is not stored yet
	ref   Ref
}

// Size is the length of the entry's value.
func (e Entry) Size() int { return max(len(e.value), int(e.ref.Size)) }

// weight is about how many bytes the entry takes in its node.
func (e *Entry) weight() int {
	if e.apart {
		return len(e.Key) + 24
	}
	return len(e.Key) + len(e.value) + 3
}

// A stored node is a byte that is 0 for a leaf and 1 for a branch, then its entries in key order:
//
//	key length  uvarint
//	key
//	number      uvarint, 0 when the value is in the node
//	size        uvarint
//	the value, or else the 16-byte digest of the object with that number
//
// A branch's key is the least that its child may hold, except that the first child has no bound.
type node struct {
	branch bool

	// A stored node is searched as it is encoded.
	ref     Ref
	encoded []byte
	offsets []uint32

	// One that has changed since has entries instead.
	entries []*Entry
	weight  int
	owner   *owner // the only editor that may change it in place
	next    int    // where the next entry goes if they are being added in order
	ordered bool   // and whether the last one did
}

func (n *node) len() int { return len(n.offsets) + len(n.entries) }

func (n *node) entry(i int) Entry {
	if n.encoded == nil {
		return *n.entries[i]
	}
	key, e, _ := decodeEntry(n.encoded[n.offsets[i]:])
	e.Key = string(key)
	return e
}

// target is entry without the key, whose copy a search has no use for.
func (n *node) target(i int) Entry {
	if n.encoded == nil {
		return *n.entries[i]
	}
	_, e, _ := decodeEntry(n.encoded[n.offsets[i]:])
	return e
}

func (n *node) encodedKey(i int) []byte {
	b := n.encoded[n.offsets[i]:]
	length, width := binary.Uvarint(b)
	return b[width:][:length]
}

// search returns the position of the first entry that is not below key.
func (n *node) search(key string) (i int, found bool) {
	if n.encoded == nil {
		i = sort.Search(len(n.entries), func(i int) bool { return n.entries[i].Key >= key })
		return i, i < len(n.entries) && n.entries[i].Key == key
	}
	i = sort.Search(len(n.offsets), func(i int) bool { return string(n.encodedKey(i)) >= key })
	return i, i < len(n.offsets) && string(n.encodedKey(i)) == key
}

// childFor returns the position of the child whose range holds key.
func (n *node) childFor(key string) int {
	i, found := n.search(key)
	if found {
		return i
	}
	return max(0, i-1)
}

func appendEntry(b []byte, e *Entry) []byte {
	b = append(binary.AppendUvarint(b, uint64(len(e.Key))), e.Key...)
	b = binary.AppendUvarint(binary.AppendUvarint(b, e.ref.Number), uint64(e.Size()))
	if e.apart {
		return append(b, e.ref.Digest[:]...)
	}
	return append(b, e.value...)
}

// decodeEntry returns a width of 0 for bytes that are no entry.
func decodeEntry(b []byte) (key []byte, e Entry, width int) {
	length, n := binary.Uvarint(b)
	if n <= 0 || length > uint64(len(b)-n) {
		return nil, e, 0
	}
	key, rest := b[n:][:length], b[n:][length:]
	number, n := binary.Uvarint(rest)
	if n <= 0 {
		return nil, e, 0
	}
	size, m := binary.Uvarint(rest[n:])
	if m <= 0 {
		return nil, e, 0
	}
	rest = rest[n+m:]
	switch {
	case number == 0 && size <= uint64(len(rest)):
		e.value, rest = rest[:size:size], rest[size:]
	case number != 0 && size <= MaxValue && len(rest) >= len(e.ref.Digest):
		e.apart, e.ref, rest = true, Ref{Number: number, Size: uint32(size), Digest: [16]byte(rest)}, rest[16:]
	default:
		return nil, e, 0
	}
	return key, e, len(b) - len(rest)
}

// decodeNode returns nil for bytes that are no node.
func decodeNode(ref Ref, b []byte) *node {
	if len(b) < 2 || b[0] > 1 {
		return nil
	}
	n := &node{branch: b[0] == 1, ref: ref, encoded: b, offsets: make([]uint32, 0, 32)}
	for offset := 1; offset < len(b); {
		_, e, width := decodeEntry(b[offset:])
		if width == 0 || n.branch && !e.apart {
			return nil
		}
		n.offsets = append(n.offsets, uint32(offset))
		offset += width
	}
	return n
}
