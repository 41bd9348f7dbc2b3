package segment

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/postings"
)

// Document is what a segment knows of one record.
type Document struct {
	ID string
	// Time settles ties between equal scores, in favour of the greater.
	Time int64
	// Version is the caller's own, such as a fingerprint of the record that was indexed.
	Version uint32
	// Sketch is the caller's own too, such as a filter that says which phrases may be present.
	Sketch uint64
	// Terms are the document's terms, with repeats, each from [Builder.Number].
	Terms []uint32
	// Length is the number of source words, by which BM25 discounts long documents.
	Length int
	Tags   map[string][]string
}

// Builder gathers documents for a segment. Use it from one goroutine at a time.
type Builder struct {
	analyser    string
	entries     []entry
	terms, tags postings.Builder
	tagTerms    []uint32
}

// An entry is a document on its way into a segment.
type entry struct {
	id       string
	row      row
	position uint32 // as postings counts them
	length   int
	sketch   uint64
}

func (d *Document) entry(position uint32) entry {
	return entry{id: d.ID, row: newRow(d.Time, d.Version, keyOf(d.ID)), position: position, length: d.Length, sketch: d.Sketch}
}

// NewBuilder returns an empty builder. The segment records the name of the analyser that made its terms.
func NewBuilder(analyser string) *Builder { return &Builder{analyser: analyser} }

// Number returns the number by which this builder knows a term.
func (b *Builder) Number(term string) uint32 { return b.terms.Number(term) }

// Add adds a document, in place of any earlier one with its ID. It keeps none of d's slices or maps.
func (b *Builder) Add(d Document) {
	if len(b.entries) == cap(b.entries) {
		b.entries = slices.Grow(b.entries, len(b.entries)) // append would copy them far more often
	}
	b.entries = append(b.entries, d.entry(uint32(len(b.entries))))
	b.terms.Add(d.Terms, d.Length)
	b.tagTerms = b.tagTerms[:0]
	for name, values := range d.Tags {
		for _, value := range values {
			b.tagTerms = append(b.tagTerms, b.tags.Number(tagTerm(name, value)))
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
			return nil, base.Errorf(base.ErrInvalid, "a segment to merge is nil or of another analyser; rebuild the index")
		}
		analyser, terms, tags = s.analyser, append(terms, s.terms), append(tags, s.tags)
		entries = slices.Grow(entries, s.Len())
		for doc := range uint32(s.Len()) {
			if !part.Deleted.Contains(doc) {
				d := Document{ID: s.ID(doc), Time: s.Time(doc), Version: s.Version(doc), Sketch: s.Sketch(doc), Length: s.terms.Length(doc)}
				entries = append(entries, d.entry(position+doc))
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
	places := numbered(entries)
	order, rows, sketches := make([]uint32, len(places)), make([]byte, len(places)*rowSize), make([]byte, len(places)*sketchSize)
	var longIDs []byte
	for doc, p := range places {
		e, r := &entries[p.entry], (*row)(rows[doc*rowSize:])
		*r, order[doc] = e.row, e.position
		binary.LittleEndian.PutUint64(sketches[doc*sketchSize:], e.sketch)
		if e.row.key().form() == longForm {
			r.key().setSpan(len(longIDs), len(e.id))
			longIDs = append(longIDs, e.id...)
		}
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
	parts := [][]byte{[]byte(analyser), rows, longIDs, sketches, terms, tags}
	for _, part := range parts {
		if uint64(len(part)) > math.MaxUint32 {
			return nil, base.Errorf(base.ErrInvalid, "a segment would pass 4 GiB; divide its documents among several")
		}
		header = binary.LittleEndian.AppendUint32(header, uint32(len(part)))
	}
	return Open(slices.Concat(slices.Insert(parts, 0, header)...))
}
