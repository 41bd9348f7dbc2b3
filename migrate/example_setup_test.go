package migrate_test

import (
	"context"
	"flag"
	"log"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/internal/test/pgtest"
	"github.com/sealdex/sealdex/internal/test/testenv"
	"github.com/sealdex/sealdex/migrate"
)

// exampleServer is started by the first example that needs it. Examples run one at a time.
var exampleServer *pgtest.Server

// An example cannot skip itself. The tests of this package report that Postgres is missing.
func skipExamplesWithoutPostgres() {
	if _, err := testenv.Find("initdb"); err != nil {
		orExit("", flag.Set("test.skip", "^Example($|[^S])"))
	}
}

func stopExampleServer() {
	if exampleServer != nil {
		_ = exampleServer.Stop()
	}
}

func orExit[T any](value T, err error) T {
	if err != nil {
		stopExampleServer()
		log.Fatal(err)
	}
	return value
}

// openNotes makes an instance in a new database that has a table of plaintext notes.
func openNotes() (*engine.Engine, engine.Config) {
	ctx := context.Background()
	if exampleServer == nil {
		exampleServer = orExit(pgtest.Launch("", "fsync=off"))
	}
	cfg := engine.Config{
		Instance:    "acme",
		Custody:     []custody.KeyWrapper{orExit(env.Parse(env.Generate()))},
		PostgresURL: orExit(exampleServer.CreateDatabase(ctx)),
		Schema:      orExit(declare(notesDeclared)),
	}
	conn := orExit(pgx.Connect(ctx, cfg.PostgresURL))
	defer conn.Close(ctx)
	orExit(conn.Exec(ctx, `CREATE TABLE notes (id bigint PRIMARY KEY, title text, body text);
		INSERT INTO notes (id, body) VALUES (1, 'The invoice is due'), (2, 'Lunch at one'), (3, 'Call the plumber')`))
	return orExit(engine.Create(ctx, cfg)), cfg
}

// openBackfilledNotes goes on as the package's example does.
func openBackfilledNotes() (*engine.Engine, engine.Config) {
	eng, cfg := openNotes()
	orExit("", migrator(eng).Expand(context.Background(), 41))
	orExit(migrator(eng).Backfill(context.Background(), "snapshot-2025-03-01"))
	return eng, cfg
}

func migrator(eng *engine.Engine) *migrate.Migrator {
	return orExit(migrate.New(eng, migrate.Options{}))
}
