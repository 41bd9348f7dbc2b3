// Command notes keeps notes in the Postgres database at $DATABASE_URL, with sqlc.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/examples/sqlc/plain/db"
)

type app struct {
	queries *db.Queries
}

func (a app) add(ctx context.Context, title, body string) error {
	id, err := a.queries.AddNote(ctx, db.AddNoteParams{Title: title, Body: body})
	if err != nil {
		return err
	}
	fmt.Println("added", id)
	return nil
}

func (a app) list(ctx context.Context) error {
	notes, err := a.queries.ListNotes(ctx)
	if err != nil {
		return err
	}
	return a.show(notes)
}

func (a app) find(ctx context.Context, words string) error {
	notes, err := a.queries.FindNotes(ctx, words)
	if err != nil {
		return err
	}
	return a.show(notes)
}

func (a app) show(notes []db.Note) error {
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
	a := app{queries: db.New(conn)}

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
