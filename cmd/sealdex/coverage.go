package main

import (
	"cmp"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/migrate"
)

func coverageCommand(a *app) *cobra.Command {
	var draft, declared bool
	var tables []string
	var url string
	cmd := &cobra.Command{
		Use:   "coverage",
		Short: "List the columns that could hold content and have no treatment",
		Long: `Coverage compares the declaration with the database's tables. It fails if a column that
could hold content is not declared under seal, blind, keep or drop, so run it in CI.
It also lists what copies a plaintext column, and says what a reader of the database
can still see. It reads no row, and needs neither an instance nor a KEK.`,
		Example: "  sealdex coverage --draft --table messages >> sealdex.toml\n  sealdex coverage --declared",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			cfg := engine.Config{PostgresURL: url}
			if url == "" || a.hasConfig() {
				if cfg, err = a.load(cmd.Context()); err != nil {
					return err
				}
			}
			if url != "" {
				cfg.PostgresURL = url
			}
			if declared {
				tables = slices.AppendSeq(tables, maps.Keys(cfg.Schema.Tables))
			}
			if declared && tables == nil {
				return usagef("no table is declared yet; `sealdex coverage --draft --table NAME` proposes a declaration")
			}
			coverage, err := migrate.Cover(cmd.Context(), cfg, tables...)
			switch {
			case err != nil:
				return err
			case draft:
				return a.printDraft(coverage)
			case a.json:
				return cmp.Or(coverage.Err(), a.printJSON(coverage))
			}
			a.printCoverage(coverage)
			return coverage.Err()
		},
	}
	cmd.Flags().BoolVar(&draft, "draft", false, "print the tables' declarations, completed with proposals, for sealdex.toml")
	cmd.Flags().StringArrayVar(&tables, "table", nil, "cover only the table `NAME`; may be repeated")
	cmd.Flags().BoolVar(&declared, "declared", false, "cover only the tables that are declared so far")
	cmd.Flags().StringVar(&url, "postgres", "", "read the database at this `URL` in place of the configured one; needs no configuration")
	a.jsonFlag(cmd)
	cmd.MarkFlagsMutuallyExclusive("draft", "json")
	return cmd
}

func (a *app) printCoverage(c migrate.Coverage) {
	if len(c.Untreated) > 0 {
		a.printf("Could hold content, and have no treatment:\n")
	}
	for _, column := range c.Untreated {
		a.printf("  %s\n", oneLine(column.Table+"."+column.Name+" ("+column.Type+")"))
	}
	if len(c.Missing) > 0 {
		a.printf("Declared, and do not exist:\n")
	}
	for _, name := range c.Missing {
		a.printf("  %s\n", oneLine(name))
	}
	if len(c.Copies) > 0 {
		a.printf("Read or copy a plaintext column:\n")
	}
	for _, copied := range c.Copies {
		a.printf("  %s\n", oneLine(copied.Table+"."+copied.Column+": "+copied.Kind+" "+copied.Name))
	}
	a.printf("%s", c.Statement())
	if c.Err() == nil {
		a.printf("Every column that could hold content has a treatment.\n")
	}
}

func (a *app) printDraft(c migrate.Coverage) error {
	text, err := c.DraftTOML()
	if err != nil {
		return err
	}
	for _, table := range slices.Sorted(maps.Keys(c.Notes)) {
		for _, note := range c.Notes[table] {
			a.notef("%s\n", oneLine(table+": "+note))
		}
	}
	if text == "" {
		a.notef("There is nothing to declare.\n")
		return nil
	}
	a.printf("\n# Proposed from names, types, indexes and constraints. SQL can read only what is under key and keep.%s", text)
	return nil
}
