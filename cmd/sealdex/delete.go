package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
)

func init() { register(groupRecords, deleteCommand, purgeCommand, dropCommand) }

const erasure = `

They leave every search at once, and the index and an embedded store's files before the command ends.`

// erase follows a deletion, since no engine will be running to do it later. The deletion stands
// whatever becomes of this, so a disk that is too full for it is no failure.
func (a *app) erase(ctx context.Context, expunge func(context.Context) error) error {
	err := expunge(ctx)
	if errors.Is(err, syscall.ENOSPC) {
		a.notef("The disk is too full to rewrite the index, which keeps their sealed words for now; make room, and run `sealdex compact`.\n")
		return nil
	}
	return err
}

// eraseOverdue makes erase_after hold for whatever other programs, or the host's SQL, have deleted.
// It is no part of the command's own work, so its failure is only a note.
func (a *app) eraseOverdue(ctx context.Context, eng *engine.Engine) {
	err := eng.ExpungeOverdue(ctx)
	if errors.Is(err, engine.ErrUnavailable) || errors.Is(err, engine.ErrCorrupt) {
		a.notef("Deleted records that are overdue could not be erased: %s\n", oneLine(err.Error()))
	}
}

func deleteCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "delete ID...",
		Short: "Delete records by ID",
		Long:  "Delete records by ID. An ID that no record has is reported, and is no failure." + erasure,
		Args:  needs("the ID of a record", 1, 0),
		RunE: a.withEngine(func(ctx context.Context, eng *engine.Engine, ids []string) error {
			ids = slices.Compact(slices.Sorted(slices.Values(ids)))
			ix := a.reader(eng).Index(a.namespace, a.corpus)
			missing, err := absent(ctx, ix, ids)
			if err != nil {
				return err
			}
			if err := ix.Delete(ctx, ids...); err != nil {
				return err
			}
			a.printf("Deleted %s.\n", plural(len(ids)-len(missing), "record"))
			if len(missing) == len(ids) && a.noteIfAbsent(ctx, eng, a.index()) {
				return nil
			}
			if len(missing) > 0 {
				a.notef("Not found in %s: %s\n", describe(a.index()), listIDs(missing))
			}
			return a.erase(ctx, ix.Expunge)
		}),
	}
}

// absent returns the IDs that no record has, sound or corrupt. It opens none.
func absent(ctx context.Context, ix *engine.Index, ids []string) (missing []string, _ error) {
	status, err := ix.Status(ctx)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		n, err := ix.Count(ctx, search.IDs(id))
		if err != nil {
			return nil, err
		}
		if n == 0 && !slices.Contains(status.Corrupt, id) {
			missing = append(missing, id)
		}
	}
	return missing, nil
}

func purgeCommand(a *app) *cobra.Command {
	var before timeFlag
	var all, dryRun bool
	cmd := &cobra.Command{
		Use:   "purge --before TIME",
		Short: "Delete the records that are older than a time",
		Long:  "Delete the records of one index, or with --all of every index, that are older than a time." + erasure,
		Example: `  sealdex purge --before 2024-01-01 --dry-run
  sealdex purge --before 90d --all`,
		Args: cobra.NoArgs,
		RunE: a.withEngine(func(ctx context.Context, eng *engine.Engine, _ []string) (err error) {
			names := []engine.IndexName{a.index()}
			if all {
				if names, err = a.indexes(ctx, eng); err != nil {
					return err
				}
				names = a.withoutTracked(names)
			}
			var faults []error
			total := 0
			for _, name := range names {
				ix := a.reader(eng).Index(name.Namespace, name.Corpus)
				verb, n := "Purged", 0
				if dryRun {
					verb = "Would purge"
					n, err = ix.Count(ctx, search.Until(before.Time))
				} else {
					n, err = ix.Purge(ctx, before.Time)
				}
				total += n
				if err == nil || n > 0 {
					a.printf("%s %s from %s.\n", verb, plural(n, "record"), describe(name))
				}
				if all {
					faults = append(faults, a.unlessErased(name, err))
				} else {
					faults = append(faults, inIndex(name, err))
				}
				if ctx.Err() != nil {
					break
				}
			}
			switch {
			case total == 0 && !all:
				a.noteIfAbsent(ctx, eng, a.index())
			case total == 0 || dryRun:
			case all:
				faults = append(faults, a.erase(ctx, eng.Expunge))
			default:
				faults = append(faults, a.erase(ctx, eng.Index(a.namespace, a.corpus).Expunge))
			}
			return errors.Join(faults...)
		}),
	}
	cmd.Flags().Var(&before, "before", "delete what is older than this `TIME`: a date, a time, or days ago such as 90d")
	cmd.Flags().BoolVar(&all, "all", false, "purge every index, or all that -n or -c selects")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "count the records, and delete none")
	cobra.CheckErr(cmd.MarkFlagRequired("before"))
	return cmd
}

// withoutTracked leaves out the indexes whose records are rows of the host's tables.
func (a *app) withoutTracked(names []engine.IndexName) []engine.IndexName {
	for table, declared := range a.config.Schema.Tables {
		before := len(names)
		names = slices.DeleteFunc(names, func(name engine.IndexName) bool {
			return declared.Index != nil && declared.Index.Corpus == name.Corpus
		})
		if len(names) < before {
			a.notef("Left the tracked table %s alone; delete its rows with SQL.\n", oneLine(table))
		}
	}
	return names
}

func dropCommand(a *app) *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:     "drop",
		Short:   "Delete every record of one index",
		Long:    "Delete every record of the index that -n and -c name." + erasure,
		Example: "  sealdex drop -n agent-7 -c memory --yes",
		Args:    cobra.NoArgs,
		RunE: a.withEngine(func(ctx context.Context, eng *engine.Engine, _ []string) error {
			names, err := eng.Indexes(ctx)
			if err != nil {
				return err
			}
			if !slices.Contains(names, a.index()) {
				if err := errIfErased(ctx, eng, a.namespace); err != nil {
					return err
				}
				a.printf("There is nothing in %s.\n", describe(a.index()))
				a.noteIfAbsent(ctx, eng, a.index())
				return nil
			}
			if !yes {
				warning := fmt.Sprintf("This deletes every record of %s, for good.", describe(a.index()))
				if err := a.confirm(ctx, warning, a.namespace, "--yes"); err != nil {
					return err
				}
			}
			if err := a.reader(eng).Index(a.namespace, a.corpus).Drop(ctx); err != nil {
				return err
			}
			a.printf("Dropped %s.\n", describe(a.index()))
			return a.erase(ctx, eng.Index(a.namespace, a.corpus).Expunge)
		}),
	}
	cmd.Flags().BoolVar(&yes, "yes", false, "do not ask")
	return cmd
}
