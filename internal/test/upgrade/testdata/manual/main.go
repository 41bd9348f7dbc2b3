// Command manual gives the Go blocks of the earlier manual what they take for granted. The test
// puts each block in the place of its comment.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/awskms"
	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/config"
	"github.com/sealdex/sealdex/engine/search"
)

var (
	ctx  = context.Background()
	pool = must(pgxpool.New(ctx, os.Getenv("DATABASE_URL")))

	c, allowed = "c1", []string{"c1"}
)

func use(value any) {
	if err, ok := value.(error); ok {
		log.Panic(err)
	}
}

func must[T any](value T, err error) T {
	use(err)
	return value
}

func show(name string, res search.Results) {
	var ids []string
	for _, hit := range res.Hits {
		ids = append(ids, hit.ID)
	}
	fmt.Println(name, ids)
}

func main() {
	// block embedding.1
	replica(cfg)
	records(eng)
	searches(eng)
	recipes(must(eng.Field("notes.body")))
	conversion(eng, must(eng.Field("messages.body")))
}

func replica(cfg engine.Config) {
	// block postgres.1
	use(eng.Close())
}

func records(eng *engine.Engine) {
	text := "The invoice is due next Friday"
	{
		id := "m1"
		// block readme.1
		show("readme", res)
	}
	{
		id, at := "m2", time.Now().Add(time.Hour)
		// block embedding.2
		show("embedding", res)
	}
	{
		id, plain := 7, []byte("a prompt")
		{
			// block embedding.3
			fmt.Println("field", string(plain))
		}
	}
	{
		user, tokenID, q := "ada", "t1", search.Query{Text: "invoice"}
		// block embedding.4
		show("reader", res)
	}
}

func searches(eng *engine.Engine) {
	ix, now := eng.Index("agent-7", "messages"), time.Now()
	t := now.Add(-time.Hour)
	mayRead := func(_ context.Context, ids []string) ([]string, error) { return []string{"m1"}, nil }
	// block search.1
	show("search", res)

	q := search.Query{Text: "invoice"}
	// block search.2
	show("recency", must(ix.Search(ctx, q)))
}

func recipes(body *engine.Field) {
	db, slug := pool, "first"
	stored := func(id int64) string {
		var sealed engine.Ciphertext
		use(db.QueryRow(ctx, `SELECT body_sealed FROM notes WHERE id = $1`, id).Scan(&sealed))
		return string(must(body.Open(ctx, engine.Key(id), sealed)))
	}
	{
		text := []byte("a note")
		// block postgres.2
		fmt.Println("generated", id, stored(id))
	}
	{
		var id int64
		tx, text := must(db.Begin(ctx)), []byte("a better note")
		// block postgres.3
		use(tx.Commit(ctx))
		fmt.Println("upsert", id, stored(id))
	}
	{
		var sealed engine.Ciphertext
		source := 1
		// block postgres.4
		fmt.Println("copy", string(text))
	}
}

func conversion(eng *engine.Engine, body *engine.Field) {
	must(pool.Exec(ctx, `INSERT INTO messages (id, agent_id, body, digest) VALUES (1, 'a', 'the old text', 'd1')`))
	agent := "a"
	{
		id, digest := 1, "d1"
		// block migration.1
		fmt.Println("release N", string(text))
	}
	{
		id, digest, text := 2, "d2", []byte("the new text")
		token := must(eng.Blind(ctx, "messages.digest", []byte(digest)))
		// block migration.2
		use(pool.QueryRow(ctx, `SELECT body_sealed FROM messages WHERE id = 2`).Scan(&sealed))
		fmt.Println("release N+1", string(must(body.Open(ctx, engine.Key(id), sealed))))
	}
}
