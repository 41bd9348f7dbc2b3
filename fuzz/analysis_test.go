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
}

// analysers returns a function that picks a language by any byte.
func analysers(f *testing.F) func(uint8) *analysis.Analyzer {
	var all []*analysis.Analyzer
	for _, language := range append([]string{"english"}, analysis.Languages()...) {
		a, err := analysis.New(language)
		if err != nil {
			f.Fatal(err)
		}
		all = append(all, a)
	}
	return func(n uint8) *analysis.Analyzer { return all[int(n)%len(all)] }
}

// FuzzAnalysis checks that terms are well formed and do not depend on the memo, and that a text
// finds itself, word by word and as a phrase.
func FuzzAnalysis(f *testing.F) {
	for i, seed := range analysisSeeds {
		f.Add(seed, uint8(0))
		f.Add(seed, uint8(2*i+1))
	}
	pick := analysers(f)
	f.Fuzz(func(t *testing.T, text string, language uint8) {
		tk := pick(language).NewTokenizer()
		terms, words := tk.Terms(nil, text)
		if again, _ := tk.Terms(nil, text); !slices.Equal(terms, again) || words > len(terms) {
			t.Fatalf("%d words gave %q and then %q", words, terms, again)
		}
		for _, term := range terms {
			if term == "" || len(term) > 64 || !utf8.ValidString(term) || strings.ContainsAny(term, " \x00") {
				t.Fatalf("malformed term %q", term)
			}
		}
		if words == 0 {
			return
		}
		if q := query.Parse(tk, text, query.Options{AllWords: true, Literal: true}); !query.NewMatcher(tk, q).Verify(text) {
			t.Fatalf("the terms %q do not satisfy %+v", terms, q)
		}
		if !strings.ContainsAny(text, `"“”„＂`) && !query.NewMatcher(tk, query.Parse(tk, `"`+text+`"`, query.Options{})).Verify(text) {
			t.Fatal("the text is not a phrase of itself")
		}
	})
}

// FuzzQuery checks that what an index makes of a query agrees with the matcher, and that
// highlights are in order and within the text.
func FuzzQuery(f *testing.F) {
	for i, seed := range analysisSeeds {
		f.Add(seed, seed+" pay the invoice next Friday", uint8(0), i%2 == 0, i%5 == 1, uint8(10*i))
	}
	pick := analysers(f)
	f.Fuzz(func(t *testing.T, typed, text string, language uint8, allWords, literal bool, width uint8) {
		tk := pick(language).NewTokenizer()
		q := query.Parse(tk, typed, query.Options{AllWords: allWords, Literal: literal})
		terms, _ := tk.Terms(nil, text)
		has := make([]bool, len(q.Terms))
		for i, wanted := range q.Terms {
			has[i] = slices.ContainsFunc(terms, func(term string) bool {
				return term == wanted.Text || wanted.Prefix && (strings.HasPrefix(term, wanted.Text) || slices.Contains(wanted.Stems, term))
			})
		}
		byTerms := slices.Contains(has, true)
		if q.Where != nil {
			byTerms = conditionHolds(t, *q.Where, has, 1)
		}
		m := query.NewMatcher(tk, q)
		byText := m.Verify(text)
		if byText != byTerms && (byText || !q.Verify) {
			t.Fatalf("the terms say %v and the text %v", byTerms, byText)
		}
		if _, _, pairs := tk.Numbering(func(string) uint32 { return 0 }).Terms(nil, text); byText && !q.MayHold(pairs) {
			t.Fatal("the text's pairs rule out a match")
		}

		matches, snippet := m.Highlight(text, int(width))
		end := 0
		for _, match := range matches {
			if match.Start < end || match.End <= match.Start || !utf8.ValidString(text[match.Start:match.End]) {
				t.Fatalf("bad matches %v", matches)
			}
			end = match.End
		}
		if excerpt := text[snippet.Start:snippet.End]; utf8.RuneCountInString(excerpt) > int(width) || utf8.ValidString(text) && !utf8.ValidString(excerpt) {
			t.Fatalf("bad snippet %q", excerpt)
		}
	})
}

func conditionHolds(t *testing.T, c query.Condition, has []bool, depth int) bool {
	if depth > 8 || c.Op > query.Not {
		t.Fatalf("operator %d at depth %d", c.Op, depth)
	}
	held := 0
	for _, operand := range c.Of {
		if conditionHolds(t, operand, has, depth+1) {
			held++
		}
	}
	switch c.Op {
	case query.Has:
		return has[c.Term]
	case query.All:
		return held == len(c.Of)
	case query.Any:
		return held > 0
	}
	return held == 0
}
