package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/migrate"
)

// converted are the tables that began as plaintext, each named for where startConversions leaves it.
var converted = []string{"plain", "halfway", "backfilled", "verified", "enforced", "scrubbed", "dropped", "reverted"}

func migrator(tables ...string) *migrate.Migrator {
	return must(migrate.New(eng, migrate.Options{Tables: tables}))
}

func startConversions() {
	for _, cfg.Release = range []int64{41, 42, 43} {
		check(must(engine.Open(ctx, cfg)).Close())
	}
	cfg.Release = 0
	check(migrator(converted[1:]...).Expand(ctx, 41))
	must(migrator(converted[2:]...).Backfill(ctx, "nightly"))
	must(migrator("reverted").Revert(ctx))
	must(migrator("verified", "enforced", "scrubbed", "dropped").Verify(ctx))
	must(migrator("enforced", "scrubbed", "dropped").Enforce(ctx, 42))
	must(migrator("scrubbed", "dropped").Scrub(ctx))
	check(migrator("dropped").Drop(ctx, 43))

	interrupted, interrupt := context.WithCancel(ctx)
	defer interrupt()
	halfway := must(migrate.New(eng, migrate.Options{Tables: []string{"halfway"}, BatchRows: 10, Workers: 1, Progress: func(p migrate.Progress) {
		if p.Examined >= 20 {
			interrupt()
		}
	}}))
	_, err := halfway.Backfill(interrupted, "nightly")
	var sealed int
	check(pool.QueryRow(ctx, `SELECT count(body_sealed) FROM halfway`).Scan(&sealed))
	if !errors.Is(err, context.Canceled) || sealed == 0 || sealed == 40 {
		check(fmt.Errorf("the backfill was to stop halfway, but sealed %d rows and gave %v", sealed, err))
	}
}
