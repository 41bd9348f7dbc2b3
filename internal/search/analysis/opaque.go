package analysis

import "strings"

// Programs write names that mean nothing in part: UUIDs, digests, keys and runs of base64. Nearly
// each is new, so its pieces, and the compounds that it is in, would fill a dictionary. It is one
// word of class Opaque, with one term.
const (
	minOpaqueWord = 16 // letters and digits
	minBase64     = 24
	// base64Sample is how much of a run decides whether it is base64.
	base64Sample = 64
)

// opaqueLength returns the length of the opaque word that text begins with, or 0.
func opaqueLength(text string) int {
	if len(text) < minOpaqueWord {
		return 0
	}
	length := uuidLength(text)
	if length == 0 {
		first := readAlphanumeric(text)
		length = base64Length(text, first)
		if length == 0 && first.length >= minOpaqueWord && first.numbers > maxNumbers {
			length = first.length
		}
	}
	if next := ClassOf(FirstRune(text[length:])); next == lettered || next == mark {
		return 0
	}
	return length
}

func uuidLength(text string) int {
	const shape = "00000000-0000-0000-0000-000000000000"
	if len(text) < len(shape) {
		return 0
	}
	for i := range len(shape) {
		if shape[i] == '-' && text[i] != '-' || shape[i] != '-' && !isHexDigit(text[i]) {
			return 0
		}
	}
	return len(shape)
}

// alphanumeric describes a run of ASCII letters and digits.
type alphanumeric struct {
	length, digits, numbers int
	// turns counts the places where a capital follows a small letter, or a digit meets a letter.
	// Base64 has two in five characters, and a name in camel case about one.
	turns        int
	upper, lower bool
}

func readAlphanumeric(text string) (a alphanumeric) {
	var previous byte
	for ; a.length < len(text); a.length++ {
		c := text[a.length]
		digit := isASCIIDigit(c)
		if !digit && !isASCIILetter(c) {
			break
		}
		if previous != 0 && (digit != isASCIIDigit(previous) || c < 'a' && previous >= 'a') {
			a.turns++
		}
		if digit {
			a.digits++
		}
		if digit && !isASCIIDigit(previous) {
			a.numbers++
		}
		a.upper, a.lower, previous = a.upper || !digit && c < 'a', a.lower || c >= 'a', c
	}
	return a
}

// minTelling is the fewest characters that can be told to be a word, or not to be one.
const minTelling = 4

func (a alphanumeric) couldBeName() bool {
	return a.length >= minTelling && a.length <= minOpaqueWord && 5*a.turns <= a.length
}

// base64Length measures a run of base64, in either of its alphabets. Its signs also divide a path,
// so the run neither crosses what could be a name, nor begins or ends with a part too short to tell:
// in "/d/1aB3xK9/Qz7+mP2wRt5Yu8Nv/edit", "d" and "edit" stay words.
func base64Length(text string, first alphanumeric) int {
	if first.length < minTelling || first.couldBeName() {
		return 0
	}
	sample, end := first, first.length
	at := end
	next := func() (alphanumeric, bool) {
		if at == len(text) || at-end > base64Sample || !strings.Contains("+/-_", text[at:at+1]) {
			return alphanumeric{}, false
		}
		part := readAlphanumeric(text[at+1:])
		if part.couldBeName() {
			return part, false
		}
		at += 1 + part.length
		if part.length >= minTelling {
			end = at
		}
		return part, true
	}
	for at < base64Sample {
		part, ok := next()
		if !ok {
			break
		}
		sample.length, sample.digits, sample.turns = sample.length+part.length, sample.digits+part.digits, sample.turns+part.turns
		sample.upper, sample.lower = sample.upper || part.upper, sample.lower || part.lower
	}
	if end < minBase64 || sample.digits < 2 || !sample.upper || !sample.lower || 10*sample.turns < 3*sample.length {
		return 0
	}
	for more := true; more; {
		_, more = next()
	}
	return end
}

// OpaqueSpelling returns an opaque word in lower case and without its signs, so that a UUID is the
// same with or without its hyphens.
func OpaqueSpelling(word string) string {
	spelt := make([]byte, 0, len(word))
	for i := range len(word) {
		if c := word[i]; isASCIILetter(c) || isASCIIDigit(c) {
			spelt = append(spelt, c|0x20) // digits have this bit already
		}
	}
	return string(spelt)
}

func isASCIIDigit(c byte) bool  { return c-'0' < 10 }
func isASCIILetter(c byte) bool { return (c|0x20)-'a' < 26 }
func isHexDigit(c byte) bool    { return isASCIIDigit(c) || (c|0x20)-'a' < 6 }
