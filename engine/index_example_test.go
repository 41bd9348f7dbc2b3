package engine_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/engine"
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

// The record and the host's own row commit together. This needs an instance at $DATABASE_URL.
func ExampleIndex_PutTx() {
	ctx := context.Background()
	pool, err := pgxpool.New(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Close()
	kek, _ := env.Parse(os.Getenv("SEALDEX_KEK"))
	eng, err := engine.Open(ctx, engine.Config{Instance: "acme", Custody: []custody.KeyWrapper{kek}, Postgres: pool})
	if err != nil {
		log.Fatal(err)
	}
	defer eng.Close()

	err = pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `UPDATE conversations SET replies = replies + 1 WHERE id = 12`); err != nil {
			return err
		}
		return eng.Index("agent-7", "messages").PutTx(ctx, tx, search.Record{ID: "m2", Text: "Refunded"})
	})
	if err != nil {
		log.Fatal(err)
	}
}
