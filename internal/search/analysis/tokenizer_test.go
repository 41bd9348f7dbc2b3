package analysis

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"
	"unsafe"

	"github.com/blevesearch/snowballstem/english"
	"github.com/google/uuid"

	"github.com/sealdex/sealdex/internal/base/limit"
)

func tokenizer(t testing.TB, language string) *Tokenizer {
	a, err := New(language)
	if err != nil {
		t.Fatal(err)
	}
	return a.NewTokenizer()
}

func TestTermsAndLengths(t *testing.T) {
	tk := tokenizer(t, "")
	for _, c := range []struct {
		text, terms string
		words       int
	}{
		{"", "", 0},
		{" ... -- !", "", 0},
		{"The cats, the CATS!", "the cat the cat", 4},
		{"Ana's dog didn't", "ana dog didnt", 3},
		{"getUserName", "getusernam get user name", 1},
		{"src/node.js", "src node js nodej srcnodej", 3},
		{"id=123E4567-e89b-12d3-a456-426614174000/x", "id 123e4567e89b12d3a456426614174000 x", 3},
		{"n4bQgYhMfWWaL+qgxVrQFa/TxsrC4Is0V1sFbDwCgg==", "n4bqgyhmfwwalqgxvrqfatxsrc4is0v1sfbdwcgg", 1},
		{"2026-03-01T12:34:56.789Z 01:02:03,456", "2026 03 01 12 34 56 789 2026.03.01 01 02 03 456", 11},
		{"10.120.30.4", "10.120.30.4 10 120 10.120 30 10.120.30 4", 1},
		{"12:34:56", "12 34 56", 3},
		{"@Ana's IT", "ana @ana it IT", 2},
		{"v2.14", "v2.14 v2 14 2.14 2", 1},
		{"東京都", "東 京 東京 都 京都", 3},
		{"020 7946 0958", "020 7946 0958 02079460958 2079460958 0207946 79460958", 3},
	} {
		if terms, words := tk.Terms(nil, c.text); strings.Join(terms, " ") != c.terms || words != c.words {
			t.Errorf("%q has %d words and %q; want %d and %q", c.text, words, terms, c.words, c.terms)
		}
	}
}

// Stored segments are trusted for as long as the analyser keeps its name.
func TestRulesVersionCoversTheRules(t *testing.T) {
	text, err := os.ReadFile("testdata/rules.txt")
	if err != nil {
		t.Fatal(err)
	}
	digest := sha256.New()
	for _, language := range Languages() {
		tk := tokenizer(t, language)
		fmt.Fprintln(digest, language, slices.Collect(tk.Tokens(string(text), Plain)), slices.Collect(tk.Tokens(string(text), HTML)))
		for _, l := range tk.languages {
			fmt.Fprintln(digest, slices.Sorted(maps.Keys(l.stops)))
		}
	}
	const pinned = "2:7e6ceb30b12264eb"
	if got := fmt.Sprintf("%s:%x", rulesVersion, digest.Sum(nil)[:8]); got != pinned {
		t.Errorf("the rules are %s and were %s; if the terms have changed, raise rulesVersion, then pin the new value", got, pinned)
	}
}

// A term that aliased its text would keep a whole document in memory.
func TestTermsDoNotAliasTheText(t *testing.T) {
	text := "cat 東京 1234567 " + strings.Repeat("dog,", 20)
	start := uintptr(unsafe.Pointer(unsafe.StringData(text)))
	terms, _ := tokenizer(t, "none").Terms(nil, text)
	for _, term := range terms {
		if uintptr(unsafe.Pointer(unsafe.StringData(term)))-start < uintptr(len(text)) {
			t.Errorf("%q is part of the text", term)
		}
	}
}

func TestTokenizerRemembersLittle(t *testing.T) {
	tk := tokenizer(t, "none")
	for i := range tokenizerTokens {
		word := strconv.Itoa(i)
		if terms, _ := tk.Terms(nil, word); len(terms) != 1 || terms[0] != word || len(tk.known) > tokenizerTokens/2 {
			t.Fatalf("%s gave %q, with %d remembered", word, terms, len(tk.known))
		}
	}
}

func TestForms(t *testing.T) {
	var got []string
	for tok := range tokenizer(t, "").Tokens("Cafés running getUser "+strings.Repeat("x", 70), Plain) {
		got = append(got, Folded(tok.Form)+"/"+Written(tok.Form))
	}
	long := strings.Repeat("x", keptStart)
	if want := []string{"cafes/cafés", "running/running", "getuser/getuser", "get/get", "user/user", long + "/" + long}; !slices.Equal(got, want) {
		t.Errorf("got %q; want %q", got, want)
	}
}

func TestHTML(t *testing.T) {
	tk := tokenizer(t, "none")
	for page, want := range map[string]string{
		`<p class="note">one</p><p>two<br>three</p>`:                 "one two three",
		`<b>pass</b>wo<!-- a comment -->rd <td>a</td><td>b</td>`:     "password a b",
		`<script>if (a<b) hide()</script><style>p{}</style>shown`:    "shown",
		`<!DOCTYPE html><title>B&auml;r</title>x&lt;y &#x41;&nbsp;b`: "bar baer x y a b",
		`<noscript><img src="pixel.gif"></noscript>R&D`:              "r d rd",
		`1 < 2 and <a href="cut`:                                     "1 2 and",
	} {
		var got []string
		for tok := range tk.Tokens(page, HTML) {
			got = append(got, tok.Term)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s has %q; want %s", page, got, want)
		}
	}
	if _, err := ParseFormat("markdown"); err == nil || !strings.Contains(err.Error(), "html") {
		t.Errorf("an unknown format gave %v; want the known ones", err)
	}
}

func TestMachineTextHasFewTerms(t *testing.T) {
	r, tk := rand.NewChaCha8([32]byte{}), tokenizer(t, "")
	random := func(size int) []byte {
		b := make([]byte, size)
		_, _ = r.Read(b) // it cannot fail
		return b
	}
	const lines = 300
	for name, c := range map[string]struct {
		line func() string
		most float64 // distinct terms in a line
	}{
		"UUID":   {func() string { return "GET /users/" + uuid.Must(uuid.NewRandomFromReader(r)).String() + "/orders" }, 1.1},
		"digest": {func() string { return "image@sha256:" + hex.EncodeToString(random(32)) }, 1.1},
		"key":    {func() string { return "token=" + base64.RawURLEncoding.EncodeToString(random(32)) }, 2.5},
		"base64": {func() string { return base64.StdEncoding.EncodeToString(random(750)) }, 10},
	} {
		distinct := map[string]bool{}
		for range lines {
			for tok := range tk.Tokens(c.line(), Plain) {
				distinct[tok.Term] = true
			}
		}
		if each := float64(len(distinct)) / lines; each < 1 || each > c.most {
			t.Errorf("%s: %.1f terms in a line; want from 1 to %v", name, each, c.most)
		}
		t.Log(name, len(distinct))
	}
}

func TestNameHasTheVersionsOfLibraries(t *testing.T) {
	info := &debug.BuildInfo{Deps: []*debug.Module{
		{Path: "golang.org/x/text", Version: "v0.1.0"},
		{Path: bleveModule, Version: "v2.0.0", Replace: &debug.Module{Version: "v2.0.1"}},
	}}
	defer func(was func() *debug.BuildInfo) { buildInfo = was }(buildInfo)
	t.Log(tokenizer(t, "").Name())
	buildInfo = func() *debug.BuildInfo { return info }
	want := "english,polish/" + rulesVersion + "/" + unicode.Version + "/text@v0.1.0/uax29@unknown/snowballstem@unknown/bleve@v2.0.1"
	if got := tokenizer(t, "english, polish,english").Name(); got != want {
		t.Errorf("got %s; want %s", got, want)
	}
}

func TestCommonClassesAgreeWithTheTables(t *testing.T) {
	for r := range rune(1 << 16) {
		if ClassOf(r) != classByTables(r) {
			t.Fatalf("%U", r)
		}
	}
}

func TestLargestTexts(t *testing.T) {
	if os.Getenv("SEALDEX_SOAK") == "" {
		t.Skip("SEALDEX_SOAK is not set")
	}
	for unit, want := range map[string]int{"a": 1, "+": 0, "東": limit.Text / len("東")} {
		if _, words := tokenizer(t, "").Terms(nil, strings.Repeat(unit, limit.Text/len(unit))); words != want {
			t.Errorf("%q has %d words; want %d", unit, words, want)
		}
	}
}

func TestEnglishWordsThatSkipTheStemmerAreTheirOwnStems(t *testing.T) {
	for ending := range 26 * 26 * 26 {
		for _, start := range []string{"relat", "conditi"} {
			word := start + string([]byte{'a' + byte(ending/676), 'a' + byte(ending/26%26), 'a' + byte(ending%26)})
			if !hasEnglishEnding(word) && run(english.Stem, word) != word {
				t.Fatalf("%s has the stem %s", word, run(english.Stem, word))
			}
		}
	}
}
