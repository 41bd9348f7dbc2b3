package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/sealdex/sealdex/engine"
)

func init() { register(groupOperate, backupCommand, restoreCommand) }

func backupCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Write a sealed copy of an embedded store",
		Long: `Write a consistent copy of an embedded store to a new file, or with - to standard output.
The copy is as sealed as the store. To restore it you need the configuration and the KEK, and it
holds neither. An instance in Postgres is backed up with its database.`,
		Example: "  sealdex backup 2024-03-01.backup",
		Args:    needs("a file to write the backup to, or - for standard output", 1, 1),
		RunE: a.withEngine(func(ctx context.Context, eng *engine.Engine, args []string) error {
			if args[0] == "-" {
				return a.backupToOutput(ctx, eng)
			}
			err := createFile(args[0], 0o600, func(w io.Writer) error { return eng.Backup(ctx, w) })
			if errors.Is(err, fs.ErrExist) {
				return fmt.Errorf("%w: %s is in the way, and a backup replaces nothing; choose another name", engine.ErrAlreadyExists, args[0])
			} else if err != nil {
				return err
			}
			a.printf("Wrote %s. Restoring it needs %s and today's KEK; keep the KEK somewhere else.\n", oneLine(args[0]), oneLine(a.configPath))
			if t := a.config.Tenants; t.Dir+t.PostgresURL != "" {
				a.notef("It lacks the tenants' keys, which are kept apart; back those up with `sealdex tenant backup`.\n")
			}
			return nil
		}),
	}
}

func (a *app) backupToOutput(ctx context.Context, eng *engine.Engine) error {
	if isTerminal(a.stdout.to) {
		return usagef("a backup is not text; name a file, or redirect the output")
	}
	err := eng.Backup(ctx, a.stdout)
	if errors.Is(a.stdout.err, errOutputClosed) {
		return errors.New("the pipe closed before the backup was whole; discard it and back up again")
	}
	return err
}

func restoreCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "restore FILE",
		Short: "Make an embedded store from a backup",
		Long: `Make the configured data folder from a backup, read from a file or with - from standard input.
Then rotate the data keys, since a restore rewinds the count of what each has sealed, and verify.

It replaces nothing: if the folder holds a store, move that aside first.`,
		Args: needs("the backup's file, or - for standard input", 1, 1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.restore(cmd.Context(), args[0]) },
	}
}

func (a *app) restore(ctx context.Context, path string) error {
	cfg, err := a.load(ctx)
	switch {
	case errors.Is(err, engine.ErrNotInitialised):
		return fmt.Errorf("%s does not exist; put the instance's configuration there, or name it with --config", a.configPath)
	case err != nil:
		return err
	}
	backup, err := a.input(path)
	if err != nil {
		return err
	}
	defer backup.Close()
	by := a.operator()
	report, err := engine.RestoreAndVerify(ctx, cfg, backup, engine.RestoreOptions{Actor: by.Actor, Route: by.Route})
	if report == nil {
		return err
	}
	a.printf("Restored the store in %s.\nRotated its data keys.\n", oneLine(cfg.Dir))
	return a.printVerification(*report, err)
}
