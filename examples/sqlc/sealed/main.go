// Command notes keeps notes in the Postgres database at $DATABASE_URL, with sqlc.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/config"
	"github.com/sealdex/sealdex/engine/sealrow"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/examples/sqlc/sealed/db"
)

type app struct {
	queries *db.Queries
	notes   *sealrow.Table[db.Note]
	index   *engine.Index
}

func (a app) add(ctx context.Context, title, body string) error {
	note := db.Note{Title: sealrow.Of(title), Body: sealrow.Of(body)}
	if err := a.notes.Seal(ctx, &note); err != nil {
		return err
	}
	if err := a.queries.AddNote(ctx, db.AddNoteParams(note)); err != nil {
		return err
	}
	fmt.Println("added", note.ID)
	return nil
}

func (a app) list(ctx context.Context) error {
	notes, err := a.queries.ListNotes(ctx)
	if err != nil {
		return err
	}
	return a.show(ctx, notes)
}

func (a app) find(ctx context.Context, words string) error {
	ranking, err := a.index.Rank(ctx, search.Query{Text: words})
	if err != nil {
		return err
	}
	ids := make([]int64, len(ranking.Hits))
	for i, hit := range ranking.Hits {
		ids[i], err = strconv.ParseInt(hit.ID, 10, 64)
		if err != nil {
			return err
		}
	}
	notes, err := a.queries.GetNotes(ctx, ids)
	if err != nil {
		return err
	}
	return a.show(ctx, notes)
}

func (a app) show(ctx context.Context, notes []db.Note) error {
	if err := a.notes.OpenAll(ctx, notes); err != nil {
		return err
	}
	for _, note := range notes {
		fmt.Printf("%d %s: %s\n", note.ID, note.Title, note.Body)
	}
	return nil
}

func run(ctx context.Context, args []string) error {
	conn, err := pgx.Connect(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	cfg, err := config.Load(ctx, "sealdex.toml", custody.Mux{"env": env.Open})
	if err != nil {
		return err
	}
	eng, err := engine.Open(ctx, cfg)
	if err != nil {
		return err
	}
	defer eng.Close()
	notes, err := sealrow.For[db.Note](ctx, eng, "notes")
	if err != nil {
		return err
	}
	a := app{queries: db.New(conn), notes: notes, index: eng.Index("default", "notes")}

	switch {
	case len(args) == 3 && args[0] == "add":
		return a.add(ctx, args[1], args[2])
	case len(args) == 1 && args[0] == "list":
		return a.list(ctx)
	case len(args) == 2 && args[0] == "find":
		return a.find(ctx, args[1])
	}
	return errors.New("usage: notes add TITLE BODY | list | find WORDS")
}

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}
