package main

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/migrate"
)

func tenantMove(a *app) *cobra.Command {
	var to, table string
	cmd := &cobra.Command{
		Use:   "move NAMESPACE --to NAMESPACE",
		Short: "Give a namespace, or a row, to another tenant",
		Long: `Move seals a namespace's records again under another namespace, and so for that one's tenant. It
replaces no record by different content, and can be run again. With --table it moves one row of
yours instead, named by the columns of its key: it sets the row's tenant, and seals its values again.`,
		Example: "  sealdex tenant move acme/agent-7 --to globex/agent-7\n  sealdex tenant move 42 --table notes --to globex",
		Args:    needs("the namespace to move, or with --table the key of a row", 1, 32),
		RunE: a.withEngine(func(ctx context.Context, eng *engine.Engine, args []string) error {
			if to == "" {
				return usagef("say where it goes with --to")
			}
			if table != "" {
				return a.moveRow(ctx, eng, table, to, args)
			}
			if len(args) > 1 {
				return usagef("name one namespace, or give the row's --table")
			}
			moved, err := a.manager(eng).MoveNamespace(ctx, args[0], to)
			switch {
			case err != nil && moved == 0:
			case a.json:
				err = cmp.Or(err, a.printJSON(map[string]int{"moved": moved}))
			default:
				a.printf("Moved %s to %q.\n", plural(moved, "record"), to)
			}
			return err
		}),
	}
	cmd.Flags().StringVar(&to, "to", "", "the new `NAMESPACE`, or the new value of the row's tenant column")
	cmd.Flags().StringVar(&table, "table", "", "move a row of the `TABLE` that is declared under this name")
	return cmd
}

func (a *app) moveRow(ctx context.Context, eng *engine.Engine, table, to string, key []string) error {
	migrator, err := migrate.New(eng, migrate.Options{Actor: a.operator().Actor})
	if err != nil {
		return err
	}
	if err := migrator.MoveRow(ctx, table, to, key...); err != nil {
		return err
	}
	if a.json {
		return a.printJSON(map[string]int{"moved": 1})
	}
	a.printf("Moved the row to %q.\n", to)
	return nil
}
