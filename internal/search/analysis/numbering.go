package analysis

// Numbering analyses the documents of one segment, whose builder knows tokens by number. It
// remembers the numbers of each chunk, so that one which it has met costs a single lookup.
// Use it from one goroutine at a time, and drop it with the builder.
type Numbering struct {
	analyzer *Analyzer
	memo     memo

	words, extras []uint32 // of the text in hand
	add           func(Token)
}

// Numbering is given a function that always has the same number for a term and form. That function
// must copy any string that it keeps, which may alias the text.
func (a *Analyzer) Numbering(number func(term, form string) uint32) *Numbering {
	n := &Numbering{analyzer: a, memo: newMemo()}
	n.add = func(tok Token) {
		if tok.Word {
			n.words = append(n.words, number(tok.Term, tok.Form))
		} else {
			n.extras = append(n.extras, number(tok.Term, tok.Form))
		}
	}
	return n
}

// Size returns the bytes that the Numbering holds.
func (n *Numbering) Size() int64 { return n.memo.size() }

// Append is [Tokenizer.Tokens] by number. It appends a text's source words, in order, to words, and
// its other tokens to extras.
func (n *Numbering) Append(words, extras []uint32, text string, format Format) (_, _ []uint32) {
	text = Unescape(format.Strip(text).Text).Text
	n.words, n.extras = words, extras
	digits := false
	for chunk := NextChunk(text, 0); chunk.Start < chunk.End; chunk = NextChunk(text, chunk.End) {
		known := n.memo.find(text, chunk)
		switch {
		case known == nil:
			digits = n.learn(chunk.Of(text)) || digits
			continue
		case known.isOneWord():
			n.words = append(n.words, known.number)
		default:
			numbers := n.memo.numbers[known.number:]
			n.words = append(n.words, numbers[:known.words]...)
			n.extras = append(n.extras, numbers[known.words:][:known.extras]...)
		}
		digits = digits || known.digits
	}
	if digits {
		phoneTokens(text, n.add)
	}
	words, extras, n.words, n.extras = n.words, n.extras, nil, nil
	return words, extras
}

// learn appends the numbers of a chunk that the memo lacks, and reports whether it has a digit.
func (n *Numbering) learn(chunk string) (digits bool) {
	words, extras := len(n.words), len(n.extras)
	n.analyzer.expand(chunk, n.add)
	digits = hasDigit(chunk)
	// A long chunk seldom recurs, least of all a time, an ID or a sentence without spaces.
	if len(chunk) <= keySize || len(chunk) <= maxMemoChunk && !digits && len(n.words)-words <= maxMemoWords {
		n.memo.add(chunk, n.words[words:], n.extras[extras:], digits)
	}
	return digits
}
