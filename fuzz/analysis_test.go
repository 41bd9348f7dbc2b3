package fuzz_test

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/sealdex/sealdex/internal/search/analysis"
	"github.com/sealdex/sealdex/internal/search/query"
)

var analysisSeeds = []string{
	"The runners weren't at Maria’s", "https://a.example/x_y?q=1#top ana.b@mail.example", "parseHTTP2Frame v2.14.1 1,250.50",
	"C/C++17 C# A+", "+1 (415) 555-0132 or 020 7946 0958", "Straße ｎｏｄｅ．ｊｓ ﬁle l'hôtel cafe\u0301", "来週の会議 ｺﾝﾋﾟｭｰﾀ 회의는 ข้าว",
	"красивые الكتابات மரங்கள்", "🎉👍🏽🇵🇹", "bad\xff\x00bytes\xe2\x82", `invoice "next friday" -draft or pay* -"a b"`,
	`(+a OR NOT f:"b c*") AND t:x *drick* @ana «x y»`, `{"a":"b\n\u00fc \u001b[1m"} x/%C3%A9%20y`, "<p>a<b>b</b>&amp;<script>c</script>",
	"123e4567-e89b-12d3-a456-426614174000 n4bQgYhMfWWaL+qgxVrQFa/TxsrC4Is0V1sFbDwCgg==",
}

// analysers returns a function that picks a language by any byte.
func analysers(f *testing.F) func(uint8) *analysis.Analyzer {
	var all []*analysis.Analyzer
	for _, language := range append([]string{"english", "german,english,russian"}, analysis.Languages()...) {
		a, err := analysis.New(language)
		if err != nil {
			f.Fatal(err)
		}
		all = append(all, a)
	}
	return func(n uint8) *analysis.Analyzer { return all[int(n)%len(all)] }
}

// FuzzAnalysis checks that tokens are well formed and within the text, and do not depend on the memo.
func FuzzAnalysis(f *testing.F) {
	for i, seed := range analysisSeeds {
		f.Add(seed, uint8(0), false)
		f.Add(seed, uint8(2*i+1), true)
	}
	pick := analysers(f)
	f.Fuzz(func(t *testing.T, text string, language uint8, html bool) {
		tk := pick(language).NewTokenizer()
		tokens := slices.Collect(tk.Tokens(text, formatOf(html)))
		if again := slices.Collect(tk.Tokens(text, formatOf(html))); !slices.Equal(tokens, again) {
			t.Fatalf("the text gave %v and then %v", tokens, again)
		}
		for _, tok := range tokens {
			if tok.Term == "" || len(tok.Term) > 64 || !utf8.ValidString(tok.Term) || strings.ContainsAny(tok.Term, " \x00") ||
				tok.Word && tok.Form == "" || len(tok.Form) > 129 || tok.Of(text) == "" {
				t.Fatalf("malformed token %+v", tok)
			}
		}
		words, extras := tk.Numbering(func(string, string) uint32 { return 0 }).Append(nil, nil, text, formatOf(html))
		if len(words)+len(extras) != len(tokens) {
			t.Fatalf("%d words and %d extras are numbered, of %d tokens", len(words), len(extras), len(tokens))
		}
	})
}

func formatOf(html bool) analysis.Format {
	if html {
		return analysis.HTML
	}
	return analysis.Plain
}

// FuzzQuery checks that any query parses to a bounded condition, and that highlights are in order
// and within the text.
func FuzzQuery(f *testing.F) {
	for i, seed := range analysisSeeds {
		f.Add(seed, seed+" pay the invoice next Friday", uint8(0), i%2 == 0, i%5 == 1, i%3 == 0, uint8(10*i))
	}
	pick := analysers(f)
	f.Fuzz(func(t *testing.T, typed, text string, language uint8, allWords, literal, html bool, width uint8) {
		tk := pick(language).NewTokenizer()
		q := query.Parse(tk, typed, query.Options{AllWords: allWords, Literal: literal, Fields: []string{"f"}, Tags: []string{"t"}})
		if q.Where != nil {
			checkCondition(t, q, *q.Where, 1)
		}

		matches, snippet := query.NewMatcher(tk, q).Highlight("f", text, formatOf(html), int(width))
		end := 0
		for _, match := range matches {
			if match.Start < end || match.End <= match.Start || utf8.ValidString(text) && !utf8.ValidString(match.Of(text)) {
				t.Fatalf("bad matches %v", matches)
			}
			end = match.End
		}
		if excerpt := snippet.Of(text); !html && utf8.RuneCountInString(excerpt) > int(width) || utf8.ValidString(text) && !utf8.ValidString(excerpt) {
			t.Fatalf("bad snippet %q", excerpt)
		}
	})
}

func checkCondition(t *testing.T, q query.Query, c query.Condition, depth int) {
	places := map[query.Op]int{query.Has: len(q.Terms), query.HasPhrase: len(q.Phrases), query.HasTag: len(q.Tags)}
	if most, leaf := places[c.Op]; depth > 64 || leaf && c.Term >= most || !leaf && len(c.Of) == 0 {
		t.Fatalf("%+v at depth %d", c, depth)
	}
	for _, operand := range c.Of {
		checkCondition(t, q, operand, depth+1)
	}
}
