package postings_test

import (
	"fmt"
	"log"

	"github.com/sealdex/sealdex/postings"
)

func Example() {
	var b postings.Builder
	b.Add([]string{"invoice", "paid"}, 2)
	b.Add([]string{"lunch", "on", "friday"}, 3)
	b.Add([]string{"send", "the", "invoice", "friday"}, 4)
	encoded, err := b.AppendIndex(nil, []uint32{0, 1, 2}) // shortest first
	if err != nil {
		log.Fatal(err)
	}
	index, err := postings.Open(encoded, 3)
	if err != nil {
		log.Fatal(err)
	}

	query := postings.Query{Terms: []postings.Term{{Text: "invoice", Weight: 1}, {Text: "fri", Prefix: true, Weight: 1}}}
	scorer := postings.NewScorer([]*postings.Scope{index.Scope(nil, nil)}, query)
	for _, hit := range scorer.Top(2, nil) {
		fmt.Printf("document %d scores %.2f\n", hit.Doc, hit.Score)
	}
	// Output:
	// document 2 scores 0.83
	// document 0 scores 0.54
}
