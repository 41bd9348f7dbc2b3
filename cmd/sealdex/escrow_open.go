package main

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/custody/escrow"
	"github.com/sealdex/sealdex/engine"
)

// escrowOpening is what verify and recover share.
type escrowOpening struct {
	*app
	in                 inputs
	identity, instance string
	keyURLs            []string
}

func newEscrowOpening(a *app, cmd *cobra.Command) *escrowOpening {
	o := &escrowOpening{app: a, in: inputs{stdin: a.stdin}}
	cmd.Args = needs("one escrow copy, or none to read it from standard input", 0, 1)
	cmd.Flags().StringVarP(&o.identity, "identity", "i", "", "open it with the age identity in `FILE`, or - for standard input")
	cmd.Flags().StringArrayVar(&o.keyURLs, "recovery-key", nil, "open it with the KMS key at `URL`")
	cmd.Flags().StringVar(&o.instance, "instance", "", "fail unless the copy is of the instance with this `ID`")
	return o
}

func (o *escrowOpening) hasKey() bool { return o.identity != "" || len(o.keyURLs) > 0 }

// read returns the copy's label, and its KEK if there is a key to open it with.
func (o *escrowOpening) read(ctx context.Context, args []string) (kek *env.KEK, label escrow.Label, err error) {
	file, err := o.in.read("the escrow copy", append(args, "-")[0])
	if err != nil {
		return nil, label, err
	}
	if label, err = escrow.Inspect([]byte(file)); err != nil {
		return nil, label, err
	}
	if o.instance != "" && o.instance != label.Instance {
		return nil, label, fmt.Errorf("the copy is of the instance %q, not %q; use another copy", label.Instance, o.instance)
	}
	if !o.hasKey() {
		return nil, label, nil
	}
	var with escrow.Keys
	if o.identity != "" {
		if with.Identities, err = o.in.read("the identity", o.identity); err != nil {
			return nil, label, err
		}
	}
	if with.RecoveryKeys, err = openRecoveryKeys(ctx, o.keyURLs); err != nil {
		return nil, label, err
	}
	kek, label, err = escrow.Recover(ctx, []byte(file), with)
	return kek, label, errors.Join(err, custody.Close(with.RecoveryKeys...))
}

func escrowVerify(a *app) *cobra.Command {
	var kekURL string
	var labelOnly, record bool
	cmd := &cobra.Command{
		Use:   "verify [FILE]",
		Short: "Prove that a copy opens to the KEK on its label, without showing it",
		Example: `  sealdex escrow verify acme.escrow --identity offline.key
  sealdex escrow verify acme.escrow --label-only --kek env:SEALDEX_KEK --record`,
	}
	o := newEscrowOpening(a, cmd)
	cmd.Flags().StringVar(&kekURL, "kek", "", "fail unless the copy is of the secret at `URL`")
	cmd.Flags().BoolVar(&labelOnly, "label-only", false, "read the label, where no holder's key is at hand")
	cmd.Flags().BoolVar(&record, "record", false, "note in the configured instance that the copy exists")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if o.hasKey() == labelOnly {
			return usagef("give --identity or --recovery-key to open the copy, or else --label-only")
		}
		_, label, err := o.read(cmd.Context(), args)
		if err == nil && kekURL != "" {
			err = o.compare(cmd.Context(), label, kekURL)
		}
		if err == nil && record {
			err = a.withEngine(func(ctx context.Context, eng *engine.Engine, _ []string) error {
				return a.recordEscrow(ctx, eng, label)
			})(cmd, args)
		}
		if err != nil {
			return err
		}
		return a.printVerified(label, !labelOnly, record)
	}
	return cmd
}

func (o *escrowOpening) compare(ctx context.Context, label escrow.Label, url string) error {
	kek, err := o.in.kek(ctx, url)
	if err != nil {
		return err
	}
	id, err := kek.ID(ctx)
	if err == nil && id != label.KEK {
		return fmt.Errorf("the copy is of the KEK %q, not %q; make a copy of that one", label.KEK, id)
	}
	return err
}

func (a *app) printVerified(label escrow.Label, opened, recorded bool) error {
	if a.json {
		return a.printJSON(struct {
			escrow.Label
			Opened   bool `json:"opened"`
			Recorded bool `json:"recorded,omitempty"`
		}{label, opened, recorded})
	}
	verdict := "The copy opens, and holds"
	if !opened {
		verdict = "The copy was not opened. Its label says that it holds"
	}
	a.printf("%s the KEK of the instance %q: %s.\n", verdict, label.Instance, escrowText(escrowOf(label)))
	if recorded {
		a.printf("Recorded the copy in the instance.\n")
	}
	return nil
}

func escrowRecover(a *app) *cobra.Command {
	var path string
	cmd := &cobra.Command{
		Use:     "recover [FILE]",
		Short:   "Open a copy, and print the KEK's secret",
		Example: "  sealdex escrow recover acme.escrow --identity offline.key --output acme.kek",
	}
	o := newEscrowOpening(a, cmd)
	outputFlag(cmd, &path)
	cmd.Flag("output").Usage += ", or to a file:PATH as custody has it"
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !o.hasKey() {
			return usagef("give --identity or --recovery-key to open the copy")
		}
		kek, label, err := o.read(cmd.Context(), args)
		if err != nil {
			return err
		}
		secret, err := kek.Secret(cmd.Context())
		if err != nil {
			return err
		}
		file, err := a.kekFile(path)
		if err != nil {
			return err
		}
		field, err := a.deliver(file, base64.StdEncoding.EncodeToString(secret)+"\n")
		if err != nil {
			return err
		}
		if a.json {
			return a.printJSON(struct {
				escrow.Label
				Secret string `json:"secret,omitempty"`
			}{label, strings.TrimSpace(field)})
		}
		a.notef("Recovered the KEK %s of the instance %q.\n", oneLine(label.KEK), label.Instance)
		return nil
	}
	return cmd
}

// kekFile returns the path that --output names. A value pasted from custody means what it does in the
// configuration, and its folder is made, since a new machine will lack it.
func (a *app) kekFile(output string) (string, error) {
	if strings.HasPrefix(output, "env:") {
		return "", usagef("--output names a variable, which only your shell can set; leave it out, and export what is printed")
	}
	path, pasted := strings.CutPrefix(output, "file:")
	if !pasted {
		return output, nil
	}
	if path == "" || strings.Contains(path, "${") {
		return "", usagef("--output needs a path after file:, with the value of any variable in place of its name")
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(a.configPath), path)
	}
	return path, os.MkdirAll(filepath.Dir(path), 0o700)
}
