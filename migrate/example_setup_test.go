package migrate_test

import (
	"context"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/internal/test/hosttest"
	"github.com/sealdex/sealdex/migrate"
)

// openNotes makes an instance in a new database that has a table of plaintext notes.
func openNotes() (*engine.Engine, engine.Config) {
	return hosttest.Example(`CREATE TABLE notes (id bigint PRIMARY KEY, title text, body text);
		INSERT INTO notes (id, body) VALUES (1, 'The invoice is due'), (2, 'Lunch at one'), (3, 'Call the plumber')`, notesDeclared)
}

// openBackfilledNotes goes on as the package's example does.
func openBackfilledNotes() (*engine.Engine, engine.Config) {
	eng, cfg := openNotes()
	hosttest.OrExit("", migrator(eng).Expand(context.Background(), 41))
	hosttest.OrExit(migrator(eng).Backfill(context.Background(), "snapshot-2025-03-01"))
	return eng, cfg
}

func migrator(eng *engine.Engine) *migrate.Migrator {
	return hosttest.OrExit(migrate.New(eng, migrate.Options{}))
}
