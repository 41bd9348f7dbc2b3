package analysis

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// Phone numbers are the one thing that crosses white space, and the same one is grouped in many
// ways. They are indexed as bare digits, with and without the country code or the leading zero.
const (
	minPhoneDigits = 7
	maxPhoneDigits = 19 // long enough for card and account numbers, which are grouped too
	maxPhoneGroups = 7
	maxCountryCode = 3
)

// Phone is a run of groups of digits.
type Phone struct {
	Span
	international bool // it begins with a plus
	digits        string
	groups        []digitGroup
}

type digitGroup struct {
	Span
	from   int  // its place in digits
	spaced bool // white space stands before it
}

// ReadPhone reads the groups of digits that begin at text[start:], after any plus or bracket.
// It sets End even when they are no phone number.
func ReadPhone(text string, start int) (p Phone, ok bool) {
	p.Span = Span{start, start}
	var digits []byte
	gap, spaced, points := 0, false, 0
scan:
	for i, r := range text[start:] {
		at, size := start+i, utf8.RuneLen(r)
		if narrow := width.LookupRune(r).Narrow(); narrow != 0 {
			r = narrow
		}
		switch {
		case unicode.IsDigit(r):
			p.End = at + size
			if len(digits) > maxPhoneDigits {
				gap = 0
				continue
			}
			if gap > 0 || len(digits) == 0 {
				p.groups = append(p.groups, digitGroup{Span{at, at}, len(digits), spaced})
			}
			p.groups[len(p.groups)-1].End = p.End
			digits = append(digits, byte(asciiDigit(r)))
			gap, spaced = 0, false
			continue
		case r == '+' && len(digits) == 0:
			p.international = true
		case r == '.' && gap == 0 && unicode.IsDigit(FirstRune(text[at+size:])):
			points++
		case unicode.Is(unicode.Zs, r) && len(digits) > 0:
			spaced = true
		case r != '(' && r != ')' && !unicode.Is(unicode.Pd, r):
			break scan
		}
		gap++
		if gap > len(" - ") {
			break
		}
	}
	p.digits = string(digits)
	decimal := points > 0 && points < len(p.groups)-2 || points == 1
	address := points == 3 && len(p.groups) == 4 && len(digits) <= len("255255255255") // of IPv4
	return p, !address && len(digits) >= minPhoneDigits && len(digits) <= maxPhoneDigits && len(p.groups) <= maxPhoneGroups &&
		!decimal && ClassOf(FirstRune(text[p.End:])) != lettered
}

// BeginsPhone reports whether a phone number may begin with r.
func BeginsPhone(r rune) bool {
	if r < utf8.RuneSelf {
		return r == '+' || r == '(' || '0' <= r && r <= '9'
	}
	return r == '＋' || unicode.IsDigit(r)
}

// Spellings returns the number as written, and as it might be written at home or from abroad.
func (p Phone) Spellings() []string {
	found := []string{p.digits}
	add := func(digits string) {
		if len(digits) >= minPhoneDigits {
			found = append(found, digits)
		}
	}
	switch {
	case p.international && len(p.groups) > 1 && p.groups[1].from <= maxCountryCode:
		add(strings.TrimPrefix(p.digits[p.groups[1].from:], "0"))
	case p.international:
		for code := 1; code <= maxCountryCode; code++ {
			add(p.digits[code:])
		}
	case p.digits[0] == '0' && p.digits[1] != '0':
		add(p.digits[1:])
	}
	return found
}

// phoneTokens yields the tokens that the phone numbers of a document add to those of its words.
func phoneTokens(text string, yield func(Token)) {
	for at := 0; at < len(text); {
		if !mayBeginPhone[text[at]] {
			at++
			continue
		}
		r, size := utf8.DecodeRuneInString(text[at:])
		if !BeginsPhone(r) || ClassOf(LastRune(text[:at])) == lettered || tooFewDigits(text[at:]) {
			at += size
			continue
		}
		p, ok := ReadPhone(text, at)
		if ok {
			p.tokens(yield)
		}
		at = max(p.End, at+size)
	}
}

// mayBeginPhone has the bytes that can begin a character for which BeginsPhone holds.
var mayBeginPhone = func() (may [256]bool) {
	for c := range may {
		may[c] = c >= utf8.RuneSelf || BeginsPhone(rune(c))
	}
	return may
}()

// tooFewDigits is a quick test that rules out most numbers.
func tooFewDigits(text string) bool {
	digits := 0
	for i := range min(len(text), 4*minPhoneDigits) {
		switch c := text[i]; {
		case isASCIIDigit(c):
			digits++
		case c >= utf8.RuneSelf:
			return false
		case !strings.Contains(" ()+-.", text[i:i+1]):
			return digits < minPhoneDigits
		}
	}
	return false
}

// tokens yields the spellings, and each stretch of groups that could be a number by itself: one
// without its area code, or without the "24" of "555-0132 24 hours".
func (p Phone) tokens(yield func(Token)) {
	given := map[string]bool{}
	for first, group := range p.groups {
		given[p.digits[group.from:p.digitsEnd(first)]] = true // it is a word already
	}
	give := func(digits string, s Span) {
		if len(digits) >= minPhoneDigits && !given[digits] {
			given[digits] = true
			yield(Token{Term: digits, Form: digits, Span: s})
		}
	}
	for _, digits := range p.Spellings() {
		give(digits, p.Span)
	}
	for first, group := range p.groups {
		for last := first + 1; last < len(p.groups); last++ {
			if last == len(p.groups)-1 || p.groups[last+1].spaced {
				give(p.digits[group.from:p.digitsEnd(last)], Span{group.Start, p.groups[last].End})
			}
		}
	}
}

func (p Phone) digitsEnd(group int) int {
	if group+1 < len(p.groups) {
		return p.groups[group+1].from
	}
	return len(p.digits)
}
