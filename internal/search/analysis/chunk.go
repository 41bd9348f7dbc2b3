package analysis

import (
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// NextChunk returns the first run of text at or after from that has no white space, control
// character or invalid byte. At the end of the text the span is empty.
func NextChunk(text string, from int) Span {
	start := from
	for at := from; at < len(text); {
		c := text[at]
		if c > ' ' && c < utf8.RuneSelf {
			at++
			continue
		}
		size := 1
		if c >= utf8.RuneSelf {
			var r rune
			r, size = utf8.DecodeRuneInString(text[at:])
			if r != utf8.RuneError && r != '\u200b' && !unicode.IsSpace(r) {
				at += size
				continue
			}
		}
		if at > start {
			return Span{start, at}
		}
		at += size
		start = at
	}
	return Span{start, len(text)}
}

// sentenceMarks can have no part in a word from the edge of a chunk.
var sentenceMarks = [256]bool{'.': true, ',': true, '!': true, '?': true, ':': true, ';': true, '(': true, ')': true, '"': true}

// trimmed drops sentence marks from both ends of a chunk, so that "word," is remembered as "word".
func trimmed(text string, chunk Span) Span {
	for chunk.Start < chunk.End && sentenceMarks[text[chunk.End-1]] {
		chunk.End--
	}
	for chunk.Start < chunk.End && sentenceMarks[text[chunk.Start]] {
		chunk.Start++
	}
	return chunk
}

// TrimMarks returns a chunk without the sentence marks at its ends.
func TrimMarks(chunk string) string { return trimmed(chunk, Span{0, len(chunk)}).Of(chunk) }

// Normalise returns a chunk in the form in which it is cut into words.
func Normalise(chunk string) string { return normalise(chunk).text }

// normalised is a chunk in Unicode's form NFKC, which folds widths, ligatures and composition.
type normalised struct {
	text  string
	edits []edit
}

// edit records that a range of the original became a range of the normalised text.
type edit struct{ oldStart, oldEnd, start, end int32 }

// maxGrowth keeps the few symbols that stand for whole phrases from multiplying a text's size.
const maxGrowth = 3

func normalise(chunk string) normalised {
	if norm.NFKC.QuickSpanString(chunk) == len(chunk) {
		return normalised{text: chunk}
	}
	var edits []edit
	text := make([]byte, 0, len(chunk))
	var form []byte
	for at := 0; at < len(chunk); {
		if same := norm.NFKC.QuickSpanString(chunk[at:]); same > 0 {
			text = append(text, chunk[at:at+same]...)
			at += same
			continue
		}
		old := chunk[at : at+norm.NFKC.NextBoundaryInString(chunk[at:], true)]
		form = norm.NFKC.AppendString(form[:0], old)
		switch {
		case old == "´": // typed for an apostrophe
			form = append(form[:0], '\'')
		case strings.HasPrefix(old, "™") || len(form) > maxGrowth*len(old):
			form = append(form[:0], ' ')
		}
		if string(form) != old {
			edits = append(edits, edit{int32(at), int32(at + len(old)), int32(len(text)), int32(len(text) + len(form))})
		}
		text = append(text, form...)
		at += len(old)
	}
	return normalised{string(text), edits}
}

// original returns the range of the chunk that a range of the normalised text came from.
func (n normalised) original(s Span) Span {
	if len(n.edits) == 0 {
		return s
	}
	return Span{n.byteOrigin(s.Start).Start, n.byteOrigin(s.End - 1).End}
}

func (n normalised) byteOrigin(at int) Span {
	after := sort.Search(len(n.edits), func(i int) bool { return int(n.edits[i].start) > at })
	if after > 0 {
		e := n.edits[after-1]
		if at < int(e.end) {
			return Span{int(e.oldStart), int(e.oldEnd)}
		}
		at += int(e.oldEnd - e.end)
	}
	return Span{at, at + 1}
}
