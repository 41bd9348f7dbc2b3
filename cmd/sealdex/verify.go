package main

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sealdex/sealdex/engine"
)

func init() { register(groupOperate, verifyCommand) }

func verifyCommand(a *app) *cobra.Command {
	var options engine.VerifyOptions
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Open everything that is sealed, and check each index against its records",
		Long: `Open every record, segment, declared column and audit event, and check each index against
its records. It shows no content, and on Postgres it is safe beside a running host. Any finding
makes the exit status 1.`,
		Args: cobra.NoArgs,
		RunE: a.withEngine(func(ctx context.Context, eng *engine.Engine, _ []string) error {
			return a.printVerification(eng.Verify(ctx, options))
		}),
	}
	cmd.Flags().IntVar(&options.Sample, "sample", 0, "open only `N` rows of each declared column, and as many audit events")
	a.jsonFlag(cmd)
	return cmd
}

func (a *app) printVerification(report engine.Report, verdict error) error {
	if verdict != nil && !errors.Is(verdict, engine.ErrCorrupt) {
		return verdict
	}
	if a.json {
		return cmp.Or(verdict, a.printJSON(report))
	}
	purposes := slices.Sorted(maps.Keys(report.Purposes))
	rows := [][]string{{"PURPOSE", "OPENED", "CORRUPT"}}
	for _, name := range purposes {
		rows = append(rows, []string{name, comma(report.Purposes[name].Opened), comma(len(report.Purposes[name].Corrupt))})
	}
	if len(purposes) > 0 {
		a.printTable(rows)
	}
	for _, name := range purposes {
		a.printUnopened(name, "another instance's", report.Purposes[name].OtherInstance)
		a.printUnopened(name, "of erased tenants", report.Purposes[name].Erased)
		a.printUnopened(name, "of locked tenants", report.Purposes[name].Locked)
		a.printFindings("corrupt "+oneLine(name), report.Purposes[name].Corrupt)
	}
	if n := len(report.Skipped); n > 0 {
		a.printf("not checked: indexes of erased or locked tenants: %s\n", comma(n))
	}
	a.printFindings("drift", report.Drift)
	for _, problem := range report.Problems {
		a.printf("problem: %s\n", oneLine(problem))
	}
	switch {
	case verdict != nil:
	case len(report.Skipped) > 0:
		a.printf("OK: nothing that was opened is damaged, and every other index agrees with its records.\n")
	default:
		a.printf("OK: nothing is damaged, and every index agrees with its records.\n")
	}
	return verdict
}

func (a *app) printUnopened(purpose, whose string, n int) {
	if n > 0 {
		a.printf("not opened: %s, %s: %s\n", oneLine(purpose), whose, comma(n))
	}
}

func (a *app) printFindings(what string, found []engine.Location) {
	const most = 20
	for _, at := range found[:min(most, len(found))] {
		where := describe(at.Index)
		if at.Table != "" {
			where = "table " + oneLine(at.Table)
		} else if at.Index == (engine.IndexName{}) {
			where = "the audit trail"
		}
		a.printf("%s: %s, ID %s\n", what, where, oneLine(at.ID))
	}
	if len(found) > most {
		a.printf("%s: %s more; --json lists them all\n", what, comma(len(found)-most))
	}
}
