package migrate

import (
	"context"
	"fmt"
	"slices"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg/convert"
)

// RunOptions tell [Migrator.Run] what has been done outside the database.
type RunOptions struct {
	// Offline says that nothing else uses the tables: the service is stopped, or this is a copy. The
	// service must come back as a release that reads and writes only envelopes.
	Offline bool
	// RecoveryPoint is as for [Migrator.Backfill].
	RecoveryPoint string

	// Release is the host's first release that reads either column. The default is the one after
	// the newest that has opened the instance.
	//
	// Offline, it is the release that comes back, and no older one may then open the instance. It
	// may be left out unless the conversion began with a release.
	Release int64
	// SealingRelease is the first that writes envelopes, and FinalRelease the first that names no
	// plaintext column. Give each once no process of an older release is left.
	SealingRelease, FinalRelease int64
}

// Outcome is how far a call of [Migrator.Run] came.
type Outcome struct {
	// Stages are those that it completed, and Report is that of the last one which went through rows.
	Stages []Stage `json:"stages"`
	Report Report  `json:"report"`
	// Next is the stage that it stopped before, and Waiting says what must happen first. Both are
	// empty when the conversion is complete.
	Next    Stage  `json:"next,omitempty"`
	Waiting string `json:"waiting,omitempty"`
}

// Run does the stages in order, from wherever the tables stand, so it may be interrupted and called
// again. It changes nothing while the plan has a blocker at any stage, and calls [Options.OnPlan]
// once, with the whole plan.
//
// Offline, it goes on to the end. Otherwise it stops where the host must deploy a release, and before
// Rewrite, which blocks the tables. That is no error.
func (m *Migrator) Run(ctx context.Context, o RunOptions) (Outcome, error) {
	r := &runner{Migrator: m.narrowed(m.options.Tables), RunOptions: o}
	r.options.OnPlan = nil
	if err := r.check(ctx, m.options.OnPlan); err != nil {
		return Outcome{}, err
	}
	for _, part := range []func(context.Context, []*convert.Target) error{r.expandIfDue, r.backfillIfDue, r.scrubIfDue, r.dropIfDue, r.rewriteIfDue} {
		tables, err := r.load(ctx)
		if err == nil {
			err = part(ctx, tables)
		}
		if err != nil || r.outcome.Next != "" {
			return r.outcome, err
		}
	}
	return r.outcome, nil
}

// runner is one call of Run.
type runner struct {
	*Migrator
	RunOptions
	deployed []int64
	outcome  Outcome
}

// check finds, before anything has changed, whatever would stop the run halfway.
func (r *runner) check(ctx context.Context, onPlan func(Plan) error) error {
	switch {
	case len(r.options.Tables) == 0:
		return base.Errorf(base.ErrInvalid, "no table is declared; sealdex coverage --draft proposes a declaration")
	case min(r.Release, r.SealingRelease, r.FinalRelease) < 0:
		return base.Errorf(base.ErrInvalid, noRelease)
	case r.Offline && max(r.SealingRelease, r.FinalRelease) > 0:
		return base.Errorf(base.ErrInvalid, "an offline conversion has one release, the one that comes back; give only that")
	}
	needs := []precondition{reached(convert.Plain)}
	if r.Offline {
		needs = append(needs, recoverable, escrowed, releaseFollows)
	}
	asked := request{release: r.Release, recoveryPoint: r.RecoveryPoint}
	if _, err := r.checked(ctx, needs, &asked); err != nil {
		return err
	}
	r.deployed = asked.deployed
	plan, err := r.Plan(ctx)
	if err != nil {
		return err
	}
	return plan.agree(onPlan)
}

func (r *runner) expandIfDue(ctx context.Context, tables []*convert.Target) error {
	// An expand that was cut short has recorded no release.
	due := namesOf(tables, func(t *convert.Target) bool {
		return t.State() == convert.Plain || t.State() == convert.Expanded && t.Record.Reader == 0
	})
	if due == nil {
		return nil
	}
	release := r.Release
	switch {
	case r.Offline:
		release = 0 // none reads either column
	case release == 0:
		release = slices.Max(append(r.deployed, 0)) + 1
	}
	return r.did(Expand, r.narrowed(due).expand(ctx, request{release: release, offline: r.Offline}))
}

func (r *runner) backfillIfDue(ctx context.Context, tables []*convert.Target) error {
	due := anyBefore(tables, convert.Scrubbed)
	for i := 0; i < len(tables) && !due; i++ {
		lacks, err := r.converter.LacksTokens(ctx, tables[i])
		if err != nil {
			return err
		}
		due = lacks
	}
	if !due {
		return nil
	}
	for _, t := range tables {
		switch {
		case r.Offline:
		case t.State() == convert.Expanded && slices.Max(append(r.deployed, 0)) < t.Record.Reader:
			return r.wait(Backfill, "deploy release %d, with Config.Release set, which reads either column and still writes plaintext", t.Record.Reader)
		case recoverable(t, request{recoveryPoint: r.RecoveryPoint}) != nil:
			return r.wait(Backfill, "take a backup, test it, and give its name as the recovery point")
		}
	}
	var err error
	r.outcome.Report, err = r.Backfill(ctx, r.RecoveryPoint)
	if remaining := r.outcome.Report.Remaining; err == nil && remaining > 0 && (r.Offline || r.SealingRelease > 0) {
		return base.Errorf(base.ErrInUse, "something still writes plaintext, or holds rows locked (%d are unsealed); stop it, and run this again", remaining)
	}
	return r.did(Backfill, err)
}

func (r *runner) scrubIfDue(ctx context.Context, tables []*convert.Target) (err error) {
	if !anyBefore(tables, convert.Scrubbed) {
		return nil
	}
	// An enforce that was cut short may have recorded no release.
	enforce := slices.ContainsFunc(tables, func(t *convert.Target) bool {
		return t.State() == convert.Expanded || t.State() == convert.Enforced && t.Record.Reader > 0 && t.Record.Release <= t.Record.Reader
	})
	if enforce && !r.Offline && !slices.Contains(r.deployed, r.SealingRelease) {
		return r.wait(Enforce, "deploy %s that writes envelopes, and let every older process end", aRelease(r.SealingRelease))
	}
	r.outcome.Report, err = r.Verify(ctx)
	if err := r.did(Verify, err); err != nil {
		return err
	}
	if enforce {
		r.outcome.Report, err = r.runFor(ctx, Enforce, r.request(r.SealingRelease), convert.Enforced)
		if err := r.did(Enforce, err); err != nil {
			return err
		}
	}
	r.outcome.Report, err = r.Scrub(ctx)
	return r.did(Scrub, err)
}

func (r *runner) dropIfDue(ctx context.Context, tables []*convert.Target) error {
	if !anyBefore(tables, convert.Sealed) {
		return nil
	}
	if !r.Offline && !slices.Contains(r.deployed, r.FinalRelease) {
		return r.wait(Drop, "deploy %s that names no plaintext column, and let every older process end", aRelease(r.FinalRelease))
	}
	_, err := r.runFor(ctx, Drop, r.request(r.FinalRelease), convert.Sealed)
	return r.did(Drop, err)
}

func (r *runner) rewriteIfDue(ctx context.Context, tables []*convert.Target) error {
	switch {
	case !slices.ContainsFunc(tables, (*convert.Target).NeedsRewrite):
		return nil
	case !r.Offline:
		return r.wait(Rewrite, "choose a time when each table may be blocked while it is copied")
	}
	return r.did(Rewrite, r.Rewrite(ctx))
}

func (r *runner) request(release int64) request {
	if r.Offline {
		return request{release: r.Release, offline: true}
	}
	return request{release: release}
}

func (r *runner) did(stage Stage, err error) error {
	if err == nil {
		r.outcome.Stages = append(r.outcome.Stages, stage)
	}
	return err
}

func (r *runner) wait(next Stage, format string, args ...any) error {
	r.outcome.Next, r.outcome.Waiting = next, fmt.Sprintf(format, args...)
	return nil
}

func aRelease(number int64) string {
	if number == 0 {
		return "a release"
	}
	return fmt.Sprintf("release %d, the one", number)
}

func anyBefore(tables []*convert.Target, state convert.State) bool {
	return slices.ContainsFunc(tables, func(t *convert.Target) bool { return t.State() < state })
}

func namesOf(tables []*convert.Target, wanted func(*convert.Target) bool) (names []string) {
	for _, t := range tables {
		if wanted(t) {
			names = append(names, t.Declared)
		}
	}
	return names
}

// narrowed returns a copy of the Migrator that works on the given tables.
func (m *Migrator) narrowed(tables []string) *Migrator {
	narrowed := *m
	narrowed.options.Tables = tables
	return &narrowed
}
