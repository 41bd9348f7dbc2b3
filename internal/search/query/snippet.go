package query

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sealdex/sealdex/internal/search/analysis"
)

// densest returns the stretch of at most width characters that has the most different matches, then
// the most matches, and comes first. A match longer than width is a stretch by itself.
func densest(text string, matches []match, width int) analysis.Span {
	var best analysis.Span
	bestKinds, bestCount := 0, 0
	counts := map[int]int{}
	first, length := 0, 0 // the stretch is matches[first:last+1], of length characters
	for last, m := range matches {
		from := m.Start
		if last > 0 {
			from = matches[last-1].End
		}
		length += utf8.RuneCountInString(text[from:m.End])
		counts[m.what]++
		for ; length > width && first < last; first++ {
			left := matches[first]
			length -= utf8.RuneCountInString(text[left.Start:matches[first+1].Start])
			counts[left.what]--
			if counts[left.what] == 0 {
				delete(counts, left.what)
			}
		}
		if kinds, count := len(counts), last-first+1; kinds > bestKinds || kinds == bestKinds && count > bestCount {
			best, bestKinds, bestCount = analysis.Span{Start: matches[first].Start, End: m.End}, kinds, count
		}
	}
	return best
}

// excerpt widens core evenly to width characters, then gives up any word that it has cut in two.
func excerpt(text string, core analysis.Span, width int) analysis.Span {
	s := analysis.Span{Start: core.Start, End: core.Start}
	spare := width
	for ; spare > 0 && s.End < core.End; spare-- {
		_, size := utf8.DecodeRuneInString(text[s.End:])
		s.End += size
	}
	core = s
	for spare > 0 && (s.Start > 0 || s.End < len(text)) {
		if _, size := utf8.DecodeRuneInString(text[s.End:]); size > 0 {
			s.End += size
			spare--
		}
		if _, size := utf8.DecodeLastRuneInString(text[:s.Start]); size > 0 && spare > 0 {
			s.Start -= size
			spare--
		}
	}
	if cutsWord(text, s.Start) {
		s.Start += max(0, strings.IndexFunc(text[s.Start:core.Start], unicode.IsSpace))
	}
	if space := strings.LastIndexFunc(text[core.End:s.End], unicode.IsSpace); space >= 0 && cutsWord(text, s.End) {
		s.End = core.End + space
	}
	s.End = s.Start + len(strings.TrimRightFunc(s.Of(text), unicode.IsSpace))
	s.Start = s.End - len(strings.TrimLeftFunc(s.Of(text), unicode.IsSpace))
	return s
}

func cutsWord(text string, at int) bool {
	inWord := func(r rune) bool { return !unicode.IsSpace(r) && analysis.ClassOf(r) != analysis.Unspaced }
	return at > 0 && at < len(text) && inWord(analysis.LastRune(text[:at])) && inWord(analysis.FirstRune(text[at:]))
}
