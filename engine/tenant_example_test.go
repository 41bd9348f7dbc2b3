package engine_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
)

// Each customer has a key of its own, so one can be erased without touching the others.
func ExampleTenant() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "sealdex")
	defer os.RemoveAll(dir)
	kek, _ := env.Parse(env.Generate())
	eng, err := engine.Create(ctx, engine.Config{
		Instance: "saas", Dir: dir, Custody: []custody.KeyWrapper{kek},
		Schema: schema.Schema{
			Tenants:  schema.Tenants{Enabled: true, Separator: "/"},
			Purposes: map[string]schema.Purpose{"jobs.payload": {}},
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer eng.Close()
	payload, _ := eng.Field("jobs.payload")
	queued, _ := payload.For("acme").Seal(ctx, engine.Key(1), []byte("Summarise the contract"))
	_ = eng.Index("globex/agent-7", "messages").Put(ctx, search.Record{ID: "m1", Text: "The invoice is due"})

	if _, err := eng.Tenant("acme").Erase(ctx); err != nil {
		log.Fatal(err)
	}
	_, err = payload.For("acme").Open(ctx, engine.Key(1), queued)
	kept, _ := eng.Index("globex/agent-7", "messages").Get(ctx, "m1")
	fmt.Println(errors.Is(err, engine.ErrErased), kept.Text)
	// Output: true The invoice is due
}
