package engine_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
)

// After a leak, replace the KEK, then the data keys, then what they sealed.
func ExampleKeys() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "sealdex")
	defer os.RemoveAll(dir)
	leaked, _ := env.Parse(env.Generate())
	next, _ := env.Parse(env.Generate())
	eng, err := engine.Create(ctx, engine.Config{Instance: "acme", Dir: dir, Custody: []custody.KeyWrapper{leaked, next}})
	if err != nil {
		log.Fatal(err)
	}
	defer eng.Close()
	if err := eng.Index("agent-7", "messages").Put(ctx, search.Record{ID: "m1", Text: "The invoice is due"}); err != nil {
		log.Fatal(err)
	}

	keys := eng.Keys()
	if _, err := keys.Rewrap(ctx, next, engine.RewrapOptions{}); err != nil {
		log.Fatal(err)
	}
	if err := keys.Rotate(ctx); err != nil {
		log.Fatal(err)
	}
	done, err := keys.Reencrypt(ctx, engine.ReencryptOptions{})
	fmt.Println(done.Resealed, done.Done, err)
	// Output: 1 true <nil>
}
