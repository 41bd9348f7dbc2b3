package analysis

import (
	"fmt"
	"slices"
	"testing"
)

func pairsOf(tk *Tokenizer, text string) Pairs {
	_, _, pairs := tk.Numbering(func(string) uint32 { return 0 }).Terms(nil, text)
	return pairs
}

// Segments store pairs, so a change needs a new document version.
func TestPairsArePinned(t *testing.T) {
	tk := tokenizer(t, "english")
	for text, want := range map[string]Pairs{"": 0, "invoices": 0, "Pay the invoices, next-Friday": 0x2600288040004} {
		if got := pairsOf(tk, text); got != want {
			t.Errorf("%q has the pairs %#x", text, got)
		}
	}
}

func TestPairsRuleOutMostMessagesThatOnlyHaveTheWords(t *testing.T) {
	const messages = 1000
	tk, passed := tokenizer(t, "english"), 0
	for i := range messages {
		q := tk.Parse(fmt.Sprintf(`"%d %d"`, i, i+1), Options{})
		if q.MayHold(pairsOf(tk, fmt.Sprintf("could you send %d of them and not %d by friday", i+1, i))) {
			passed++
		}
	}
	if passed > messages/6 { // ten pairs set about a quarter of the bits, and a phrase needs two
		t.Errorf("%d of %d were not ruled out", passed, messages)
	}
}

func TestEachNumberingHasItsOwnNumbers(t *testing.T) {
	tk := tokenizer(t, "english")
	vocabularies := [][]string{nil, {"a term that the other lacks"}}
	var numberings []Numbering
	for i := range vocabularies {
		numberings = append(numberings, tk.Numbering(func(term string) uint32 {
			if !slices.Contains(vocabularies[i], term) {
				vocabularies[i] = append(vocabularies[i], term)
			}
			return uint32(slices.Index(vocabularies[i], term))
		}))
	}
	for _, text := range []string{"pay the invoices", "The invoice: /var/log/pay.txt 東京 ...", "pay 415 555 0132 internationalisations"} {
		want, wantWords := tk.Terms(nil, text)
		for i, n := range numberings {
			numbers, words, _ := n.Terms(nil, text)
			if words != wantWords || !slices.EqualFunc(numbers, want, func(n uint32, term string) bool { return vocabularies[i][n] == term }) {
				t.Errorf("%q is %v of %q, in %d words; want %q in %d", text, numbers, vocabularies[i], words, want, wantWords)
			}
		}
	}
}
