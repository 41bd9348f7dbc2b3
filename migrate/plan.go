package migrate

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg/convert"
)

// Stage names the work of one method of [Migrator].
type Stage string

// The stages of a conversion in order, the two that undo one, and one that is no part of it and
// has no [Plan].
const (
	Expand   Stage = "expand"
	Backfill Stage = "backfill"
	Verify   Stage = "verify"
	Enforce  Stage = "enforce"
	Scrub    Stage = "scrub"
	Drop     Stage = "drop"
	Rewrite  Stage = "rewrite"

	Revert       Stage = "revert"
	FinishRevert Stage = "finish-revert"

	Reencrypt Stage = "reencrypt"
)

var (
	forward  = []Stage{Expand, Backfill, Verify, Enforce, Scrub, Drop, Rewrite}
	backward = []Stage{Revert, FinishRevert}
)

// Plan is what some stages have yet to do.
type Plan struct {
	Steps []Step `json:"steps"`
	// Blockers must be cleared before their stage will run. Warnings say what the host must allow
	// for. Each begins with the name of its stage.
	Blockers []string `json:"blockers,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// Step is one transaction, or one job of many batches.
type Step struct {
	Stage Stage `json:"stage"`
	// Table is empty for a step that concerns the whole database.
	Table string `json:"table,omitempty"`
	// What says what the step does, and Lock whom it holds up, in words for an operator.
	What string `json:"what"`
	Lock string `json:"lock"`
	// SQL is the script that it runs. A job's is one batch, as a comment.
	SQL string `json:"sql"`
}

// Plan returns what the stages would do, each supposing those before it done. With no stages it
// plans the rest of the conversion. It changes nothing.
func (m *Migrator) Plan(ctx context.Context, stages ...Stage) (Plan, error) {
	if len(stages) == 0 {
		stages = forward
	}
	course := forward
	if slices.Contains(backward, stages[0]) {
		course = backward
	}
	last := 0
	for _, stage := range stages {
		if !slices.Contains(course, stage) {
			return Plan{}, base.Errorf(base.ErrInvalid, "the stage %q cannot be planned here; choose among %q or among %q", stage, forward, backward)
		}
		last = max(last, slices.Index(course, stage))
	}
	if err := m.checkEncoding(ctx, course[0]); err != nil {
		return Plan{}, err
	}
	tables, err := m.load(ctx)
	if err != nil {
		return Plan{}, err
	}
	var plan Plan
	for _, stage := range course[:last+1] {
		w, err := m.work(ctx, stage, tables)
		if err != nil {
			return Plan{}, err
		}
		plan.Blockers = append(plan.Blockers, w.Blockers...)
		if w.stuck {
			break
		}
		if slices.Contains(stages, stage) {
			plan.Steps, plan.Warnings = append(plan.Steps, w.Steps...), append(plan.Warnings, w.Warnings...)
		}
	}
	return plan, nil
}

// work is a stage's plan, with the means to carry out each step.
type work struct {
	Plan
	steps []convert.Step
	stuck bool // the blockers leave nothing that can be planned
}

func (m *Migrator) work(ctx context.Context, stage Stage, tables []*convert.Target) (w work, err error) {
	v, how := m.converter, rules[stage]
	for _, t := range tables {
		if needsUniqueKeys(stage, t) {
			shared, err := v.Duplicates(ctx, t)
			if err != nil {
				return w, err
			}
			w.Blockers = append(w.Blockers, under(stage, shared)...)
		}
		if how.advise != nil {
			advice := how.advise(t)
			w.Blockers, w.Warnings = append(w.Blockers, under(stage, advice.Blockers)...), append(w.Warnings, under(stage, advice.Warnings)...)
		}
	}
	w.stuck = len(w.Blockers) > 0 && (stage == Expand || stage == Revert)
	if w.stuck {
		return w, nil
	}
	if stage == Rewrite {
		steps, err := v.Rewrite(tables)
		return w, cmp.Or(err, m.add(&w, stage, steps))
	}
	for _, t := range tables {
		steps, err := how.steps(v, ctx, t)
		if err := cmp.Or(err, m.add(&w, stage, steps)); err != nil {
			return w, err
		}
	}
	return w, nil
}

// needsUniqueKeys leaves a later expand free, since that is how a table is made writable again.
func needsUniqueKeys(stage Stage, t *convert.Target) bool {
	return stage == Verify || stage == Expand && t.State() == convert.Plain ||
		stage == Enforce && t.State() == convert.Expanded || stage == Scrub && t.State() == convert.Enforced
}

func (m *Migrator) add(w *work, stage Stage, steps []convert.Step) error {
	for _, s := range steps {
		sql, err := m.converter.SQL(s)
		if err != nil {
			return err
		}
		shown := Step{Stage: stage, What: s.What, Lock: s.Lock, SQL: sql}
		if s.Table != nil {
			shown.Table = s.Table.Declared
		}
		w.steps, w.Steps = append(w.steps, s), append(w.Steps, shown)
	}
	return nil
}

func under(stage Stage, lines []string) []string {
	for i := range lines {
		lines[i] = string(stage) + ": " + lines[i]
	}
	return lines
}

// agreedWork is work that nothing stands in the way of, the caller included.
func (m *Migrator) agreedWork(ctx context.Context, stage Stage, tables []*convert.Target) (work, error) {
	w, err := m.work(ctx, stage, tables)
	if err != nil {
		return w, err
	}
	return w, w.agree(m.options.OnPlan)
}

func (p Plan) agree(onPlan func(Plan) error) error {
	if len(p.Blockers) > 0 {
		return base.Errorf(base.ErrInvalid, "nothing was changed, because of:\n  %s", strings.Join(p.Blockers, "\n  "))
	}
	if onPlan == nil {
		return nil
	}
	return onPlan(p)
}
