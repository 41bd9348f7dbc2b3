package main

import (
	"github.com/spf13/cobra"

	"github.com/sealdex/sealdex/engine"
)

func init() { register(groupOperate, upgradeCommand) }

func upgradeCommand(a *app) *cobra.Command {
	var printOnly bool
	var untrack []string
	cmd := &cobra.Command{
		Use:   "upgrade",
		Short: "Bring the Postgres tables and triggers up to date",
		Long: `Apply this release's migrations to the engine's tables in Postgres, and install the triggers
that guard and track the tables that the configuration declares. Run it after installing a new
release, or changing a [table] block. It needs the role that owns those tables, and no KEK.
Running it again changes nothing.`,
		Example: "  sealdex upgrade --sql > migrations/0042_sealdex.sql",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			cfg, err := a.load(ctx)
			switch {
			case err != nil:
				return err
			case printOnly:
				sql, err := engine.UpgradeSQL(ctx, cfg, engine.Untrack(untrack...))
				a.printf("%s", sql)
				return err
			case cfg.Dir != "":
				a.printf("Nothing was changed. An embedded store migrates itself when this release first opens it, even for\n" +
					"`status` or `backup`. The earlier release then refuses it, so back it up with that release first.\n")
				return nil
			}
			if err := engine.Upgrade(ctx, cfg, engine.Untrack(untrack...)); err != nil {
				return err
			}
			a.printf("The tables and triggers are up to date.\n")
			return nil
		},
	}
	cmd.Flags().BoolVar(&printOnly, "sql", false, "print the SQL for your own migration tool, and change nothing")
	cmd.Flags().StringArrayVar(&untrack, "untrack", nil, "stop tracking the table of a `CORPUS` that is no longer declared, and remove its indexes")
	return cmd
}
