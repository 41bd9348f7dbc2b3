package rank

import (
	"cmp"

	"github.com/sealdex/sealdex/postings"
	"github.com/sealdex/sealdex/segment"
)

// A pair is two documents with one ID: in a segment of embeddings, and in one of text.
type pair struct{ embedding, text uint32 }

// joins are the pairs of one segment of embeddings with each segment of text, by the serial of
// that segment's cache. Keying them by the segment would keep its words in memory.
type joins map[uint64][]pair

func (j joins) size() (size int64) {
	for _, pairs := range j {
		size += 8 * int64(cap(pairs))
	}
	return size
}

// embeddingsOf returns, for each part of s, the documents within its filter that have the ID of an
// eligible record of another index.
func (s *Source) embeddingsOf(text *Source, eligible eligibility) []*postings.Set {
	sets, granted := make([]*postings.Set, len(s.View.parts)), s.eligible(s.Filter)
	for i, part := range s.View.parts {
		cache := s.Ranker.cache(part.Segment)
		cache.mu.Lock()
		known := cache.joins
		cache.mu.Unlock()

		set, current := postings.NewSet(part.Segment.Len()), make(joins, len(eligible))
		for textPart, docs := range eligible {
			seg := text.View.parts[textPart].Segment
			serial := text.Ranker.cache(seg).serial
			pairs, ok := known[serial]
			if !ok {
				pairs = join(part.Segment, seg)
			}
			current[serial] = pairs
			for _, p := range pairs {
				if docs.has(p.text) {
					set.Add(p.embedding)
				}
			}
		}
		set.And(cmp.Or(granted[i].set, set))
		sets[i] = set

		cache.mu.Lock()
		cache.size.Add(current.size() - cache.joins.size())
		cache.joins = current
		cache.mu.Unlock()
	}
	return sets
}

// join looks the smaller segment up in the larger.
func join(embeddings, text *segment.Segment) (pairs []pair) {
	if text.Len() < embeddings.Len() {
		for _, p := range join(text, embeddings) {
			pairs = append(pairs, pair{p.text, p.embedding})
		}
		return pairs
	}
	for doc := range uint32(embeddings.Len()) {
		if other, ok := text.Find(embeddings.ID(doc)); ok {
			pairs = append(pairs, pair{doc, other})
		}
	}
	return pairs
}
