package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/custody/escrow"
	"github.com/sealdex/sealdex/engine"
)

type escrowCreation struct {
	*app
	in                                  inputs
	kek, instance, output               string
	recipients, recipientFiles, keyURLs []string
}

func escrowCreate(a *app) *cobra.Command {
	c := &escrowCreation{app: a, in: inputs{stdin: a.stdin}}
	cmd := &cobra.Command{
		Use:   "create",
		Short: "Seal the KEK to age recipients or to a recovery key",
		Long: `Create copies the configured instance's current KEK, and records that the copy exists.
With --instance and --kek it copies that secret instead, and needs no configuration or
database; "sealdex escrow verify --record" can record the copy later.`,
		Example: `  sealdex escrow create --recipient age1... --output acme.escrow
  sealdex escrow create --instance acme --kek - --recovery-key awskms:///alias/recovery --json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return c.run(cmd.Context()) },
	}
	flags := cmd.Flags()
	flags.StringArrayVarP(&c.recipients, "recipient", "r", nil, "an age public `KEY` that can open the copy; repeatable")
	flags.StringArrayVarP(&c.recipientFiles, "recipients-file", "R", nil, "a `FILE` of such keys, one a line; repeatable")
	flags.StringArrayVar(&c.keyURLs, "recovery-key", nil, "the `URL` of a KMS key that can open the copy; repeatable")
	flags.StringVar(&c.kek, "kek", "", "the secret's `URL`, or - to read it from standard input")
	flags.StringVar(&c.instance, "instance", "", "the `ID` of the instance that --kek belongs to")
	outputFlag(cmd, &c.output)
	return cmd
}

func (c *escrowCreation) run(ctx context.Context) error {
	if (c.kek == "") != (c.instance == "") {
		return usagef("give both --instance and --kek, or neither to use the configured instance")
	}
	if len(c.recipients)+len(c.recipientFiles)+len(c.keyURLs) == 0 {
		return usagef("say who can open the copy, with --recipient or --recovery-key")
	}
	if c.kek != "" {
		kek, err := c.in.kek(ctx, c.kek)
		if err != nil {
			return err
		}
		_, err = c.create(ctx, kek, c.instance)
		return err
	}
	return c.withEngine(func(ctx context.Context, eng *engine.Engine, _ []string) error {
		kek, err := currentSecret(ctx, eng, c.config.Custody)
		if err != nil {
			return err
		}
		label, err := c.create(ctx, kek, eng.Instance())
		if err != nil {
			return err
		}
		return c.recordEscrow(ctx, eng, label)
	})(c.command, nil)
}

func currentSecret(ctx context.Context, eng *engine.Engine, configured []custody.KeyWrapper) (*env.KEK, error) {
	list, err := eng.Keys().List(ctx)
	if err != nil {
		return nil, err
	}
	for _, wrapper := range configured {
		if kek, ok := wrapper.(*env.KEK); ok {
			if id, err := kek.ID(ctx); err == nil && id == list.KEK {
				return kek, nil
			}
		}
	}
	return nil, errors.New("the current KEK is not a secret from the environment; to copy one layer of it, or another secret, give --instance and --kek")
}

func (c *escrowCreation) create(ctx context.Context, kek *env.KEK, instance string) (label escrow.Label, err error) {
	to, err := c.holders(ctx)
	if err != nil {
		return label, err
	}
	file, err := escrow.Create(ctx, kek, instance, to)
	if err := errors.Join(err, custody.Close(to.RecoveryKeys...)); err != nil {
		return label, err
	}
	if label, err = escrow.Inspect(file); err != nil {
		return label, err
	}
	field, err := c.deliver(c.output, string(file))
	if err != nil {
		return label, err
	}
	if c.json {
		return label, c.printJSON(struct {
			escrow.Label
			Escrow string `json:"escrow,omitempty"`
		}{label, field})
	}
	c.notef("Escrow copy: %s.\nKeep it apart from the data and its backups, and try it with `sealdex escrow verify`.\n", escrowText(escrowOf(label)))
	return label, nil
}

func (c *escrowCreation) holders(ctx context.Context) (to escrow.Holders, err error) {
	to.Recipients = slices.Clone(c.recipients)
	for _, path := range c.recipientFiles {
		text, err := c.in.read("the recipients", path)
		if err != nil {
			return to, err
		}
		for line := range strings.Lines(strings.TrimPrefix(text, "\uFEFF")) {
			line = strings.TrimSpace(line)
			if line != "" && !strings.HasPrefix(line, "#") {
				to.Recipients = append(to.Recipients, line)
			}
		}
	}
	to.RecoveryKeys, err = openRecoveryKeys(ctx, c.keyURLs)
	return to, err
}
