package postings

import (
	"math"
	"slices"

	"github.com/sealdex/sealdex/internal/kind"
)

// Builder gathers documents for an index. Its zero value is ready to use, by one goroutine at a time.
type Builder struct {
	terms   vocabulary
	docs    [][]occurrence
	lengths []int
	slab    []occurrence // where the next document's terms go: slabs are never copied as they fill
}

type occurrence struct {
	term, tf uint32
}

const maxSlab = 1 << 16

// Add adds a document: its terms, with repeats, and the length that BM25 is to use for it.
func (b *Builder) Add(terms []string, length int) {
	if cap(b.slab) < len(terms) {
		b.slab = make([]occurrence, 0, len(terms)+min(maxSlab, 16*len(b.docs)))
	}
	doc, mark := b.slab, uint32(len(b.docs)+1)
	for _, term := range terms {
		if slot := b.terms.slot(term); slot.lastDoc == mark {
			doc[slot.place].tf++
		} else {
			slot.lastDoc, slot.place = mark, uint32(len(doc))
			doc = append(doc, occurrence{term: slot.number, tf: 1})
		}
	}
	b.docs, b.lengths, b.slab = append(b.docs, doc), append(b.lengths, length), doc[len(doc):]
}

// AppendIndex appends the encoded index to dst. Its document i is the one that was added at
// position order[i], counting from zero. The order must put shorter documents first. Documents
// that it leaves out leave no trace.
func (b *Builder) AppendIndex(dst []byte, order []uint32) ([]byte, error) {
	if _, err := renumber(order, len(b.docs)); err != nil {
		return nil, err
	}
	lengths := make([]int, len(order))
	next := make([]int, len(b.terms.texts)) // first a term's count, then where its next posting goes
	for doc, position := range order {
		lengths[doc] = b.lengths[position]
		for _, o := range b.docs[position] {
			next[o.term]++
		}
	}
	total := 0
	for term, count := range next {
		next[term], total = total, total+count
	}
	starts, postings := slices.Clone(next), make([]posting, total)
	for doc, position := range order {
		for _, o := range b.docs[position] {
			postings[next[o.term]] = posting{doc: uint32(doc), tf: o.tf}
			next[o.term]++
		}
	}
	e := indexEncoder{entries: make([]byte, 0, 2*total+16*len(next))}
	for _, term := range b.terms.sorted() {
		e.add(b.terms.texts[term], postings[starts[term]:next[term]])
	}
	return e.finish(dst, lengths)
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
