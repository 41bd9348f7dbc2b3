package segment_test

import (
	"fmt"
	"log"

	"github.com/sealdex/sealdex/postings"
	"github.com/sealdex/sealdex/segment"
)

func Example() {
	b := segment.NewBuilder("words/1")
	invoice, paid := b.Number("invoice"), b.Number("paid")
	b.Add(segment.Document{ID: "m1", Terms: []uint32{invoice, paid}, Length: 2, Tags: map[string][]string{"room": {"sales"}}})
	b.Add(segment.Document{ID: "m2", Terms: []uint32{invoice}, Length: 1, Tags: map[string][]string{"room": {"private"}}})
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
	query := postings.Query{Terms: []postings.Term{{Text: "invoice", Weight: 1}}}
	for _, hit := range postings.NewScorer([]*postings.Scope{s.Scope(eligible)}, query).Top(10, nil) {
		fmt.Println(s.ID(hit.Doc))
	}
	// Output: m1
}

func ExampleMerge() {
	b := segment.NewBuilder("words/1")
	hello, secret := b.Number("hello"), b.Number("secret")
	b.Add(segment.Document{ID: "m1", Terms: []uint32{hello}, Length: 1})
	b.Add(segment.Document{ID: "m2", Terms: []uint32{hello, secret}, Length: 2})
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
