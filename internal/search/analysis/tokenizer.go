package analysis

import (
	"iter"
	"strings"
	"unicode"
)

// Span is a range of bytes in a text. It converts to search.Span.
type Span struct{ Start, End int }

// Of returns the part of text that s covers.
func (s Span) Of(text string) string { return text[s.Start:s.End] }

// Token is a term and the text that it stands for.
type Token struct {
	Term string
	// Form is the spelling, as [Form] gives it. A form always has the same term. An extra token has
	// none unless it could be a word by itself.
	Form string
	Span
	// Word marks the one token of each source word. Lengths count these, and phrases match them.
	Word bool
}

// Tokenizer analyses texts and queries. It remembers some of their words, so it must not pass from
// one index to another. Use it from one goroutine at a time.
type Tokenizer struct {
	*Analyzer
	known  map[string]*analysed // by chunk
	tokens int                  // in known
}

// A Tokenizer remembers about 2 MiB at most.
const tokenizerTokens = 1 << 14

// analysed is what a chunk comes to.
type analysed struct {
	tokens []Token
	stop   Stop
	digits bool
	only   [1]Token // room for the usual chunk's
}

// NewTokenizer is cheap, and a Tokenizer gets quicker with use.
func (a *Analyzer) NewTokenizer() *Tokenizer {
	return &Tokenizer{Analyzer: a, known: map[string]*analysed{}}
}

// Terms appends the terms of a plain text to dst, with repeats, and counts its source words.
// A term may occur more often than there are words.
func (t *Tokenizer) Terms(dst []string, text string) (terms []string, words int) {
	for tok := range t.Tokens(text, Plain) {
		dst = append(dst, tok.Term)
		if tok.Word {
			words++
		}
	}
	return dst, words
}

// Tokens yields the tokens of a text, with their places in it. Those of source words come in order.
// Their strings do not alias the text.
func (t *Tokenizer) Tokens(text string, format Format) iter.Seq[Token] {
	return func(yield func(Token) bool) {
		stripped := format.Strip(text)
		decoded := Unescape(stripped.Text)
		text := decoded.Text
		digits, more, offset := false, true, 0
		place := func(tok Token) {
			tok.Span = stripped.Original(decoded.Original(Span{tok.Start + offset, tok.End + offset}))
			more = more && yield(tok)
		}
		for chunk := NextChunk(text, 0); more && chunk.Start < chunk.End; chunk = NextChunk(text, chunk.End) {
			offset = chunk.Start
			if chunk.End-chunk.Start > maxMemoChunk {
				digits = digits || hasDigit(chunk.Of(text))
				t.expand(strings.Clone(chunk.Of(text)), place)
				continue
			}
			known := t.recall(chunk.Of(text))
			digits = digits || known.digits
			for _, tok := range known.tokens {
				place(tok)
			}
		}
		if digits {
			offset = 0
			phoneTokens(text, place)
		}
	}
}

// PlainWord returns the token of a chunk that is one word with one term, as nearly all are.
func (t *Tokenizer) PlainWord(chunk string) (tok Token, stop Stop, ok bool) {
	if len(chunk) >= minOpaqueWord {
		return Token{}, NotStop, false
	}
	known := t.recall(chunk)
	if len(known.tokens) != 1 || known.tokens[0].Span != (Span{0, len(chunk)}) || ClassOf(FirstRune(known.tokens[0].Term)) != lettered {
		return Token{}, NotStop, false
	}
	return known.tokens[0], known.stop, true
}

func (t *Tokenizer) recall(chunk string) *analysed {
	if known := t.known[chunk]; known != nil {
		return known
	}
	chunk = strings.Clone(chunk)
	known := &analysed{digits: hasDigit(chunk)}
	known.tokens = known.only[:0]
	t.expand(chunk, func(tok Token) { known.tokens = append(known.tokens, tok) })
	if len(known.tokens) == 1 {
		known.stop = t.Stop(Normalise(chunk).Text)
	}
	t.tokens += 1 + len(known.tokens)
	if t.tokens > tokenizerTokens {
		clear(t.known)
		t.tokens = 1 + len(known.tokens)
	}
	t.known[chunk] = known
	return known
}

func hasDigit(text string) bool { return strings.ContainsFunc(text, unicode.IsDigit) }
