package segment

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/sealdex/sealdex/internal/base/prefetch"
)

// A row holds all that a hit needs, so that reading one touches one place in memory:
//
//	time     int64
//	version  uint32
//	key      the ID, in the 17 bytes described at key
type row [rowSize]byte

const rowSize = 8 + 4 + len(key{})

func newRow(time int64, version uint32, k key) (r row) {
	binary.LittleEndian.PutUint64(r[:], uint64(time))
	binary.LittleEndian.PutUint32(r[8:], version)
	*r.key() = k
	return r
}

func (r *row) time() int64     { return int64(binary.LittleEndian.Uint64(r[:])) }
func (r *row) version() uint32 { return binary.LittleEndian.Uint32(r[8:]) }
func (r *row) key() *key       { return (*key)(r[12:]) }

func (s *Segment) row(doc uint32) *row {
	if start := uint64(doc) * uint64(rowSize); start < uint64(len(s.rows)) {
		return (*row)(s.rows[start:])
	}
	return &noRow
}

var noRow row

// Time returns the time of a document.
func (s *Segment) Time(doc uint32) int64 { return s.row(doc).time() }

// Version returns the version of a document.
func (s *Segment) Version(doc uint32) uint32 { return s.row(doc).version() }

// Length returns the length of a document, by which BM25 discounts it.
func (s *Segment) Length(doc uint32) int { return s.terms.Length(doc) }

// ID returns the ID of a document.
func (s *Segment) ID(doc uint32) string {
	var buffer [64]byte
	return string(s.AppendID(buffer[:0], doc))
}

// AppendID appends the ID of a document to b.
func (s *Segment) AppendID(b []byte, doc uint32) []byte {
	switch k := s.row(doc).key(); k.form() {
	case uuidForm:
		return k.appendUUID(b)
	case longForm:
		return append(b, k.in(s.longIDs)...)
	default:
		return append(b, k[:k.form()]...)
	}
}

// Prefetch asks the processor for the time and version of a document.
func (s *Segment) Prefetch(doc uint32) { prefetch.Bytes(s.row(doc)[:]) }

// PrefetchID asks the processor for the ID of a document, if that is too long to lie beside its time.
func (s *Segment) PrefetchID(doc uint32) {
	if k := s.row(doc).key(); k.form() == longForm {
		prefetch.Bytes(k.in(s.longIDs))
	}
}

// CompareIDs compares the ID of a document with that of one in another segment, or in the same,
// as [strings.Compare] would.
func (s *Segment) CompareIDs(doc uint32, other *Segment, otherDoc uint32) int {
	if a, b := s.row(doc).key(), other.row(otherDoc).key(); a.form() == uuidForm && b.form() == uuidForm {
		return bytes.Compare(a[:], b[:])
	}
	var a, b [64]byte
	return bytes.Compare(s.AppendID(a[:0], doc), other.AppendID(b[:0], otherDoc))
}

// validRows checks that every ID can be read, and that the rows are in order.
func (s *Segment) validRows() bool {
	var longEnd uint64
	for start, end := range s.runs {
		newer := int64(math.MaxInt64)
		for doc := start; doc < end; doc++ {
			r := s.row(doc)
			if k := r.key(); k.form() == longForm {
				offset, size := k.span()
				if offset != longEnd || size > uint64(len(s.longIDs))-offset {
					return false
				}
				longEnd += size
			} else if k.form() > longForm {
				return false
			}
			if t := r.time(); t > newer || t == newer && doc > start && s.CompareIDs(doc-1, s, doc) >= 0 {
				return false
			}
			newer = r.time()
		}
	}
	return longEnd == uint64(len(s.longIDs))
}
