package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/sealdex/sealdex/engine"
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
		RunE: a.withEngine(func(ctx context.Context, eng *engine.Engine, _ []string) error {
			bar := a.progress("Re-encrypting records", -1)
			o.Progress = func(r engine.Reencryption) { _ = bar.Set(r.Examined) }
			done, err := a.manager(eng).Keys().Reencrypt(ctx, o)
			_ = bar.Finish()
			if err != nil && len(done.Corrupt) == 0 {
				return err
			}
			return errors.Join(a.printReencryption(done), err)
		}),
	}
	cmd.Flags().IntVar(&o.Limit, "limit", 0, "stop after examining `N` records; the next run goes on from there")
	cmd.Flags().IntVar(&o.RowsPerSecond, "rate", 0, "examine at most `N` rows a second")
	return cmd
}

func (a *app) printReencryption(done engine.Reencryption) error {
	if a.json {
		return a.printJSON(done)
	}
	a.printf("Resealed %d of %s, and rewrote %s.\n", done.Resealed, plural(done.Examined, "record"), plural(done.Indexes, "index"))
	for _, at := range done.Corrupt {
		a.printf("Does not open: record %q of %s\n", at.ID, describe(at.Index))
	}
	if !done.Done {
		a.printf("There is more to do; run it again.\n")
	}
	return nil
}
