package analysis

import (
	"iter"
	"strings"
	"unicode"
)

// Span is a range of bytes in the original text. It converts to search.Span.
type Span struct{ Start, End int }

// Of returns the part of text that s covers.
func (s Span) Of(text string) string { return text[s.Start:s.End] }

// Tokenizer analyses texts, remembering a bounded number of words. Use it from one goroutine at a time.
type Tokenizer struct {
	*Analyzer
	memo       memo
	numberings uint64 // how many it has made
}

// NewTokenizer is cheap: the memo grows with use, so a Tokenizer is worth keeping in a pool.
func (a *Analyzer) NewTokenizer() *Tokenizer {
	return &Tokenizer{Analyzer: a, memo: newMemo()}
}

// Terms appends the terms of a document to dst, with repeats, and counts its source words.
// The strings do not alias text. A term may occur more often than there are words.
func (t *Tokenizer) Terms(dst []string, text string) (terms []string, words int) {
	for tok := range t.Tokens(text) {
		dst = append(dst, tok.Term)
		if tok.Source {
			words++
		}
	}
	return dst, words
}

// Tokens yields the tokens of a document. Those of source words come in order.
func (t *Tokenizer) Tokens(text string) iter.Seq[Token] {
	return func(yield func(Token) bool) {
		t.scanChunks(text, func(word *analysed, at Span) bool { return yield(Token{word.term, at, word.hash, true}) }, yield)
	}
}

// PlainWord returns the term of a chunk that is one word with one term, as nearly all are.
func (t *Tokenizer) PlainWord(chunk string) (term string, stop, ok bool) {
	if len(chunk) > maxMemoChunk {
		return "", false, false
	}
	known := t.recall(chunk, Span{0, len(chunk)})
	return known.term, known.stop, known.tokens == nil
}

// scanChunks gives word each chunk that is one source word and no more, and other every other token,
// until one of them returns false.
func (t *Tokenizer) scanChunks(text string, word func(*analysed, Span) bool, other func(Token) bool) {
	digits, more := false, true
	yield := func(tok Token) { more = more && other(tok) }
	for chunk := NextChunk(text, 0); more && chunk.Start < chunk.End; chunk = NextChunk(text, chunk.End) {
		inner := trimmed(text, chunk)
		if inner.End-inner.Start > maxMemoChunk {
			digits = digits || strings.ContainsFunc(inner.Of(text), unicode.IsDigit)
			t.expand(strings.Clone(inner.Of(text)), func(tok Token) { yield(tok.moved(inner.Start)) })
			continue
		}
		known := t.recall(text, inner)
		digits = digits || known.digits
		if known.tokens != nil {
			for _, tok := range *known.tokens {
				yield(tok.moved(inner.Start))
			}
		} else if !word(known, inner) {
			return
		}
	}
	if digits {
		phoneTokens(text, yield)
	}
}

func (tok Token) moved(by int) Token {
	tok.Span = Span{tok.Start + by, tok.End + by}
	return tok
}

// recall analyses a short chunk. The answer is good until the next call.
func (t *Tokenizer) recall(text string, at Span) *analysed {
	if known := t.memo.find(text, at); known != nil {
		return known
	}
	chunk := strings.Clone(at.Of(text))
	known := analysed{digits: strings.ContainsFunc(chunk, unicode.IsDigit)}
	var tokens []Token
	t.expand(chunk, func(tok Token) { tokens = append(tokens, tok) })
	if len(tokens) == 1 && tokens[0].Span == (Span{0, len(chunk)}) {
		known.term, known.hash, known.stop = tokens[0].Term, tokens[0].Hash, t.stops[lower(normalise(chunk).text)]
	} else {
		known.tokens = new(tokens)
	}
	return t.memo.add(chunk, known)
}
