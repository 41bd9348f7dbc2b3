// Package analysis turns text into terms.
//
// Text is cut at white space into chunks, a chunk into words, and words that punctuation joins
// (a link, a path, a ticket ID) into a compound. A document is indexed under each word, the pieces
// of each word, and each compound run together.
//
// Start at [Tokenizer.Tokens]. The steps are exported for package query, which must cut what people
// type in the same places.
package analysis

import (
	"cmp"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/arabic"
	"github.com/blevesearch/snowballstem/danish"
	"github.com/blevesearch/snowballstem/dutch"
	"github.com/blevesearch/snowballstem/english"
	"github.com/blevesearch/snowballstem/finnish"
	"github.com/blevesearch/snowballstem/french"
	"github.com/blevesearch/snowballstem/german"
	"github.com/blevesearch/snowballstem/hungarian"
	"github.com/blevesearch/snowballstem/irish"
	"github.com/blevesearch/snowballstem/italian"
	"github.com/blevesearch/snowballstem/norwegian"
	"github.com/blevesearch/snowballstem/portuguese"
	"github.com/blevesearch/snowballstem/romanian"
	"github.com/blevesearch/snowballstem/russian"
	"github.com/blevesearch/snowballstem/spanish"
	"github.com/blevesearch/snowballstem/swedish"
	"github.com/blevesearch/snowballstem/tamil"
	"github.com/blevesearch/snowballstem/turkish"

	"github.com/sealdex/sealdex/internal/base"
)

// rulesVersion must rise whenever any text would get other terms, so that segments are rebuilt.
const rulesVersion = "1"

var stemmers = map[string]func(*snowballstem.Env) bool{
	"arabic": arabic.Stem, "danish": danish.Stem, "dutch": dutch.Stem, "english": english.Stem,
	"finnish": finnish.Stem, "french": french.Stem, "german": german.Stem, "hungarian": hungarian.Stem,
	"irish": irish.Stem, "italian": italian.Stem, "norwegian": norwegian.Stem, "portuguese": portuguese.Stem,
	"romanian": romanian.Stem, "russian": russian.Stem, "spanish": spanish.Stem, "swedish": swedish.Stem,
	"tamil": tamil.Stem, "turkish": turkish.Stem, "none": nil,
}

//go:embed stopwords/*.txt
var stopLists embed.FS

// Analyzer is one language's rules. It is immutable, holds no content and may be shared.
type Analyzer struct {
	language string
	english  bool
	stemmer  func(*snowballstem.Env) bool // nil for "none"
	stops    map[string]bool              // in lower case, with their accents
}

// Languages lists the names that New accepts.
func Languages() []string { return slices.Sorted(maps.Keys(stemmers)) }

// New returns the analyser of a Snowball language, or of "none". The empty name means English.
func New(language string) (*Analyzer, error) {
	language = cmp.Or(language, "english")
	stemmer, known := stemmers[language]
	if !known {
		return nil, base.Errorf(base.ErrInvalid, "there is no language %q; choose one of %s", language, strings.Join(Languages(), ", "))
	}
	a := &Analyzer{language: language, english: language == "english", stemmer: stemmer, stops: map[string]bool{}}
	list, _ := stopLists.ReadFile("stopwords/" + language + ".txt") // not every language has one
	for word := range strings.FieldsSeq(string(list)) {
		a.stops[lower(word)] = true
	}
	return a, nil
}

// Name is the language and the versions of the rules and of Unicode, which comes with the Go release.
func (a *Analyzer) Name() string { return a.language + "/" + rulesVersion + "/" + unicode.Version }

const (
	// maxTerm is the longest term, in bytes. A longer word keeps its start and a digest of the rest.
	maxTerm   = 64
	keptStart = 48
	// notStop marks an English stem that is spelt like a stop word, so "willing" does not find "will".
	notStop = "'"
)

// Term returns the term of a folded word.
func (a *Analyzer) Term(folded string) string {
	if !a.english {
		return shorten(a.stem(folded))
	}
	if a.stops[folded] {
		return folded
	}
	stem := a.stem(folded)
	if a.stops[stem] {
		return stem + notStop
	}
	return shorten(stem)
}

// Stems returns the term of a word, which is what someone who types no accents asks for, and the
// term that comes of stemming it with its accents, which most stemmers need to see.
func (a *Analyzer) Stems(word string) (term, accented string) {
	term = a.Term(Fold(word))
	if !a.inflected() {
		return term, term
	}
	return term, shorten(unaccent(a.stem(lower(word))))
}

// IsStop reports whether a word is a stop word.
func (a *Analyzer) IsStop(word string) bool { return a.stops[lower(word)] }

// inflected reports whether the language has a stemmer whose endings this package does not know.
func (a *Analyzer) inflected() bool { return a.stemmer != nil && !a.english }

func (a *Analyzer) stem(word string) string {
	if last, _ := utf8.DecodeLastRuneInString(word); a.stemmer == nil || len(word) > maxTerm || last < 'a' {
		return word
	}
	env := snowballstem.NewEnv(word)
	a.stemmer(env)
	return cmp.Or(env.Current(), word)
}

func shorten(term string) string {
	if len(term) <= maxTerm {
		return term
	}
	digest := sha256.Sum256([]byte(term))
	return StartOf(term) + hex.EncodeToString(digest[:(maxTerm-keptStart)/2])
}

// StartOf returns as much of a word as its term is sure to keep.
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
