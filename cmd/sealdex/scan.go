package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/migrate"
)

func scanCommand(a *app) *cobra.Command {
	var canary string
	var files, noKeys bool
	cmd := &cobra.Command{
		Use:   "scan --canary TEXT [DUMP...]",
		Short: "Look through the store or a dump for a known text, and for keys",
		Long: `Scan looks for a made-up text that you have sent through the host: the text, its stems,
its MD5 and SHA-256, and the unwrapped keys of the instance and its tenants, each as it is,
in hex and in base64. It says where it finds one, never what, and then fails.

With no DUMP it searches the configured store, key store and cache. A DUMP is a file, plain or
gzipped, a folder, or - for standard input.`,
		Example: `  sealdex scan --canary quixotrelling
  pg_dump "$DATABASE_URL" | sealdex scan --canary quixotrelling -`,
		RunE: func(cmd *cobra.Command, dumps []string) (err error) {
			ctx := cmd.Context()
			if files && len(dumps) > 0 {
				return usagef("--files is for the configured database; give it or a dump, not both")
			}
			var cfg engine.Config
			configured := len(dumps) == 0 || a.hasConfig()
			if configured {
				if cfg, err = a.load(ctx); err != nil {
					return err
				}
			}
			scanner, err := a.newScanner(ctx, cfg, canary, configured && !noKeys)
			if err != nil {
				return err
			}
			s := scan{app: a, scanner: scanner}
			if len(dumps) == 0 {
				s.store(ctx, cfg, files)
			}
			for _, path := range dumps {
				s.path(ctx, path)
			}
			return s.verdict()
		},
	}
	cmd.Flags().StringVar(&canary, "canary", "", "the `TEXT` to look for, of at least 8 bytes")
	cmd.Flags().BoolVar(&files, "files", false, "also search the server's files, with their dead rows; needs a superuser")
	cmd.Flags().BoolVar(&noKeys, "no-keys", false, "do not open the instance, and so do not look for its keys")
	a.jsonFlag(cmd)
	_ = cmd.MarkFlagRequired("canary") // it fails only for a flag that does not exist
	return cmd
}

// hasConfig reports whether there is a configuration, or should be.
func (a *app) hasConfig() bool {
	_, err := os.Stat(a.configPath)
	return a.configPath != defaultConfig || !errors.Is(err, fs.ErrNotExist)
}

func (a *app) newScanner(ctx context.Context, cfg engine.Config, canary string, keys bool) (scanner *migrate.Scanner, err error) {
	if keys {
		err = a.open(ctx, cfg, func(eng *engine.Engine) (err error) {
			scanner, err = migrate.NewScanner(ctx, canary, eng, cfg.Custody...)
			return err
		})
		if !errors.Is(err, engine.ErrNotInitialised) {
			return scanner, err
		}
	}
	a.notef("No instance is open, so no key is looked for.\n")
	return migrate.NewScanner(ctx, canary, nil)
}

// scan goes on past what it cannot read, and fails for it at the end.
type scan struct {
	*app
	scanner  *migrate.Scanner
	found    int
	failures []error
}

func (s *scan) report(findings []migrate.Finding, err error) {
	s.found, s.failures = s.found+len(findings), append(s.failures, err)
	for _, f := range findings {
		if s.json {
			s.failures = append(s.failures, s.printJSON(f))
		} else {
			s.printf("%s: %s, %s, first at %s\n", oneLine(f.Place), f.Form, plural(f.Count, "time"), oneLine(f.First))
		}
	}
}

func (s *scan) store(ctx context.Context, cfg engine.Config, files bool) {
	if cfg.Dir != "" {
		s.path(ctx, cfg.Dir)
	} else {
		s.report(s.scanner.Database(ctx, cfg))
	}
	if cfg.Dir == "" && files {
		s.report(s.scanner.Files(ctx, cfg))
	}
	if url := cfg.Tenants.PostgresURL; url != "" {
		s.report(s.scanner.Database(ctx, engine.Config{PostgresURL: url}))
	}
	for _, folder := range []string{cfg.Tenants.Dir, cfg.CacheDir} {
		if _, err := os.Stat(folder); err == nil {
			s.path(ctx, folder)
		}
	}
}

func (s *scan) path(ctx context.Context, path string) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		s.report(s.file(ctx, path, false))
		return
	}
	s.report(nil, fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		name = filepath.Join(path, name)
		switch {
		case err != nil || entry.IsDir():
		case entry.Type().IsRegular():
			s.report(s.file(ctx, name, true))
		default:
			s.notef("%s is a link or a device, and was not searched.\n", oneLine(name))
		}
		return errors.Join(err, ctx.Err())
	}))
}

func (s *scan) file(ctx context.Context, path string, mayBeEmpty bool) ([]migrate.Finding, error) {
	file, err := s.input(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if path == "-" {
		path = "standard input"
	}
	// A pg_dump that failed in a pipeline must not pass for a clean one.
	in := bufio.NewReader(file)
	if _, err := in.Peek(1); errors.Is(err, io.EOF) && !mayBeEmpty {
		return nil, fmt.Errorf("%s is empty; check the command that made it", path)
	}
	return s.scanner.Stream(ctx, path, in)
}

func (s *scan) verdict() error {
	if s.found > 0 {
		s.failures = append(s.failures, fmt.Errorf("found the canary or a key, %s", plural(s.found, "finding")))
	}
	err := errors.Join(s.failures...)
	if err == nil && !s.json {
		s.printf("Found nothing.\n")
	}
	if errors.Is(err, errOutputClosed) {
		return errors.New("found the canary or a key") // a closed pipe would otherwise count as success
	}
	return err
}
