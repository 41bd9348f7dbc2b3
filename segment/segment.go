// Package segment holds immutable index segments: a set of documents with their terms, tags, IDs
// and times, in one byte slice that is read in place.
//
// Make one with a [Builder] or [Merge], store [Segment.Bytes], and read it again with [Open].
// To rank, give each segment's [Segment.Scope] to [postings.NewScorer].
//
// The bytes are plaintext, and carry no checksum: seal them before they leave the process.
package segment

import (
	"encoding/binary"
	"hash/maphash"
	"iter"
	"sort"
	"sync"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/hashtable"
	"github.com/sealdex/sealdex/postings"
)

// Version is the version of the format that this package writes.
const Version = 2

// A segment is encoded as
//
//	magic     "SDXS"
//	version   uint32
//	sizes     five uint32s: the bytes of each section that follows
//	analyser  its name, so that a change of rules is noticed
//	rows      one for each document
//	long IDs  those that do not fit in a row
//	tags      a postings index, whose terms are made by tagTerm
//	terms     another, of the documents' texts
//
// Integers are little-endian.
const (
	magic      = "SDXS"
	sections   = 5
	headerSize = len(magic) + 4 + 4*sections
)

// Segment is an immutable set of documents, which may be shared between goroutines.
//
// Documents are numbered from 0 to Len()-1: shorter first, then newer, then by ID. Given any
// other number, a method returns its zero value.
type Segment struct {
	encoded       []byte
	analyser      string
	rows, longIDs []byte
	terms, tags   *postings.Index
	whole         *postings.Scope

	idsOnce sync.Once
	seed    maphash.Seed
	byID    hashtable.Table
}

// Open reads a segment in place: b must not change afterwards. It checks the structure of all of
// b, so that no later call can fail.
func Open(b []byte) (*Segment, error) {
	if len(b) < len(magic)+4 || string(b[:len(magic)]) != magic {
		return nil, malformed("header")
	}
	version := binary.LittleEndian.Uint32(b[len(magic):])
	if version > Version {
		return nil, base.Errorf(base.ErrNewerFormat, "a segment is of version %d, and this release reads %d; upgrade", version, Version)
	}
	parts, ok := split(b)
	if version != Version || !ok || len(parts[1])%rowSize != 0 {
		return nil, malformed("header")
	}
	s := &Segment{encoded: b, analyser: string(parts[0]), rows: parts[1], longIDs: parts[2]}
	var err error
	if s.terms, err = postings.Open(parts[4], s.Len()); err != nil {
		return nil, err
	}
	if s.tags, err = postings.Open(parts[3], s.Len()); err != nil {
		return nil, err
	}
	if !s.validRows() {
		return nil, malformed("table of documents")
	}
	s.whole = s.terms.Scope(nil, s)
	return s, nil
}

func split(b []byte) (parts [sections][]byte, ok bool) {
	if len(b) < headerSize {
		return parts, false
	}
	sizes, rest := b[len(magic)+4:], b[headerSize:]
	for i := range parts {
		size := binary.LittleEndian.Uint32(sizes[4*i:])
		if uint64(size) > uint64(len(rest)) {
			return parts, false
		}
		parts[i], rest = rest[:size:size], rest[size:]
	}
	return parts, len(rest) == 0
}

func malformed(part string) error {
	return base.Errorf(base.ErrCorrupt, "a segment's %s is malformed; rebuild the index", part)
}

// Len returns the number of documents.
func (s *Segment) Len() int { return len(s.rows) / rowSize }

// Bytes returns the encoded segment, which must not be changed.
func (s *Segment) Bytes() []byte { return s.encoded }

// Size returns the bytes of memory that the segment takes once every method has been used.
func (s *Segment) Size() int {
	const fixed = 640 // the structures themselves
	return fixed + len(s.encoded) + s.terms.Size() + s.tags.Size() + hashtable.Size(s.Len())
}

// Scope returns the eligible documents, ready to be ranked. A nil set means all of them.
// The set must not change afterwards.
func (s *Segment) Scope(eligible *postings.Set) *postings.Scope {
	if eligible == nil {
		return s.whole
	}
	return s.terms.Scope(eligible, s)
}

// Terms yields the terms that begin with prefix, in byte order.
func (s *Segment) Terms(prefix string) iter.Seq2[string, postings.List] { return s.terms.Terms(prefix) }

// Tag returns the documents that have this value for a tag.
func (s *Segment) Tag(name, value string) postings.List { return s.tags.Term(tagTerm(name, value)) }

// TagValues yields the values of a tag, in byte order.
func (s *Segment) TagValues(name string) iter.Seq2[string, postings.List] {
	return func(yield func(string, postings.List) bool) {
		prefix := tagTerm(name, "")
		for term, list := range s.tags.Terms(prefix) {
			if !yield(term[len(prefix):], list) {
				return
			}
		}
	}
}

// tagTerm puts the size of the name first, so that no name and value can pass for another pair.
func tagTerm(name, value string) string {
	var size [binary.MaxVarintLen64]byte
	return string(binary.AppendUvarint(size[:0], uint64(len(name)))) + name + value
}

// Between returns a new set of the documents whose time is from first to last, inclusive.
func (s *Segment) Between(first, last int64) *postings.Set {
	set := postings.NewSet(s.Len())
	for start, end := range s.runs {
		set.AddRange(
			searchDocs(start, end, func(doc uint32) bool { return s.Time(doc) <= last }),
			searchDocs(start, end, func(doc uint32) bool { return s.Time(doc) < first }))
	}
	return set
}

// runs yields the ranges of documents of equal length, within which times descend.
func (s *Segment) runs(yield func(start, end uint32) bool) {
	for start, n := uint32(0), uint32(s.Len()); start < n; {
		length := s.terms.Length(start)
		end := searchDocs(start, n, func(doc uint32) bool { return s.terms.Length(doc) != length })
		if !yield(start, end) {
			return
		}
		start = end
	}
}

// searchDocs returns the first document of a range for which reached holds, or else its end.
func searchDocs(start, end uint32, reached func(doc uint32) bool) uint32 {
	return start + uint32(sort.Search(int(end-start), func(i int) bool { return reached(start + uint32(i)) }))
}
