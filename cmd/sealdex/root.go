package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// The groups of the help.
const (
	groupStart     = "start"
	groupRecords   = "records"
	groupOperate   = "operate"
	groupKeys      = "keys"
	groupMigration = "migration"
)

var registered []func(*app) *cobra.Command

// register adds commands to a group of the help. Each command's file calls it from init.
func register(group string, builders ...func(*app) *cobra.Command) {
	for _, build := range builders {
		registered = append(registered, func(a *app) *cobra.Command {
			cmd := build(a)
			cmd.GroupID = group
			return cmd
		})
	}
}

func rootCommand(a *app) *cobra.Command {
	root := &cobra.Command{
		Use: "sealdex",
		Long: `Sealdex keeps content encrypted in its store, and still searches it.

Run "sealdex demo" to see it work. To keep records of your own, run "sealdex init",
then "sealdex import FILE" and "sealdex search WORDS".`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	flags := root.PersistentFlags()
	flags.StringVar(&a.configPath, "config", a.configPath, "the instance's configuration `FILE`; $SEALDEX_CONFIG sets the default")
	flags.StringVarP(&a.namespace, "namespace", "n", defaultNamespace, "whose records, by `NAME`")
	flags.StringVarP(&a.corpus, "corpus", "c", defaultCorpus, "which kind of record, by `NAME`")

	root.AddGroup(
		&cobra.Group{ID: groupStart, Title: "Getting started:"},
		&cobra.Group{ID: groupRecords, Title: "Records:"},
		&cobra.Group{ID: groupOperate, Title: "Operations:"},
		&cobra.Group{ID: groupKeys, Title: "Keys:"},
		&cobra.Group{ID: groupMigration, Title: "A host's own tables:"},
	)
	for _, build := range registered {
		root.AddCommand(build(a))
	}
	for _, cmd := range root.Commands() {
		a.prepare(cmd)
	}
	return root
}

// prepare notes when a command starts, since every error before that is one of usage.
func (a *app) prepare(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		a.prepare(sub)
	}
	run := cmd.RunE
	if run == nil {
		// Cobra would answer a mistyped subcommand with its help, and succeed.
		cmd.Args = cobra.NoArgs
		run = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		a.command = cmd
		return run(cmd, args)
	}
}

func (a *app) execute(ctx context.Context, args []string) error {
	root := rootCommand(a)
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetArgs(protectQuery(root, args))
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && a.command == nil {
		a.command = cmd
		return usagef("%s", strings.TrimSpace(err.Error()))
	}
	return err
}

// protectQuery keeps a search for -draft or -new from being read as short flags, by putting a
// space before it.
func protectQuery(root *cobra.Command, args []string) []string {
	cmd, _, err := root.Find(args)
	if err != nil || cmd.Name() != "search" {
		return args
	}
	protected := make([]string, len(args))
	isValue := false
	for i, arg := range args {
		protected[i] = arg
		short, _, _ := strings.Cut(arg, "=")
		switch {
		case isValue:
			isValue = false
		case strings.HasPrefix(arg, "--"):
			flag := cmd.Flag(arg[2:])
			isValue = flag != nil && flag.NoOptDefVal == ""
		case short == "-n" || short == "-c":
			isValue = arg == short
		case strings.HasPrefix(arg, "-") && arg != "-h":
			protected[i] = " " + arg
		}
	}
	return protected
}

// usageError is a fault in the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// needs accepts from least to most arguments, and otherwise says what to give. A most of 0 is
// no bound.
func needs(what string, least, most int) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) < least || most > 0 && len(args) > most {
			return usagef("give %s", what)
		}
		return nil
	}
}
