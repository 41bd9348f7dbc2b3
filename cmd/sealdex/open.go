package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/user"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/awskms"
	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/custody/gcpkms"
	"github.com/sealdex/sealdex/custody/vault"
	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/config"
)

const defaultDir = "data"

var custodians = custody.Mux{"env": env.Open, "file": env.Open, "awskms": awskms.Open, "gcpkms": gcpkms.Open, "vault": vault.Open}

// load reads the configuration as the command uses it.
func (a *app) load(ctx context.Context) (engine.Config, error) {
	cfg, err := config.Load(ctx, a.configPath, custodians)
	if err != nil {
		return cfg, err
	}
	if cfg.Dir == "" && cfg.PostgresURL == "" {
		cfg.Dir, err = filepath.Abs(filepath.Join(filepath.Dir(a.configPath), defaultDir))
	}
	cfg.Release = 0 // the file's number is the host's, and this is no host
	cfg.Logger = slog.New(slog.NewTextHandler(a.stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	return cfg, err
}

// open runs work on the instance, and closes it.
func (a *app) open(ctx context.Context, cfg engine.Config, work func(*engine.Engine) error) error {
	eng, err := engine.Open(ctx, cfg)
	if err != nil {
		return err
	}
	a.config = cfg
	err = work(eng)
	if errors.Is(err, errOutputClosed) {
		err = nil
	}
	return errors.Join(err, eng.Close())
}

// withEngine makes a command's RunE of work on the configured instance.
func (a *app) withEngine(work func(ctx context.Context, eng *engine.Engine, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		cfg, err := a.load(ctx)
		if err != nil {
			return err
		}
		return a.open(ctx, cfg, func(eng *engine.Engine) error {
			if err := work(ctx, eng, args); err != nil {
				return err
			}
			a.eraseOverdue(ctx, eng)
			return nil
		})
	}
}

// reader returns the view through which the command reads content, so that it is audited.
func (a *app) reader(eng *engine.Engine) *engine.View { return eng.As(a.operator()) }

// manager returns the view whose key operations the audit attributes to the operator.
func (a *app) manager(eng *engine.Engine) *engine.View {
	r := a.operator()
	r.Management = true
	return eng.As(r)
}

func (a *app) operator() engine.Reader {
	actor := fmt.Sprintf("uid %d", os.Getuid()) // a container's user may have no name
	if u, err := user.Current(); err == nil && u.Username != "" {
		actor = u.Username
	}
	return engine.Reader{Actor: actor, Route: a.command.CommandPath(), Grants: []engine.Grant{{AllNamespaces: true}}}
}

// index is the one that -n and -c name, or their defaults.
func (a *app) index() engine.IndexName {
	return engine.IndexName{Namespace: a.namespace, Corpus: a.corpus}
}

// selects reports whether -n and -c, where they are given, admit an index.
func (a *app) selects(name engine.IndexName) bool {
	return (!a.given("namespace") || name.Namespace == a.namespace) && (!a.given("corpus") || name.Corpus == a.corpus)
}

// indexes lists the indexes that -n and -c select: with neither, all.
func (a *app) indexes(ctx context.Context, eng *engine.Engine) ([]engine.IndexName, error) {
	names, err := eng.Indexes(ctx)
	selected := slices.DeleteFunc(slices.Clone(names), func(name engine.IndexName) bool { return !a.selects(name) })
	if err == nil && len(selected) == 0 {
		err = errIfErased(ctx, eng, a.selection().Namespace)
	}
	if err == nil && len(selected) == 0 && len(names) > 0 {
		a.notef("%s\n", describeAbsent(a.selection(), names))
	}
	return selected, err
}

func describe(name engine.IndexName) string {
	return fmt.Sprintf("namespace %q, corpus %q", name.Namespace, name.Corpus)
}

// corruptRecords is the error of a command that met records which do not open, or nil.
func corruptRecords(name engine.IndexName, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	return fmt.Errorf("%w: %s of %s could not be opened (%s); run `sealdex verify`, then restore, import again with --replace or delete what it lists",
		engine.ErrCorrupt, plural(len(ids), "record"), describe(name), listIDs(ids))
}

// inIndex says which of several indexes an error came from.
func inIndex(name engine.IndexName, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", describe(name), err)
}
