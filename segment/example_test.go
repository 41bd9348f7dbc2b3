package segment_test

import (
	"fmt"
	"log"

	"github.com/sealdex/sealdex/postings"
	"github.com/sealdex/sealdex/segment"
)

func Example() {
	b := segment.NewBuilder("words/1")
	invoice, paid := b.Number("invoic", "invoices"), b.Number("pay", "paid")
	b.Add(segment.Document{ID: "m1", Fields: []postings.Field{{Words: []uint32{invoice, paid}}}, Tags: map[string][]string{"room": {"sales"}}})
	b.Add(segment.Document{ID: "m2", Fields: []postings.Field{{Words: []uint32{invoice}}}, Tags: map[string][]string{"room": {"private"}}})
	built, err := b.Build()
	if err != nil {
		log.Fatal(err)
	}
	s, err := segment.Open(built.Bytes())
	if err != nil {
		log.Fatal(err)
	}

	eligible := postings.NewSet(s.Len())
	s.Tag("room", "sales").AddTo(eligible)
	query := postings.Query{Terms: []postings.Term{{Text: "invoic", Weight: 1}}}
	for _, hit := range postings.NewScorer([]*postings.Scope{s.Scope(eligible)}, query).Top(10, nil) {
		fmt.Println(s.ID(hit.Doc))
	}
	// Output: m1
}

func ExampleMerge() {
	b := segment.NewBuilder("words/1")
	hello, secret := b.Number("hello", "hello"), b.Number("secret", "secret")
	b.Add(segment.Document{ID: "m1", Fields: []postings.Field{{Words: []uint32{hello}}}})
	b.Add(segment.Document{ID: "m2", Fields: []postings.Field{{Words: []uint32{hello, secret}}}})
	s, err := b.Build()
	if err != nil {
		log.Fatal(err)
	}
	merged, err := segment.Merge([]segment.Part{{Segment: s, Deleted: s.FindAll([]string{"m2"})}})
	if err != nil {
		log.Fatal(err)
	}
	for term, list := range merged.Terms("") {
		fmt.Println(term, list.Count())
	}
	// Output: hello 1
}
