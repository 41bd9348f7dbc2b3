package main

import (
	"cmp"
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/migrate"
)

func init() { register(groupMigration, migrateCommand, coverageCommand, scanCommand) }

func migrateCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "migrate",
		Short: "Convert plaintext columns to envelopes while the host runs",
		Long: `Migrate converts the tables that the configuration declares. "run" does the stages in turn:
all at once with --offline, or else up to the next deploy. One by one, they are:

  plan
  expand --release N
      deploy release N, which reads either column and writes plaintext
  backfill --recovery-point BACKUP
      deploy release N+1, which writes envelopes
  backfill
  verify
  enforce --release N+1
  scrub
      deploy release N+2, which names no plaintext column
  drop --release N+2
  rewrite

Each may be stopped and run again, and with --sql prints its SQL and changes nothing.
"status" says what comes next. docs/migration.md is the runbook.`,
	}
	cmd.AddCommand(migrateRun(a), migratePlan(a), migrateStatus(a), migrateCanRun(a), migrateExpand(a), migrateBackfill(a), migrateVerify(a),
		migrateEnforce(a), migrateScrub(a), migrateDrop(a), migrateRewrite(a), migrateRevert(a))
	return cmd
}

// migration is what the stages' commands share.
type migration struct {
	*app
	*cobra.Command
	stage   migrate.Stage
	options migrate.Options
	release int64
	showSQL bool
	meter   *meter
}

func (a *app) migration(name, short string) *migration {
	m := &migration{app: a, Command: &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs}, stage: migrate.Stage(name), meter: &meter{app: a}}
	m.options.OnStep, m.options.Progress = m.meter.step, m.meter.rows
	m.Flags().StringArrayVar(&m.options.Tables, "table", nil, "only the table declared as `NAME`; may be repeated")
	a.jsonFlag(m.Command)
	return m
}

func (m *migration) withBatches() *migration {
	m.Flags().IntVar(&m.options.RowsPerSecond, "rate", 0, "do at most `N` rows a second")
	m.Flags().IntVar(&m.options.BatchRows, "batch", 0, "put at most `N` rows in a transaction (default 1000)")
	m.Flags().IntVar(&m.options.Workers, "workers", 0, "run `N` batches at once (default 2)")
	return m
}

func (m *migration) withLocks() *migration {
	m.Flags().DurationVar(&m.options.LockTimeout, "lock-timeout", 0, "wait at most this `TIME` for a lock, and then try again (default 250ms)")
	m.Flags().DurationVar(&m.options.GiveUpAfter, "give-up-after", 0, "stop trying for a lock after this `TIME` (default 1m)")
	return m
}

func (m *migration) withEscrow() *migration {
	m.Flags().BoolVar(&m.options.KEKKeptElsewhere, "kek-kept-elsewhere", false, "an environment KEK has a safe copy, though no escrow is recorded")
	return m
}

func (m *migration) withRelease(which string) *migration {
	m.Flags().Int64Var(&m.release, "release", 0, "the `NUMBER` of the host's first release that "+which)
	return m
}

func (m *migration) with(work func(context.Context, *migrate.Migrator) error) *cobra.Command {
	m.RunE = m.withEngine(func(ctx context.Context, eng *engine.Engine, _ []string) error {
		m.options.Actor = m.operator().Actor
		migrator, err := migrate.New(eng, m.options)
		if err != nil {
			return err
		}
		return work(ctx, migrator)
	})
	return m.Command
}

// runs makes the command run a stage. done says what the stage does to values.
func (m *migration) runs(done string, stage func(context.Context, *migrate.Migrator) (migrate.Report, error)) *cobra.Command {
	m.withLocks().Flags().BoolVar(&m.showSQL, "sql", false, "print the SQL, and change nothing")
	if m.options.OnPlan == nil {
		m.options.OnPlan = m.noteWarnings
	}
	return m.with(func(ctx context.Context, migrator *migrate.Migrator) error {
		if m.showSQL {
			return m.printPlan(ctx, migrator, m.stage)
		}
		if m.Flag("release") != nil && m.release < 1 {
			return usagef("give --release, a number from 1 up")
		}
		report, err := stage(ctx, migrator)
		m.meter.finish()
		if err != nil && report.Bad+report.Locked == 0 && report.Indexes == nil {
			return err
		}
		if m.json {
			return cmp.Or(err, m.printJSON(report))
		}
		m.printReport(done, report)
		if err == nil {
			m.printf("Done: %s.\n", m.stage)
		}
		return err
	})
}

// confirms makes the stage say what it will block, and wait for a yes.
func (m *migration) confirms(warning string) *migration {
	yes := m.Flags().Bool("yes", false, "go ahead without asking")
	m.options.OnPlan = func(plan migrate.Plan) error {
		_ = m.noteWarnings(plan)
		if *yes || len(plan.Steps) == 0 {
			return nil
		}
		for _, step := range plan.Steps {
			m.notef("%s\n", describeStep(step, "\n    "))
		}
		return m.confirm(m.Context(), warning, "yes", "--yes")
	}
	return m
}

func migratePlan(a *app) *cobra.Command {
	m := a.migration("plan", "Show the steps that remain, their locks, and what stands in their way")
	m.Flags().BoolVar(&m.showSQL, "sql", false, "print each step's SQL")
	return m.with(func(ctx context.Context, migrator *migrate.Migrator) error { return m.printPlan(ctx, migrator) })
}

func migrateStatus(a *app) *cobra.Command {
	return a.migration("status", "Show each table's stage, and what plaintext remains").with(func(ctx context.Context, migrator *migrate.Migrator) error {
		status, err := migrator.Status(ctx)
		if err != nil {
			return err
		}
		return a.printMigrationStatus(status)
	})
}

func migrateCanRun(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "can-run RELEASE",
		Short: "Fail unless that release of the host may be deployed",
		Long:  "Can-run is the deploy gate for releases that predate Sealdex. It needs no KEK.",
		Args:  needs("one release number", 1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			release, err := strconv.ParseInt(args[0], 10, 64)
			if err != nil {
				return usagef("a release is a whole number, such as 42")
			}
			cfg, err := a.load(cmd.Context())
			if err == nil {
				err = migrate.CanRun(cmd.Context(), cfg, release)
			}
			if err == nil {
				a.printf("Release %d can run.\n", release)
			}
			return err
		},
	}
}

func migrateExpand(a *app) *cobra.Command {
	m := a.migration("expand", "Add the envelope columns").withRelease("reads either column")
	return m.runs("", func(ctx context.Context, migrator *migrate.Migrator) (migrate.Report, error) {
		return migrate.Report{}, migrator.Expand(ctx, m.release)
	})
}

func migrateBackfill(a *app) *cobra.Command {
	m := a.migration("backfill", "Seal the existing values").withBatches()
	point := m.Flags().String("recovery-point", "", "the `NAME` of a tested backup; needed the first time")
	return m.runs("sealed", func(ctx context.Context, migrator *migrate.Migrator) (migrate.Report, error) {
		return migrator.Backfill(ctx, *point)
	})
}

func migrateVerify(a *app) *cobra.Command {
	m := a.migration("verify", "Open and compare every envelope, build the indexes, and compare searches").withBatches()
	queries := m.Flags().StringArray("query", nil, "compare searches for these `WORDS` rather than for words from the rows; may be repeated")
	return m.runs("checked", func(ctx context.Context, migrator *migrate.Migrator) (migrate.Report, error) {
		return migrator.Verify(ctx, *queries...)
	})
}

func migrateEnforce(a *app) *cobra.Command {
	m := a.migration("enforce", "Check every row again, and refuse plaintext from now on").withBatches().withRelease("writes envelopes")
	return m.runs("checked", func(ctx context.Context, migrator *migrate.Migrator) (migrate.Report, error) {
		return migrator.Enforce(ctx, m.release)
	})
}

func migrateScrub(a *app) *cobra.Command {
	m := a.migration("scrub", "Empty the plaintext columns, and drop their indexes and copies").withBatches().withEscrow()
	return m.runs("scrubbed", func(ctx context.Context, migrator *migrate.Migrator) (migrate.Report, error) {
		report, err := migrator.Scrub(ctx)
		a.noteResidue(err)
		return report, err
	})
}

func migrateDrop(a *app) *cobra.Command {
	m := a.migration("drop", "Drop the plaintext columns").withRelease("names no plaintext column").withEscrow()
	return m.runs("", func(ctx context.Context, migrator *migrate.Migrator) (migrate.Report, error) {
		err := migrator.Drop(ctx, m.release)
		a.noteResidue(err)
		return migrate.Report{}, err
	})
}

func (a *app) noteResidue(failure error) {
	if failure == nil {
		a.notef("The old bytes stay in the table, TOAST and statistics files until `sealdex migrate rewrite` has run.\n")
	}
}

func migrateRewrite(a *app) *cobra.Command {
	m := a.migration("rewrite", "Erase the old plaintext from the database's files; blocks each table meanwhile")
	m.confirms("Each table can be neither read nor written while it is rewritten.")
	return m.runs("", func(ctx context.Context, migrator *migrate.Migrator) (migrate.Report, error) {
		return migrate.Report{}, migrator.Rewrite(ctx)
	})
}

func migrateRevert(a *app) *cobra.Command {
	m := a.migration("revert", "Turn envelopes back into plaintext").withBatches()
	m.confirms("This leaves the content readable by anyone who can read the database.")
	finish := m.Flags().Bool("finish", false, "drop the envelope columns, once no release names them")
	m.PreRun = func(*cobra.Command, []string) {
		if *finish {
			m.stage = migrate.FinishRevert
		}
	}
	return m.runs("opened", func(ctx context.Context, migrator *migrate.Migrator) (migrate.Report, error) {
		if *finish {
			return migrate.Report{}, migrator.FinishRevert(ctx)
		}
		return migrator.Revert(ctx)
	})
}
