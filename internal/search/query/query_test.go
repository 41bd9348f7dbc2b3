package query

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sealdex/sealdex/internal/search/analysis"
)

func TestQueryForms(t *testing.T) {
	const doc = "Send the invoices next Friday, not the draft"
	check(t, "", Options{}, []sample{
		{doc, `invoice receipt | receipt or draft | the receipt or draft`, `receipt | the receipt | receipt or the`},
		{doc, `"next friday" | “next Fridays” | "friday not the draft" | receipt "next friday"`, `"friday next" | "send invoices" | invoice "last friday"`},
		{doc, `invoice -receipt | -receipt | invoice -"friday next" | -draft or friday`, `invoice -draft | -draft | invoice -"next friday" | -the | send -dra*`},
		{doc, `invo* | invoice* | (fri*) | th*`, `voice* | **invo** | sendi*`},
		{doc, `"friday next | invoice - draft | --draft | or invoice or | invoice "" | ((invoice & !`, `" | - | * | "" | ?!`},
		{"mail ana@widget.test", `ana@widg* | widget.t* | mail -bo@widget.test`, `bo@widg* | mail -ana@widget.test`},
		{"ring 555-0132", `ring -555-0133`, `ring -555-0132 | ring -5550132`},
		{"a boundary stone of 2019", `boundary-layer | 2019 2020`, `boundary_layer`},
	})
	check(t, "", Options{AllWords: true}, []sample{
		{doc, `invoice friday | an invoice | receipt monday or draft friday`, `invoice receipt | receipt "next friday" | invoice-receipt`},
		{"東京の天気", "東京 天気", "東京都"},
	})
	check(t, "", Options{Literal: true}, []sample{
		{doc, `-draft | "friday next" | receipt/invoice | or not`, `invo* | -receipt`},
	})
}

func TestWeights(t *testing.T) {
	tk := tokenizer(t, "")
	for query, want := range map[string]string{
		"cats and a dog, cat":    "cat:2 dog:1",
		`cat -dog "in the hats"`: "cat:1 dog:0 in:0 the:0 hat:1",
		"the the -cat":           "the:2 cat:0",
		"userName":               "usernam:1 user:0.5 name:0.5",
		strings.Repeat("1 2 3 4 5 6 7 8 9 b c d e f g h j k ", 2): "1:2 2:2 3:2 4:2 5:2 6:2 7:2 8:2 9:2 b:2 c:2 d:2 e:2 f:2 g:2 h:2 j:2 k:2",
	} {
		var got []string
		for _, term := range Parse(tk, query, Options{}).Terms {
			got = append(got, fmt.Sprintf("%s:%v", term.Text, term.Weight))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q has %v; want %s", query, got, want)
		}
	}
}

func TestPlainQueriesNeedNoCondition(t *testing.T) {
	tk := tokenizer(t, "")
	for query, o := range map[string]Options{
		"grub boot error": {}, "cat or dog": {}, "a well-known cat*": {}, "東京の天気": {}, `"cat"`: {},
		`see "src/main.go" -v getUser +1 415 555 0132 out-of コンピュータ`: {Literal: true},
	} {
		if q := Parse(tk, query, o); q.Where != nil || len(q.Terms) == 0 {
			t.Errorf("%q gave %+v", query, q)
		}
	}
}

func TestStrict(t *testing.T) {
	tk := tokenizer(t, "")
	for query, want := range map[string]bool{"cat or dog*": false, "ana@mail.example": false, `cat ""`: false, `"cat"`: true, "cat -dog": true} {
		if Parse(tk, query, Options{}).Strict != want || !Parse(tk, query, Options{AllWords: true}).Strict {
			t.Errorf("%q is not strict with all words, or without them is %v", query, !want)
		}
	}
}

func TestPrefixFindsEveryWordThatBeginsWithIt(t *testing.T) {
	tk := tokenizer(t, "")
	for word := range strings.FieldsSeq(`running happiness organizations internationally hopefully relational
		possibilities studies studied generously dying skies agreement conditioning electrical sensitivities
		biology controlled willingness dependencies authentication configured libraries`) {
		for end := 1; end <= len(word); end++ {
			if !finds(tk, word, word[:end]+"*", Options{}) {
				t.Errorf("%s* misses %s", word[:end], word)
			}
		}
	}
}

func TestPhrasesEqualANaiveSearch(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	words := func(n int) string {
		picked := make([]string, n)
		for i := range picked {
			picked[i] = []string{"x", "y", "z"}[r.IntN(3)]
		}
		return strings.Join(picked, " ")
	}
	tk := tokenizer(t, "")
	for range 2000 {
		doc, a, b, c := words(r.IntN(20)), words(2+r.IntN(4)), words(2+r.IntN(2)), words(2+r.IntN(4))
		want := strings.Contains(doc, a) && strings.Contains(doc, b) && !strings.Contains(doc, c)
		if query := fmt.Sprintf("%q %q -%q", a, b, c); finds(tk, doc, query, Options{}) != want {
			t.Fatalf("%s finds %q is %v", query, doc, !want)
		}
		inPhrase, shown := make([]bool, len(doc)), make([]bool, len(doc))
		for at := range len(doc) {
			for _, phrase := range []string{a, b} {
				if strings.HasPrefix(doc[at:], phrase) {
					copy(inPhrase[at:], slices.Repeat([]bool{true}, len(phrase)))
				}
			}
		}
		matches, _ := NewMatcher(tk, Parse(tk, fmt.Sprintf("%q %q", a, b), Options{})).Highlight("", doc, analysis.Plain, 10)
		for _, m := range matches {
			copy(shown[m.Start:], slices.Repeat([]bool{true}, m.End-m.Start))
		}
		if !slices.Equal(shown, inPhrase) {
			t.Fatalf("%q and %q are at %v in %q", a, b, matches, doc)
		}
	}
}

func TestHighlight(t *testing.T) {
	tk := tokenizer(t, "")
	for _, c := range []struct{ query, want string }{
		{"run cafe", "She [runs] to the [Café]."},
		{`"the cat" -dog`, "the hat, [the cat], a cat"},
		{"user", "get[User]Name and [user]_id"},
		{"node.js", "on [node.js]!"},
		{"conf*", "[configured] in app.[conf]"},
		{"file js", "ｍｙ－[ﬁle]．[ｊｓ]"},
		{"会議", "明日の[会議]は"},
		{`"running" -"run"`, "[Running] runs"},
		{"*phone *drick*", "a [smartphone], not phones, for [Hendrickson]"},
		{`"next fri*"`, "[next Friday], not last Friday"},
		{"*son@mail.ex*", "[jackson@mail.example] or son@post.example"},
		{"@mark #plan", "[@mark], mark the [#plan]"},
		{"(cat OR dog) AND NOT bird +fish", "[cat] bird [fish]"},
		{"two zürich", `{"a":"one\n[two] [Z\u00fcrich]"}`},
		{"reunião", "https://a.test/S%C3%A3o_[Reuni%C3%A3o]/x"},
		{"123e4567", "id=[123e4567-e89b-12d3-a456-426614174000]."},
		{"4155550132", "ring [+1 (415) 555-0132]."},
	} {
		text := strings.NewReplacer("[", "", "]", "").Replace(c.want)
		matches, _ := NewMatcher(tk, Parse(tk, c.query, Options{})).Highlight("", text, analysis.Plain, 100)
		for _, m := range slices.Backward(matches) {
			text = text[:m.Start] + "[" + m.Of(text) + "]" + text[m.End:]
		}
		if text != c.want {
			t.Errorf("%s: got %s; want %s", c.query, text, c.want)
		}
	}
}

func TestSnippet(t *testing.T) {
	const text = "cats cats cats came first, and much later on a dog chased the cat over the long garden wall"
	tk := tokenizer(t, "")
	for _, c := range []struct {
		text, query string
		width       int
		want        string
	}{
		{text, "cat dog", 30, "on a dog chased the cat over"},
		{text, "cat", 20, "cats cats cats came"},
		{text, "wall", 18, "long garden wall"},
		{text, "absent", 12, "cats cats"},
		{text, "garden", 3, "gar"},
		{text, "dog", 1000, text},
		{"明日の午後の会議は東京です", "会議", 6, "後の会議は東"},
	} {
		if _, s := NewMatcher(tk, Parse(tk, c.query, Options{})).Highlight("", c.text, analysis.Plain, c.width); s.Of(c.text) != c.want {
			t.Errorf("%s in %d: got %q; want %q", c.query, c.width, s.Of(c.text), c.want)
		}
	}
}

func TestHighlightInHTML(t *testing.T) {
	const page = `<style>p{color:red}</style><p title="invoice">The <b>final</b>&nbsp;invoice for caf&eacute; <i>pass</i>words</p><p>is here</p>`
	tk := tokenizer(t, "")
	m := NewMatcher(tk, Parse(tk, `"final invoice" café password red title`, Options{}))
	matches, snippet := m.Highlight("", page, analysis.HTML, 36)
	var got []string
	for _, match := range matches {
		got = append(got, match.Of(page))
	}
	if want := []string{"final</b>&nbsp;invoice", "caf&eacute;", "pass</i>words"}; !slices.Equal(got, want) {
		t.Errorf("the matches are %q; want %q", got, want)
	}
	if want := "final</b>&nbsp;invoice for caf&eacute; <i>pass</i>words"; snippet.Of(page) != want {
		t.Errorf("the snippet is %q; want %q", snippet.Of(page), want)
	}
}

func TestHighlightByField(t *testing.T) {
	tk := tokenizer(t, "")
	q := Parse(tk, `title:plan title:"next week" budget`, Options{Fields: []string{"title"}})
	m := NewMatcher(tk, q, "receiv")
	for field, want := range map[string]int{"title": 4, "body": 2} {
		if matches, _ := m.Highlight(field, "budget plan received next week", analysis.Plain, 10); len(matches) != want {
			t.Errorf("%s has the matches %v; want %d", field, matches, want)
		}
	}
}
