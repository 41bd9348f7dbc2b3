package analysis

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unsafe"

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
	fmt.Fprintln(digest, slices.Sorted(maps.Keys(tokenizer(t, "").stops)))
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

func BenchmarkTerms(b *testing.B) {
	const text = "I upgraded to 22.04 last night and now grub can't find /boot/vmlinuz, does anyone know how to get it back?"
	tk := tokenizer(b, "")
	var terms []string
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		terms, _ = tk.Terms(terms[:0], text)
	}
}

// BenchmarkMemo looks up a text's words, whose frequencies follow Zipf's law, in the memo and in a map.
func BenchmarkMemo(b *testing.B) {
	zipf := rand.NewZipf(rand.New(rand.NewPCG(1, 1)), 1.1, 2, 50000)
	var all strings.Builder
	var chunks []Span
	memo, plain := newMemo(), map[string]*analysed{}
	for range 1 << 20 {
		word := strconv.FormatUint(zipf.Uint64()*7919, 36)
		chunks = append(chunks, Span{all.Len(), all.Len() + len(word)})
		all.WriteString(word + " ")
		if plain[word] == nil {
			plain[word] = &analysed{term: word}
			memo.add(word, *plain[word])
		}
	}
	text := all.String()
	for name, find := range map[string]func(Span) *analysed{
		"memo": func(chunk Span) *analysed { return memo.find(text, chunk) },
		"map":  func(chunk Span) *analysed { return plain[chunk.Of(text)] },
	} {
		b.Run(name, func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				if find(chunks[i%len(chunks)]).term == "" {
					b.Fatal("a word has no term")
				}
			}
		})
	}
}
