package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/migrate"
)

func keysReencrypt(a *app) *cobra.Command {
	var o engine.ReencryptOptions
	cmd := &cobra.Command{
		Use:   "reencrypt",
		Short: "Move what is sealed under retired data keys to active ones",
		Long: `Reencrypt reseals records, segments and the declared columns of the host's tables.
It is safe beside writers, and resumes where it was stopped. Rotate first, and wait
a minute for running replicas to follow.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if o.Limit < 0 || o.RowsPerSecond < 0 {
				return usagef("--limit and --rate cannot be negative; leave them out for none")
			}
			ctx := cmd.Context()
			cfg, err := a.load(ctx)
			if err != nil {
				return err
			}
			hasTables := cfg.PostgresURL != "" && len(cfg.Schema.Tables) > 0
			return a.open(ctx, cfg, func(eng *engine.Engine) error { return a.reencrypt(ctx, eng, o, hasTables) })
		},
	}
	cmd.Flags().IntVar(&o.Limit, "limit", 0, "stop after the batch that brings records examined and column values resealed to `N`; the next run goes on")
	cmd.Flags().IntVar(&o.RowsPerSecond, "rate", 0, "examine at most `N` rows a second")
	return cmd
}

// reencrypt does the columns first. Finished ones cost nothing of a limit, whereas finished records
// are examined again, and would leave none of it for the columns.
func (a *app) reencrypt(ctx context.Context, eng *engine.Engine, o engine.ReencryptOptions, hasTables bool) error {
	var columns migrate.Report
	var badRows error
	if hasTables {
		columns, badRows = a.reencryptColumns(ctx, eng, o)
		if errors.Is(badRows, errLimitReached) {
			return a.printReencryption(engine.Reencryption{}, columns)
		}
		if badRows != nil && columns.Bad == 0 {
			return badRows
		}
	}
	if o.Limit > 0 {
		o.Limit = max(1, o.Limit-total(columns.Values))
	}
	bar := a.progress("Re-encrypting records", -1)
	o.Progress = func(r engine.Reencryption) { _ = bar.Set(r.Examined) }
	done, err := a.manager(eng).Keys().Reencrypt(ctx, o)
	_ = bar.Finish()
	if err != nil && len(done.Corrupt) == 0 {
		return errors.Join(badRows, err)
	}
	return errors.Join(a.printReencryption(done, columns), badRows, err)
}

var errLimitReached = errors.New("the limit was reached")

// reencryptColumns stops after the batch that reaches the limit, whose place is stored by then.
func (a *app) reencryptColumns(ctx context.Context, eng *engine.Engine, bounds engine.ReencryptOptions) (migrate.Report, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	o := migrate.Options{RowsPerSecond: bounds.RowsPerSecond}
	defer a.meter(&o).finish()
	if bounds.Limit > 0 {
		show, byTable := o.Progress, map[string]int64{}
		o.Workers, o.BatchRows = 1, min(bounds.Limit, 1000)
		o.Progress = func(p migrate.Progress) {
			show(p)
			if byTable[p.Table] = int64(total(p.Values)); total(byTable) >= bounds.Limit {
				stop(errLimitReached)
			}
		}
	}
	migrator, err := migrate.New(eng, o)
	if err != nil {
		return migrate.Report{}, err
	}
	report, err := migrator.Reencrypt(ctx)
	return report, cmp.Or(context.Cause(ctx), err)
}

func total(counts map[string]int64) (sum int) {
	for _, n := range counts {
		sum += int(n)
	}
	return sum
}

func (a *app) printReencryption(done engine.Reencryption, columns migrate.Report) error {
	done.Done = done.Done && columns.Remaining == 0
	if a.json {
		return a.printJSON(struct {
			engine.Reencryption
			Columns migrate.Report `json:"columns,omitzero"`
		}{done, columns})
	}
	a.printf("Resealed %d of %s, and rewrote %s.\n", done.Resealed, plural(done.Examined, "record"), plural(done.Indexes, "index"))
	for _, at := range done.Corrupt {
		a.printf("Does not open: record %q of %s\n", at.ID, describe(at.Index))
	}
	a.printReport("resealed", columns)
	if !done.Done {
		a.printf("There is more to do; run it again.\n")
	}
	return nil
}
