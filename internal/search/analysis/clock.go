package analysis

import "strings"

// By the usual rules 2026-03-01T12:34:56.789Z has the words "01T12" and "56.789Z", and nearly every
// line of a log would bring new terms. So each field of a time is a word, and its "T" and "Z" are
// punctuation.

// clockField returns the length of the day, seconds or fraction that begins at text[at:] and that
// would run into what follows, or 0.
func clockField(text string, at int) int {
	before, rest := text[:at], text[at:]
	digits := 0
	for digits < len(rest) && isASCIIDigit(rest[digits]) {
		digits++
	}
	if digits == 0 {
		return 0
	}
	after := rest[digits:]
	zone := strings.HasPrefix(after, "Z") && ClassOf(FirstRune(after[1:])) != lettered
	switch {
	case digits == 2 && hasShape(after, "T00:") && endsInShape(before, "0-00-"):
	case digits == 2 && (zone || hasShape(after, ".0") || hasShape(after, ",0")) && endsInShape(before, "0:00:"):
	case zone && endsInShape(before, ":00:00."):
	default:
		return 0
	}
	return digits
}

// isClockGap reports whether the byte at text[at] stands between two fields of a time.
func isClockGap(text string, at int) bool {
	return text[at] == 'T' || (text[at] == '.' || text[at] == ',') && endsInShape(text[:at], "0:00:00") && hasShape(text[at+1:], "0")
}

// hasShape reports whether text begins like shape, in which 0 is any digit.
func hasShape(text, shape string) bool {
	if len(text) < len(shape) {
		return false
	}
	for i := range len(shape) {
		if text[i] != shape[i] && (shape[i] != '0' || !isASCIIDigit(text[i])) {
			return false
		}
	}
	return true
}

func endsInShape(text, shape string) bool {
	return hasShape(text[max(0, len(text)-len(shape)):], shape)
}
