package search_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"slices"
	"time"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
)

var (
	ctx   = context.Background()
	march = time.Date(2026, time.March, 1, 9, 0, 0, 0, time.UTC)
)

// sampleIndex returns a temporary index of five messages, a day apart.
func sampleIndex(corpus schema.Corpus) (ix *engine.Index, remove func()) {
	dir := must(os.MkdirTemp("", "sealdex-example"))
	eng := must(engine.Create(ctx, engine.Config{
		Instance: "example", Dir: dir, Custody: []custody.KeyWrapper{must(env.Parse(env.Generate()))},
		Schema: schema.Schema{Corpora: map[string]schema.Corpus{"messages": corpus}},
	}))
	billing, office := search.Tags{"conversation": {"billing"}}, search.Tags{"conversation": {"office"}}
	records := []search.Record{
		{ID: "1", Tags: billing, Vector: []float32{1, 0}, Text: "Here is a draft invoice"},
		{ID: "2", Tags: billing, Vector: []float32{1, 0.2}, Text: "When is the invoice due?"},
		{ID: "3", Tags: billing, Vector: []float32{1, 1}, Text: "Next Friday, if that suits you"},
		{ID: "4", Tags: office, Vector: []float32{0, 1}, Text: "The printer is out of paper"},
		{ID: "5", Tags: office, Vector: []float32{0.5, 1}, Text: "Paper ordered; I left the invoices on your desk"},
	}
	for i := range records {
		records[i].Time = march.AddDate(0, 0, i)
	}
	ix = eng.Index("agent-7", "messages")
	if err := ix.Put(ctx, records...); err != nil {
		log.Fatal(err)
	}
	return ix, func() {
		eng.Close()
		os.RemoveAll(dir)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func printHits(res search.Results) {
	for _, hit := range res.Hits {
		fmt.Println(hit.ID, hit.Text)
	}
}

func Example() {
	ix, remove := sampleIndex(schema.Corpus{})
	defer remove()

	res := must(ix.Search(ctx, search.Query{Text: "invoice -draft", Snippet: 80}))
	for _, hit := range res.Hits {
		match := hit.Matches[0]
		fmt.Printf("%s[%s]%s\n", hit.Text[:match.Start], hit.Text[match.Start:match.End], hit.Text[match.End:])
	}
	// Output:
	// When is the [invoice] due?
	// Paper ordered; I left the [invoices] on your desk
}

func ExampleFilter() {
	ix, remove := sampleIndex(schema.Corpus{})
	defer remove()

	visible := search.And(search.Tag("conversation", "billing"), search.Since(march.AddDate(0, 0, 1)))
	printHits(must(ix.Search(ctx, search.Query{Text: "invoice", Filter: visible})))
	// Output:
	// 2 When is the invoice due?
}

func ExampleQuery_check() {
	ix, remove := sampleIndex(schema.Corpus{})
	defer remove()

	// A host would ask its database which of the IDs this reader may see.
	check := func(_ context.Context, ids []string) ([]string, error) {
		return slices.DeleteFunc(ids, func(id string) bool { return id != "5" }), nil
	}
	printHits(must(ix.Search(ctx, search.Query{Text: "invoice", Check: check})))
	// Output:
	// 5 Paper ordered; I left the invoices on your desk
}

func ExampleQuery_paging() {
	ix, remove := sampleIndex(schema.Corpus{})
	defer remove()

	for q := (search.Query{Limit: 3}); ; {
		res := must(ix.Search(ctx, q))
		printHits(res)
		if q.After = res.Next; q.After == "" {
			break
		}
		fmt.Println("...")
	}
	// Output:
	// 5 Paper ordered; I left the invoices on your desk
	// 4 The printer is out of paper
	// 3 Next Friday, if that suits you
	// ...
	// 2 When is the invoice due?
	// 1 Here is a draft invoice
}

func ExampleQuery_thread() {
	ix, remove := sampleIndex(schema.Corpus{Thread: "conversation"})
	defer remove()

	hit := must(ix.Search(ctx, search.Query{Text: "invoice due", Context: 1})).Hits[0]
	fmt.Println(hit.Text)
	fmt.Println(hit.After[0].Text)
	// Output:
	// When is the invoice due?
	// Next Friday, if that suits you
}

func ExampleQuery_hybrid() {
	ix, remove := sampleIndex(schema.Corpus{})
	defer remove()

	printHits(must(ix.Search(ctx, search.Query{Text: "printer", Vector: []float32{0.1, 1}, Limit: 2})))
	// Output:
	// 4 The printer is out of paper
	// 5 Paper ordered; I left the invoices on your desk
}

func ExampleRecency() {
	ix, remove := sampleIndex(schema.Corpus{})
	defer remove()

	now := march.AddDate(0, 0, 4)
	printHits(must(ix.Search(ctx, search.Query{Text: "invoice*", Rescore: search.Recency(now, 24*time.Hour)})))
	// Output:
	// 5 Paper ordered; I left the invoices on your desk
	// 2 When is the invoice due?
	// 1 Here is a draft invoice
}
