package query

import (
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sealdex/sealdex/internal/base/limit"
	"github.com/sealdex/sealdex/internal/search/analysis"
)

// Random bytes seldom make the text on which rules meet. These fragments do.
func TestAnyTextFindsItself(t *testing.T) {
	fragments := strings.Split("the|The|cats|running|willing|s|t|n|v|a|C|get|User|HTTP|www|https|or|é|É|ß|İ|ǅ|й|e\u0301|\u0301|\u200d|\u00ad|"+
		"0|1|12|000|555|0132|4155550132|٣|５|²|½|ﬁ|™|´|ﷺ|㈱|…|東|京|の|ｶ|ﾞ|ー|회|ข้|ำ|ـ|👍|🏽|🇵|ʼ| | | | |\u00a0|\xff|"+
		".|.|,|-|-|_|'|’|/|:|@|+|++|#|*|(|)|!|．|－|（|＋|"+
		`\n|\|\u00fc|%20|%C3%A9|=|IT|12:34:56|2026-03-01|T|Z|ü|를|책|ال|كتاب|ها|9f86d081884c7d65|aB3xK9mQz7mP2wRt5Yu8Nv4H|`+"\u200c|\x1b[1m", "|")
	r := rand.New(rand.NewPCG(1, 1))
	rounds := 2000
	if os.Getenv("SEALDEX_SOAK") != "" {
		rounds = 300000
	}
	for _, language := range []string{"english", "french", "none", "german,arabic"} {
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
			if finds(tk, text, text, Options{AllWords: true, Literal: true}) != (words > 0) ||
				finds(tk, text, text, Options{Literal: true}) != (words > 0) ||
				finds(tk, text, `"`+text+`"`, Options{}) != (words > 0) {
				t.Fatalf("%s: %+q has the terms %q and asks for %+v", language, text, terms, Parse(tk, text, Options{AllWords: true, Literal: true}).Terms)
			}
			wellFormed(t, Parse(tk, text, Options{}))
		}
	}
}

// hostile are repeated to make the worst texts that we know of.
var hostile = []string{
	"a", "aB", "a ", ".", "a.", "a-", "1", "1.", "1 ", "(", "+", "1,000", "a'", "n't", "c++", "\"a b\" ", "-a* ", "a or ", "555-0132,",
	"東", "ｶﾞ", "é", "\u0301", "a\u200d", "'\u0301", "ﷺ", "㌀", "🇵", "👍\u200d", "\xff",
	`\n`, `":\u00fc`, "%20", "%C3", "\x1b[", "\x1b[1m", "<b>", "<", "&amp;", "aB3x/", "aB3x++", "@a", "*a* ", `"a a*" `, "(a OR ", "NOT ", "책을",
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
			m := NewMatcher(tk, Parse(tk, text[:min(len(text), limit.Query)], Options{}))
			m.Highlight("", text, analysis.Plain, 100)
			m.Highlight("", text, analysis.HTML, 100)
			runtime.ReadMemStats(&after)
			if len(terms) > 2*len(text) || slices.ContainsFunc(terms, func(term string) bool { return len(term) > 64 }) {
				t.Errorf("%q: %d terms for %d bytes, or one too long", unit, len(terms), len(text))
			}
			return after.TotalAlloc - before.TotalAlloc
		}
		if small, large := allocated(size/4), allocated(size); large > 8*small+1<<16 {
			t.Errorf("%q: four times the text took %d bytes against %d", unit, large, small)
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
				Parse(tk, text[:limit.Query], Options{})
			}
		})
	}
}

func BenchmarkParse(b *testing.B) {
	tk := tokenizer(b, "")
	for _, query := range []string{"grub boot error", `invoice "next friday" -draft`, "ana@mail.example", "configur*"} {
		b.Run(query, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				Parse(tk, query, Options{})
			}
		})
	}
}
