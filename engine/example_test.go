package engine_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
)

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "sealdex-example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	// A service keeps its KEK, and calls Open after the first time.
	kek, err := env.Parse(env.Generate())
	if err != nil {
		log.Fatal(err)
	}
	eng, err := engine.Create(ctx, engine.Config{Instance: "acme", Custody: []custody.KeyWrapper{kek}, Dir: dir})
	if err != nil {
		log.Fatal(err)
	}
	defer eng.Close()

	ix := eng.Index("agent-7", "messages")
	err = ix.Put(ctx,
		search.Record{ID: "1", Text: "The invoices go out next Friday", Tags: search.Tags{"conversation": {"billing"}}},
		search.Record{ID: "2", Text: "Keep this invoice between us", Tags: search.Tags{"conversation": {"private"}}},
	)
	if err != nil {
		log.Fatal(err)
	}

	res, err := ix.Search(ctx, search.Query{Text: "invoice", Filter: search.Tag("conversation", "billing")})
	if err != nil {
		log.Fatal(err)
	}
	for _, hit := range res.Hits {
		fmt.Println(hit.ID, hit.Text)
	}
	// Output: 1 The invoices go out next Friday
}

// throwaway returns an instance with two purposes and two messages, and a function that removes it.
func throwaway(ctx context.Context) (*engine.Engine, func()) {
	dir, err := os.MkdirTemp("", "sealdex-example")
	if err != nil {
		log.Fatal(err)
	}
	kek, _ := env.Parse(env.Generate())
	eng, err := engine.Create(ctx, engine.Config{
		Instance: "acme", Custody: []custody.KeyWrapper{kek}, Dir: dir,
		Schema: schema.Schema{Purposes: map[string]schema.Purpose{"prompts.body": {}, "users.email": {Blind: true}}},
	})
	if err == nil {
		err = eng.Index("agent-7", "messages").Put(ctx,
			search.Record{ID: "1", Text: "My refund is late", Tags: search.Tags{"conversation": {"ticket-12"}}},
			search.Record{ID: "2", Text: "Another refund request", Tags: search.Tags{"conversation": {"ticket-13"}}})
	}
	if err != nil {
		log.Fatal(err)
	}
	return eng, func() { _ = errors.Join(eng.Close(), os.RemoveAll(dir)) }
}

func ExampleField() {
	ctx := context.Background()
	eng, remove := throwaway(ctx)
	defer remove()

	body, err := eng.Field("prompts.body")
	if err != nil {
		log.Fatal(err)
	}
	sealed, err := body.Seal(ctx, engine.Key(42), []byte("Summarise the contract"))
	if err != nil {
		log.Fatal(err)
	}
	plain, err := body.Open(ctx, engine.Key(42), sealed)
	fmt.Printf("%v opens to %q, %v\n", sealed, plain, err)

	_, err = body.Open(ctx, engine.Key(43), sealed)
	fmt.Println("corrupt in another row:", errors.Is(err, engine.ErrCorrupt))
	// Output:
	// sealed(85 bytes) opens to "Summarise the contract", <nil>
	// corrupt in another row: true
}

// During a conversion, a row has an envelope or only its old plaintext.
func ExampleField_OpenOr() {
	ctx := context.Background()
	eng, remove := throwaway(ctx)
	defer remove()

	body, _ := eng.Field("prompts.body")
	sealed, _ := body.Seal(ctx, engine.Key(1), []byte("converted"))
	first, _ := body.OpenOr(ctx, engine.Key(1), sealed, nil)
	second, err := body.OpenOr(ctx, engine.Key(2), engine.Ciphertext{}, []byte("not yet"))
	fmt.Printf("%s, %s, %v\n", first, second, err)
	// Output: converted, not yet, <nil>
}

func ExampleEngine_Blind() {
	ctx := context.Background()
	eng, remove := throwaway(ctx)
	defer remove()

	stored, _ := eng.Blind(ctx, "users.email", []byte("billing@example.com"))
	sought, err := eng.Blind(ctx, "users.email", []byte("billing@example.com"))
	fmt.Println(len(stored), string(stored) == string(sought), err)
	// Output: 33 true <nil>
}

func ExampleEngine_As() {
	ctx := context.Background()
	eng, remove := throwaway(ctx)
	defer remove()

	visit := eng.As(engine.Reader{Actor: "support", Route: "POST /search", Grants: []engine.Grant{{
		Namespaces: []string{"agent-7"},
		Filter:     search.Tag("conversation", "ticket-12"),
		Expires:    time.Now().Add(time.Hour),
	}}})
	res, err := visit.Index("agent-7", "messages").Search(ctx, search.Query{Text: "refund"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(res.Hits), "hit:", res.Hits[0].Text)

	for event, err := range eng.Events(ctx, engine.ReadTrail, time.Time{}) {
		fmt.Println(event.Actor, event.Action, event.IDs, err)
	}
	// Output:
	// 1 hit: My refund is late
	// support search [1] <nil>
}
