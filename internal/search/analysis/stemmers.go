package analysis

import (
	"strings"
	"unicode/utf8"

	bleve "github.com/blevesearch/bleve/v2/analysis"
	"github.com/blevesearch/bleve/v2/analysis/lang/hi"
	"github.com/blevesearch/bleve/v2/analysis/lang/pl/stempel"
	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"github.com/blevesearch/snowballstem/french"
	"github.com/blevesearch/snowballstem/german"
	"github.com/blevesearch/snowballstem/romanian"
	"github.com/blevesearch/snowballstem/russian"
	"github.com/blevesearch/snowballstem/swedish"
)

// The Snowball stemmers that Go has without cgo are older than those of Postgres 18. Where Snowball
// has changed since, the functions here respell the word before stemming or mend the stem after.
// TestStemsAgreeWithPostgres holds them to that.

func snowball(stem func(*snowballstem.Env) bool) func(word string) string {
	return func(word string) string { return run(stem, word) }
}

func run(stem func(*snowballstem.Env) bool, word string) string {
	env := snowballstem.NewEnv(word)
	stem(env)
	return env.Current()
}

// stemEnglish keeps the doubled letter of "added", "egging" and "offing", which is part of the verb.
func stemEnglish(word string) string {
	if !hasEnglishEnding(word) {
		return word
	}
	stem := run(english.Stem, word)
	if len(stem) == 2 && len(word) > 3 && word[1] == word[2] && strings.Contains("aeo", word[:1]) {
		return word[:3]
	}
	return stem
}

// hasEnglishEnding spares the stemmer most names and jargon. Every suffix that it knows ends so.
func hasEnglishEnding(word string) bool {
	switch word[len(word)-1] {
	case 'e', 'i', 's', 'y':
		return true
	}
	switch word[max(0, len(word)-2):] {
	case "al", "ed", "er", "ic", "ll", "ng", "nt", "on", "or", "sm", "ul":
		return true
	}
	return false
}

// A diaeresis parts two vowels, as a consonant would, so "héroïsme" has the ending "-isme". The
// stemmer takes a capital for a consonant.
var (
	partVowels   = strings.NewReplacer("ïc", "Hic", "ïq", "Hiq", "ïsm", "Hism", "ïst", "Hist", "ïté", "Hité", "ë", "He")
	rejoinVowels = strings.NewReplacer("Hi", "ï", "He", "ë", "H", "")
)

func stemFrench(word string) string {
	return rejoinVowels.Replace(run(french.Stem, partVowels.Replace(word)))
}

// umlauts reads "ue" as "ü", except in "Quelle", "Bauer" and "Feuer".
var umlauts = strings.NewReplacer(
	"ae", "ä", "oe", "ö", "ue", "ü",
	"qu", "qu", "aue", "aue", "eue", "eue", "iue", "iue", "oue", "oue", "uue", "uue", "äue", "äue",
)

func stemGerman(word string) string {
	word = umlauts.Replace(word)
	if strings.HasSuffix(word, "system") {
		return run(german.Stem, word+"e") // the "e" goes in place of the "em"
	}
	for _, e := range [...]struct{ ending, with string }{{"erin", "er"}, {"erinnen", "er"}, {"ln", "l"}, {"lns", "l"}} {
		if root, ok := strings.CutSuffix(word, e.ending); ok && mayLoseEnding(root) {
			word = root + e.with
		}
	}
	return run(german.Stem, word)
}

// stemSwedish takes the neuter "t" off "nervöst".
func stemSwedish(word string) string {
	stem := run(swedish.Stem, word)
	if root, ok := strings.CutSuffix(stem, "öst"); ok && mayLoseEnding(root) && strings.ContainsRune("iklnprtuv", LastRune(root)) {
		return root + "ös"
	}
	return stem
}

// mayLoseEnding reports whether what follows root lies in Snowball's region R1, as the Germanic
// stemmers define it: after three letters, and after a vowel and then a consonant.
func mayLoseEnding(root string) bool {
	const vowels = "aeiouyäöüå"
	return utf8.RuneCountInString(root) >= 3 && strings.ContainsAny(strings.TrimRight(root, vowels), vowels)
}

// Romanian is written with a comma below "s" and "t". The stemmer knows only the cedilla that old
// fonts had in its place.
var cedillas = strings.NewReplacer("ș", "ş", "ț", "ţ")

func stemRomanian(word string) string { return run(romanian.Stem, cedillas.Replace(word)) }

func stemRussian(word string) string { return run(russian.Stem, strings.ReplaceAll(word, "ё", "е")) }

// stemHindi is the light stemmer of Ramanathan and Rao.
func stemHindi(word string) string {
	return string(hi.NewHindiStemmerFilter().Filter(bleve.TokenStream{{Term: []byte(word)}})[0].Term)
}

// loadPolish reads the table of Stempel, a stemmer that was learned from a dictionary. It can make
// nonsense of a name or a foreign word, so a stem counts only if it begins as its word does.
func loadPolish() (func(word string) string, error) {
	table, err := stempel.LoadTrie()
	if err != nil {
		return nil, err
	}
	const kept = 3
	return func(word string) string {
		letters := []rune(word)
		if len(letters) <= kept {
			return word
		}
		start := string(letters[:kept])
		stem := stempel.Diff(letters, table.GetLastOnPath(letters))
		if !strings.HasPrefix(string(stem), start) {
			return word
		}
		return string(stem)
	}, nil
}
