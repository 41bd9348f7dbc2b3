package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/spf13/cobra"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/migrate"
)

func keysReencrypt(a *app) *cobra.Command {
	var o migrate.ReencryptOptions
	cmd := &cobra.Command{
		Use:   "reencrypt",
		Short: "Move what is sealed under retired data keys to active ones",
		Long: `Reencrypt reseals records, segments and the declared columns of the host's tables.
It is safe beside writers, and resumes where it was stopped. Rotate first, and wait
a minute for running replicas to follow. With declared columns, run it as their tables' owner.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if o.Limit < 0 || o.RowsPerSecond < 0 {
				return usagef("--limit and --rate cannot be negative; leave them out for none")
			}
			return a.withEngine(func(ctx context.Context, eng *engine.Engine, _ []string) error { return a.reencrypt(ctx, eng, o) })(cmd, nil)
		},
	}
	cmd.Flags().IntVar(&o.Limit, "limit", 0, "stop after the batch that brings records examined and column values resealed to `N`; the next run goes on")
	cmd.Flags().IntVar(&o.RowsPerSecond, "rate", 0, "examine at most `N` rows a second")
	return cmd
}

func (a *app) reencrypt(ctx context.Context, eng *engine.Engine, o migrate.ReencryptOptions) error {
	meter, operator := &meter{app: a}, a.operator()
	o.Actor, o.Route = operator.Actor, operator.Route
	o.OnStep, o.OnColumns = meter.step, meter.rows
	o.OnRecords = func(r engine.Reencryption) { meter.show("Re-encrypting records", int64(r.Examined), -1) }
	done, err := migrate.ReencryptAll(ctx, eng, o)
	meter.finish()
	if err != nil && done.Columns.Bad+done.Columns.Locked == 0 && len(done.Corrupt) == 0 {
		return needsOwner(err)
	}
	return errors.Join(a.printReencryption(done), err)
}

// needsOwner corrects the advice in a refusal, since the running role's grants allow no write to the
// host's tables. A refusal by row-level security has its own advice, and stays as it is.
func needsOwner(err error) error {
	refused, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || refused.Code != "42501" || strings.Contains(refused.Message, "row-level security") {
		return err
	}
	return fmt.Errorf("%w: Postgres: %w; run this as the role that owns the engine's schema and the declared tables", engine.ErrDenied, refused)
}

func (a *app) printReencryption(done migrate.Reencryption) error {
	if a.json {
		return a.printJSON(done)
	}
	a.printf("Resealed %d of %s, and rewrote %s.\n", done.Resealed, plural(done.Examined, "record"), plural(done.Indexes, "index"))
	for _, at := range done.Corrupt {
		a.printf("Does not open: record %q of %s\n", at.ID, describe(at.Index))
	}
	a.printReport("resealed", done.Columns)
	if !done.Done {
		a.printf("There is more to do; run it again.\n")
	}
	return nil
}
