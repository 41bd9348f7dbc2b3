package analysis

// Numbering analyses the documents of one index, whose builder knows terms by number. It keeps each
// number in the Tokenizer's memo, so that a word which it has met costs one lookup in all.
type Numbering struct {
	tokenizer *Tokenizer
	serial    uint64
	number    func(term string) uint32
}

// Numbering borrows the Tokenizer. The function must always give a term the same number.
func (t *Tokenizer) Numbering(number func(term string) uint32) Numbering {
	t.numberings++
	return Numbering{t, t.numberings, number}
}

// Terms is [Tokenizer.Terms] by number, and returns the document's pairs as well.
func (n Numbering) Terms(dst []uint32, text string) (terms []uint32, words int, pairs Pairs) {
	var p pairing
	n.tokenizer.scanChunks(text, func(word *analysed, _ Span) bool {
		if word.serial != n.serial {
			word.serial, word.number = n.serial, n.number(word.term)
		}
		dst = append(dst, word.number)
		p.add(word.hash)
		return true
	}, func(tok Token) bool {
		dst = append(dst, n.number(tok.Term))
		if tok.Source {
			p.add(tok.Hash)
		}
		return true
	})
	return dst, p.words, p.pairs
}
