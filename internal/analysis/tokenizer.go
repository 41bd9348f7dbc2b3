package analysis

import (
	"strings"
	"unicode"
)

// Span is a range of bytes in the original text. It converts to search.Span.
type Span struct{ Start, End int }

func (s Span) of(text string) string { return text[s.Start:s.End] }

// Tokenizer analyses texts, remembering a bounded number of words. Use it from one goroutine at a time.
type Tokenizer struct {
	analyzer *Analyzer
	memo     memo
}

// NewTokenizer is cheap: the memo grows with use, so a Tokenizer is worth keeping in a pool.
func (a *Analyzer) NewTokenizer() *Tokenizer {
	return &Tokenizer{analyzer: a, memo: newMemo()}
}

// Terms appends the terms of a document to dst, with repeats, and counts its source words.
// The strings do not alias text. A term may occur more often than there are words.
func (t *Tokenizer) Terms(dst []string, text string) (terms []string, words int) {
	t.scan(text, func(tok token) {
		dst = append(dst, tok.term)
		if tok.source {
			words++
		}
	})
	return dst, words
}

// scan yields the tokens of a document. Those of source words come in order.
func (t *Tokenizer) scan(text string, yield func(token)) {
	digits := false
	for chunk := nextChunk(text, 0); chunk.Start < chunk.End; chunk = nextChunk(text, chunk.End) {
		inner := trimmed(text, chunk)
		if inner.End-inner.Start > maxMemoChunk {
			digits = digits || strings.ContainsFunc(inner.of(text), unicode.IsDigit)
			t.analyzer.expand(strings.Clone(inner.of(text)), func(tok token) { yield(tok.moved(inner.Start)) })
			continue
		}
		known := t.recall(inner.of(text))
		digits = digits || known.digits
		if known.tokens == nil {
			yield(token{known.term, inner, true})
			continue
		}
		for _, tok := range *known.tokens {
			yield(tok.moved(inner.Start))
		}
	}
	if digits {
		phoneTokens(text, yield)
	}
}

func (tok token) moved(by int) token {
	tok.Start += by
	tok.End += by
	return tok
}

// recall analyses a short chunk. The answer is good until the next call.
func (t *Tokenizer) recall(chunk string) *analysed {
	if known, _ := t.memo.find(chunk); known != nil {
		return known
	}
	return t.learn(strings.Clone(chunk))
}

func (t *Tokenizer) learn(chunk string) *analysed {
	known := analysed{digits: strings.ContainsFunc(chunk, unicode.IsDigit)}
	var tokens []token
	t.analyzer.expand(chunk, func(tok token) { tokens = append(tokens, tok) })
	if len(tokens) == 1 && tokens[0].Span == (Span{0, len(chunk)}) {
		known.term, known.stop = tokens[0].term, t.analyzer.stops[lower(normalise(chunk).text)]
	} else {
		known.tokens = new(tokens)
	}
	return t.memo.add(chunk, known)
}
