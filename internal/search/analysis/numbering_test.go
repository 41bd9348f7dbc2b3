package analysis

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// vocabulary numbers tokens as a segment's builder does.
type vocabulary struct {
	numbers map[[2]string]uint32
	tokens  [][2]string
}

func (v *vocabulary) number(term, form string) uint32 {
	number, known := v.numbers[[2]string{term, form}]
	if !known {
		token := [2]string{strings.Clone(term), strings.Clone(form)}
		number = uint32(len(v.tokens))
		v.numbers[token], v.tokens = number, append(v.tokens, token)
	}
	return number
}

func newVocabulary() *vocabulary { return &vocabulary{numbers: map[[2]string]uint32{}} }

func TestNumberingAgreesWithTokens(t *testing.T) {
	rules, err := os.ReadFile("testdata/rules.txt")
	if err != nil {
		t.Fatal(err)
	}
	texts := strings.Split(string(rules), "\n")
	for size := range maxMemoChunk + 2 { // the memo must tell chunks of every length apart
		texts = append(texts, strings.Repeat("x", size)+"a "+strings.Repeat("x", size)+"b")
	}
	for _, language := range []string{"english", "german,russian", "none"} {
		tk, v, termOf := tokenizer(t, language), newVocabulary(), map[string]string{}
		n := tk.Numbering(v.number)
		for _, format := range []Format{Plain, Plain, HTML} { // the second time from the memo
			for _, text := range texts {
				var wantWords, wantExtras []uint32
				for tok := range tk.Tokens(text, format) {
					if tok.Word {
						wantWords = append(wantWords, v.number(tok.Term, tok.Form))
					} else {
						wantExtras = append(wantExtras, v.number(tok.Term, tok.Form))
					}
					if term, seen := termOf[tok.Form]; seen && tok.Form != "" && term != tok.Term || tok.Word && tok.Form == "" {
						t.Errorf("%s: the form %q has the terms %q and %q", language, tok.Form, term, tok.Term)
					}
					termOf[tok.Form] = tok.Term
				}
				words, extras := n.Append(nil, nil, text, format)
				if !slices.Equal(words, wantWords) || !slices.Equal(extras, wantExtras) {
					t.Errorf("%s: %q is %v and %v; want %v and %v", language, text, words, extras, wantWords, wantExtras)
				}
			}
		}
	}
}

func TestMemoIsBounded(t *testing.T) {
	n := tokenizer(t, "none").Numbering(func(term, _ string) uint32 {
		number, _ := strconv.Atoi(term)
		return uint32(number)
	})
	for i := range memoChunks + 100 {
		if words, _ := n.Append(nil, nil, fmt.Sprint(i, ", ", i), Plain); !slices.Equal(words, []uint32{uint32(i), uint32(i)}) || n.Size() > 8<<20 {
			t.Fatalf("%d gave %v, with %d bytes held", i, words, n.Size())
		}
	}
}

func BenchmarkNumbering(b *testing.B) {
	r := rand.New(rand.NewPCG(1, 1))
	for name, line := range map[string]func() string{
		"chat": func() string {
			return "I upgraded to 22.04 last night and now grub can't find /boot/vmlinuz, does anyone know how to get it back?"
		},
		"logs": func() string {
			return fmt.Sprintf(`{"time":"2026-03-01T12:%02d:%02d.%03dZ","level":"info","id":"%08x-%04x-4%03x-a%03x-%012x","msg":"GET /v1/orders took %dms"}`,
				r.IntN(60), r.IntN(60), r.IntN(1000), r.Uint32(), r.IntN(1<<16), r.IntN(1<<12), r.IntN(1<<12), r.Int64N(1<<48), r.IntN(500))
		},
	} {
		lines := make([]string, 10000)
		for i := range lines {
			lines[i] = line()
		}
		b.Run(name, func(b *testing.B) {
			n := tokenizer(b, "").Numbering(newVocabulary().number)
			var words, extras []uint32
			b.SetBytes(int64(len(lines[0])))
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				words, extras = n.Append(words[:0], extras[:0], lines[i%len(lines)], Plain)
			}
		})
	}
}

// BenchmarkMemo looks up a text's words, whose frequencies follow Zipf's law, in the memo and in a map.
func BenchmarkMemo(b *testing.B) {
	zipf := rand.NewZipf(rand.New(rand.NewPCG(1, 1)), 1.1, 2, 50000)
	var all strings.Builder
	var chunks []Span
	memo, plain := newMemo(), map[string]uint32{}
	for range 1 << 20 {
		word := strconv.FormatUint(zipf.Uint64()*7919, 36)
		chunks = append(chunks, Span{all.Len(), all.Len() + len(word)})
		all.WriteString(word + " ")
		if plain[word] == 0 {
			plain[word] = 1
			memo.add(word, []uint32{1}, nil, false)
		}
	}
	text := all.String()
	for name, find := range map[string]func(Span) uint32{
		"memo": func(chunk Span) uint32 { return memo.find(text, chunk).number },
		"map":  func(chunk Span) uint32 { return plain[chunk.Of(text)] },
	} {
		b.Run(name, func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				if find(chunks[i%len(chunks)]) != 1 {
					b.Fatal("a word is missing")
				}
			}
		})
	}
}
