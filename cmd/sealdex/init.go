package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/sealdex/sealdex/engine"
)

func init() { register(groupStart, initCommand) }

type initialiser struct {
	*app
	dir, instance, custody, postgres string
	ifAbsent                         bool
}

func initCommand(a *app) *cobra.Command {
	in := &initialiser{app: a}
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Create an instance, and write its sealdex.toml",
		Long: `Create an instance, and write its configuration file. If that file exists, create the
instance that it describes.

Without --custody, init makes a key-encryption key (KEK) in a file under your user's
configuration folder. Nothing in the instance can be read without its KEK.`,
		Example: `  sealdex init
  sealdex init --instance acme --postgres '${DATABASE_URL}' --custody awskms:///alias/acme`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return in.run(cmd.Context()) },
	}
	flags := cmd.Flags()
	flags.StringVar(&in.dir, "dir", "", "keep the data in this `FOLDER` (default \"data\", beside the configuration)")
	flags.StringVar(&in.postgres, "postgres", "", "keep the data in the Postgres database at this `URL`; needs --custody")
	flags.StringVar(&in.instance, "instance", "", "the instance's `ID`, which can never change (default a random one)")
	flags.StringVar(&in.custody, "custody", "", "the KEK's `URL`: env:NAME, file:PATH, awskms:, gcpkms: or vault:")
	flags.BoolVar(&in.ifAbsent, "if-absent", false, "succeed if this same instance, under this same KEK, exists already")
	cmd.MarkFlagsMutuallyExclusive("dir", "postgres")
	return cmd
}

func (in *initialiser) run(ctx context.Context) error {
	for _, name := range []string{"dir", "postgres", "instance", "custody"} {
		if in.given(name) && in.command.Flag(name).Value.String() == "" {
			return usagef("--%s is empty; if it came from a variable, set that", name)
		}
	}
	if _, err := os.Lstat(in.configPath); errors.Is(err, fs.ErrNotExist) {
		return in.fromFlags(ctx)
	}
	cfg, err := in.load(ctx)
	if err != nil {
		return err
	}
	if err := in.agree(ctx, &cfg); err != nil {
		return err
	}
	return in.create(ctx, cfg)
}

// fromFlags writes the KEK and the configuration before it makes the store. If it is killed
// there is no store without a key, and running init again finishes the work.
func (in *initialiser) fromFlags(ctx context.Context) (err error) {
	if in.postgres != "" && in.custody == "" {
		return usagef("--postgres needs --custody, since every replica must reach the KEK; " +
			"set SEALDEX_KEK to what `sealdex keys generate` prints and add --custody env:SEALDEX_KEK, or name a KMS key")
	}
	var made []string
	defer func() {
		for _, path := range made {
			err = errors.Join(err, os.Remove(path))
		}
	}()
	in.instance = cmp.Or(in.instance, uuid.NewString())
	var kekPath string
	if in.custody == "" {
		if kekPath, err = writeKEK(in.instance, cmp.Or(in.dir, filepath.Join(filepath.Dir(in.configPath), defaultDir))); err != nil {
			return err
		}
		in.custody, made = "file:"+kekPath, append(made, kekPath)
	}
	if err := in.writeConfig(); err != nil {
		return err
	}
	made = append(made, in.configPath)
	cfg, err := in.load(ctx)
	if err != nil {
		return err
	}
	if err = in.create(ctx, cfg); err != nil {
		// Only a store made from these very files, by this init or one beside it, opens under a new KEK.
		another := errors.Is(err, engine.ErrAlreadyExists) && kekPath == ""
		if another || !in.opens(ctx, cfg) {
			return err
		}
	}
	made = nil

	in.printf("Wrote %s.\n", oneLine(in.configPath))
	if kekPath != "" {
		in.printf("\nIts key (KEK) is in %s\n"+
			"If you lose that file, the data is lost for good: nobody can recover it. Copy it somewhere\n"+
			"safe, away from the data and its backups, or run `sealdex escrow --help`.\n", oneLine(kekPath))
	}
	if hasPassword(in.postgres) {
		in.notef("%s holds the database's password. To keep that out of it, write postgres = \"${DATABASE_URL}\".\n", oneLine(in.configPath))
	}
	in.printf("\nNext: sealdex import FILE\n")
	if cfg.Dir == "" {
		in.printf("Or, to seal a table: sealdex coverage --draft --table NAME >> %s\n", oneLine(in.configPath))
	}
	return err
}

// opens reports whether a store was committed despite a failure, so that its files must stay.
func (in *initialiser) opens(ctx context.Context, cfg engine.Config) bool {
	ctx, cancel := afterInterrupt(ctx)
	defer cancel()
	return in.open(ctx, cfg, func(*engine.Engine) error { return nil }) == nil
}

func (in *initialiser) create(ctx context.Context, cfg engine.Config) error {
	eng, err := engine.Create(ctx, cfg)
	switch {
	case err == nil:
		in.printf("Created instance %s in %s.\n", oneLine(cfg.Instance), describeStore(cfg))
		return eng.Close()
	case !in.ifAbsent || !errors.Is(err, engine.ErrAlreadyExists):
		return err
	}
	opened := in.open(ctx, cfg, func(*engine.Engine) error {
		in.printf("Instance %s exists already in %s, under this KEK.\n", oneLine(cfg.Instance), describeStore(cfg))
		return nil
	})
	if errors.Is(opened, engine.ErrNotInitialised) {
		return errors.Join(err, opened) // what was in the way is not an instance that runs
	}
	return opened
}

// agree refuses flags that contradict the configuration file, which init never rewrites.
func (in *initialiser) agree(ctx context.Context, cfg *engine.Config) error {
	differs := func(what string) error {
		return fmt.Errorf("%w: %s names another %s; leave out the flag to use that one, or choose another folder or --config",
			engine.ErrAlreadyExists, in.configPath, what)
	}
	dir, err := filepath.Abs(os.ExpandEnv(in.dir))
	same := func(flag, setting string) bool { return flag == "" || flag == setting || os.ExpandEnv(flag) == setting }
	switch {
	case err != nil:
		return err
	case !same(in.instance, cfg.Instance):
		return differs("instance")
	case !same(in.postgres, cfg.PostgresURL), in.dir != "" && dir != filepath.Clean(cfg.Dir):
		return differs("store")
	case in.custody == "":
		return nil
	}
	given, err := custodians.Open(ctx, os.ExpandEnv(in.custody))
	if err != nil {
		return err
	}
	want, err := given.ID(ctx)
	if err != nil {
		return err
	}
	for _, listed := range cfg.Custody {
		if id, err := listed.ID(ctx); err == nil && id == want {
			cfg.Custody = append(cfg.Custody[:0], given)
			return nil
		}
	}
	return differs("KEK")
}
