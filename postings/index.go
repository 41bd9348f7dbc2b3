package postings

import (
	"bytes"
	"encoding/binary"
	"iter"
	"math"
	"math/bits"
	"sort"

	"github.com/sealdex/sealdex/internal/kind"
)

// An index is encoded as
//
//	version  one byte
//	runs     uvarint; then, for each distinct length in ascending order, the length and the
//	         number of documents that have it, as uvarints
//	terms    uvarint
//	ends     for each term, a little-endian uint32: where its entry ends, from the first entry
//	entries  for each term, in byte order: its size as a uvarint, its bytes and its list
//
// Documents are numbered by length. That stores exact lengths in a few hundred bytes, and makes
// the first document of any range the one that a term can do most for.
const formatVersion = 1

// Index maps terms to the documents that hold them. It is immutable and may be shared.
type Index struct {
	n           int
	totalLength uint64
	runs        []run
	firstRun    []uint32 // for each 64 documents, the run of the first

	ends, entries []byte
	heads         []uint64 // the first eight bytes of each term, which settle most comparisons
}

// A run is the documents of one length. It starts where the one before ends.
type run struct {
	end, length uint32
}

// Open reads an index of n documents in place: b must not change afterwards. It checks the
// structure of all of b, so that no later call can fail. It is no checksum: a change that keeps the
// structure gives other answers.
func Open(b []byte, n int) (*Index, error) {
	if len(b) > 0 && b[0] > formatVersion {
		return nil, kind.Errorf(kind.NewerFormat, "postings are of version %d, and this release reads %d; upgrade", b[0], formatVersion)
	}
	if len(b) == 0 || b[0] != formatVersion || n < 0 || n > math.MaxInt32 {
		return nil, malformed("the header of an index")
	}
	x := &Index{n: n}
	at, ok := x.readRuns(b, 1)
	if !ok {
		return nil, malformed("the table of lengths")
	}
	if !x.readTerms(b, at) {
		return nil, malformed("a posting list")
	}
	return x, nil
}

func (x *Index) readRuns(b []byte, at int) (next int, ok bool) {
	runs, at := checkedUvarint(b, at)
	end := int64(0)
	for i := range runs {
		var length, count uint32
		length, at = checkedUvarint(b, at)
		count, at = checkedUvarint(b, at)
		if end += int64(count); count == 0 || end > int64(x.n) || i > 0 && length <= x.runs[i-1].length {
			return 0, false
		}
		x.runs = append(x.runs, run{end: uint32(end), length: length})
		x.totalLength += uint64(length) * uint64(count)
	}
	if end != int64(x.n) {
		return 0, false
	}
	x.firstRun = make([]uint32, 0, (end+63)/64)
	for i, run := range x.runs {
		for int64(len(x.firstRun))*64 < int64(run.end) {
			x.firstRun = append(x.firstRun, uint32(i))
		}
	}
	return at, true
}

func (x *Index) readTerms(b []byte, at int) (ok bool) {
	terms, at := checkedUvarint(b, at)
	if x.ends, x.entries, ok = cut(b, at, 4*uint64(terms)); !ok {
		return false
	}
	x.heads = make([]uint64, terms)
	var start uint32
	var previous []byte
	for i := range x.heads {
		end := binary.LittleEndian.Uint32(x.ends[4*i:])
		if end < start || uint64(end) > uint64(len(x.entries)) {
			return false
		}
		size, at := checkedUvarint(x.entries[start:end], 0)
		term, list, ok := cut(x.entries[start:end], at, uint64(size))
		x.heads[i] = head(term)
		if !ok || !validList(list, x.n) || i > 0 && x.heads[i] <= x.heads[i-1] && bytes.Compare(previous, term) >= 0 {
			return false
		}
		start, previous = end, term
	}
	return int(start) == len(x.entries)
}

// Size returns the bytes of memory that the index takes besides its encoding.
func (x *Index) Size() int { return 8*cap(x.runs) + 4*len(x.firstRun) + 8*len(x.heads) }

// Length returns the length of a document, and zero if there is none of that number.
func (x *Index) Length(doc uint32) int {
	if doc >= uint32(x.n) {
		return 0
	}
	return int(x.runOf(doc).length)
}

func (x *Index) runOf(doc uint32) run {
	i := x.firstRun[doc/64]
	for doc >= x.runs[i].end {
		i++
	}
	return x.runs[i]
}

// Term returns the documents that hold a term.
func (x *Index) Term(text string) List {
	if i := x.seek(text); i < len(x.heads) && x.heads[i] == head(text) {
		if term, list := x.entry(i); string(term) == text {
			return list
		}
	}
	return List{}
}

// Terms yields the terms that begin with prefix, in byte order.
func (x *Index) Terms(prefix string) iter.Seq2[string, List] {
	return func(yield func(string, List) bool) {
		for i := x.seek(prefix); i < len(x.heads); i++ {
			term, list := x.entry(i)
			if len(term) < len(prefix) || string(term[:len(prefix)]) != prefix || !yield(string(term), list) {
				return
			}
		}
	}
}

func (x *Index) entry(i int) (term []byte, list List) {
	var start uint32
	if i > 0 {
		start = binary.LittleEndian.Uint32(x.ends[4*(i-1):])
	}
	size, rest := uvarint(x.entries[start:binary.LittleEndian.Uint32(x.ends[4*i:])])
	return rest[:size], List{rest[size:]}
}

// seek returns the number of the first term that is not less than text.
func (x *Index) seek(text string) int {
	if len(x.heads) == 0 {
		return 0
	}
	want, first := head(text), 0
	for n := len(x.heads); n > 1; n -= n / 2 {
		_, less := bits.Sub64(x.heads[first+n/2-1], want, 0) // no branch to mispredict
		first += n / 2 & -int(less)
	}
	reached := func(i int) bool {
		if x.heads[first+i] != want {
			return x.heads[first+i] > want
		}
		term, _ := x.entry(first + i)
		return string(term) >= text
	}
	if reached(0) {
		return first
	}
	return first + sort.Search(len(x.heads)-first, reached)
}

// head returns the first eight bytes of a term, padded with zeros, as a big-endian number.
func head[T string | []byte](term T) uint64 {
	four := func(at int) uint64 {
		b := term[at : at+4]
		return uint64(b[0])<<24 | uint64(b[1])<<16 | uint64(b[2])<<8 | uint64(b[3])
	}
	switch n := min(len(term), 8); { // the pieces may overlap, which spares a loop
	case n >= 4:
		return four(0)<<32 | four(n-4)<<(64-8*n)
	case n > 0:
		return uint64(term[0])<<56 | uint64(term[n/2])<<(56-8*(n/2)) | uint64(term[n-1])<<(64-8*n)
	}
	return 0
}

// An indexEncoder writes an index, given its terms in byte order.
type indexEncoder struct {
	lists         listEncoder
	ends, entries []byte
}

// add adds a term, unless no document holds it.
func (e *indexEncoder) add(term string, postings []posting) {
	if len(postings) == 0 {
		return
	}
	e.entries = append(binary.AppendUvarint(e.entries, uint64(len(term))), term...)
	e.entries = e.lists.append(e.entries, postings)
	e.ends = binary.LittleEndian.AppendUint32(e.ends, uint32(len(e.entries)))
}

// finish appends the index, given the length of each document.
func (e *indexEncoder) finish(b []byte, lengths []int) ([]byte, error) {
	if uint64(len(e.entries)) > math.MaxUint32 {
		return nil, kind.Errorf(kind.Invalid, "an index would pass 4 GiB; divide its documents among several")
	}
	var runs []byte
	count, previous := 0, -1
	for first, end := 0, 0; first < len(lengths); first = end {
		length := lengths[first]
		if length <= previous || length > math.MaxInt32 {
			return nil, kind.Errorf(kind.Invalid, "a document's length is out of range or of order; give lengths from 0 to 2^31-1, shortest first")
		}
		for end < len(lengths) && lengths[end] == length {
			end++
		}
		runs = binary.AppendUvarint(binary.AppendUvarint(runs, uint64(length)), uint64(end-first))
		count, previous = count+1, length
	}
	b = append(binary.AppendUvarint(append(b, formatVersion), uint64(count)), runs...)
	b = binary.AppendUvarint(b, uint64(len(e.ends)/4))
	return append(append(b, e.ends...), e.entries...), nil
}
