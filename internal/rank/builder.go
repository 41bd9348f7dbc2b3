package rank

import (
	"encoding/binary"
	"maps"
	"math"
	"strconv"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/analysis"
	"github.com/sealdex/sealdex/internal/nanos"
	"github.com/sealdex/sealdex/segment"
)

// documentVersion changes with the way a record becomes a document: with Version or vectorTag.
const documentVersion = 1

// reservedTags begins the names of the engine's own tags. No record's tag name may hold it.
const reservedTags = "\x00"

// vectorTag marks the documents that a model embedded, with the vector's length as its value.
// A search then knows which records to load without opening the others.
func vectorTag(model string) string { return reservedTags + "vector:" + model }

// Builder turns records into a segment. Use it from one goroutine at a time.
//
// Analysing and indexing cost about the same, so one relay of documents is indexed in the
// background while the next is analysed. A small segment never fills the first.
type Builder struct {
	language  *language
	tokenizer *analysis.Tokenizer
	segment   *segment.Builder

	filling, passed relay
	indexing        sync.WaitGroup // guards segment and passed
}

// A relay is some analysed documents.
type relay struct {
	docs  []segment.Document
	terms []string
}

// relaySize is the documents and terms in a full relay: a few milliseconds of work.
const relaySize = 1 << 14

// NewBuilder returns an empty builder.
func (r *Ranker) NewBuilder() *Builder {
	return &Builder{language: r.language, tokenizer: r.language.borrow(), segment: segment.NewBuilder(r.language.Name())}
}

// Add indexes a record, in place of any earlier one with its ID. Its tags must not change before Build.
func (b *Builder) Add(rec search.Record) {
	doc := segment.Document{ID: rec.ID, Time: nanos.Clamp(rec.Time), Version: Version(&rec), Tags: rec.Tags}
	if len(rec.Vector) > 0 {
		doc.Tags = search.Tags{vectorTag(rec.Model): {strconv.Itoa(len(rec.Vector))}}
		maps.Copy(doc.Tags, rec.Tags)
	}
	r, first := &b.filling, len(b.filling.terms)
	r.terms, doc.Length = b.tokenizer.Terms(r.terms, rec.Text)
	doc.Terms = r.terms[first:]
	if r.docs = append(r.docs, doc); len(r.docs)+len(r.terms) >= relaySize {
		b.indexing.Wait()
		b.filling, b.passed = relay{b.passed.docs[:0], b.passed.terms[:0]}, b.filling
		b.indexing.Go(func() { b.index(b.passed) })
	}
}

func (b *Builder) index(r relay) {
	for _, doc := range r.docs {
		b.segment.Add(doc)
	}
}

// Build returns the segment, and ends the builder's use.
func (b *Builder) Build() (*segment.Segment, error) {
	b.language.giveBack(b.tokenizer)
	b.tokenizer = nil
	b.indexing.Wait()
	b.index(b.filling)
	return b.segment.Build()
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
