package migrate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg/batch"
	"github.com/sealdex/sealdex/internal/pg/convert"
)

// Progress is how far a job has come in one table.
type Progress struct {
	Stage Stage
	Table string
	// Pass counts from 1. A job goes over a table again for rows that changed behind it.
	Pass int
	// Examined counts the rows of this pass, out of about Total.
	Examined, Total int64
	// Values counts what the job has done so far, by purpose.
	Values map[string]int64
}

// Report is what a stage did to rows.
type Report struct {
	// Values counts what was sealed, checked, emptied or opened, by purpose.
	Values map[string]int64 `json:"values"`
	// Remaining counts the rows that other writers added or held too late for this run, and those
	// that a Revert after Drop has yet to open.
	Remaining int64 `json:"remaining"`
	// Bad counts the rows that were left as they are. BadRows has up to 100 for each table.
	Bad     int64    `json:"bad"`
	BadRows []BadRow `json:"bad_rows,omitempty"`
	// Erased counts the rows of erased tenants, which hold nothing that can be read. Locked counts those
	// that were passed over because their tenant's KEK is refused or out of reach, and is an error.
	Erased int64 `json:"erased,omitempty"`
	Locked int64 `json:"locked,omitempty"`
	// Indexes is filled by Verify.
	Indexes []IndexReport `json:"indexes,omitempty"`

	damaged bool
	// unfinished lists the tables that have bad or locked rows.
	unfinished []string
}

// BadRow is a row that needs an operator.
type BadRow struct {
	Table string `json:"table"`
	// Key is the record key, with a slash between its parts.
	Key     string `json:"key"`
	Purpose string `json:"purpose,omitempty"`
	Reason  string `json:"reason"`
}

func (r *Report) add(table string, result batch.Result) {
	for purpose, n := range result.Values {
		r.Values[purpose] += n
	}
	r.Remaining, r.Bad = r.Remaining+result.Remaining, r.Bad+result.Bad
	r.Erased, r.Locked = r.Erased+result.Erased, r.Locked+result.Locked
	if result.Bad+result.Locked > 0 {
		r.unfinished = append(r.unfinished, table)
	}
	for _, f := range result.Faults {
		r.BadRows = append(r.BadRows, BadRow{Table: table, Key: convert.ShowKey(f.Key), Purpose: f.Purpose, Reason: f.Reason})
		r.damaged = r.damaged || f.Damaged
	}
}

func (r *Report) err() error {
	switch {
	case r.Bad == 0 && r.Locked > 0:
		return base.Errorf(base.ErrLocked, "rows passed over: %d, since their tenants' KEKs are refused or out of reach; restore access, and run it again", r.Locked)
	case r.Bad == 0:
		return nil
	}
	sort, first := base.ErrInvalid, r.BadRows[0]
	if r.damaged {
		sort = base.ErrCorrupt
	}
	return base.Errorf(sort, "bad rows: %d, such as %q of %s (%s); backfill those that lack an envelope or have a wrong token, put back a key that was changed, and write the others again or delete them",
		r.Bad, first.Key, first.Table, first.Reason)
}

// carryOut is runSteps that makes an error of bad rows.
func (m *Migrator) carryOut(ctx context.Context, w work) (Report, error) {
	report, err := m.runSteps(ctx, w)
	return report, cmp.Or(err, report.err())
}

// runSteps runs the steps in order. Bad rows stop the later steps of their own table alone.
func (m *Migrator) runSteps(ctx context.Context, w work) (Report, error) {
	report := Report{Values: map[string]int64{}}
	for i, step := range w.steps {
		shown := w.Steps[i]
		if slices.Contains(report.unfinished, shown.Table) {
			continue
		}
		if m.options.OnStep != nil {
			m.options.OnStep(shown)
		}
		if step.Job != nil && m.options.Progress != nil {
			total, _ := step.Table.Size()
			step.Job.Progress = func(r batch.Result) {
				m.options.Progress(Progress{shown.Stage, shown.Table, r.Pass, r.Examined, max(total, r.Examined), maps.Clone(r.Values)})
			}
		}
		result, err := m.converter.Run(ctx, step)
		report.add(shown.Table, result)
		if err != nil {
			return report, fmt.Errorf("%s of %s: %w", shown.Stage, cmp.Or(shown.Table, "the database"), err)
		}
	}
	return report, nil
}
