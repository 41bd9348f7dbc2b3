package postings_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/sealdex/sealdex/postings"
)

func Example() {
	var b postings.Builder
	for _, text := range []string{"invoice paid", "lunch on friday", "send the invoice friday"} {
		var terms []uint32
		for word := range strings.FieldsSeq(text) {
			terms = append(terms, b.Number(word, word))
		}
		b.Add(postings.Field{Words: terms})
	}
	encoded, err := b.AppendIndex(nil, []uint32{0, 1, 2}) // shortest first
	if err != nil {
		log.Fatal(err)
	}
	index, err := postings.Open(encoded, 3)
	if err != nil {
		log.Fatal(err)
	}

	query := postings.Query{Terms: []postings.Term{{Text: "invoice", Weight: 1}, {Text: "fri", FormPrefix: true, Weight: 1}}}
	scorer := postings.NewScorer([]*postings.Scope{index.Scope(nil, nil)}, query)
	for _, hit := range scorer.Top(2, nil) {
		fmt.Printf("document %d scores %.2f\n", hit.Doc, hit.Score)
	}
	// Output:
	// document 2 scores 0.83
	// document 0 scores 0.54
}
