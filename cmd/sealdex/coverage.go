package main

import (
	"cmp"
	"regexp"

	"github.com/pelletier/go-toml/v2"
	"github.com/spf13/cobra"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/migrate"
)

func coverageCommand(a *app) *cobra.Command {
	var draft bool
	var url string
	cmd := &cobra.Command{
		Use:   "coverage",
		Short: "List the columns that could hold content and have no treatment",
		Long: `Coverage compares the declaration with the database's tables. It fails if a column that
could hold content is not declared under seal, blind, keep or drop, so run it in CI.
It also lists what copies a plaintext column, and says what a reader of the database
can still see. It reads no row, and needs neither an instance nor a KEK.`,
		Args: cobra.NoArgs,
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
			coverage, err := migrate.Cover(cmd.Context(), cfg)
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

// emptySection is a heading that the next one implies.
var emptySection = regexp.MustCompile(`(?m)^\[.*\]\n\[`)

func (a *app) printDraft(c migrate.Coverage) error {
	a.printf("# Proposed from names, types and constraints. Move to keep whatever SQL must compare,\n# and add an index block to each table that is searched.\n")
	text, err := toml.Marshal(schema.Schema{Tables: c.Draft.Tables})
	if err != nil {
		return err
	}
	a.printf("%s", emptySection.ReplaceAll(text, []byte("[")))
	for _, column := range c.Untreated {
		if len(c.Draft.Tables[column.Table].Key) == 0 {
			a.notef("No proposal for %s: it is in a materialised view, or a table with no usable key.\n", oneLine(column.Table+"."+column.Name))
		}
	}
	return nil
}
