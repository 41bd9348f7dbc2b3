package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/schollz/progressbar/v3"

	"github.com/sealdex/sealdex/migrate"
)

// meter announces each step with its lock, and shows a job's progress.
type meter struct {
	app *app
	bar *progressbar.ProgressBar
}

func (m *meter) step(step migrate.Step) {
	m.finish()
	m.app.notef("%s\n", describeStep(step, "\n    "))
}

func (m *meter) rows(p migrate.Progress) {
	label := fmt.Sprintf("pass %d", p.Pass)
	for _, purpose := range slices.Sorted(maps.Keys(p.Values)) {
		label += fmt.Sprintf(", %s %s", oneLine(purpose), humanize.Comma(p.Values[purpose]))
	}
	m.show(label, p.Examined, p.Total)
}

// show takes a negative total for an unknown one.
func (m *meter) show(label string, done, total int64) {
	if m.bar == nil {
		m.bar = m.app.progress("", -1)
	}
	m.bar.Describe(label)
	if total >= 0 {
		total++ // a bar that reaches its end draws no more
	}
	m.bar.ChangeMax64(total)
	_ = m.bar.Set64(done)
}

func (m *meter) finish() {
	if m.bar != nil {
		_ = m.bar.Finish()
		m.bar = nil
	}
}

func describeStep(step migrate.Step, lineBreak string) string {
	return oneLine(fmt.Sprintf("%s %s: %s", step.Stage, cmp.Or(step.Table, "database"), step.What)) + lineBreak + "Lock: " + step.Lock
}

func (a *app) noteWarnings(plan migrate.Plan) error {
	for _, warning := range plan.Warnings {
		a.notef("Warning: %s\n", oneLine(warning))
	}
	return nil
}

func (m *migration) printPlan(ctx context.Context, migrator *migrate.Migrator, stages ...migrate.Stage) error {
	plan, err := migrator.Plan(ctx, stages...)
	switch {
	case err != nil:
		return err
	case m.json:
		err = m.printJSON(plan)
	default:
		if m.showSQL && len(plan.Steps) > 0 {
			m.printScript(plan)
		}
		for i := 0; !m.showSQL && i < len(plan.Steps); i++ {
			m.printf("%s\n", describeStep(plan.Steps[i], "\n    "))
		}
		if len(plan.Steps)+len(plan.Blockers) == 0 {
			m.notef("There is nothing to do.\n")
		}
		err = m.noteWarnings(plan)
	}
	if len(plan.Blockers) > 0 {
		return fmt.Errorf("the conversion is blocked:\n  %s", strings.Join(plan.Blockers, "\n  "))
	}
	return err
}

// printScript prints SQL for psql or a migration tool. What goose needs to know is in comments: each
// step has its own transaction or may have none, and a function's semicolons end no statement.
func (m *migration) printScript(plan migrate.Plan) {
	m.printf("-- +goose NO TRANSACTION\n-- +goose Up\n")
	for _, step := range plan.Steps {
		m.printf("\n-- %s\n", describeStep(step, "\n-- "))
		if strings.HasPrefix(step.SQL, "BEGIN") {
			m.printf("-- +goose StatementBegin\n%s\n-- +goose StatementEnd\n", step.SQL)
		} else {
			m.printf("%s\n", step.SQL)
		}
	}
	if m.stage == migrate.Expand {
		m.notef("Once this has been applied to a database, run `sealdex migrate expand --release N` there, which records the release.\n")
	}
}

func (a *app) printReport(done string, report migrate.Report) {
	for _, purpose := range slices.Sorted(maps.Keys(report.Values)) {
		a.printf("%s: %s %s\n", oneLine(purpose), plural(report.Values[purpose], "value"), done)
	}
	for _, ix := range report.Indexes {
		a.printf("%s: %s indexed in %s, %d wrong\n", oneLine(ix.Table), plural(ix.Records, "record"), plural(ix.Namespaces, "namespace"), ix.Wrong)
		if ix.Unindexed > 0 {
			a.printf("%s: %s in no index, for want of a namespace\n", oneLine(ix.Table), plural(ix.Unindexed, "row"))
		}
		if ix.Queries > 0 {
			a.printf("%s: on %s, the index found %d of full-text search's %d matches, and %d more\n",
				oneLine(ix.Table), plural(ix.Queries, "sample query"), ix.Found, ix.OldMatches, ix.Extra)
		}
	}
	for _, row := range report.BadRows {
		a.printf("Bad row %q of %s: %s\n", row.Key, oneLine(row.Table), oneLine(strings.TrimPrefix(row.Purpose+": "+row.Reason, ": ")))
	}
	if unlisted := report.Bad - int64(len(report.BadRows)); unlisted > 0 {
		a.printf("And %s.\n", plural(unlisted, "more bad row"))
	}
	if report.Erased > 0 {
		a.printf("Of erased tenants: %s.\n", plural(report.Erased, "row"))
	}
	if report.Locked > 0 {
		a.printf("Of locked tenants, and passed over: %s.\n", plural(report.Locked, "row"))
	}
	if report.Remaining > 0 {
		a.printf("Still to do: %s. Run it again once the release that is being replaced, and any long transaction, has ended.\n", plural(report.Remaining, "row"))
	}
}

func (a *app) printMigrationStatus(status migrate.Status) error {
	if a.json {
		return a.printJSON(status)
	}
	for _, t := range status.Tables {
		a.printf("%s is %s", oneLine(t.Table), t.State)
		if t.Next != "" {
			a.printf("; next: %s", strings.Replace(string(t.Next), string(migrate.FinishRevert), "revert --finish", 1))
		}
		a.printf("\n")
		if len(t.Purposes) > 0 {
			rows := [][]string{{"  PURPOSE", "PLAINTEXT", "SEALED", "PENDING"}}
			for _, p := range t.Purposes {
				rows = append(rows, []string{"  " + p.Purpose, humanize.Comma(p.Plaintext), humanize.Comma(p.Sealed), humanize.Comma(p.Pending)})
			}
			a.printTable(rows)
		}
		if t.RecoveryPoint != "" {
			a.printf("  Recovery point: %s\n", oneLine(t.RecoveryPoint))
		}
		if !t.Verified.IsZero() {
			a.printf("  Verified: %s\n", timeText(t.Verified))
		}
		if len(t.Residue) > 0 {
			a.printf("  Plaintext remains in: %s\n", strings.Join(t.Residue, "; "))
		}
	}
	if len(status.Tables) == 0 {
		a.printf("No table is declared; `sealdex coverage --draft` proposes a declaration.\n")
	}
	if status.OldestRelease > 0 {
		a.printf("Oldest release allowed: %d. Releases that have run: %s.\n", status.OldestRelease, cmp.Or(strings.Trim(fmt.Sprint(status.Releases), "[]"), "none"))
	}
	switch {
	case !status.BackupsExpire.IsZero():
		a.printf("The database's files have held no plaintext since %s.\nNo historical plaintext remains after %s, when the last backup of it expires.\n",
			timeText(status.Erased), timeText(status.BackupsExpire))
	case !status.Erased.IsZero():
		a.printf("The database's files have held no plaintext since %s.\nOlder backups do; set backup_retention under [store] to date their end.\n", timeText(status.Erased))
	}
	if len(status.BeyondReach) > 0 {
		a.printf("Beyond the reach of a conversion:\n  %s\n", strings.Join(status.BeyondReach, "\n  "))
	}
	return nil
}
