package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/sealdex/sealdex/engine"
)

func keysExport(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "export FILE",
		Short: "Write the wrapped keys, to merge after a restore",
		Long: `Export writes every wrapped key to a new file, or with - to standard output. Run it before you
restore an older backup, and merge it afterwards, so that envelopes in queues and buckets still
open. The file is as sealed as a backup, and needs today's KEK.`,
		Args: needs("a file to write the keys to, or - for standard output", 1, 1),
		RunE: a.withKeys(func(ctx context.Context, keys *engine.Keys, args []string) error {
			return a.writeKeys(ctx, args[0], keys.Export)
		}),
	}
}

func tenantBackup(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Write a sealed copy of every tenant's keys",
		Long: `Backup writes the tenants' keys to a new file, or with - to standard output. The file needs the
instance's KEK. No erasure reaches it, so keep it only for as long as backup_retention under
[tenants] says.`,
		Args: needs("a file to write the keys to, or - for standard output", 1, 1),
		RunE: a.withKeys(func(ctx context.Context, keys *engine.Keys, args []string) error {
			return a.writeKeys(ctx, args[0], keys.BackupTenants)
		}),
	}
}

func (a *app) writeKeys(ctx context.Context, path string, export func(context.Context, io.Writer) (engine.KeyCounts, error)) error {
	var counts engine.KeyCounts
	write := func(w io.Writer) (err error) {
		counts, err = export(ctx, w)
		return err
	}
	if path == "-" {
		if err := write(a.stdout); !errors.Is(err, errOutputClosed) {
			return err
		}
		return errors.New("the pipe closed before the keys were whole; discard the file and write it again")
	}
	switch err := createFile(path, 0o600, write); {
	case errors.Is(err, fs.ErrExist):
		return fmt.Errorf("%w: %s is in the way, and nothing is replaced; choose another name", engine.ErrAlreadyExists, path)
	case err != nil:
		return err
	}
	return a.printKeyCounts("Wrote %s", "the", counts, nil)
}

func keysMerge(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "merge FILE",
		Short: "Add the keys that a restore has removed",
		Long: `Merge adds the keys that "sealdex keys export" wrote and the store lacks, and then rotates. The
custody list must hold the KEK that was current at the export. It never brings back an erased tenant.`,
		Args: needs("the file of keys, or - for standard input", 1, 1),
		RunE: a.withKeys(func(ctx context.Context, keys *engine.Keys, args []string) error {
			return a.mergeKeys(args[0], func(r io.Reader) (engine.KeyCounts, error) { return keys.Merge(ctx, r) })
		}),
	}
}

func tenantRestore(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "restore FILE",
		Short: "Fill the tenants' key store from a backup",
		Long: `Restore adds what "sealdex tenant backup" wrote to the configured key store, which may be empty.
It removes no root, and never brings back a tenant that the content's store knows to be erased.`,
		Args: needs("the file of keys, or - for standard input", 1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg, err := a.load(cmd.Context())
			if err != nil {
				return err
			}
			err = a.mergeKeys(args[0], func(r io.Reader) (engine.KeyCounts, error) { return engine.RestoreTenants(cmd.Context(), cfg, r) })
			if err == nil {
				a.notef("Run `sealdex verify`, which names any tenant whose keys are newer than this backup.\n")
			}
			return err
		},
	}
}

func (a *app) mergeKeys(path string, merge func(io.Reader) (engine.KeyCounts, error)) error {
	file, err := a.input(path)
	if err != nil {
		return err
	}
	defer file.Close()
	counts, err := merge(file)
	if err != nil && counts == (engine.KeyCounts{}) {
		return err
	}
	return a.printKeyCounts("Added %s", "any missing", counts, err)
}

func (a *app) printKeyCounts(did, which string, counts engine.KeyCounts, err error) error {
	if a.json {
		return cmp.Or(err, a.printJSON(counts))
	}
	a.printf(did, plural(counts.Keys, "data key"))
	if counts.Tenants > 0 {
		a.printf(", and %s roots of %s", which, plural(counts.Tenants, "tenant"))
	}
	a.printf(".\n")
	return err
}
