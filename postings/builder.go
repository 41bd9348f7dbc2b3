package postings

import (
	"math"
	"slices"
	"strings"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/parallel"
)

// Builder gathers documents for an index. Its zero value is ready to use, by one goroutine at a time.
type Builder struct {
	numbers map[string]uint32
	texts   []string // by number

	docs        []addedDoc
	slabs       [][]uint32 // every document's terms; a full slab is never copied
	occurrences int
	unknown     bool // a document had a number that is no term's
}

// An addedDoc has no pointer, which spares the garbage collector a visit to each.
type addedDoc struct {
	slab, first, end uint32
	length           int
}

const (
	maxSlab = 1 << 16
	// leastOccurrences is the smallest share of an index that is worth a processor.
	leastOccurrences = 1 << 16
)

// Number returns the number by which [Builder.Add] knows a term. An analyser that remembers it
// beside the word looks each word up once and not twice, and indexing is mostly that.
func (b *Builder) Number(term string) uint32 {
	number, known := b.numbers[term]
	if !known {
		if b.numbers == nil {
			b.numbers = make(map[string]uint32, 32)
		}
		number = uint32(len(b.texts))
		b.numbers[term], b.texts = number, append(b.texts, term)
	}
	return number
}

// Add adds a document: the numbers of its terms, with repeats, and the length that BM25 is to use for it.
func (b *Builder) Add(terms []uint32, length int) {
	last := len(b.slabs) - 1
	if last < 0 || cap(b.slabs[last])-len(b.slabs[last]) < len(terms) {
		b.slabs = append(b.slabs, make([]uint32, 0, len(terms)+min(maxSlab, 16*len(b.docs))))
		last++
	}
	first := len(b.slabs[last])
	b.slabs[last] = append(b.slabs[last], terms...)
	b.docs = append(b.docs, addedDoc{slab: uint32(last), first: uint32(first), end: uint32(first + len(terms)), length: length})
	b.occurrences += len(terms)
	b.unknown = b.unknown || len(terms) > 0 && int64(slices.Max(terms)) >= int64(len(b.texts))
}

// AppendIndex appends the encoded index to dst. Its document i is the one that was added at
// position order[i], counting from zero. The order must put shorter documents first. Documents
// that it leaves out leave no trace.
func (b *Builder) AppendIndex(dst []byte, order []uint32) ([]byte, error) {
	if b.unknown {
		return nil, base.Errorf(base.ErrInvalid, "a document has a term that this builder did not number; take each from its Number method")
	}
	if _, err := renumber(order, len(b.docs)); err != nil {
		return nil, err
	}
	docs, lengths := make([]addedDoc, len(order)), make([]int, len(order))
	for doc, position := range order {
		docs[doc], lengths[doc] = b.docs[position], b.docs[position].length
	}

	// Each processor inverts a run of documents, and then encodes a run of terms.
	parts := parallel.Parts(b.occurrences, max(leastOccurrences, len(b.texts)))
	inverted := make(inversions, parts)
	bounds := parallel.Bounds(len(docs), parts, func(doc int) int { return int(docs[doc].end - docs[doc].first) })
	parallel.Run(parts, func(part int) { inverted[part] = b.invert(docs[bounds[part]:bounds[part+1]], uint32(bounds[part])) })

	terms, encoders := b.sortedTerms(), make([]indexEncoder, parts)
	bounds = parallel.Bounds(len(terms), parts, func(i int) int { return inverted.occurrences(terms[i]) })
	parallel.Run(parts, func(part int) {
		mine := terms[bounds[part]:bounds[part+1]]
		e := indexEncoder{entries: make([]byte, 0, 2*b.occurrences/parts+16*len(mine))}
		var postings []posting
		for _, term := range mine {
			postings = inverted.appendPostings(postings[:0], term)
			e.add(b.texts[term], postings)
		}
		encoders[part] = e
	})
	return finishIndex(dst, lengths, encoders...)
}

// sortedTerms returns the numbers of the terms in byte order.
func (b *Builder) sortedTerms() []uint32 {
	numbers := make([]uint32, len(b.texts))
	for i := range numbers {
		numbers[i] = uint32(i)
	}
	slices.SortFunc(numbers, func(i, j uint32) int { return strings.Compare(b.texts[i], b.texts[j]) })
	return numbers
}

// An inversion has, for each term in turn, the document of each of its occurrences, in order.
type inversion struct {
	holders []uint32
	bounds  []int // by term, and one more
}

// invert sorts by counting. The documents are numbered from first.
func (b *Builder) invert(docs []addedDoc, first uint32) inversion {
	// A term's count goes two places on. Summing makes the place between its start, and filling its end.
	bounds := make([]int, len(b.texts)+2)
	counts, next := bounds[2:], bounds[1:]
	for _, d := range docs {
		for _, term := range b.slabs[d.slab][d.first:d.end] {
			counts[term]++
		}
	}
	for term := range counts {
		counts[term] += next[term]
	}
	holders := make([]uint32, next[len(counts)])
	for i, d := range docs {
		for _, term := range b.slabs[d.slab][d.first:d.end] {
			holders[next[term]] = first + uint32(i)
			next[term]++
		}
	}
	return inversion{holders, bounds}
}

// inversions are those of consecutive runs of documents.
type inversions []inversion

func (all inversions) occurrences(term uint32) (n int) {
	for _, in := range all {
		n += in.bounds[term+1] - in.bounds[term]
	}
	return n
}

func (all inversions) appendPostings(postings []posting, term uint32) []posting {
	for _, in := range all {
		for _, doc := range in.holders[in.bounds[term]:in.bounds[term+1]] {
			if last := len(postings) - 1; last >= 0 && postings[last].doc == doc {
				postings[last].tf++
			} else {
				postings = append(postings, posting{doc: doc, tf: 1})
			}
		}
	}
	return postings
}

// dropped is the new number of a document that an order leaves out.
const dropped = math.MaxUint32

// renumber inverts an order over n positions.
func renumber(order []uint32, n int) ([]uint32, error) {
	numbers := slices.Repeat([]uint32{dropped}, n)
	for doc, position := range order {
		if int64(position) >= int64(n) || numbers[position] != dropped {
			return nil, base.Errorf(base.ErrInvalid, "the order repeats a document or names one that does not exist; list each at most once")
		}
		numbers[position] = uint32(doc)
	}
	return numbers, nil
}
