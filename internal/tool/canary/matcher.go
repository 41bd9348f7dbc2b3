package canary

import (
	"bytes"
	"slices"
)

// Matcher looks for many byte strings at once, ignoring ASCII case. Its zero value looks for
// nothing. Once everything has been added it is safe for concurrent use.
type Matcher struct {
	// Keys have a table of their own. There may be a few for each of many tenants, and in hex their
	// first four bytes would tell few of them apart.
	short, long table
	reach       int // the length of the longest needle
}

func (m *Matcher) add(form string, value []byte) {
	n := needle{form, appendFolded(nil, value)}
	if len(value) < longPrefix {
		m.short.add(shortHash(n.bytes), n)
	} else {
		m.long.add(longHash(n.bytes), n)
	}
	m.reach = max(m.reach, len(value))
}

func appendFolded(dst, src []byte) []byte {
	dst = append(dst, src...)
	folded := dst[len(dst)-len(src):]
	for i, b := range folded {
		if b-'A' < 26 {
			folded[i] = b + 'a' - 'A'
		}
	}
	return dst
}

// Forms lists the forms that a value holds, each once.
func (m *Matcher) Forms(value []byte) []string {
	var forms []string
	folded := appendFolded(make([]byte, 0, 512), value)
	forms = m.search(forms, folded)
	// Base64 is often wrapped, by Postgres's encode among others, and a dump escapes the breaks.
	joined := folded
	for _, lineBreak := range []string{"\n", "\r", `\n`, `\r`} {
		if bytes.Contains(joined, []byte(lineBreak)) {
			joined = bytes.ReplaceAll(joined, []byte(lineBreak), nil)
		}
	}
	if len(joined) < len(folded) {
		forms = m.search(forms, joined)
	}
	return forms
}

func (m *Matcher) search(forms []string, folded []byte) []string {
	for ; len(folded) >= shortPrefix; folded = folded[1:] {
		// The longest match alone counts here: a text begins with its own stem.
		var best needle
		if len(folded) >= longPrefix {
			if hash := longHash(folded); m.long.mayHave(hash) {
				best = m.long.longestAt(hash, folded)
			}
		}
		if hash := shortHash(folded); best.bytes == nil && m.short.mayHave(hash) {
			best = m.short.longestAt(hash, folded)
		}
		if best.bytes != nil && !slices.Contains(forms, best.form) {
			forms = append(forms, best.form)
		}
	}
	return forms
}

// Withhold returns a name that is safe to print: a table or a file may be named for the canary.
func (m *Matcher) Withhold(name string) string {
	if len(m.Forms([]byte(name))) > 0 {
		return "(name withheld)"
	}
	return name
}

// Finding is one form in one place.
type Finding struct {
	Place, Form string
	Count       int64  // of rows, or of lines
	First       string // the first of them
}

// tally gathers findings in the order met.
type tally struct {
	matcher  *Matcher
	findings []Finding
	seen     map[[2]string]int
}

func (t *tally) count(place string, forms []string, at string) {
	for _, form := range forms {
		i, ok := t.seen[[2]string{place, form}]
		if !ok {
			if t.seen == nil {
				t.seen = map[[2]string]int{}
			}
			i = len(t.findings)
			t.seen[[2]string{place, form}] = i
			t.findings = append(t.findings, Finding{Place: t.matcher.Withhold(place), Form: form, First: at})
		}
		t.findings[i].Count++
	}
}
