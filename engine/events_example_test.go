package engine_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/sealdex/sealdex/engine"
)

func ExampleIndex_GetAll() {
	ctx := context.Background()
	eng, remove := throwaway(ctx)
	defer remove()

	for rec, err := range eng.Index("agent-7", "messages").GetAll(ctx, "2", "9") {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(rec.ID, rec.Text)
	}
	// Output: 2 Another refund request
}

func ExampleEngine_PruneEvents() {
	ctx := context.Background()
	eng, remove := throwaway(ctx)
	defer remove()
	view := eng.As(engine.Reader{Actor: "support", Grants: []engine.Grant{{Namespaces: []string{"agent-7"}}}})
	if err := view.Index("agent-7", "messages").Delete(ctx, "2"); err != nil {
		log.Fatal(err)
	}

	pruned, err := eng.PruneEvents(ctx, engine.ReadTrail, time.Now().AddDate(-1, 0, 0))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("older than a year:", pruned)
	for event, err := range eng.Events(ctx, engine.ReadTrail, time.Time{}) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(event.Actor, event.Action, event.IDs)
	}
	// Output:
	// older than a year: 0
	// support delete [2]
}

func ExampleEngine_Events() {
	ctx := context.Background()
	eng, remove := throwaway(ctx)
	defer remove()
	view := eng.As(engine.Reader{Actor: "support", Route: "GET /messages/{id}", Grants: []engine.Grant{{AllNamespaces: true}}})
	if _, err := view.Index("agent-7", "messages").Get(ctx, "1"); err != nil {
		log.Fatal(err)
	}

	for event, err := range eng.Events(ctx, engine.ReadTrail, time.Now().Add(-time.Hour)) {
		fmt.Println(event.Actor, event.Route, event.IDs, err)
	}
	// Output: support GET /messages/{id} [1] <nil>
}
