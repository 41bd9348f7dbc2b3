package migrate_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/config"
	"github.com/sealdex/sealdex/migrate"
)

// A job that runs the backfill, at a rate that the database can bear.
func ExampleMigrator_Backfill() {
	ctx := context.Background()
	cfg, err := config.Load(ctx, "sealdex.toml", custody.Mux{"env": env.Open})
	if err != nil {
		log.Fatal(err)
	}
	eng, err := engine.Open(ctx, cfg)
	if err != nil {
		log.Fatal(err)
	}
	defer eng.Close()

	m, err := migrate.New(eng, migrate.Options{
		RowsPerSecond: 5000,
		Progress:      func(p migrate.Progress) { log.Printf("%s: %d of about %d", p.Table, p.Examined, p.Total) },
	})
	if err != nil {
		log.Fatal(err)
	}
	report, err := m.Backfill(ctx, "snapshot-2025-03-01")
	for _, row := range report.BadRows {
		log.Printf("%s, row %s: %s", row.Table, row.Key, row.Reason)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// A check for CI, which fails when a column is added and not declared.
func ExampleCover() {
	ctx := context.Background()
	cfg, err := config.Load(ctx, "sealdex.toml", custody.Mux{"env": env.Open})
	if err != nil {
		log.Fatal(err)
	}
	coverage, err := migrate.Cover(ctx, cfg)
	if err == nil {
		err = coverage.Err()
	}
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(coverage.Statement())
}

func ExampleScanner_Stream() {
	ctx := context.Background()
	scanner, err := migrate.NewScanner(ctx, "quixotrelling", nil)
	if err != nil {
		log.Fatal(err)
	}
	const logged = "request accepted\nbody=eyJ0ZXh0IjoicXVpeG90cmVsbGluZyJ9\n"
	findings, err := scanner.Stream(ctx, "server.log", strings.NewReader(logged))
	if err != nil {
		log.Fatal(err)
	}
	for _, f := range findings {
		fmt.Printf("%s, %s: %s\n", f.Place, f.First, f.Form)
	}
	// Output: server.log, line 2: text in base64
}
