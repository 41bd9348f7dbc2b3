package postings

import (
	"math"
	"slices"

	"github.com/sealdex/sealdex/internal/kind"
)

// Builder gathers documents for an index. Its zero value is ready to use, by one goroutine at a time.
type Builder struct {
	vocabulary vocabulary
	docs       []addedDoc
	slabs      [][]uint32 // the numbers of every document's terms; a full slab is never copied
}

// An addedDoc has no pointer, which spares the garbage collector a visit to each.
type addedDoc struct {
	slab, first, end uint32
	length           int
}

const maxSlab = 1 << 16

// Add adds a document: its terms, with repeats, and the length that BM25 is to use for it.
func (b *Builder) Add(terms []string, length int) {
	last := len(b.slabs) - 1
	if last < 0 || cap(b.slabs[last])-len(b.slabs[last]) < len(terms) {
		b.slabs = append(b.slabs, make([]uint32, 0, len(terms)+min(maxSlab, 16*len(b.docs))))
		last++
	}
	first := len(b.slabs[last])
	b.slabs[last] = b.vocabulary.appendNumbers(b.slabs[last], terms)
	b.docs = append(b.docs, addedDoc{slab: uint32(last), first: uint32(first), end: uint32(first + len(terms)), length: length})
}

// AppendIndex appends the encoded index to dst. Its document i is the one that was added at
// position order[i], counting from zero. The order must put shorter documents first. Documents
// that it leaves out leave no trace.
func (b *Builder) AppendIndex(dst []byte, order []uint32) ([]byte, error) {
	if _, err := renumber(order, len(b.docs)); err != nil {
		return nil, err
	}
	docs, lengths := make([]addedDoc, len(order)), make([]int, len(order))
	for doc, position := range order {
		docs[doc], lengths[doc] = b.docs[position], b.docs[position].length
	}
	holders, starts, ends := b.invert(docs)
	e := indexEncoder{entries: make([]byte, 0, 2*len(holders)+16*len(starts))}
	var postings []posting
	for _, term := range b.vocabulary.sorted() {
		postings = postings[:0]
		for _, doc := range holders[starts[term]:ends[term]] {
			if last := len(postings) - 1; last >= 0 && postings[last].doc == doc {
				postings[last].tf++
			} else {
				postings = append(postings, posting{doc: doc, tf: 1})
			}
		}
		e.add(b.vocabulary.texts[term], postings)
	}
	return e.finish(dst, lengths)
}

// invert sorts by counting. For each term, holders[starts[term]:ends[term]] has the document of
// each of its occurrences, in order.
func (b *Builder) invert(docs []addedDoc) (holders []uint32, starts, ends []int) {
	starts = make([]int, len(b.vocabulary.texts))
	for _, slab := range b.slabs {
		for _, term := range slab {
			starts[term]++
		}
	}
	total := 0
	for term, count := range starts {
		starts[term], total = total, total+count
	}
	holders, ends = make([]uint32, total), slices.Clone(starts)
	for doc, d := range docs {
		for _, term := range b.slabs[d.slab][d.first:d.end] {
			holders[ends[term]] = uint32(doc)
			ends[term]++
		}
	}
	return holders, starts, ends
}

// dropped is the new number of a document that an order leaves out.
const dropped = math.MaxUint32

// renumber inverts an order over n positions.
func renumber(order []uint32, n int) ([]uint32, error) {
	numbers := slices.Repeat([]uint32{dropped}, n)
	for doc, position := range order {
		if int64(position) >= int64(n) || numbers[position] != dropped {
			return nil, kind.Errorf(kind.Invalid, "the order repeats a document or names one that does not exist; list each at most once")
		}
		numbers[position] = uint32(doc)
	}
	return numbers, nil
}
