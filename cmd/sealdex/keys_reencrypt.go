package main

import (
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
			ctx := cmd.Context()
			cfg, err := a.load(ctx)
			if err != nil {
				return err
			}
			hasTables := cfg.PostgresURL != "" && len(cfg.Schema.Tables) > 0
			return a.open(ctx, cfg, func(eng *engine.Engine) error { return a.reencrypt(ctx, eng, o, hasTables) })
		},
	}
	cmd.Flags().IntVar(&o.Limit, "limit", 0, "stop after examining `N` records; the next run goes on from there")
	cmd.Flags().IntVar(&o.RowsPerSecond, "rate", 0, "examine at most `N` rows a second")
	return cmd
}

func (a *app) reencrypt(ctx context.Context, eng *engine.Engine, o engine.ReencryptOptions, hasTables bool) error {
	bar := a.progress("Re-encrypting records", -1)
	o.Progress = func(r engine.Reencryption) { _ = bar.Set(r.Examined) }
	done, err := a.manager(eng).Keys().Reencrypt(ctx, o)
	_ = bar.Finish()
	if err != nil && len(done.Corrupt) == 0 {
		return err
	}
	var columns migrate.Report
	if done.Done && hasTables {
		var failed error
		columns, failed = a.reencryptColumns(ctx, eng, o.RowsPerSecond)
		if err = errors.Join(err, failed); failed != nil && columns.Bad == 0 {
			return err
		}
	}
	return errors.Join(a.printReencryption(done, columns), err)
}

func (a *app) reencryptColumns(ctx context.Context, eng *engine.Engine, rate int) (migrate.Report, error) {
	o := migrate.Options{RowsPerSecond: rate}
	defer a.meter(&o).finish()
	migrator, err := migrate.New(eng, o)
	if err != nil {
		return migrate.Report{}, err
	}
	return migrator.Reencrypt(ctx)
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
