package analysis

import (
	"cmp"
	"fmt"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem/arabic"
	"github.com/blevesearch/snowballstem/danish"
	"github.com/blevesearch/snowballstem/dutch"
	"github.com/blevesearch/snowballstem/finnish"
	"github.com/blevesearch/snowballstem/hungarian"
	"github.com/blevesearch/snowballstem/irish"
	"github.com/blevesearch/snowballstem/italian"
	"github.com/blevesearch/snowballstem/norwegian"
	"github.com/blevesearch/snowballstem/portuguese"
	"github.com/blevesearch/snowballstem/spanish"
	"github.com/blevesearch/snowballstem/tamil"
	"github.com/blevesearch/snowballstem/turkish"
)

// language is what is known of one language.
type language struct {
	script  *unicode.RangeTable
	stemmer func(word string) string
	// loadStemmer stands in for a stemmer that has a table to read.
	loadStemmer func() (func(word string) string, error)
	module      string // that has the stemmer

	lemmatises bool // its stemmer aims at the dictionary form, and may miss when it is given one
	compounds  bool // it writes them as one word
	noDigraphs bool // its writers do not put "ue" for "ü"

	keepsArticle bool // its stemmer leaves the neuter article on a noun

	// readsAccents says that the stemmer knows endings which have accents.
	readsAccents bool
	stops        map[string]Stop // in lower case, with their accents
	marksStems   bool            // with notStop
}

const (
	snowballModule = "github.com/blevesearch/snowballstem"
	bleveModule    = "github.com/blevesearch/bleve/v2"
)

// languages loads each language when it is first asked for.
var languages = loaders(map[string]language{
	"arabic":     {stemmer: snowball(arabic.Stem), script: unicode.Arabic},
	"danish":     {stemmer: snowball(danish.Stem), compounds: true},
	"dutch":      {stemmer: snowball(dutch.Stem), compounds: true},
	"english":    {stemmer: stemEnglish, marksStems: true},
	"finnish":    {stemmer: snowball(finnish.Stem), noDigraphs: true},
	"french":     {stemmer: stemFrench},
	"german":     {stemmer: stemGerman, compounds: true},
	"hindi":      {stemmer: stemHindi, script: unicode.Devanagari, module: bleveModule},
	"hungarian":  {stemmer: snowball(hungarian.Stem), noDigraphs: true},
	"irish":      {stemmer: snowball(irish.Stem)},
	"italian":    {stemmer: snowball(italian.Stem)},
	"norwegian":  {stemmer: snowball(norwegian.Stem), compounds: true},
	"polish":     {loadStemmer: loadPolish, lemmatises: true, module: bleveModule},
	"portuguese": {stemmer: snowball(portuguese.Stem)},
	"romanian":   {stemmer: stemRomanian},
	"russian":    {stemmer: stemRussian, script: unicode.Cyrillic},
	"spanish":    {stemmer: snowball(spanish.Stem)},
	"swedish":    {stemmer: stemSwedish, compounds: true, keepsArticle: true, noDigraphs: true},
	"tamil":      {stemmer: snowball(tamil.Stem), script: unicode.Tamil},
	"turkish":    {stemmer: snowball(turkish.Stem), noDigraphs: true},
})

func loaders(all map[string]language) map[string]func() (*language, error) {
	byName := map[string]func() (*language, error){}
	for name, l := range all {
		byName[name] = sync.OnceValues(func() (*language, error) {
			l.script, l.module = cmp.Or(l.script, unicode.Latin), cmp.Or(l.module, snowballModule)
			l.stops, l.readsAccents = readStops(name), name != "english"
			if l.loadStemmer == nil {
				return &l, nil
			}
			stemmer, err := l.loadStemmer()
			if err != nil {
				return nil, fmt.Errorf("loading the stemmer for %s: %w", name, err)
			}
			l.stemmer = stemmer
			return &l, nil
		})
	}
	return byName
}

// writes reports whether a word ends in the language's script.
func (l *language) writes(word string) bool {
	last := LastRune(word)
	if last < utf8.RuneSelf {
		return isASCIILetter(byte(last)) && l.script == unicode.Latin
	}
	return unicode.Is(l.script, last)
}

// notStop marks a stem that is spelt like a stop word, so that "willing" does not find "will".
const notStop = "'"

// term stems a word in lower case, and then drops its accents.
func (l *language) term(word string) string {
	stem := l.stem(word)
	switch {
	case !l.marksStems || stem == word:
	case l.stops[word] != NotStop:
		return word
	case l.stops[stem] != NotStop:
		return stem + notStop
	}
	return shorten(unaccent(stem))
}

// maxStemmed is the longest word that has a stem, in bytes. A letter of Tamil takes three.
const maxStemmed = 128

func (l *language) stem(word string) string {
	if len(word) > maxStemmed || len(word) >= minOpaqueWord && strings.ContainsAny(word, "0123456789") {
		return word
	}
	return cmp.Or(l.stemmer(word), word)
}
