package analysis

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unsafe"

	"github.com/sealdex/sealdex/internal/base/limit"
)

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
		terms, words := tokenizer(t, language).Terms(nil, string(text))
		fmt.Fprintln(digest, language, terms, words)
	}
	fmt.Fprintln(digest, slices.Sorted(maps.Keys(tokenizer(t, "").analyzer.stops)))
	const pinned = "1:b4ebe689c946c528"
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

func TestMemoIsBounded(t *testing.T) {
	tk := tokenizer(t, "none")
	for i := range memoTokens + 100 {
		word := strconv.Itoa(i)
		if terms, _ := tk.Terms(nil, word); len(terms) != 1 || terms[0] != word || len(tk.memo.slots) > 2*memoTokens {
			t.Fatalf("%s gave %q, with %d remembered", word, terms, tk.memo.tokens)
		}
	}
}

func TestMemoTellsChunksOfEveryLengthApart(t *testing.T) {
	tk := tokenizer(t, "none")
	for size := range maxMemoChunk {
		want := []string{strings.Repeat("x", size) + "a", strings.Repeat("x", size) + "b"}
		want = append(want, want...)
		if got, _ := tk.Terms(nil, strings.Join(want, " ")); !slices.Equal(got, want) {
			t.Fatalf("got %q", got)
		}
	}
}

func TestCommonClassesAgreeWithTheTables(t *testing.T) {
	for r := range rune(1 << 16) {
		if classOf(r) != classByTables(r) {
			t.Fatalf("%U", r)
		}
	}
}

// Random bytes seldom make the text on which rules meet. These fragments do.
func TestAnyTextFindsItself(t *testing.T) {
	fragments := strings.Split("the|The|cats|running|willing|s|t|n|v|a|C|get|User|HTTP|www|https|or|é|É|ß|İ|ǅ|й|e\u0301|\u0301|\u200d|\u00ad|"+
		"0|1|12|000|555|0132|4155550132|٣|５|²|½|ﬁ|™|´|ﷺ|㈱|…|東|京|の|ｶ|ﾞ|ー|회|ข้|ำ|ـ|👍|🏽|🇵|ʼ| | | | |\u00a0|\xff|"+
		".|.|,|-|-|_|'|’|/|:|@|+|++|#|*|(|)|!|．|－|（|＋", "|")
	r := rand.New(rand.NewPCG(1, 1))
	rounds := 2000
	if os.Getenv("SEALDEX_SOAK") != "" {
		rounds = 300000
	}
	for _, language := range []string{"english", "french", "none"} {
		tk := tokenizer(t, language)
		for range rounds {
			var text string
			for range 1 + r.IntN(9) {
				text += fragments[r.IntN(len(fragments))]
			}
			terms, words := tk.Terms(nil, text)
			if slices.Contains(terms, "") {
				t.Fatalf("%s: %+q has an empty term", language, text)
			}
			if finds(t, tk, text, text, Options{AllWords: true, Literal: true}) != (words > 0) ||
				finds(t, tk, text, text, Options{Literal: true}) != (words > 0) ||
				finds(t, tk, text, `"`+text+`"`, Options{}) != (words > 0) {
				t.Fatalf("%s: %+q has the terms %q and asks for %+v", language, text, terms, tk.Parse(text, Options{AllWords: true, Literal: true}).Terms)
			}
			finds(t, tk, text, text, Options{}) // checks that terms and matcher agree
		}
	}
}

// hostile are repeated to make the worst texts that we know of.
var hostile = []string{
	"a", "aB", "a ", ".", "a.", "a-", "1", "1.", "1 ", "(", "+", "1,000", "a'", "n't", "c++", "\"a b\" ", "-a* ", "a or ", "555-0132,",
	"東", "ｶﾞ", "é", "\u0301", "a\u200d", "'\u0301", "ﷺ", "㌀", "🇵", "👍\u200d", "\xff",
}

// At the size that a soak uses, anything quadratic in time would not finish.
func TestHostileTextTakesLinearMemory(t *testing.T) {
	size := 8 << 10
	if os.Getenv("SEALDEX_SOAK") != "" {
		size = 1 << 20
	}
	for _, unit := range hostile {
		allocated := func(size int) uint64 {
			text, tk := strings.Repeat(unit, size/len(unit)), tokenizer(t, "")
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			terms, _ := tk.Terms(nil, text)
			m := tk.Matcher(tk.Parse(text[:min(len(text), limit.Query)], Options{}))
			m.Verify(text)
			m.Highlight(text, 100)
			runtime.ReadMemStats(&after)
			if len(terms) > 2*len(text) || slices.ContainsFunc(terms, func(term string) bool { return len(term) > maxTerm }) {
				t.Errorf("%q: %d terms for %d bytes, or one too long", unit, len(terms), len(text))
			}
			return after.TotalAlloc - before.TotalAlloc
		}
		if small, large := allocated(size/4), allocated(size); large > 8*small+1<<16 {
			t.Errorf("%q: four times the text took %d bytes against %d", unit, large, small)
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

func BenchmarkHostile(b *testing.B) {
	for _, unit := range hostile {
		text, tk := strings.Repeat(unit, 1<<20/len(unit)), tokenizer(b, "")
		b.Run(strconv.QuoteToASCII(unit), func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				tk.Terms(nil, text)
				tk.Parse(text[:limit.Query], Options{})
			}
		})
	}
}

func BenchmarkTerms(b *testing.B) {
	const text = "I upgraded to 22.04 last night and now grub can't find /boot/vmlinuz, does anyone know how to get it back?"
	tk := tokenizer(b, "")
	var terms []string
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		terms, _ = tk.Terms(terms[:0], text)
	}
}

func BenchmarkParse(b *testing.B) {
	tk := tokenizer(b, "")
	for _, query := range []string{"grub boot error", `invoice "next friday" -draft`, "ana@mail.example", "configur*"} {
		b.Run(query, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				tk.Parse(query, Options{})
			}
		})
	}
}
