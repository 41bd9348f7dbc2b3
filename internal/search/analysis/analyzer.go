// Package analysis turns text into terms.
//
// Markup and escapes are decoded first. The text is then cut at white space into chunks, a chunk
// into words, and words that punctuation joins (a link, a path, a ticket ID) are grouped into a
// compound. Each word has a position, a term (its stem) and a form (its spelling). The pieces of a
// word, its other stems and a compound run together are extra tokens, which have no position:
//
//	text    Running  src/getUser.js
//	terms   run      src  getus    js    extra: get, user, getuserj, srcgetuserj
//	forms   running  src  getuser  js    extra: get, user, getuserjs, srcgetuserjs
//
// Start at [Tokenizer.Tokens]. An index is built by a [Numbering]. The steps are exported for
// package query, which must cut what people type in the same places.
package analysis

import (
	"cmp"
	"maps"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/sealdex/sealdex/internal/base"
)

// rulesVersion must rise whenever any text would get other terms, so that segments are rebuilt.
const rulesVersion = "2"

// Analyzer is the rules of a corpus's languages. It is immutable, holds no content and may be shared.
type Analyzer struct {
	names     []string
	languages []*language // empty for "none"
	english   bool        // it is one of them
}

const noLanguage = "none"

// Languages lists the names that New accepts.
func Languages() []string {
	return slices.Sorted(slices.Values(append(slices.Collect(maps.Keys(languages)), noLanguage)))
}

// New returns the analyser of a language, of several with commas between them, or of "none".
// The empty name means English.
func New(names string) (*Analyzer, error) {
	a := &Analyzer{}
	if names == noLanguage {
		a.names = []string{noLanguage}
		return a, nil
	}
	for name := range strings.SplitSeq(cmp.Or(names, "english"), ",") {
		name = strings.TrimSpace(name)
		load, known := languages[name]
		switch {
		case name == noLanguage:
			return nil, base.Errorf(base.ErrInvalid, "the language %q cannot be one of several; leave it out", name)
		case !known:
			return nil, base.Errorf(base.ErrInvalid, "there is no language %q; choose from %s", name, strings.Join(Languages(), ", "))
		case slices.Contains(a.names, name):
			continue
		}
		l, err := load()
		if err != nil {
			return nil, err
		}
		a.names, a.languages = append(a.names, name), append(a.languages, l)
	}
	a.english = slices.Contains(a.names, "english")
	return a, nil
}

// Name says all that decides a text's terms: the languages, and the versions of these rules, of
// Unicode and of the libraries. A host's build may choose newer libraries than this module asks for.
func (a *Analyzer) Name() string {
	modules := []string{"golang.org/x/text", "github.com/clipperhouse/uax29/v2"}
	for _, l := range a.languages {
		if !slices.Contains(modules, l.module) {
			modules = append(modules, l.module)
		}
	}
	parts := []string{strings.Join(a.names, ","), rulesVersion, unicode.Version}
	for _, module := range modules {
		parts = append(parts, moduleVersion(buildInfo(), module))
	}
	return strings.Join(parts, "/")
}

var buildInfo = sync.OnceValue(func() *debug.BuildInfo {
	info, _ := debug.ReadBuildInfo() // nil in a program that was built without modules
	return cmp.Or(info, &debug.BuildInfo{})
})

// moduleVersion names a module of a build, as in "text@v0.43.0".
func moduleVersion(info *debug.BuildInfo, path string) string {
	version := "unknown"
	for _, dep := range info.Deps {
		if dep.Path == path {
			version = cmp.Or(dep.Replace, dep).Version
		}
	}
	path = strings.TrimSuffix(path, "/v2")
	return path[strings.LastIndexByte(path, '/')+1:] + "@" + version
}

// firstLanguage returns the first language that is written in a word's script, or nil.
func (a *Analyzer) firstLanguage(word string) *language {
	for _, l := range a.languages {
		if l.writes(word) {
			return l
		}
	}
	return nil
}

// Term returns the term of a folded word: its stem in the first language of its script. It is what
// a phrase compares, and what someone who types no accents asks for.
func (a *Analyzer) Term(folded string) string {
	if l := a.firstLanguage(folded); l != nil {
		return l.term(folded)
	}
	return shorten(folded)
}

// Variants appends the distinct terms under which a word is both indexed and sought. The first is
// [Analyzer.Term]. The others come of its accents, its other languages and its other spellings.
func (a *Analyzer) Variants(dst []string, word string) []string {
	start := len(dst)
	add := func(term string) {
		if !slices.Contains(dst[start:], term) {
			dst = append(dst, term)
		}
	}
	lowered := lower(word)
	folded := unaccent(lowered)
	add(a.Term(folded))
	first := a.firstLanguage(folded)
	for _, l := range a.languages {
		if !l.writes(folded) {
			continue
		}
		if l != first {
			add(l.term(folded))
		}
		if lowered != folded && l.readsAccents {
			add(l.term(lowered))
		}
		if l.lemmatises {
			add(shorten(folded))
		}
	}
	if isASCII(lowered) {
		return dst
	}
	if spelt := digraphs.Replace(lowered); spelt != lowered && (first == nil || !first.noDigraphs) {
		add(a.Term(unaccent(spelt)))
	}
	if bare := withoutArabicAffixes(folded); bare != folded {
		add(a.Term(bare))
	}
	return dst
}

// HasCompounds reports whether a word may be of a language that writes compounds as one word.
func (a *Analyzer) HasCompounds(word string) bool {
	return slices.ContainsFunc(a.languages, func(l *language) bool { return l.compounds && l.writes(word) })
}

// KeepsArticle reports whether a stemmer leaves the article on a noun, as on Swedish "huset".
func (a *Analyzer) KeepsArticle() bool {
	return slices.ContainsFunc(a.languages, func(l *language) bool { return l.keepsArticle })
}
