package engine_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
)

// Each customer has a key of its own, so one can be erased without touching the others.
func ExampleTenant_Erase() {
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

// A customer that holds its own KEK can cut the service off from its content.
func ExampleTenant_Rewrap() {
	ctx := context.Background()
	cfg, remove := scratch()
	defer remove()
	theirs, _ := env.Parse(env.Generate()) // in a service, a key in the customer's KMS
	allowed := map[string][]custody.KeyWrapper{"acme": {theirs}}
	cfg.Schema.Tenants = schema.Tenants{Enabled: true, Separator: "/"}
	if err := started(ctx, cfg).Close(); err != nil {
		log.Fatal(err)
	}

	cfg.Tenants.KEKs = func(_ context.Context, tenant string) ([]custody.KeyWrapper, error) { return allowed[tenant], nil }
	eng, err := engine.Open(ctx, cfg)
	if err != nil {
		log.Fatal(err)
	}
	defer eng.Close()
	if err := eng.Tenant("acme").Rewrap(ctx, theirs); err != nil {
		log.Fatal(err)
	}
	status, err := eng.Tenant("acme").Status(ctx)
	fmt.Println("has its own KEK:", status.KEK != "", err)
	// Output: has its own KEK: true <nil>
}

// An agent changes hands, and outlives its first owner's erasure.
func ExampleEngine_MoveNamespace() {
	ctx := context.Background()
	cfg, remove := scratch()
	defer remove()
	cfg.Schema.Tenants = schema.Tenants{Enabled: true, Separator: "/"}
	eng := started(ctx, cfg)
	defer eng.Close()

	moved, err := eng.MoveNamespace(ctx, "acme/agent-7", "globex/agent-7")
	if err != nil {
		log.Fatal(err)
	}
	if _, err := eng.Tenant("acme").Erase(ctx); err != nil {
		log.Fatal(err)
	}
	record, err := eng.Index("globex/agent-7", "messages").Get(ctx, "m1")
	fmt.Println(moved, record.Text, err)
	// Output: 1 The invoice is due <nil>
}

func ExampleField_For() {
	ctx := context.Background()
	cfg, remove := scratch()
	defer remove()
	cfg.Schema.Tenants = schema.Tenants{Enabled: true, Separator: "/"}
	eng := started(ctx, cfg)
	defer eng.Close()

	payload, _ := eng.Field("jobs.payload")
	sealed, err := payload.For("acme").Seal(ctx, engine.Key(1), []byte("Summarise the contract"))
	if err != nil {
		log.Fatal(err)
	}
	plain, _ := payload.For("acme").Open(ctx, engine.Key(1), sealed)
	_, err = payload.For("globex").Open(ctx, engine.Key(1), sealed)
	fmt.Printf("%s; refused to another tenant: %t\n", plain, err != nil)
	// Output: Summarise the contract; refused to another tenant: true
}

// Store the result of Blind, and look it up with WHERE email_token = ANY ($1).
func ExampleTenant_Tokens() {
	ctx := context.Background()
	cfg, remove := scratch()
	defer remove()
	cfg.Schema.Tenants = schema.Tenants{Enabled: true, Separator: "/"}
	cfg.Schema.Purposes["users.email"] = schema.Purpose{Blind: true}
	eng := started(ctx, cfg)
	defer eng.Close()

	stored, _ := eng.Tenant("acme").Blind(ctx, "users.email", []byte("ann@example.com"))
	sought, err := eng.Tenant("acme").Tokens(ctx, "users.email", []byte("ann@example.com"))
	fmt.Println(slices.ContainsFunc(sought, func(token []byte) bool { return bytes.Equal(token, stored) }), err)
	// Output: true <nil>
}
