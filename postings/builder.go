package postings

import (
	"math"
	"runtime"
	"slices"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/parallel"
)

// Field is one text of a document, as numbers from [Builder.Number].
type Field struct {
	Name string
	// Weight is how many times each of its words counts, in frequency and in length. Zero means 1.
	Weight int
	// Words are its source words, in order. Each has a position, and adds to the document's length.
	Words []uint32
	// Derived are further terms that find it, such as the pieces of a word. No phrase has them.
	Derived []uint32
}

// Builder gathers documents for an index. Its zero value is ready to use, by one goroutine at a time.
type Builder struct {
	vocabulary vocabulary
	fields     []field
	numbers    map[field]uint32 // of the fields

	docs []addedDoc
	// The slabs hold each span as its field, its numbers of words and of derived terms, and those.
	// A full slab is never copied.
	slabs                 [][]uint32
	slabBytes             int
	occurrences, longOnes int
	weighted              bool
	err                   error
}

// An addedDoc has no pointer, which spares the garbage collector a visit to each.
type addedDoc struct {
	slab, first, end, length uint32
}

const (
	maxSlab    = 1 << 16
	spanHeader = 3
	// leastOccurrences is the smallest share of an index that is worth a processor.
	leastOccurrences = 1 << 16
)

// Number returns the number by which [Builder.Add] knows a term in one written form. The form of a
// derived term may be empty. An analyser that remembers the number beside the word looks each word
// up once and not twice, and indexing is mostly that.
func (b *Builder) Number(term, form string) uint32 { return b.vocabulary.number(term, form) }

// Add adds a document, and returns its length: the number of its source words, each times its field's weight.
func (b *Builder) Add(fields ...Field) (length int) {
	size, occurrences := spanHeader*max(1, len(fields)), 0
	for i := range fields {
		occurrences += len(fields[i].Words) + len(fields[i].Derived)
	}
	size += occurrences
	last := len(b.slabs) - 1
	if last < 0 || cap(b.slabs[last])-len(b.slabs[last]) < size {
		last++
		b.slabs = append(b.slabs, make([]uint32, 0, size+min(maxSlab, b.slabBytes/8)))
		b.slabBytes += 4 * cap(b.slabs[last])
	}
	slab := b.slabs[last]
	first := len(slab)
	for i := range fields {
		f := &fields[i]
		if len(f.Words)+len(f.Derived) == 0 {
			continue
		}
		weight := max(f.Weight, 1)
		if f.Weight < 0 || f.Weight > MaxWeight {
			b.err = base.Errorf(base.ErrInvalid, "a field has the weight %d; give one from 1 to %d", f.Weight, MaxWeight)
		}
		slab = append(slab, b.fieldNumber(field{f.Name, uint32(weight)}), uint32(len(f.Words)), uint32(len(f.Derived)))
		slab = append(append(slab, f.Words...), f.Derived...)
		if added := slab[len(slab)-len(f.Words)-len(f.Derived):]; int64(slices.Max(added)) >= int64(len(b.vocabulary.words)) {
			b.err = base.Errorf(base.ErrInvalid, "a document has a term that this builder did not number; take each from its Number method")
		}
		length += weight * len(f.Words)
		b.weighted = b.weighted || weight > 1
	}
	if occurrences == 0 {
		slab = append(slab, b.fieldNumber(field{"", 1}), 0, 0)
	}
	b.occurrences += occurrences
	if length > maxShort {
		b.longOnes += occurrences
	}
	if length > math.MaxInt32 || b.occurrences > math.MaxInt32 {
		b.err = base.Errorf(base.ErrInvalid, "an index would pass 2^31 words; divide its documents among several")
	}
	if len(b.docs) == cap(b.docs) {
		b.docs = slices.Grow(b.docs, len(b.docs)) // append would copy them far more often
	}
	b.slabs[last], b.docs = slab, append(b.docs, addedDoc{uint32(last), uint32(first), uint32(len(slab)), uint32(length)})
	return length
}

func (b *Builder) fieldNumber(f field) uint32 {
	if len(b.fields) > 0 && b.fields[0] == f {
		return 0
	}
	number, known := b.numbers[f]
	if !known {
		number = uint32(len(b.fields))
		b.fields = append(b.fields, f)
		if number == 1 {
			b.numbers = map[field]uint32{}
		}
		if number > 0 {
			b.numbers[f] = number
		}
	}
	return number
}

// appendSpans appends those of one of some documents, which are to be read in order.
func (b *Builder) appendSpans(spans []span, docs []addedDoc, doc int) []span {
	if doc%touchedAtOnce == 0 {
		// They lie all over the slabs. Reading the ends of many in a row lets the cache misses overlap.
		var touched uint32
		for _, d := range docs[doc:min(doc+touchedAtOnce, len(docs))] {
			touched += b.slabs[d.slab][d.first] + b.slabs[d.slab][d.end-1]
		}
		runtime.KeepAlive(touched)
	}
	d := docs[doc]
	for rest := b.slabs[d.slab][d.first:d.end]; len(rest) > 0; {
		words, end := spanHeader+rest[1], spanHeader+rest[1]+rest[2]
		spans = append(spans, span{field: rest[0], words: rest[spanHeader:words], derived: rest[words:end]})
		rest = rest[end:]
	}
	return spans
}

// Size returns about the most bytes that the builder and [Builder.AppendIndex] will hold between them.
func (b *Builder) Size() int {
	// What encoding takes, the result included.
	const (
		perOccurrence = 13 // inverted, twice in a list, as a cell, and perhaps as a holder
		perPosition   = 4
		perWord       = 140
		perDocument   = 64
	)
	held := b.vocabulary.size() + b.slabBytes + 16*cap(b.docs)
	return held + perOccurrence*b.occurrences + perPosition*b.longOnes + perWord*len(b.vocabulary.words) + 2*len(b.vocabulary.text) + perDocument*len(b.docs)
}

// AppendIndex appends the encoded index to dst. Its document i is the one that was added as number
// order[i], counting from zero. The order must put shorter documents first. Documents that it
// leaves out leave no trace.
func (b *Builder) AppendIndex(dst []byte, order []uint32) ([]byte, error) {
	if b.err != nil {
		return nil, b.err
	}
	if _, err := renumber(order, len(b.docs)); err != nil {
		return nil, err
	}
	v, docs := &b.vocabulary, make([]addedDoc, len(order))
	w := &writer{lengths: make([]uint32, len(order)), fields: b.fields, words: make([]wordUse, len(v.words))}
	w.spans = func(spans []span, doc int) []span { return b.appendSpans(spans, docs, doc) }
	for doc, old := range order {
		docs[doc], w.lengths[doc] = b.docs[old], b.docs[old].length
	}
	for number := range w.words {
		_, form := v.word(uint32(number))
		w.words[number].formless = len(form) == 0
	}

	var words, termStarts []uint32
	together(b.occurrences, w.survey, func() { words, termStarts = v.sorted() })
	terms, termOf := len(termStarts)-1, make([]uint32, len(words))
	for term := range terms {
		for _, word := range words[termStarts[term]:termStarts[term+1]] {
			termOf[word] = uint32(term)
		}
	}
	lists, summaries := b.encodeLists(docs, termOf, terms)

	listBytes := 7 * terms
	for _, piece := range lists {
		listBytes += len(piece)
	}
	w.reserve(terms, len(v.text)+14*terms, listBytes)
	var forms []writtenForm
	for term, summary := range summaries {
		var text, form []byte
		forms = forms[:0]
		for _, word := range words[termStarts[term]:termStarts[term+1]] {
			text, form = v.word(word)
			forms = append(forms, writtenForm{text: form, number: word})
		}
		if summary.frequency == 1 {
			w.addSole(text, forms, summary.sizeOrDoc)
			continue
		}
		size := int(summary.sizeOrDoc)
		for len(lists[0]) < size {
			lists = lists[1:]
		}
		w.addTerm(text, forms, lists[0][:size], summary.frequency)
		lists[0] = lists[0][size:]
	}
	return w.finish(dst)
}

// together does independent jobs, at once if there is enough work for more than one processor.
func together(occurrences int, jobs ...func()) {
	parts := min(len(jobs), parallel.Parts(occurrences, leastOccurrences))
	parallel.Run(parts, func(part int) {
		for i := part; i < len(jobs); i += parts {
			jobs[i]()
		}
	})
}
