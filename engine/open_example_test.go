package engine_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/sealdex/sealdex/engine"
)

func ExampleCreate() {
	ctx := context.Background()
	cfg, remove := scratch()
	defer remove()

	eng, err := engine.Create(ctx, cfg)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(eng.Instance(), eng.Close())

	_, err = engine.Create(ctx, cfg)
	fmt.Println("exists already:", errors.Is(err, engine.ErrAlreadyExists))
	// Output:
	// saas <nil>
	// exists already: true
}

func ExampleOpen() {
	ctx := context.Background()
	cfg, remove := scratch()
	defer remove()
	_ = started(ctx, cfg).Close() // an earlier run

	eng, err := engine.Open(ctx, cfg)
	if err != nil {
		log.Fatal(err)
	}
	defer eng.Close()
	record, err := eng.Index("acme/agent-7", "messages").Get(ctx, "m1")
	fmt.Println(record.Text, err)
	// Output: The invoice is due <nil>
}

// Health suits a readiness probe.
func ExampleEngine_Health() {
	ctx := context.Background()
	eng, remove := throwaway(ctx)
	defer remove()

	fmt.Println("ready:", eng.Health(ctx) == nil)
	// Output: ready: true
}

func ExampleEngine_Verify() {
	ctx := context.Background()
	eng, remove := throwaway(ctx)
	defer remove()

	report, err := eng.Verify(ctx, engine.VerifyOptions{})
	fmt.Println("records:", report.Purposes["sealdex.record"].Opened, err)
	// Output: records: 2 <nil>
}
