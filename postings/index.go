package postings

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"iter"
	"math"
	"sort"
	"sync/atomic"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/hashtable"
	"github.com/sealdex/sealdex/internal/base/parallel"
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

	// A hash table of the terms. A search of the entries would miss the cache at every step.
	seed  maphash.Seed
	table hashtable.Table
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
		return nil, base.Errorf(base.ErrNewerFormat, "postings are of version %d, and this release reads %d; upgrade", b[0], formatVersion)
	}
	if len(b) == 0 || b[0] != formatVersion || n < 0 || n > math.MaxInt32 {
		return nil, malformed("the header of an index")
	}
	x := &Index{n: n}
	at, ok := x.readRuns(b, 1)
	if !ok {
		return nil, malformed("the table of lengths")
	}
	if !x.readTerms(b, at) || !x.validLists() {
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
		end += int64(count)
		if count == 0 || end > int64(x.n) || i > 0 && length <= x.runs[i-1].length {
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
	x.ends, x.entries, ok = cut(b, at, 4*uint64(terms))
	if !ok {
		return false
	}
	x.seed, x.table = maphash.MakeSeed(), hashtable.New(x.terms())
	var start uint32
	var previous []byte
	for i := range x.terms() {
		end := binary.LittleEndian.Uint32(x.ends[4*i:])
		if end < start || uint64(end) > uint64(len(x.entries)) {
			return false
		}
		size, at := checkedUvarint(x.entries[start:end], 0)
		term, _, ok := cut(x.entries[start:end], at, uint64(size))
		if !ok || i > 0 && bytes.Compare(previous, term) >= 0 {
			return false
		}
		x.table.Add(maphash.Bytes(x.seed, term), uint32(i))
		start, previous = end, term
	}
	return int(start) == len(x.entries)
}

// validLists checks the lists. That is most of what opening a large index costs, so it is shared
// among the processors, each taking the entries that end in its part of the bytes.
func (x *Index) validLists() bool {
	const leastPart = 1 << 20
	parts := parallel.Parts(len(x.entries), leastPart)
	var invalid atomic.Bool
	parallel.Run(parts, func(part int) {
		after, upTo := len(x.entries)/parts*part, len(x.entries)/parts*(part+1)
		if part == parts-1 {
			upTo = len(x.entries)
		}
		for i := sort.Search(x.terms(), func(i int) bool { return x.end(i) > after }); i < x.terms() && x.end(i) <= upTo; i++ {
			_, list := x.entry(i)
			if beyond := len(x.entries) - x.end(i); !validList(list.encoded[:len(list.encoded)-beyond], x.n) {
				invalid.Store(true)
			}
		}
	})
	return !invalid.Load()
}

func (x *Index) end(term int) int { return int(binary.LittleEndian.Uint32(x.ends[4*term:])) }

// Size returns the bytes of memory that the index takes besides its encoding.
func (x *Index) Size() int { return 8*cap(x.runs) + 4*len(x.firstRun) + hashtable.Size(x.terms()) }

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
	i, ok := x.table.Find(maphash.String(x.seed, text), func(i uint32) bool {
		term, _ := x.entry(int(i))
		return string(term) == text
	})
	if !ok {
		return List{}
	}
	_, list := x.entry(int(i))
	return list
}

func (x *Index) terms() int { return len(x.ends) / 4 }

// Terms yields the terms that begin with prefix, in byte order.
func (x *Index) Terms(prefix string) iter.Seq2[string, List] {
	return func(yield func(string, List) bool) {
		first := sort.Search(x.terms(), func(i int) bool {
			term, _ := x.entry(i)
			return string(term) >= prefix
		})
		for i := first; i < x.terms(); i++ {
			term, list := x.entry(i)
			if len(term) < len(prefix) || string(term[:len(prefix)]) != prefix || !yield(string(term), list) {
				return
			}
		}
	}
}

func (x *Index) entry(i int) (term []byte, list List) {
	if i == 0 {
		return x.entryAt(0)
	}
	return x.entryAt(uint32(x.end(i - 1)))
}

// entryAt returns a list that runs on into later entries, which its directory keeps it from reading.
func (x *Index) entryAt(start uint32) (term []byte, list List) {
	size, rest := uvarint(x.entries[start:])
	return rest[:size], List{rest[size:]}
}
