package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sealdex/sealdex/migrate"
)

func migrateRun(a *app) *cobra.Command {
	var o migrate.RunOptions
	m := a.migration("run", "Run the stages in turn: all of them offline, or else up to the next deploy").withBatches().withLocks().withEscrow()
	m.Long = `Run converts the declared tables from wherever they stand. Stop it and run it again at will.
It changes nothing while the plan has a blocker.

With --offline, for a stopped service or a copy of its database, it does every stage. The
service must come back reading and writing only envelopes.

Without it, the service keeps running. Run goes as far as is safe, and says which deploy it
waits for and what to run then.`
	m.Example = "  sealdex migrate run --offline --recovery-point nightly-0301 --yes"
	flags := m.Flags()
	flags.BoolVar(&o.Offline, "offline", false, "nothing else uses the tables, so do every stage now")
	flags.StringVar(&o.RecoveryPoint, "recovery-point", "", "the `NAME` of a tested backup; needed once")
	flags.Int64Var(&o.Release, "release", 0, "the `NUMBER` of the host's first release that reads either column (default: the next); offline, of the one that comes back")
	flags.Int64Var(&o.SealingRelease, "sealing-release", 0, "release `NUMBER` writes envelopes, and no older process is left")
	flags.Int64Var(&o.FinalRelease, "final-release", 0, "release `NUMBER` names no plaintext column, and no older process is left")
	m.confirms("This removes the plaintext columns, and blocks each table while it is rewritten.")
	confirm := m.options.OnPlan
	m.options.OnPlan = func(plan migrate.Plan) error {
		if o.Offline {
			return confirm(plan)
		}
		return m.noteWarnings(plan)
	}
	return m.with(func(ctx context.Context, migrator *migrate.Migrator) error {
		outcome, err := migrator.Run(ctx, o)
		m.meter.finish()
		switch {
		case err != nil && outcome.Stages == nil && outcome.Report.Bad == 0:
			return err
		case m.json:
			return cmp.Or(err, m.printJSON(outcome))
		}
		m.printOutcome(outcome, err == nil)
		return err
	})
}

// nextCommands go on from each place at which run waits.
var nextCommands = map[migrate.Stage]string{
	migrate.Backfill: "run --recovery-point NAME",
	migrate.Enforce:  "run --sealing-release NUMBER",
	migrate.Drop:     "run --final-release NUMBER",
	migrate.Rewrite:  "rewrite",
}

func (m *migration) printOutcome(outcome migrate.Outcome, succeeded bool) {
	for _, stage := range outcome.Stages {
		m.printf("Done: %s.\n", stage)
	}
	switch {
	case !succeeded:
		m.printReport("examined", outcome.Report)
	case outcome.Next == "":
		m.printf("The conversion is complete. `sealdex migrate status` says where older copies of the plaintext may remain.\n")
	default:
		next := nextCommands[outcome.Next]
		for _, table := range m.options.Tables {
			next += fmt.Sprintf(" --table %q", table)
		}
		m.printf("Waiting before %s: %s.\nThen: sealdex migrate %s\n", outcome.Next, outcome.Waiting, next)
	}
}
