package migrate_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/config"
	"github.com/sealdex/sealdex/migrate"
)

// The first stage, for a host whose release 41 reads either column.
func Example() {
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
		OnStep: func(step migrate.Step) { log.Printf("%s: %s", step.Table, step.What) },
	})
	if err != nil {
		log.Fatal(err)
	}
	if err := m.Expand(ctx, 41); err != nil {
		log.Fatal(err)
	}
}

// These stand for what the package's example opens.
var (
	eng      *engine.Engine
	migrator *migrate.Migrator
)

// The SQL of a stage, for the host's own migration tool or for review.
func ExampleMigrator_Plan() {
	plan, err := migrator.Plan(context.Background(), migrate.Expand)
	if err != nil {
		log.Fatal(err)
	}
	if len(plan.Blockers) > 0 {
		log.Fatal(strings.Join(plan.Blockers, "\n"))
	}
	for _, step := range plan.Steps {
		fmt.Printf("-- Lock: %s\n%s\n", step.Lock, step.SQL)
	}
}

// Once release 42 writes envelopes, and no older process is left.
func ExampleMigrator_Enforce() {
	ctx := context.Background()
	if _, err := migrator.Verify(ctx); err != nil {
		log.Fatal(err)
	}
	if _, err := migrator.Enforce(ctx, 42); err != nil {
		log.Fatal(err)
	}
	if _, err := migrator.Scrub(ctx); err != nil {
		log.Fatal(err)
	}
}

func ExampleMigrator_Status() {
	status, err := migrator.Status(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	for _, t := range status.Tables {
		fmt.Printf("%s is %s; next: %s; plaintext remains in: %q\n", t.Table, t.State, t.Next, t.Residue)
	}
}

// After a rotation, the host's columns follow the engine's own records.
func ExampleMigrator_Reencrypt() {
	ctx := context.Background()
	if _, err := eng.Keys().Reencrypt(ctx, engine.ReencryptOptions{}); err != nil {
		log.Fatal(err)
	}
	report, err := migrator.Reencrypt(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Remaining, "rows are still under a retired key")
}

// A gate for the deploy pipeline.
func ExampleCanRun() {
	cfg := engine.Config{Instance: "acme", PostgresURL: os.Getenv("DATABASE_URL")}
	if err := migrate.CanRun(context.Background(), cfg, 41); err != nil {
		log.Fatal(err)
	}
}

// A job that runs the backfill, at a rate that the database can bear.
func ExampleMigrator_Backfill() {
	m, err := migrate.New(eng, migrate.Options{
		RowsPerSecond: 5000,
		Progress:      func(p migrate.Progress) { log.Printf("%s: %d of about %d", p.Table, p.Examined, p.Total) },
	})
	if err != nil {
		log.Fatal(err)
	}
	report, err := m.Backfill(context.Background(), "snapshot-2025-03-01")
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
