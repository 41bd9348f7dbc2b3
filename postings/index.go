package postings

import (
	"math"
	"math/bits"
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
//	fields   uvarint; then, for each, the size of its name as a uvarint, the name, and its
//	         weight as a uvarint
//	arrays   those of [dictionary], then of [forward], then the positions, and last
//	         those of [hapaxes] if there are any
//	padding  see [array]
//
// Documents are numbered by length. That stores exact lengths in a few hundred bytes, and makes
// the first document of any range the one that a term can do most for.
const formatVersion = 2

// Index maps terms to the documents that hold them. It is immutable and may be shared.
type Index struct {
	n           int
	totalLength uint64
	runs        []run
	firstRun    []uint32 // for each 1<<runShift documents, the run of the first
	runShift    uint
	firstLong   uint32 // the first document that is longer than maxShort

	dictionary
	forward
	positions array
}

// A run is the documents of one length. It starts where the one before ends.
type run struct {
	end, length uint32
}

// Open reads an index of n documents in place: b must not change afterwards. It checks enough of
// b that no later call can fail. It is no checksum: a change that keeps the structure gives other answers.
func Open(b []byte, n int) (*Index, error) {
	if len(b) > 0 && b[0] > formatVersion {
		return nil, base.Errorf(base.ErrNewerFormat, "postings are of version %d, and this release reads %d; upgrade", b[0], formatVersion)
	}
	if len(b) == 0 || b[0] != formatVersion || n < 0 || n > math.MaxInt32 {
		return nil, malformed("the header of an index")
	}
	x, r := &Index{n: n}, &reader{rest: b[1:]}
	if !x.readRuns(r) {
		return nil, malformed("the table of lengths")
	}
	fieldsOK := x.readFields(r)
	for _, a := range []*array{&x.recordStarts, &x.listStarts, &x.records, &x.lists, &x.holders, &x.firstSpans, &x.spanStarts, &x.spanFields, &x.cells, &x.positions} {
		*a = r.array()
	}
	var hapaxArrays []array
	if len(r.rest) > arrayPadding {
		hapaxArrays = []array{r.array(), r.array(), r.array()}
	}
	switch {
	case !fieldsOK || r.failed || string(r.rest) != string(make([]byte, arrayPadding)):
		return nil, malformed("the header of an index")
	case !x.validForward(uint32(n)) || max(x.positions.count, x.holders.count) > x.cells.count:
		return nil, malformed("the forward index")
	case hapaxArrays != nil && !x.hapaxes.read(x, hapaxArrays[0], hapaxArrays[1], hapaxArrays[2]):
		return nil, malformed("the table of terms that occur once")
	case !x.readDictionary(x.positions.count):
		return nil, malformed("the dictionary")
	case !x.validLists():
		return nil, malformed("a posting list")
	}
	x.indexSpans()
	return x, nil
}

func (x *Index) readRuns(r *reader) bool {
	end := int64(0)
	for i := range r.uvarint() {
		length, count := r.uvarint(), r.uvarint()
		end += int64(count)
		if count == 0 || end > int64(x.n) || i > 0 && length <= x.runs[i-1].length {
			return false
		}
		x.runs = append(x.runs, run{end: uint32(end), length: length})
		x.totalLength += uint64(length) * uint64(count)
		if length <= maxShort {
			x.firstLong = uint32(end)
		}
	}
	x.indexRuns()
	return end == int64(x.n)
}

// indexRuns gives the average run several entries of firstRun, so that runOf seldom takes a step.
func (x *Index) indexRuns() {
	const entriesPerRun, maxShift = 8, 6
	x.runShift = uint(min(maxShift, bits.Len(uint(x.n/(entriesPerRun*len(x.runs)+1)))))
	for i, run := range x.runs {
		for int64(len(x.firstRun))<<x.runShift < int64(run.end) {
			x.firstRun = append(x.firstRun, uint32(i))
		}
	}
}

// validLists checks the lists. That is most of what opening a large index costs, so it is shared
// among the processors, each taking the lists that start in its part of the bytes.
func (x *Index) validLists() bool {
	const leastPart = 1 << 20
	lists := x.lists.bytes()
	parts := parallel.Parts(len(lists), leastPart)
	firstOf := func(part int) uint32 {
		if part == parts {
			return x.terms()
		}
		return x.listStarts.search(0, x.terms(), uint32(len(lists)/parts*part))
	}
	var invalid atomic.Bool
	parallel.Run(parts, func(part int) {
		for term, end := firstOf(part), firstOf(part+1); term < end; term++ {
			if !validList(x.list(term).encoded, x.n) {
				invalid.Store(true)
			}
		}
	})
	return !invalid.Load()
}

// Size returns the bytes of memory that the index takes besides its encoding, once every method has been used.
func (x *Index) Size() int {
	return 8*cap(x.runs) + 4*cap(x.firstRun) + 4*cap(x.spanOf) + 48*cap(x.hapaxes.groups) + hashtable.Size(int(x.terms())) + x.lexicon.size()
}

// Length returns the length of a document, and zero if there is none of that number.
func (x *Index) Length(doc uint32) int {
	if doc >= uint32(x.n) {
		return 0
	}
	return int(x.runOf(doc).length)
}

// hasShortRuns reports whether few documents share each length, as in an index of long texts.
func (x *Index) hasShortRuns() bool { return x.n < 16*len(x.runs) }

func (x *Index) runOf(doc uint32) run {
	i := x.firstRun[doc>>(x.runShift&31)]
	for doc >= x.runs[i].end {
		i++
	}
	return x.runs[i]
}
