package engine_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/sealdex/sealdex/engine/search"
)

func ExampleIndex_Expunge() {
	ctx := context.Background()
	eng, cleanUp := throwaway(ctx)
	defer cleanUp()
	ix := eng.Index("agent-7", "notes")
	if err := ix.Put(ctx, search.Record{ID: "1", Text: "Keep this"}, search.Record{ID: "2", Text: "Forget this"}); err != nil {
		log.Fatal(err)
	}

	// This program is about to end, so it does not leave the erasure to the background.
	if err := errors.Join(ix.Flush(ctx), ix.Delete(ctx, "2"), ix.Expunge(ctx)); err != nil {
		log.Fatal(err)
	}
	status, err := ix.Status(ctx)
	fmt.Println(status.Records, status.Tombstones, err)
	// Output: 1 0 <nil>
}
