package migrate_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/migrate"
)

// The first stages, for a host whose release 41 reads either column. Each example has a table of
// three notes, whose column body is declared under seal.
func Example() {
	ctx := context.Background()
	eng, _ := openNotes()
	defer eng.Close()

	m, err := migrate.New(eng, migrate.Options{RowsPerSecond: 5000})
	if err != nil {
		log.Fatal(err)
	}
	if err := m.Expand(ctx, 41); err != nil {
		log.Fatal(err)
	}
	report, err := m.Backfill(ctx, "snapshot-2025-03-01")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Values, report.Remaining)
	// Output: map[notes.body:3] 0
}

// The whole conversion, while the service is stopped.
func ExampleMigrator_Run() {
	eng, _ := openNotes()
	defer eng.Close()

	m, err := migrate.New(eng, migrate.Options{KEKKeptElsewhere: true})
	if err != nil {
		log.Fatal(err)
	}
	outcome, err := m.Run(context.Background(), migrate.RunOptions{Offline: true, RecoveryPoint: "snapshot-2025-03-01"})
	fmt.Println(outcome.Stages, err)
	// Output: [expand backfill verify enforce scrub drop rewrite] <nil>
}

// What a stage would do, for review. Each step has its SQL too.
func ExampleMigrator_Plan() {
	eng, _ := openNotes()
	defer eng.Close()

	plan, err := migrator(eng).Plan(context.Background(), migrate.Backfill)
	if err != nil {
		log.Fatal(err)
	}
	for _, step := range plan.Steps {
		fmt.Printf("%s: %s\nLock: %s\n", step.Table, step.What, step.Lock)
	}
	// Output:
	// notes: seal each plaintext value, and open it again
	// Lock: the rows of one batch at a time
}

// Enforce waits for a release that writes envelopes.
func ExampleMigrator_Enforce() {
	ctx := context.Background()
	eng, cfg := openBackfilledNotes()
	defer eng.Close()

	_, err := migrator(eng).Enforce(ctx, 42)
	fmt.Println("refused:", errors.Is(err, engine.ErrInvalid))

	cfg.Release = 42
	host, err := engine.Open(ctx, cfg)
	if err != nil {
		log.Fatal(err)
	}
	defer host.Close()

	report, err := migrator(eng).Enforce(ctx, 42)
	fmt.Println(report.Values, err)
	// Output:
	// refused: true
	// map[notes.body:3] <nil>
}

func ExampleMigrator_Status() {
	eng, _ := openBackfilledNotes()
	defer eng.Close()

	status, err := migrator(eng).Status(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	for _, t := range status.Tables {
		fmt.Printf("%s is %s; next: %s\n", t.Table, t.State, t.Next)
	}
	// Output: notes is expanded; next: verify
}

// After a rotation, move the host's columns and the engine's records to the new keys.
func ExampleReencryptAll() {
	ctx := context.Background()
	eng, _ := openBackfilledNotes()
	defer eng.Close()

	if err := eng.Keys().Rotate(ctx); err != nil {
		log.Fatal(err)
	}
	done, err := migrate.ReencryptAll(ctx, eng, migrate.ReencryptOptions{})
	fmt.Println(done.Columns.Values, done.Done, err)
	// Output: map[notes.body:3] true <nil>
}

// A gate for the deploy pipeline, which needs no KEK.
func ExampleCanRun() {
	eng, cfg := openBackfilledNotes()
	defer eng.Close()

	gate := engine.Config{Instance: "acme", PostgresURL: cfg.PostgresURL}
	for _, release := range []int64{40, 41} {
		fmt.Println(release, migrate.CanRun(context.Background(), gate, release) == nil)
	}
	// Output:
	// 40 false
	// 41 true
}

// A check for CI, which fails when a column is added and not declared.
func ExampleCover() {
	eng, cfg := openNotes()
	defer eng.Close()

	coverage, err := migrate.Cover(context.Background(), cfg)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(coverage.Untreated, coverage.Err() == nil)
	// Output: [{notes title text}] false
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
