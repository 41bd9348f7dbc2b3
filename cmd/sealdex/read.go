package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/tool/importer"
)

func init() { register(groupRecords, getCommand, exportCommand) }

func getCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "get ID",
		Short: "Show one record",
		Long:  "Show one record. With --json, print all of it, data and embedding too, as export does.",
		Args:  needs("the ID of one record", 1, 1),
		RunE: a.withEngine(func(ctx context.Context, eng *engine.Engine, args []string) error {
			rec, err := a.reader(eng).Index(a.namespace, a.corpus).Get(ctx, args[0])
			switch {
			case errors.Is(err, engine.ErrNotFound):
				a.noteIfAbsent(ctx, eng, a.index())
				return fmt.Errorf("%w: %s has no record with that ID; check the ID, -n and -c", engine.ErrNotFound, describe(a.index()))
			case err != nil:
				return err
			case a.json:
				return a.printJSON(importer.Export(importer.Target(a.index()), rec))
			}
			fmt.Fprintln(a.stdout, a.painter().heading(rec))
			a.printf("%s\n", strings.TrimSuffix(strings.ReplaceAll(rec.Text, "\r\n", "\n"), "\n"))
			return nil
		}),
	}
	a.jsonFlag(cmd)
	return cmd
}

func exportCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Print every record, decrypted, as JSON Lines",
		Long: `Print every record as a line of JSON that import reads back unchanged. -n and -c narrow it
to a namespace or a corpus. What it prints is not encrypted: for a sealed copy, use backup.`,
		Example: "  sealdex export --config old.toml | sealdex import --config new.toml",
		Args:    cobra.NoArgs,
		RunE: a.withEngine(func(ctx context.Context, eng *engine.Engine, _ []string) error {
			names, err := a.indexes(ctx, eng)
			if err != nil {
				return err
			}
			out := bufio.NewWriterSize(a.stdout, 64<<10)
			var faults []error
			for _, name := range names {
				corrupt, err := exportIndex(ctx, out, a.reader(eng), name)
				faults = append(faults, corruptRecords(name, corrupt))
				if a.stdout.err != nil {
					break
				}
				faults = append(faults, a.unlessErased(name, err))
				if err != nil && !sparesOthers(err) {
					break
				}
			}
			_ = out.Flush() // output keeps the error
			return errors.Join(faults...)
		}),
	}
	a.jsonFlag(cmd)
	cmd.Flag("json").Hidden = true // it always does
	return cmd
}

// sparesOthers reports whether the next index may well be read after one has failed with err.
func sparesOthers(err error) bool {
	return errors.Is(err, engine.ErrCorrupt) || errors.Is(err, engine.ErrRecoveryRequired) || base.OfOneTenant(err)
}

// exportIndex goes on past the records that do not open, and returns their IDs.
func exportIndex(ctx context.Context, out *bufio.Writer, from *engine.View, name engine.IndexName) (corrupt []string, _ error) {
	for rec, err := range from.Index(name.Namespace, name.Corpus).All(ctx) {
		if err == nil {
			err = writeJSON(out, importer.Export(importer.Target(name), rec))
		} else if rec.ID != "" {
			corrupt, err = append(corrupt, rec.ID), nil
		}
		if err != nil {
			return corrupt, err
		}
	}
	return corrupt, nil
}
