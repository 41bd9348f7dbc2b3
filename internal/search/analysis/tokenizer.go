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
	analyzer   *Analyzer
	memo       memo
	numberings uint64 // how many it has made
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
	t.scanChunks(text, func(word *analysed, at Span) bool {
		yield(word.token(at))
		return true
	}, yield)
}

// scanChunks is scan that gives each chunk which is one source word and no more to word instead,
// and stops when that returns false.
func (t *Tokenizer) scanChunks(text string, word func(*analysed, Span) bool, yield func(token)) {
	digits := false
	for chunk := nextChunk(text, 0); chunk.Start < chunk.End; chunk = nextChunk(text, chunk.End) {
		inner := trimmed(text, chunk)
		if inner.End-inner.Start > maxMemoChunk {
			digits = digits || strings.ContainsFunc(inner.of(text), unicode.IsDigit)
			t.analyzer.expand(strings.Clone(inner.of(text)), func(tok token) { yield(tok.moved(inner.Start)) })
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

func (a *analysed) token(at Span) token { return token{a.term, at, a.print, true} }

func (tok token) moved(by int) token {
	tok.Start += by
	tok.End += by
	return tok
}

// recall analyses a short chunk. The answer is good until the next call.
func (t *Tokenizer) recall(text string, chunk Span) *analysed {
	if known := t.memo.find(text, chunk); known != nil {
		return known
	}
	return t.learn(strings.Clone(chunk.of(text)))
}

func (t *Tokenizer) learn(chunk string) *analysed {
	known := analysed{digits: strings.ContainsFunc(chunk, unicode.IsDigit)}
	var tokens []token
	t.analyzer.expand(chunk, func(tok token) { tokens = append(tokens, tok) })
	if len(tokens) == 1 && tokens[0].Span == (Span{0, len(chunk)}) {
		known.term, known.print, known.stop = tokens[0].term, tokens[0].print, t.analyzer.stops[lower(normalise(chunk).text)]
	} else {
		known.tokens = new(tokens)
	}
	return t.memo.add(chunk, known)
}
