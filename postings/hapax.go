package postings

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"sort"
)

// A hapax is a term that occurs once in an index. In machine text most terms are: the UUIDs and
// addresses of a log, and many of the pairs of characters by which Chinese is indexed. A record, a
// list and a slot in the hash table would add some thirty bytes to each. So hapaxes of the kinds
// below are kept out of the dictionary, in sorted groups of one kind and size:
//
//	groups  for each, in order of kind and then of size: its kind, the size of a key and the number
//	        of keys, as uvarints
//	keys    the terms of each group, in byte order and end to end
//	docs    for each hapax that has no cell, its document
//
// Those that have a cell come last. Their word numbers follow the dictionary's, and so do their
// positions, one each, even in a short document. The position then gives the document.
//
// Their term numbers follow the dictionary's too. It makes up a record or a list for one when asked,
// so the code that searches need not know where a term is kept.
type hapaxes struct {
	groups []hapaxGroup
	docs   array
	count  uint32

	index                    *Index
	firstWord, firstPosition uint32
}

// A hapaxKind says how a hapax was written.
type hapaxKind uint32

const (
	withoutCell hapaxKind = iota // it has no form and no cell
	withoutForm                  // it has a cell, which says what field it is in
	numeral                      // it is its own form, and begins with a digit
	digest                       // it is its own form, in hexadecimal; its key is the bytes that it spells
	hapaxKinds
)

const (
	maxHapax  = 64 // bytes in a term
	minDigest = 16
)

type hapaxGroup struct {
	kind         hapaxKind
	size         int    // of a key
	first, count uint32 // among the hapaxes
	keys         []byte
}

func isHex[S string | []byte](text S) bool {
	for i := range len(text) {
		if c := text[i]; c-'0' > 9 && c-'a' > 5 {
			return false
		}
	}
	return true
}

// writtenKind returns the kind of a hapax that is its own form, if there is one for it.
func writtenKind(text []byte) (kind hapaxKind, ok bool) {
	// One with no digit could be a word with a typo, and only the dictionary is searched for those.
	if len(text) >= minDigest && len(text)%2 == 0 && isHex(text) && bytes.ContainsAny(text, "0123456789") {
		return digest, true
	}
	return numeral, text[0]-'0' <= 9
}

// read decodes the three arrays, once the rest of the index has been read.
func (h *hapaxes) read(x *Index, groups, keys, docs array) bool {
	h.index, h.docs = x, docs
	if groups.width != 1 || keys.width != 1 {
		return false
	}
	table, rest := reader{rest: groups.bytes()}, reader{rest: keys.bytes()}
	var previous hapaxGroup
	var cellless uint32
	for len(table.rest) > 0 {
		g := hapaxGroup{kind: hapaxKind(table.uvarint()), size: int(table.uvarint()), first: h.count, count: table.uvarint()}
		if g.kind >= hapaxKinds || g.size <= 0 || g.size > maxHapax || g.count == 0 || g.compare(&previous) <= 0 {
			return false
		}
		g.keys = rest.bytes(uint64(g.size) * uint64(g.count))
		if rest.failed || !g.ascends() {
			return false
		}
		if g.kind == withoutCell {
			cellless += g.count
		}
		h.groups, h.count, previous = append(h.groups, g), h.count+g.count, g
	}
	if len(rest.rest) > 0 || cellless != docs.count || h.withCells() > x.positions.count {
		return false
	}
	h.firstPosition = x.positions.count - h.withCells()
	return allBelow(&h.docs, 0, uint32(x.n)) && allBelow(&x.positions, h.firstPosition, x.cells.count)
}

func allBelow(a *array, first, limit uint32) bool {
	for value := range a.values(first, a.count) {
		if value >= limit {
			return false
		}
	}
	return true
}

func (h *hapaxes) withCells() uint32 { return h.count - h.docs.count }

func (g *hapaxGroup) compare(other *hapaxGroup) int {
	return (int(g.kind)-int(other.kind))*(maxHapax+1) + g.size - other.size
}

func (g *hapaxGroup) key(i uint32) []byte { return g.keys[int(i)*g.size:][:g.size] }

func (g *hapaxGroup) ascends() bool {
	for i := uint32(1); i < g.count; i++ {
		if bytes.Compare(g.key(i-1), g.key(i)) >= 0 {
			return false
		}
	}
	return true
}

func (g *hapaxGroup) textSize() int {
	if g.kind == digest {
		return 2 * g.size
	}
	return g.size
}

func (g *hapaxGroup) appendText(b []byte, i uint32) []byte {
	if g.kind == digest {
		return hex.AppendEncode(b, g.key(i))
	}
	return append(b, g.key(i)...)
}

// beginning returns the range of the group's terms that begin with prefix.
func (g *hapaxGroup) beginning(prefix string) (first, end uint32) {
	if len(prefix) > g.textSize() || g.kind == digest && !isHex(prefix) || g.kind == numeral && prefix != "" && prefix[0]-'0' > 9 {
		return 0, 0
	}
	var buffer [2 * maxHapax]byte
	start := func(i int) []byte { return g.appendText(buffer[:0], uint32(i))[:len(prefix)] }
	low := sort.Search(int(g.count), func(i int) bool { return string(start(i)) >= prefix })
	if low == int(g.count) || string(start(low)) != prefix {
		return 0, 0
	}
	if len(prefix) == g.textSize() {
		return uint32(low), uint32(low + 1)
	}
	count := sort.Search(int(g.count)-low, func(i int) bool { return string(start(low+i)) != prefix })
	return uint32(low), uint32(low + count)
}

func (h *hapaxes) find(text string) (hapax uint32, ok bool) {
	for i := range h.groups {
		if g := &h.groups[i]; g.textSize() == len(text) {
			if first, end := g.beginning(text); first < end {
				return g.first + first, true
			}
		}
	}
	return 0, false
}

// appendBeginning appends, in order, the term numbers of the hapaxes whose form begins with prefix.
func (h *hapaxes) appendBeginning(terms []uint32, prefix string) []uint32 {
	for i := range h.groups {
		if g := &h.groups[i]; g.kind >= numeral {
			for at, end := g.beginning(prefix); at < end; at++ {
				terms = append(terms, h.index.terms()+g.first+at)
			}
		}
	}
	return terms
}

// yieldContaining yields the forms of the hapaxes that contain piece.
func (h *hapaxes) yieldContaining(piece string, yield func(Form) bool) {
	var text []byte
	for i := range h.groups {
		g := &h.groups[i]
		if g.kind < numeral || len(piece) > g.textSize() || g.kind == digest && !isHex(piece) {
			continue
		}
		for offset, wanted := range g.keyPieces(piece) {
			for at := g.nextWith(wanted, 0); at < g.count; at = g.nextWith(wanted, at+1) {
				text = g.appendText(text[:0], at)
				// A digest may have the piece at both an odd and an even place, and is yielded for the first.
				place := bytes.Index(text, []byte(piece))
				if place >= 0 && (g.kind != digest || place%2 == offset) && !yield(Form{string(text), string(text)}) {
					return
				}
			}
		}
	}
}

// keyPieces returns what a key has if its term has piece. For a digest that is the whole bytes in
// the piece, first if it stands at an even place and then if at an odd one.
func (g *hapaxGroup) keyPieces(piece string) [][]byte {
	if g.kind != digest {
		return [][]byte{[]byte(piece)}
	}
	wholeBytes := func(digits string) []byte {
		b, _ := hex.DecodeString(digits[:len(digits)&^1]) // the caller has checked the digits
		return b
	}
	return [][]byte{wholeBytes(piece), wholeBytes(piece[min(1, len(piece)):])}
}

// nextWith returns the first key, from one on, in which wanted begins, or else their count.
func (g *hapaxGroup) nextWith(wanted []byte, from uint32) uint32 {
	found := bytes.Index(g.keys[int(from)*g.size:], wanted)
	if found < 0 {
		return g.count
	}
	return from + uint32(found/g.size)
}

func (h *hapaxes) groupOf(hapax uint32) *hapaxGroup {
	return &h.groups[sort.Search(len(h.groups), func(i int) bool { return h.groups[i].first > hapax })-1]
}

func (h *hapaxes) text(hapax uint32) []byte {
	g := h.groupOf(hapax)
	return g.appendText(nil, hapax-g.first)
}

// word returns the word number of a hapax that has a cell.
func (h *hapaxes) word(hapax uint32) uint32 { return h.firstWord + hapax - h.docs.count }

// place returns where its position is among the positions.
func (h *hapaxes) place(hapax uint32) uint32 { return h.firstPosition + hapax - h.docs.count }

func (h *hapaxes) doc(hapax uint32) uint32 {
	if hapax < h.docs.count {
		return h.docs.at(hapax)
	}
	l := locator{forward: &h.index.forward}
	l.seek(h.index.positions.at(h.place(hapax)))
	return l.doc
}

// record returns the record that a hapax would have in the dictionary.
func (h *hapaxes) record(hapax uint32) []byte {
	x, g := h.index, h.groupOf(hapax)
	b := binary.AppendUvarint(make([]byte, 0, g.textSize()+20), uint64(g.textSize()))
	b = g.appendText(b, hapax-g.first)
	switch g.kind {
	case withoutCell:
		return append(b, 1)
	case withoutForm:
		b = appendUvarints(b, 3, h.word(hapax))
	default:
		b = appendUvarints(b, 2, h.word(hapax))
	}
	switch place := h.place(hapax); {
	case h.doc(hapax) < x.firstLong:
		b = append(b, 0, 0)
	case x.cells.at(x.positions.at(place)) <= x.words:
		b = appendUvarints(b, 1, 0, place)
	default:
		b = appendUvarints(b, 0, 1, place)
	}
	if g.kind == withoutForm {
		return append(b, 0, 1, 0) // it is mixed, and its empty form has no holders
	}
	return append(b, 0)
}

// appendSoleList appends the list of a term that occurs once.
func appendSoleList(b []byte, doc uint32) []byte {
	var buffer [8]byte
	directory := appendUvarints(buffer[:0], doc>>chunkBits, 1, 1)
	b = append(append(b, 1, byte(len(directory))), directory...)
	return binary.LittleEndian.AppendUint16(b, uint16(doc))
}
