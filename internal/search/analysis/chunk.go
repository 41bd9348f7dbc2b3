package analysis

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// What a byte is to NextChunk.
const (
	inChunk = iota
	betweenChunks
	comma    // inside a chunk only where it could group digits
	notASCII // to be decoded
)

// byteKinds has, between chunks, the punctuation that never joins two words. So a line of JSON
// falls into short chunks, most of which a memo has met before.
var byteKinds = func() (kinds [256]uint8) {
	for c := range kinds {
		switch {
		case c >= utf8.RuneSelf:
			kinds[c] = notASCII
		case c <= ' ' || strings.ContainsRune("\"`;!|()[]{}<>", rune(c)):
			kinds[c] = betweenChunks
		case c == ',':
			kinds[c] = comma
		}
	}
	return kinds
}()

// NextChunk returns the first stretch of text at or after from that has no white space, control
// character, invalid byte, bracket or the like, less any sentence marks at its ends. No word or
// compound crosses from one chunk to the next. At the end of the text the span is empty.
func NextChunk(text string, from int) Span {
	start := from
	for at := from; ; {
		for at < len(text) && byteKinds[text[at]] == inChunk {
			at++
		}
		size := 1
		if at < len(text) && byteKinds[text[at]] != betweenChunks {
			var inside bool
			size, inside = continuesChunk(text[at:])
			if inside {
				at += size
				continue
			}
		}
		end := at
		for start < end && sentenceMarks[text[end-1]] {
			end--
		}
		for start < end && sentenceMarks[text[start]] {
			start++
		}
		if start < end {
			return Span{start, end}
		}
		if at >= len(text) {
			return Span{len(text), len(text)}
		}
		at += size
		start = at
	}
}

// continuesChunk judges a comma, or a character outside ASCII.
func continuesChunk(rest string) (size int, inside bool) {
	if rest[0] == ',' {
		return 1, len(rest) > 1 && (isASCIIDigit(rest[1]) || rest[1] >= utf8.RuneSelf)
	}
	r, size := utf8.DecodeRuneInString(rest)
	switch r {
	case '，':
		return size, unicode.IsDigit(FirstRune(rest[size:]))
	case '。', '、', '！', '；', '（', '）', '「', '」': // else a page of Chinese would be one chunk
		return size, false
	}
	return size, !IsSpace(r)
}

// IsSpace reports whether r is white space, a control character or an invalid byte.
func IsSpace(r rune) bool {
	return r <= ' ' || r == utf8.RuneError || r == '\u200b' || r >= utf8.RuneSelf && unicode.IsSpace(r)
}

// sentenceMarks can have no part in a word from the edge of a chunk. Without them "word." is
// remembered as "word".
var sentenceMarks = [256]bool{'.': true, ',': true, '?': true, ':': true}

// maxGrowth keeps the few symbols that stand for whole phrases from multiplying a text's size.
const maxGrowth = 3

// Normalise puts a chunk in Unicode's form NFKC, which folds widths, ligatures and composition.
func Normalise(chunk string) Rewritten {
	w := rewriter{old: chunk}
	for at := norm.NFKC.QuickSpanString(chunk); at < len(chunk); at += norm.NFKC.QuickSpanString(chunk[at:]) {
		old := chunk[at : at+norm.NFKC.NextBoundaryInString(chunk[at:], true)]
		form := norm.NFKC.String(old)
		switch {
		case old == "´": // typed for an apostrophe
			form = "'"
		case strings.HasPrefix(old, "™") || len(form) > maxGrowth*len(old):
			form = " "
		}
		if form != old {
			w.replace(at, at+len(old), form)
		}
		at += len(old)
	}
	return w.result()
}
