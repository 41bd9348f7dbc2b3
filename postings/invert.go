package postings

import "github.com/sealdex/sealdex/internal/base/parallel"

// A listSummary is what the dictionary needs to know of a list.
type listSummary struct {
	frequency uint32
	// sizeOrDoc is its size, unless the frequency is 1. Such a list is not encoded, and this is its document.
	sizeOrDoc uint32
}

// encodeLists returns the lists of all terms, in pieces. Each processor inverts a run of
// documents, and then encodes a run of terms.
func (b *Builder) encodeLists(docs []addedDoc, termOf []uint32, terms int) ([][]byte, []listSummary) {
	parts := parallel.Parts(b.occurrences, max(leastOccurrences, 4*terms))
	inverted := make(inversions, parts)
	bounds := parallel.Bounds(len(docs), parts, func(doc int) int { return int(docs[doc].end - docs[doc].first) })
	parallel.Run(parts, func(part int) {
		inverted[part] = b.invert(docs[bounds[part]:bounds[part+1]], uint32(bounds[part]), termOf, terms)
	})

	lists, summaries := make([][]byte, parts), make([]listSummary, terms)
	bounds = parallel.Bounds(terms, parts, inverted.occurrences)
	parallel.Run(parts, func(part int) {
		var e listEncoder
		var postings []posting
		encoded := make([]byte, 0, 3*b.occurrences/parts)
		for term := bounds[part]; term < bounds[part+1]; term++ {
			postings = inverted.appendPostings(postings[:0], term)
			frequency, start := sumOf(postings), len(encoded)
			if frequency == 1 {
				summaries[term] = listSummary{1, postings[0].doc}
				continue
			}
			encoded = e.append(encoded, postings)
			summaries[term] = listSummary{frequency, uint32(len(encoded) - start)}
		}
		lists[part] = encoded
	})
	return lists, summaries
}

// An inversion has, for each term in turn, the document of each of its occurrences, in order.
type inversion struct {
	holders []uint32
	weights []uint8  // of each; nil if all are 1
	bounds  []uint32 // by term, and one more
}

// invert sorts by counting. The documents are numbered from first.
func (b *Builder) invert(docs []addedDoc, first uint32, termOf []uint32, terms int) inversion {
	// A term's count goes two places on. Summing makes the place between its start, and filling its end.
	in := inversion{bounds: make([]uint32, terms+2)}
	counts, next := in.bounds[2:], in.bounds[1:]
	var spans []span
	for i := range docs {
		spans = b.appendSpans(spans[:0], docs, i)
		for _, s := range spans {
			for _, word := range s.all() {
				counts[termOf[word]]++
			}
		}
	}
	for term := range counts {
		counts[term] += next[term]
	}
	in.holders = make([]uint32, next[terms])
	if b.weighted {
		in.weights = make([]uint8, len(in.holders))
	}
	for i := range docs {
		spans = b.appendSpans(spans[:0], docs, i)
		for _, s := range spans {
			weight := uint8(b.fields[s.field].weight)
			for _, word := range s.all() {
				at := &next[termOf[word]]
				in.holders[*at] = first + uint32(i)
				if b.weighted {
					in.weights[*at] = weight
				}
				*at++
			}
		}
	}
	return in
}

// all returns the words and derived terms of a span of a slab, where they are adjacent.
func (s *span) all() []uint32 { return s.words[:len(s.words)+len(s.derived)] }

// inversions are those of consecutive runs of documents.
type inversions []inversion

func (all inversions) occurrences(term int) (n int) {
	for _, in := range all {
		n += int(in.bounds[term+1] - in.bounds[term])
	}
	return n
}

func (all inversions) appendPostings(postings []posting, term int) []posting {
	for _, in := range all {
		for at := in.bounds[term]; at < in.bounds[term+1]; at++ {
			p := posting{doc: in.holders[at], tf: 1}
			if in.weights != nil {
				p.tf = uint32(in.weights[at])
			}
			if last := len(postings) - 1; last >= 0 && postings[last].doc == p.doc {
				postings[last].tf += p.tf
			} else {
				postings = append(postings, p)
			}
		}
	}
	return postings
}
