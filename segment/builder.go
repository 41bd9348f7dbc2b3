package segment

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"github.com/sealdex/sealdex/internal/kind"
	"github.com/sealdex/sealdex/postings"
)

// Document is what a segment knows of one record.
type Document struct {
	ID string
	// Time settles ties between equal scores, in favour of the greater.
	Time int64
	// Version is the caller's own, such as a fingerprint of the record that was indexed.
	Version uint32
	// Terms are the document's terms, with repeats.
	Terms []string
	// Length is the number of source words, by which BM25 discounts long documents.
	Length int
	Tags   map[string][]string
}

// Builder gathers documents for a segment. Use it from one goroutine at a time.
type Builder struct {
	analyser    string
	entries     []entry
	terms, tags postings.Builder
	tagTerms    []string
}

// An entry is a document on its way into a segment.
type entry struct {
	id       string
	time     int64
	length   int
	version  uint32
	position uint32 // as postings counts them
}

// NewBuilder returns an empty builder. The segment records the name of the analyser that made its terms.
func NewBuilder(analyser string) *Builder { return &Builder{analyser: analyser} }

// Add adds a document, in place of any earlier one with its ID. It keeps none of d's slices or maps.
func (b *Builder) Add(d Document) {
	b.entries = append(b.entries, entry{
		id: strings.Clone(d.ID), time: d.Time, length: d.Length, version: d.Version, position: uint32(len(b.entries)),
	})
	b.terms.Add(d.Terms, d.Length)
	b.tagTerms = b.tagTerms[:0]
	for name, values := range d.Tags {
		for _, value := range values {
			b.tagTerms = append(b.tagTerms, tagTerm(name, value))
		}
	}
	b.tags.Add(b.tagTerms, 0)
}

// Build returns a segment of the documents added so far. Its bytes depend on those documents
// alone, and not on the order in which they came.
func (b *Builder) Build() (*Segment, error) {
	return assemble(b.analyser, b.entries, b.terms.AppendIndex, b.tags.AppendIndex)
}

// Part is a segment, less some of its documents.
type Part struct {
	Segment *Segment
	// Deleted may be nil.
	Deleted *postings.Set
}

// Merge returns the segment that a [Builder] would make of the documents of the parts, taken in
// turn. Nothing remains of a deleted document: no ID, and no term or tag that only it had.
// The parts must share an analyser.
func Merge(parts []Part) (*Segment, error) {
	var analyser string
	var terms, tags []*postings.Index
	var entries []entry
	var position uint32
	for i, part := range parts {
		s := part.Segment
		if s == nil || i > 0 && s.analyser != analyser {
			return nil, kind.Errorf(kind.Invalid, "a segment to merge is nil or of another analyser; rebuild the index")
		}
		analyser, terms, tags = s.analyser, append(terms, s.terms), append(tags, s.tags)
		entries = slices.Grow(entries, s.Len())
		for doc := range uint32(s.Len()) {
			if !part.Deleted.Contains(doc) {
				entries = append(entries, entry{
					id: s.ID(doc), time: s.Time(doc), length: s.terms.Length(doc), version: s.Version(doc), position: position + doc,
				})
			}
		}
		position += uint32(s.Len())
	}
	merging := func(indexes []*postings.Index) appendIndex {
		return func(dst []byte, order []uint32) ([]byte, error) { return postings.AppendMerged(dst, indexes, order) }
	}
	return assemble(analyser, entries, merging(terms), merging(tags))
}

type appendIndex func(dst []byte, order []uint32) ([]byte, error)

func assemble(analyser string, entries []entry, appendTerms, appendTags appendIndex) (*Segment, error) {
	entries = numbered(entries)
	order, rows := make([]uint32, len(entries)), make([]byte, 0, len(entries)*rowSize)
	var longIDs []byte
	for doc, e := range entries {
		k := keyOf(e.id)
		if k.form() == longForm {
			k.setSpan(len(longIDs), len(e.id))
			longIDs = append(longIDs, e.id...)
		}
		rows = binary.LittleEndian.AppendUint64(rows, uint64(e.time))
		rows = append(binary.LittleEndian.AppendUint32(rows, e.version), k[:]...)
		order[doc] = e.position
	}
	terms, err := appendTerms(nil, order)
	if err != nil {
		return nil, err
	}
	tags, err := appendTags(nil, order)
	if err != nil {
		return nil, err
	}

	header := binary.LittleEndian.AppendUint32([]byte(magic), Version)
	parts := [][]byte{[]byte(analyser), rows, longIDs, terms, tags}
	for _, part := range parts {
		if uint64(len(part)) > math.MaxUint32 {
			return nil, kind.Errorf(kind.Invalid, "a segment would pass 4 GiB; divide its documents among several")
		}
		header = binary.LittleEndian.AppendUint32(header, uint32(len(part)))
	}
	return Open(slices.Concat(slices.Insert(parts, 0, header)...))
}

// numbered returns the last entry of each ID, in the order of a segment.
func numbered(entries []entry) []entry {
	seen := make(map[string]struct{}, len(entries))
	kept := make([]entry, 0, len(entries))
	for _, e := range slices.Backward(entries) {
		if seen[e.id] = struct{}{}; len(seen) > len(kept) {
			kept = append(kept, e)
		}
	}
	slices.SortFunc(kept, func(a, b entry) int {
		if a.length != b.length {
			return cmp.Compare(a.length, b.length)
		}
		if a.time != b.time {
			return cmp.Compare(b.time, a.time)
		}
		return strings.Compare(a.id, b.id)
	})
	return kept
}
