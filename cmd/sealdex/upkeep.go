package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/sealdex/sealdex/engine"
)

func init() { register(groupOperate, compactCommand, reindexCommand) }

func compactCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "compact",
		Short: "Merge segments, and remove what is left of deleted records",
		Long: `Merge the segments of every index, or of those that -n and -c select, so that none keeps a
deleted record's words. Then rewrite an embedded store's files, so that they keep no deleted
record either.`,
		Args: cobra.NoArgs,
		RunE: a.withEngine(func(ctx context.Context, eng *engine.Engine, _ []string) error {
			return errors.Join(a.maintain(ctx, eng, "Compacted", (*engine.Index).Compact), eng.Vacuum(ctx))
		}),
	}
}

func reindexCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "reindex",
		Short: "Build indexes again from their records",
		Long: `Discard the segments of every index, or of those that -n and -c select, and build them again
from the records. This mends the drift and the corrupt segments that verify finds.`,
		Args: cobra.NoArgs,
		RunE: a.withEngine(func(ctx context.Context, eng *engine.Engine, _ []string) error {
			return a.maintain(ctx, eng, "Rebuilt", (*engine.Index).Reindex)
		}),
	}
}

// maintain does work on each selected index. One that fails does not stop the rest.
func (a *app) maintain(ctx context.Context, eng *engine.Engine, done string, work func(*engine.Index, context.Context) error) error {
	names, err := a.indexes(ctx, eng)
	if err != nil {
		return err
	}
	var faults []error
	for _, name := range names {
		ix := eng.Index(name.Namespace, name.Corpus)
		var status engine.IndexStatus
		err = work(ix, ctx)
		if err == nil {
			status, err = ix.Status(ctx)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		faults = append(faults, a.unlessErased(name, err), corruptRecords(name, status.Corrupt))
		if err == nil {
			a.printf("%s %s: %s in %s.\n", done, describe(name), plural(status.Records, "record"), plural(status.Segments, "segment"))
		}
	}
	return errors.Join(faults...)
}
