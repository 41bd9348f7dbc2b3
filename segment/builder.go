package segment

import (
	"encoding/binary"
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
	// Fields are its texts, as numbers from [Builder.Number].
	Fields []postings.Field
	Tags   map[string][]string
}

// Builder gathers documents for a segment. Use it from one goroutine at a time.
type Builder struct {
	analyser    string
	entries     []entry
	terms, tags postings.Builder
	tagTerms    []uint32
	idBytes     int
}

// An entry is a document on its way into a segment.
type entry struct {
	id       string
	row      row
	position uint32 // as postings counts them
	length   int
}

func (d *Document) entry(position uint32, length int) entry {
	return entry{id: d.ID, row: newRow(d.Time, d.Version, keyOf(d.ID)), position: position, length: length}
}

// NewBuilder returns an empty builder. The segment records the name of the analyser that made its terms.
func NewBuilder(analyser string) *Builder { return &Builder{analyser: analyser} }

// Number returns the number by which this builder knows a term in one written form. The form of a
// derived term may be empty.
func (b *Builder) Number(term, form string) uint32 { return b.terms.Number(term, form) }

// Add adds a document, in place of any earlier one with its ID. It keeps none of d's slices or maps.
func (b *Builder) Add(d Document) {
	if len(b.entries) == cap(b.entries) {
		b.entries = slices.Grow(b.entries, len(b.entries)) // append would copy them far more often
	}
	length := b.terms.Add(d.Fields...)
	b.entries = append(b.entries, d.entry(uint32(len(b.entries)), length))
	b.idBytes += len(d.ID)
	b.tagTerms = b.tagTerms[:0]
	for name, values := range d.Tags {
		for _, value := range values {
			b.tagTerms = append(b.tagTerms, b.tags.Number(tagTerm(name, value), ""))
		}
	}
	b.tags.Add(postings.Field{Derived: b.tagTerms})
}

// entryBytes is about what a document takes while its segment is made: its entry, in a slice that
// may be half empty, its place in the sort, and its row, twice.
const entryBytes = 300

// Size returns about the most bytes that the builder and [Builder.Build] will hold between them.
func (b *Builder) Size() int64 {
	return int64(b.terms.Size() + b.tags.Size() + entryBytes*len(b.entries) + 3*b.idBytes)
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

// MergeSize returns about the most bytes that [Merge] will hold, its result included.
func MergeSize(parts []Part) (size int64) {
	for _, part := range parts {
		s := part.Segment
		size += int64(s.terms.MergeSize() + s.tags.MergeSize() + entryBytes*s.Len() + 3*len(s.longIDs))
	}
	return size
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
				d := Document{ID: s.ID(doc), Time: s.Time(doc), Version: s.Version(doc)}
				entries = append(entries, d.entry(position+doc, s.Length(doc)))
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
	b := binary.LittleEndian.AppendUint32(append(make([]byte, 0, headerSize+len(analyser)+len(places)*rowSize), magic...), Version)
	b = b[:headerSize]
	section, start := 0, headerSize
	endSection := func() {
		binary.LittleEndian.PutUint32(b[len(magic)+4+4*section:], uint32(len(b)-start))
		section, start = section+1, len(b)
	}
	b = append(b, analyser...)
	endSection()

	order := make([]uint32, len(places))
	var longIDs []byte
	for doc, p := range places {
		e := &entries[p.entry]
		r := e.row
		if r.key().form() == longForm {
			r.key().setSpan(len(longIDs), len(e.id))
			longIDs = append(longIDs, e.id...)
		}
		b, order[doc] = append(b, r[:]...), e.position
	}
	endSection()
	b = append(b, longIDs...)
	endSection()

	// Each index copies what precedes it, so the larger goes last. It fails if b would pass 4 GiB.
	for _, appendIndex := range []appendIndex{appendTags, appendTerms} {
		var err error
		if b, err = appendIndex(b, order); err != nil {
			return nil, err
		}
		endSection()
	}
	return Open(b)
}
