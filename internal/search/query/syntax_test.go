package query

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/sealdex/sealdex/internal/search/analysis"
)

func TestOperators(t *testing.T) {
	const doc = "Send the invoices next Friday, not the draft"
	both := []sample{
		{doc, `invoice AND friday | invoice NOT receipt | invoice AND NOT receipt | NOT receipt | NOT NOT draft | receipt OR NOT monday`,
			`invoice AND receipt | invoice NOT draft | invoice AND NOT draft | NOT draft | invoice NOT "next friday" | invoice AND was`},
		{doc, `send AND (receipt OR draft) | (receipt AND x) OR (next AND send) | send -(receipt OR monday) | ((send) AND (draft)). | (draft OR 4155550132)`,
			`send AND (receipt OR monday) | send NOT (receipt OR draft) | receipt (-monday) | send (NOT draft) | (receipt OR monday) AND send`},
		{doc, `+invoice | +the | +"next friday" | +(receipt OR draft)`, `+receipt invoice | +was invoice | +invoice-receipt`},
		{doc, `«next friday» | « next friday » | »next friday« | ‹next friday›`, `«friday next» | „friday next“`},
		{doc, `AND invoice | invoice AND | invoice OR | (invoice | invoice) | () invoice | send(draft)`, `() | + | (`},
		{"ring (415) 555-0132", `(415) 555-0132 | (4155550132 OR x) | (x OR (415) 555-0132) AND ring`, `(4155550133 OR x) AND ring`},
	}
	check(t, "", Options{}, both)
	check(t, "", Options{AllWords: true}, both)
	check(t, "", Options{}, []sample{{doc, `+invoice receipt | receipt (or the draft) | invoice and receipt | invoice not draft`, `receipt (monday)`}})
	check(t, "", Options{AllWords: true}, []sample{{doc, `send (receipt OR draft)`, `monday (receipt OR draft)`}})
	check(t, "", Options{Literal: true}, []sample{{doc, `invoice NOT draft | receipt AND draft | +receipt draft | @draft`, `*voices`}})
}

func TestWrittenWordsAndPatterns(t *testing.T) {
	check(t, "", Options{}, []sample{
		{"Ana's Accounting résumé", `"accounting" | "ANA" | "résumé" | "resume" | "account*" | "account"* | account -"account"`, `"account" | "résume" | "resumes" | ana -"accounting"`},
		{"the organ", "organization | orga*", "organizat*"},
		{"Hendrickson's smartphone in Zürich", `*phone | *drick* | *SON | *uric* | *phone? | *smartphone* | (*x OR *phone)`, `*drick | *phones | phone | zurich -*phone`},
		{"jackson@mail.example 415-555-0132 report.pdf", `*son@mail.example | *son@mail.ex* | *55-01* | *50132 | *.pdf`, `*son@post.ex* | *55-02* | *.doc`},
		{"see you next Friday", `"next fri*" | "you next f*" | "next fri"* | "next friday*"`, `"next mon*" | "you fri*" | "nex* friday" | see -"next fri*"`},
		{strings.Repeat("ab", 50) + "c", `"` + strings.Repeat("ab", 50) + `c" | *baba*`, `"` + strings.Repeat("ab", 24) + `" | *ab`},
	})
}

func TestFieldsAndTags(t *testing.T) {
	tk := tokenizer(t, "")
	tokens := func(text string) []analysis.Token { return slices.Collect(tk.Tokens(text, analysis.Plain)) }
	r := record{
		fields: map[string][]analysis.Token{"title": tokens("The budget plan"), "body": tokens("for next year, note:this")},
		tags:   []Tag{{"from", "Ana Silva"}, {"in", "general"}},
	}
	for want, queries := range map[bool]string{
		true: `title:budget | Title:plans x | title:"budget plan" | title:bud* | title:(year OR plan) | -title:year | title:the | in:general | ` +
			`from:"Ana Silva" year | (in:random OR in:general) year | -in:random | note:this | title: year | in:random OR year | in:(random OR general) year`,
		false: `title:year | title:year budget | body:"budget plan" | "plan for" | title:(year OR next) | budget -title:plan | in:random year | ` +
			`in:general receipt | (in:random OR in:general) receipt | from:Ana | -in:general year | secret:x | in:(random OR year) | in:(general) receipt`,
	} {
		for text := range strings.SplitSeq(queries, " | ") {
			if q := Parse(tk, text, Options{Fields: []string{"title", "body"}, Tags: []string{"from", "in"}}); r.matches(q) != want {
				t.Errorf("%s matches is %v: %+v", text, !want, q)
			}
		}
	}
}

// A random formula is written out with brackets, and must mean what it meant.
func TestBooleanQueriesMeanTheirFormula(t *testing.T) {
	r, tk := rand.New(rand.NewPCG(1, 1)), tokenizer(t, "")
	words := strings.Fields("cat dog bird fish")
	var formula func(depth int, doc string) (string, bool)
	formula = func(depth int, doc string) (string, bool) {
		if depth == 0 || r.IntN(4) == 0 {
			word := words[r.IntN(len(words))]
			return word, strings.Contains(doc, word)
		}
		a, hasA := formula(depth-1, doc)
		b, hasB := formula(depth-1, doc)
		switch r.IntN(5) {
		case 0:
			return fmt.Sprintf("(%s AND %s)", a, b), hasA && hasB
		case 1:
			return fmt.Sprintf("(%s NOT %s)", a, b), hasA && !hasB
		case 2:
			return fmt.Sprintf("(NOT %s)", a), !hasA
		case 3:
			return fmt.Sprintf("(%s OR %s AND %s)", a, b, a), hasA
		}
		return fmt.Sprintf("(%s OR %s)", a, b), hasA || hasB
	}
	for range 2000 {
		doc := words[r.IntN(4)] + " " + words[r.IntN(4)]
		text, want := formula(4, doc)
		if finds(tk, doc, text, Options{AllWords: r.IntN(2) == 0}) != want {
			t.Fatalf("%s finds %q is %v", text, doc, !want)
		}
	}
}

func TestNoTextIsASyntaxError(t *testing.T) {
	r, tk := rand.New(rand.NewPCG(1, 1)), tokenizer(t, "")
	fragments := strings.Split(`(|(|)|)| | | | AND | OR | NOT |or|-|+|"|«|*|@|#|f:|t:|cat|the|4155550132|.|東`, "|")
	o := Options{Fields: []string{"f"}, Tags: []string{"t"}}
	for range 5000 {
		var text string
		for range r.IntN(14) {
			text += fragments[r.IntN(len(fragments))]
		}
		q := Parse(tk, text, o)
		wellFormed(t, q)
		NewMatcher(tk, q).Highlight("f", text, analysis.Plain, 10)
	}
	wellFormed(t, Parse(tk, strings.Repeat("getUser-x.y OR x AND y NOT (", 1000), o))
}

func TestWords(t *testing.T) {
	tk := tokenizer(t, "")
	var got []string
	for _, w := range Parse(tk, `the Caroline's parcel getUser v2 "next weeks" -draft pay* NASA`, Options{}).Words {
		got = append(got, fmt.Sprint(w.Form, " ", w.Typos, " ", w.Quoted))
	}
	want := []string{
		"caroline true false", "parcel true false", "getuser false false", "v2 false false",
		"next false true", "weeks false true", " false false", "nasa false false",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q; want %q", got, want)
	}
}

func TestCloseQuote(t *testing.T) {
	for text, want := range map[string]string{`"next fri*`: `"next fri*"`, `«a» «b`: `«a» «b"`, `"a" b`: `"a" b`} {
		if got := CloseQuote(text); got != want {
			t.Errorf("%s gave %s; want %s", text, got, want)
		}
	}
}

func TestPlainQueriesAreReadAsTheParserReadsThem(t *testing.T) {
	r, plain, phrases, prefixes := rand.New(rand.NewPCG(1, 1)), 0, 0, 0
	words := strings.Split("cat cats dog running haus faced down the or internationalisation x ", " ")
	for _, language := range []string{"english", "french", "german", "english,french", "none"} {
		tk := tokenizer(t, language)
		for range 1500 {
			picked := make([]string, 1+r.IntN(3))
			for i := range picked {
				picked[i] = words[r.IntN(len(words))]
			}
			text := fmt.Sprintf([]string{"%s", "%s", `"%s"`, "%s*", `"%s*"`, `"%s"*`, `"%s`}[r.IntN(7)], strings.Join(picked, " "))
			o := Options{AllWords: r.IntN(2) == 0, Literal: r.IntN(3) == 0}
			if got, ok := parsePlain(tk, text, o); ok {
				plain, phrases = plain+1, phrases+len(got.Phrases)
				if got.Terms[len(got.Terms)-1].Kind == Prefix {
					prefixes++
				}
				if want := parse(tk, text, o); !reflect.DeepEqual(got, want) {
					t.Fatalf("%s: %q is %+v; want %+v", language, text, got, want)
				}
			}
		}
	}
	if plain-phrases-prefixes < 200 || phrases < 50 || prefixes < 50 {
		t.Errorf("only %d queries were plain, with %d phrases and %d prefixes among them", plain, phrases, prefixes)
	}
}
