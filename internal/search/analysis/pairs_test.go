package analysis

import (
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
