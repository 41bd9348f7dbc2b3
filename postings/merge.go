package postings

import (
	"bytes"
	"math"
	"slices"
)

// AppendMerged appends to dst one index of the documents of several. Positions run through the
// documents of the first index, then those of the second, and so on; order is as for
// [Builder.AppendIndex]. A term that only the omitted documents held is left out.
func AppendMerged(dst []byte, indexes []*Index, order []uint32) ([]byte, error) {
	positions, size := 0, 0
	for _, x := range indexes {
		positions, size = positions+x.n, size+len(x.entries)
	}
	numbers, err := renumber(order, positions)
	if err != nil {
		return nil, err
	}
	lengths := make([]int, len(order))
	var inputs []*mergeInput
	for _, x := range indexes {
		in := &mergeInput{index: x, numbers: numbers[:x.n]}
		numbers = numbers[x.n:]
		for old, doc := range in.numbers {
			if doc != dropped {
				lengths[doc] = x.Length(uint32(old))
			}
		}
		if in.advance() {
			inputs = append(inputs, in)
		}
	}

	e, union := indexEncoder{entries: make([]byte, 0, size)}, newTally(len(order))
	for len(inputs) > 0 {
		least := slices.MinFunc(inputs, func(a, b *mergeInput) int { return bytes.Compare(a.term, b.term) }).term
		inputs = slices.DeleteFunc(inputs, func(in *mergeInput) (exhausted bool) {
			if !bytes.Equal(in.term, least) {
				return false
			}
			in.addTo(union)
			return !in.advance()
		})
		e.add(string(least), union.drain())
	}
	return finishIndex(dst, lengths, e)
}

// A mergeInput walks the terms of one index.
type mergeInput struct {
	index   *Index
	numbers []uint32 // the new number of each document
	next    int
	term    []byte
	list    List
}

func (in *mergeInput) advance() bool {
	if in.next == in.index.terms() {
		return false
	}
	in.term, in.list = in.index.entry(in.next)
	in.next++
	return true
}

func (in *mergeInput) addTo(t *tally) {
	for p := range in.list.planes {
		for old := range p.each {
			if doc := in.numbers[old]; doc != dropped {
				t.add(doc, p.tf)
			}
		}
	}
}

// A tally sums frequencies that arrive in any order of document.
type tally struct {
	tfs      []uint32
	docs     []uint32
	sorter   *Set
	postings []posting
}

func newTally(n int) *tally { return &tally{tfs: make([]uint32, n), sorter: NewSet(n)} }

func (t *tally) add(doc, tf uint32) {
	if t.tfs[doc] == 0 {
		t.docs = append(t.docs, doc)
	}
	t.tfs[doc] += min(tf, math.MaxUint32-t.tfs[doc])
}

// drain empties the tally into postings, which last until the next drain.
func (t *tally) drain() []posting {
	const wordsPerSortedDoc = 32 // about what sorting one document costs in scanned words
	if len(t.docs)*wordsPerSortedDoc < len(t.sorter.words) {
		slices.Sort(t.docs)
	} else {
		for _, doc := range t.docs {
			t.sorter.Add(doc)
		}
		t.docs = slices.AppendSeq(t.docs[:0], t.sorter.All())
		t.sorter.And(nil)
	}
	t.postings = t.postings[:0]
	for _, doc := range t.docs {
		t.postings = append(t.postings, posting{doc: doc, tf: t.tfs[doc]})
		t.tfs[doc] = 0
	}
	t.docs = t.docs[:0]
	return t.postings
}
