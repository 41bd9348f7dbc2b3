package main

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sealdex/sealdex/custody/env"
)

func keysGenerate(a *app) *cobra.Command {
	var path string
	cmd := &cobra.Command{
		Use:   "generate",
		Short: "Print a new secret for an environment KEK",
		Long: `Generate prints 32 random bytes in base64, for the variable of an env: custodian or
the file of a file: one. It needs no configuration or database.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			secret := env.Generate()
			kek, err := env.Parse(secret)
			if err != nil {
				return err
			}
			id, err := kek.ID(cmd.Context())
			if err != nil {
				return err
			}
			secret, err = a.deliver(path, secret+"\n")
			if err != nil || !a.json {
				return err
			}
			return a.printJSON(struct {
				KEK    string `json:"kek"`
				Secret string `json:"secret,omitempty"`
			}{id, strings.TrimSpace(secret)})
		},
	}
	outputFlag(cmd, &path)
	return cmd
}

func outputFlag(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVarP(path, "output", "o", "", "write to a new `FILE` that only you can read")
}

// deliver puts a secret or an escrow copy in a new file, or else on standard output. With --json
// and no file it returns the text instead, for the caller to print as a field.
func (a *app) deliver(path, text string) (field string, err error) {
	switch {
	case path != "" && path != "-":
		return "", writeNewSecret(path, text)
	case a.json:
		return text, nil
	}
	a.printf("%s", text)
	return "", a.stdout.err
}

// writeNewSecret never overwrites: the file that is there may be the only copy of a KEK.
func writeNewSecret(path, text string) error {
	err := createFile(path, 0o600, writeString(text))
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists and was left alone; name a new file", oneLine(path))
	}
	return err
}
