package query

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sealdex/sealdex/internal/search/analysis"
)

// Kind is how a Term is held against an index.
type Kind uint8

// A Stem is a term of the index. Each other kind stands for all the forms that [Term.Accepts], and
// they score as one term.
const (
	Stem      Kind = iota
	Written        // the forms begin with Text
	Prefix         // likewise
	Suffix         // the forms contain Text
	Substring      // likewise
)

// Term is one term of a query.
type Term struct {
	Kind Kind
	Text string
	// Field, unless it is empty, is the only one in which the term counts.
	Field string
	// Weight multiplies the term's score: how often the query has it. It is zero for a term that only Where uses.
	Weight float64

	// spelling is the accented form that a Written term insists on, or the folded word of a compound's part.
	spelling string
	// stemmer is set in a Substring that is sought only as a part of a compound.
	stemmer *analysis.Analyzer
	// inDigest is set in a Substring that is sought only in digests, so that ABC-1234 misses ABC-12345.
	// In a Written term it stands for the digests that begin with Text.
	inDigest bool
	shown    bool // highlighted wherever it stands, and not only inside a phrase
}

// Accepts reports whether a term that is not a Stem stands for a form.
func (t *Term) Accepts(form string) bool {
	folded := analysis.Folded(form)
	switch {
	case t.inDigest && (len(folded) < shortestDigest || !strings.ContainsAny(folded, "abcdef")):
		return false
	case t.inDigest && (t.Kind == Written || len(t.Text) == shortHash): // so few digits would turn up inside some other digest
		return strings.HasPrefix(folded, t.Text)
	case t.Kind == Written && t.spelling != "":
		return form == t.spelling
	case t.Kind == Written:
		return form == t.Text || folded == t.Text && !analysis.IsShortened(form)
	case t.Kind == Prefix:
		return strings.HasPrefix(folded, t.Text)
	case t.Kind == Suffix:
		return strings.HasSuffix(folded, t.Text) && !analysis.IsShortened(form)
	case t.stemmer != nil:
		return t.isPartOf(folded)
	}
	return t.Kind == Substring && strings.Contains(folded, t.Text)
}

// asWritten returns the term of a quoted word. Accents that were left out are forgiven, and those
// that were typed are required, in the alphabets where they tell words apart.
func asWritten(form string) Term {
	if analysis.IsShortened(form) {
		return Term{Kind: Written, Text: form}
	}
	t := Term{Kind: Written, Text: analysis.Folded(form)}
	if t.Text != form && unicode.In(analysis.FirstRune(form), unicode.Latin, unicode.Greek, unicode.Cyrillic) {
		t.spelling = form
	}
	return t
}

// German and its kin write a compound as one word. An index has no dictionary to split it with, but
// it has the forms, and the query supplies the part. These lengths keep "Haus" out of "Schauspiel".
const (
	minPart        = 4 // letters of a part, or one fewer for a last part that begins with a consonant
	minMiddlePart  = 5
	minDistinctive = 7 // letters of a part that any short ending may follow
	minOtherPart   = 3 // letters on either side of it, if there are any
)

// asPart returns the term for the compounds that have a folded word as a part.
func asPart(a *analysis.Analyzer, word string) (t Term, ok bool) {
	// All of the word's inflections begin as both it and its stem do.
	root := a.Term(word)
	for !strings.HasPrefix(word, root) || !utf8.ValidString(root) {
		root = root[:len(root)-1]
	}
	if utf8.RuneCountInString(root) < minPart {
		root = word
	}
	letters := utf8.RuneCountInString(root)
	return Term{Kind: Substring, Text: root, spelling: word, stemmer: a}, letters >= minPart || letters == minPart-1 && !strings.ContainsAny(root[:1], vowels)
}

// isPartOf reports whether a compound ends in an inflection of the word, or has the word earlier.
func (t *Term) isPartOf(compound string) bool {
	for at := 0; at < len(compound); at++ {
		before, rest := compound[:at], compound[at:]
		if !strings.HasPrefix(rest, t.Text) || before != "" && !couldBePart(before) {
			continue
		}
		after, whole := strings.CutPrefix(rest, t.spelling)
		if !whole {
			after = rest[len(t.Text):]
		}
		length := len(rest) - len(after)
		// The stemmers leave some endings on, such as the article of Swedish "huset" and "mötet".
		definite := whole && (after == "et" || after == "t" && strings.HasSuffix(t.spelling, "e"))
		if definite && t.stemmer.KeepsArticle() || before != "" && (definite || length >= minDistinctive && len(after) <= minOtherPart || t.sharesStem(rest)) {
			return true
		}
		if len(after) > minOtherPart && couldBePart(after) && (length >= minMiddlePart || whole && before == "" && length >= minPart) {
			return true
		}
	}
	return false
}

func (t *Term) sharesStem(word string) bool {
	stems := t.stemmer.Variants(nil, t.spelling)
	return slices.ContainsFunc(t.stemmer.Variants(nil, word), func(stem string) bool { return slices.Contains(stems, stem) })
}

const vowels = "aeiouy"

func couldBePart(letters string) bool {
	return len(letters) >= minOtherPart && strings.ContainsAny(letters, vowels)
}
