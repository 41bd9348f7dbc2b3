package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/custody/escrow"
	"github.com/sealdex/sealdex/engine"
)

func escrowCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "escrow",
		Short: "Make, check and open recovery copies of an environment KEK",
		Long: `An escrow copy is an age file that holds the secret of an env: or file: KEK. Any one of
its holders can open it: an offline age identity, or a recovery key in a KMS.`,
	}
	return a.withSubcommands(cmd, escrowCreate, escrowVerify, escrowRecover)
}

// inputs reads small files, of which one may be standard input.
type inputs struct {
	stdin io.Reader
	taken bool
}

func (in *inputs) read(what, path string) (string, error) {
	from := in.stdin
	if path != "-" {
		f, err := os.Open(path)
		if err != nil { // the path is left out, since it may be a key pasted in its place
			return "", fmt.Errorf("the file of %s cannot be opened (%w); check its path", what, errors.Unwrap(err))
		}
		defer f.Close()
		from = f
	} else if in.taken {
		return "", usagef("only one input can come from standard input; put %s in a file", what)
	}
	in.taken = in.taken || path == "-"
	text, err := io.ReadAll(io.LimitReader(from, escrow.MaxSize+1))
	return string(text), err
}

// kek returns the environment KEK that a URL names, or that standard input holds.
func (in *inputs) kek(ctx context.Context, url string) (*env.KEK, error) {
	if url == "-" {
		secret, err := in.read("the KEK", url)
		if err != nil {
			return nil, err
		}
		return env.Parse(secret)
	}
	wrapper, err := custodians.Open(ctx, url)
	if err != nil {
		return nil, err
	}
	if kek, ok := wrapper.(*env.KEK); ok {
		return kek, nil
	}
	return nil, usagef("only a secret can be escrowed; give --kek as env:NAME, file:PATH, or - for standard input")
}

func openRecoveryKeys(ctx context.Context, urls []string) (keys []custody.KeyWrapper, err error) {
	for _, url := range urls {
		key, err := custodians.Open(ctx, url)
		if err != nil {
			return nil, err
		}
		keys = append(keys, key)
	}
	return keys, nil
}

// recordEscrow notes a copy in the instance that it is of.
func (a *app) recordEscrow(ctx context.Context, eng *engine.Engine, label escrow.Label) error {
	if label.Instance != eng.Instance() {
		return fmt.Errorf("the copy is of the instance %q, not %q, and was not recorded; check --config", label.Instance, eng.Instance())
	}
	return a.manager(eng).Keys().RecordEscrow(ctx, escrowOf(label))
}

func escrowOf(label escrow.Label) engine.Escrow {
	return engine.Escrow{KEK: label.KEK, Holders: label.Holders, Created: label.Created}
}
