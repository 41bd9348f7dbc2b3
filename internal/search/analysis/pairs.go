package analysis

import "github.com/cespare/xxhash/v2"

// Pairs is a Bloom filter of a text's adjacent source words, at two bits for each pair. An index
// keeps it in place of positions: it cannot prove a phrase, but it rules out most messages that
// only have the words. Segments store it, so it is the same in every process.
type Pairs uint64

// spread is 2^64 over the golden ratio. Every bit of a number reaches the top of their product.
const spread = 0x9e3779b97f4a7c15

// Hash returns the value of Token.Hash for a term.
func Hash(term string) uint32 { return uint32(xxhash.Sum64String(term)) }

// A pairing gathers the pairs of a text, given the hash of each source word.
type pairing struct {
	pairs  Pairs
	words  int
	latest uint64 // the last two hashes
}

func (p *pairing) add(word uint32) {
	p.latest = p.latest<<32 | uint64(word)
	if p.words++; p.words > 1 {
		hash := p.latest * spread
		p.pairs |= 1<<(hash>>58) | 1<<(hash>>52&63)
	}
}

// PairsOf returns the pairs of a text that has these source words.
func PairsOf(words []Token) Pairs {
	var p pairing
	for _, word := range words {
		p.add(word.Hash)
	}
	return p.pairs
}
