package engine_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"time"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
)

// tickets returns an index of three support tickets, and a function that removes it.
func tickets(ctx context.Context) (*engine.Index, func()) {
	eng, remove := throwaway(ctx)
	ticket := func(id string, month time.Month, team, amount, title, text string) search.Record {
		return search.Record{
			ID: id, Time: time.Date(2026, month, 1, 0, 0, 0, 0, time.UTC), Tags: search.Tags{"team": {team}, "amount": {amount}},
			Fields: []search.Field{{Name: "title", Text: title}}, Text: text,
		}
	}
	ix := eng.Index("acme", "tickets")
	err := ix.Put(ctx,
		ticket("1", time.January, "billing", "20", "Late refund", "The refund has not arrived"),
		ticket("2", time.March, "billing", "450", "Wrong invoice", "Please refund the difference"),
		ticket("3", time.March, "shipping", "90", "Parcel refused", "No refund is due"))
	if err != nil {
		log.Fatal(err)
	}
	return ix, remove
}

func ExampleEngine_Search() {
	ctx := context.Background()
	eng, remove := throwaway(ctx)
	defer remove()
	if err := eng.Index("agent-8", "memory").Put(ctx, search.Record{ID: "1", Text: "Sorry to be late"}); err != nil {
		log.Fatal(err)
	}

	res, err := eng.Search(ctx, search.Query{Text: "late refund", Limit: 3},
		search.Target{Namespace: "agent-7", Corpus: "messages", Filter: search.Tag("conversation", "ticket-12")},
		search.Target{Namespace: "agent-8", Corpus: "memory"})
	if err != nil {
		log.Fatal(err)
	}
	for _, hit := range res.Hits {
		fmt.Println(hit.Namespace, hit.Corpus, hit.Text)
	}
	// Output:
	// agent-7 messages My refund is late
	// agent-8 memory Sorry to be late
}

func ExampleIndex_Search_newest() {
	ctx := context.Background()
	ix, remove := tickets(ctx)
	defer remove()

	res, err := ix.Search(ctx, search.Query{Text: "refund", Sort: search.Newest, Filter: search.Range("amount", math.Inf(-1), 100)})
	if err != nil {
		log.Fatal(err)
	}
	for _, hit := range res.Hits {
		fmt.Println(hit.Time.Month(), hit.Tags.Get("amount"), hit.Text)
	}
	// Output:
	// March 90 No refund is due
	// January 20 The refund has not arrived
}

func ExampleIndex_Search_fields() {
	ctx := context.Background()
	ix, remove := tickets(ctx)
	defer remove()

	res, err := ix.Search(ctx, search.Query{Text: "invoices", Snippet: 80})
	if err != nil {
		log.Fatal(err)
	}
	for _, field := range res.Hits[0].Fields {
		for _, match := range res.Hits[0].Highlights[field.Name].Matches {
			fmt.Println(field.Name, field.Text[match.Start:match.End])
		}
	}
	// Output: title invoice
}

func ExampleIndex_Search_typos() {
	ctx := context.Background()
	ix, remove := tickets(ctx)
	defer remove()

	res, err := ix.Search(ctx, search.Query{Text: "diffrence", Typos: true})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s %+v\n", res.Hits[0].Text, res.Corrections)
	// Output: Please refund the difference [{Typed:diffrence Found:difference}]
}

func ExampleIndex_CountMatches() {
	ctx := context.Background()
	ix, remove := tickets(ctx)
	defer remove()

	counts, err := ix.CountMatches(ctx, search.Query{Text: "refund", Facets: []string{"team"}, Period: search.Month})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(counts.Total, counts.Facets["team"])
	for _, period := range counts.Periods {
		fmt.Println(period.Start.Month(), period.Count)
	}
	// Output:
	// 3 [{billing 2} {shipping 1}]
	// January 1
	// March 2
}

func ExampleIndex_Complete() {
	ctx := context.Background()
	ix, remove := tickets(ctx)
	defer remove()

	completions, err := ix.Complete(ctx, search.Query{Text: "refu"})
	if err != nil {
		log.Fatal(err)
	}
	for _, c := range completions {
		fmt.Println(c.Word, c.Count)
	}
	// Output:
	// refund 3
	// refused 1
}
