package analysis

import (
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Unescape decodes what programs put into their output, and what would otherwise run into a word:
// the escapes of JSON, a terminal's control sequences, and the percent-encoding of links.
func Unescape(text string) Rewritten {
	if !strings.Contains(text, `\`) && !strings.Contains(text, "%") && !strings.Contains(text, "\x1b") {
		return Rewritten{Text: text}
	}
	u := unescaper{rewriter: rewriter{old: text}}
	u.json = strings.Contains(text, `":`) || strings.Contains(text, `':`) || strings.HasPrefix(text, `["`)
	for at := 0; ; {
		next := strings.IndexAny(text[at:], "\\%\x1b")
		if next < 0 {
			return u.result()
		}
		start := at + strings.LastIndexAny(text[at:at+next], " \n") + 1
		at += next
		if length := strings.IndexAny(text[at:], " \n"); length >= 0 {
			at += length
		} else {
			at = len(text)
		}
		u.field(start, at)
	}
}

type unescaper struct {
	rewriter
	// json says that the text has the look of JSON, or of a Python dictionary. Elsewhere "\n" may
	// as well begin "\nabla", so it is left, and the word is indexed both ways: see Word.Escaped.
	json bool
}

// field decodes a stretch of text between spaces.
func (u *unescaper) field(at, end int) {
	path := isWindowsPath(u.old[at:end])
	link := strings.ContainsAny(u.old[at:end], "/=")
	for at < end {
		rest := u.old[at:end]
		var with string
		var size int
		switch rest[0] {
		case '%':
			with, size = percentEscape(rest, link)
		case '\x1b', '\\':
			with, size = controlSequence(rest)
			if size == 0 && rest[0] == '\\' && !path {
				with, size = u.backslashEscape(rest)
			}
		}
		if size > 0 && with != rest[:size] {
			u.replace(at, at+size, with)
		}
		at += max(size, 1)
	}
}

// isWindowsPath reports whether a stretch of text has a drive, or a backslash that begins no escape.
func isWindowsPath(text string) bool {
	for at := 0; at+1 < len(text); at++ {
		if text[at] != '\\' {
			continue
		}
		next, before := text[at+1], text[:at]
		drive := len(before) >= 2 && before[at-1] == ':' && strings.Contains("cCDEF", before[at-2:at-1]) &&
			ClassOf(LastRune(before[:at-2])) != lettered
		if next != '\\' && (drive || isASCIILetter(next) && !strings.Contains("befnrtux", string(next))) {
			return true
		}
		at++
	}
	return false
}

// controlPattern matches a terminal's control sequence, raw or as a program's source would spell it.
var controlPattern = regexp.MustCompile(`^(?:\x1b|\\{1,2}(?:u001[bB]|x1[bB]|033|e))(?:\[[0-9;:?]{0,64}[A-Za-z]|\(B)`)

// controlSequence drops a change of colour, which may fall inside a word. Any other parts words.
func controlSequence(text string) (with string, size int) {
	if text[0] == '\\' && (len(text) < 2 || !strings.Contains(`\ux0e`, text[1:2])) {
		return "", 0
	}
	sequence := controlPattern.FindString(text)
	if sequence == "" || strings.HasSuffix(sequence, "(B") || strings.ContainsRune("mK", LastRune(sequence)) {
		return "", len(sequence)
	}
	return " ", len(sequence)
}

func (u *unescaper) backslashEscape(text string) (with string, size int) {
	if r, size := codeUnit(text); size > 0 {
		if low, more := codeUnit(text[size:]); utf16.IsSurrogate(r) && utf16.IsSurrogate(low) {
			return string(utf16.DecodeRune(r, low)), size + more
		}
		return string(r), size
	}
	switch {
	case !u.json || len(text) < 2:
		return "", 0
	case strings.Contains("bfnrt", text[1:2]):
		return " ", 2
	case strings.Contains(`\/"'`, text[1:2]):
		return text[1:2], 2
	}
	return "", 0
}

// codeUnit reads \u00fc, or \\u00fc as it stands in JSON that is inside JSON.
func codeUnit(text string) (r rune, size int) {
	for _, opening := range [...]string{`\u`, `\\u`} {
		if digits, ok := strings.CutPrefix(text, opening); ok && len(digits) >= 4 {
			if unit, err := strconv.ParseUint(digits[:4], 16, 16); err == nil {
				return rune(unit), len(opening) + 4
			}
		}
	}
	return 0, 0
}

// percentEscape decodes one character. Outside a link "n%60" is arithmetic, so there it takes only
// a space before a letter, and characters of several bytes.
func percentEscape(text string, link bool) (with string, size int) {
	for size = len("%00"); size <= min(len(text), utf8.UTFMax*len("%00")) && text[size-3] == '%'; size += len("%00") {
		with, err := url.PathUnescape(text[:size])
		switch {
		case err != nil:
			return "", 0
		case isASCIILetter(with[0]) || isASCIIDigit(with[0]): // no link encodes these
			return "", 0
		case with == " " && (link || unicode.IsLetter(FirstRune(text[size:])) || strings.HasPrefix(text[size:], "%")):
			return "_", size // so that the link stays one compound
		case utf8.ValidString(with) && (link || len(with) > 1):
			return with, size
		case with[0] < utf8.RuneSelf:
			return "", 0
		}
	}
	return "", 0
}
