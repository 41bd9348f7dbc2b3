package analysis

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"unicode/utf8"
)

const (
	// maxTerm is the longest term, in bytes. A longer word keeps its start and a digest of it all.
	maxTerm   = 64
	keptStart = 48

	// No word has either of these.
	beforeDigest  = "~"
	beforeAccents = "\x00"
)

// Form returns the form of a word: its spelling without case or accents, and after that, if it has
// accents, its spelling with them. So "Café" is "cafe\x00café", and "caf*" is one range of sorted forms.
func Form(word string) string {
	lowered := lower(word)
	folded := unaccent(lowered)
	if folded == lowered || max(len(folded), len(lowered)) > maxTerm {
		return shorten(folded)
	}
	return folded + beforeAccents + lowered
}

// Folded returns a form's spelling without accents. Of a very long word it is only the start.
func Folded(form string) string {
	if end := strings.IndexAny(form, beforeAccents+beforeDigest); end >= 0 {
		return form[:end]
	}
	return form
}

// Written returns a form's spelling with its accents. Of a very long word it is only the start.
func Written(form string) string {
	if _, accented, ok := strings.Cut(form, beforeAccents); ok {
		return accented
	}
	return Folded(form)
}

// IsShortened reports whether a form has only the start of its word.
func IsShortened(form string) bool { return strings.Contains(form, beforeDigest) }

func shorten(term string) string {
	if len(term) <= maxTerm {
		return term
	}
	digest := sha256.Sum256([]byte(term))
	return StartOf(term) + beforeDigest + hex.EncodeToString(digest[:])[:maxTerm-keptStart-len(beforeDigest)]
}

// StartOf returns as much of a folded word as its form is sure to keep.
func StartOf(word string) string {
	if len(word) <= keptStart {
		return word
	}
	end := keptStart
	for !utf8.RuneStart(word[end]) {
		end--
	}
	return word[:end]
}
