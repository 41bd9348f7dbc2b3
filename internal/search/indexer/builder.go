package indexer

import (
	"encoding/binary"
	"maps"
	"math"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base/nanos"
	"github.com/sealdex/sealdex/postings"
	"github.com/sealdex/sealdex/segment"
)

// documentVersion changes with the way a record becomes a document, such as Version and VectorTag.
const documentVersion = 2

// ReservedTags begins the names of the engine's own tags. No record's tag name may hold it.
const ReservedTags = "\x00"

// VectorTag marks the documents that a model embedded, with the vector's length as its value.
// A search then knows which records to load without opening the others.
func VectorTag(model string) string { return ReservedTags + "vector:" + model }

// Builder turns records into a segment. Use it from one goroutine at a time.
type Builder struct {
	indexer *Indexer
	segment *segment.Builder
	lanes   []*lane
	spare   []*run
}

// NewBuilder returns an empty builder.
func (x *Indexer) NewBuilder() *Builder {
	return &Builder{indexer: x, segment: segment.NewBuilder(x.analyzer.Name())}
}

// Add indexes a record, in place of any earlier one with its ID.
func (b *Builder) Add(rec search.Record) { b.AddAll([]search.Record{rec}, 0) }

func document(rec *search.Record, version uint32, fields []postings.Field) segment.Document {
	doc := segment.Document{ID: rec.ID, Time: nanos.Clamp(rec.Time), Version: version, Fields: fields, Tags: rec.Tags}
	if len(rec.Vector) > 0 {
		doc.Tags = search.Tags{VectorTag(rec.Model): {strconv.Itoa(len(rec.Vector))}}
		maps.Copy(doc.Tags, rec.Tags)
	}
	return doc
}

// Size returns about the most bytes that the builder will have held, if it builds now.
func (b *Builder) Size() int64 {
	size := b.segment.Size()
	for _, l := range b.lanes {
		size += l.memoBytes + 4*int64(cap(l.inSegment))
	}
	return size
}

// Build returns the segment, and ends the builder's use.
func (b *Builder) Build() (*segment.Segment, error) {
	built := b.segment
	*b = Builder{}
	return built.Build()
}

// Version fingerprints all of a record that a search depends on, which is all but its Data.
// Segments store it, so it is the same in every process.
func Version(rec *search.Record) uint32 {
	// A sum does not depend on the order in which the map is read.
	var tags uint64
	for name, values := range rec.Tags {
		for _, value := range values {
			tags += hashPair(xxhash.Sum64String(name), xxhash.Sum64String(value))
		}
	}
	sum := hashPair(hashPair(xxhash.Sum64String(rec.Text), uint64(nanos.Clamp(rec.Time))), tags)
	for _, f := range rec.Fields {
		sum = hashPair(sum, hashPair(xxhash.Sum64String(f.Name), xxhash.Sum64String(f.Text)))
	}
	if len(rec.Vector) > 0 {
		sum = hashPair(hashPair(sum, xxhash.Sum64String(rec.Model)), hashVector(rec.Vector))
	}
	return uint32(sum)
}

func hashPair(a, b uint64) uint64 {
	var pair [16]byte
	binary.LittleEndian.PutUint64(pair[:], a)
	binary.LittleEndian.PutUint64(pair[8:], b)
	return xxhash.Sum64(pair[:])
}

func hashVector(v []float32) (sum uint64) {
	var block [1024]byte
	for len(v) > 0 {
		n := min(len(v), len(block)/4)
		for i, x := range v[:n] {
			binary.LittleEndian.PutUint32(block[4*i:], math.Float32bits(x))
		}
		sum, v = hashPair(sum, xxhash.Sum64(block[:4*n])), v[n:]
	}
	return sum
}
