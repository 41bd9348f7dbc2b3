package migrate

import (
	"context"
	"slices"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg/convert"
)

// rule says when a stage may run, and how it is planned for one table.
type rule struct {
	// needs are checked in order, of every table, before the stage runs. A plan ignores them, since
	// it supposes the earlier stages done.
	needs []precondition
	// advise finds the blockers and warnings in the table's definition. It may be nil.
	advise func(*convert.Target) convert.Advice
	steps  func(*convert.Converter, context.Context, *convert.Target) ([]convert.Step, error)
}

// A precondition returns why a stage may not run on a table, and the next step, or nil.
type precondition func(*convert.Target, request) error

// request is what the caller has given a stage.
type request struct {
	release       int64
	recoveryPoint string
	// deployed lists the releases that have opened the instance.
	deployed []int64
}

var rules = map[Stage]rule{
	Expand:       {[]precondition{releaseNamed}, (*convert.Target).AdviseExpand, (*convert.Converter).Expand},
	Backfill:     {[]precondition{reached(convert.Expanded), recoverable}, nil, (*convert.Converter).Backfill},
	Verify:       {[]precondition{reached(convert.Expanded)}, nil, (*convert.Converter).Verify},
	Enforce:      {[]precondition{reached(convert.Expanded), releaseSeals, releaseNamed, releaseDeployed}, (*convert.Target).AdviseEnforce, (*convert.Converter).Enforce},
	Scrub:        {[]precondition{reached(convert.Enforced), verified, recoverable}, (*convert.Target).AdviseScrub, (*convert.Converter).Scrub},
	Drop:         {[]precondition{reached(convert.Scrubbed), releaseAllowed, releaseNamed, releaseDeployed}, (*convert.Target).AdviseDrop, (*convert.Converter).Drop},
	Rewrite:      {[]precondition{reached(convert.Scrubbed)}, nil, nil}, // it is planned for all the tables together
	Revert:       {nil, (*convert.Target).AdviseRevert, (*convert.Converter).Revert},
	FinishRevert: {[]precondition{reverted}, nil, (*convert.Converter).Finish},
}

// begin describes the tables, if they all meet the stage's preconditions.
func (m *Migrator) begin(ctx context.Context, stage Stage, r request) ([]*convert.Target, error) {
	tables, err := m.load(ctx)
	if err != nil {
		return nil, err
	}
	state, err := m.instance.Keys().State(ctx)
	if err != nil {
		return nil, err
	}
	r.deployed = state.Descriptor.History.Releases
	for _, need := range rules[stage].needs {
		for _, t := range tables {
			if err := need(t, r); err != nil {
				return nil, err
			}
		}
	}
	return tables, nil
}

func refuseIf(unmet bool, format string, args ...any) error {
	if unmet {
		return base.Errorf(base.ErrInvalid, format, args...)
	}
	return nil
}

func reached(least convert.State) precondition {
	next := map[convert.State]Stage{convert.Plain: Expand, convert.Expanded: Enforce, convert.Enforced: Scrub}
	return func(t *convert.Target, _ request) error {
		if t.Record.Reverting {
			return base.Errorf(base.ErrInvalid, "%s is being reverted; to convert it after all, run expand", t.Declared)
		}
		return refuseIf(t.State() < least, "%s is %s; it needs %s first", t.Declared, t.State(), next[t.State()])
	}
}

func recoverable(t *convert.Target, r request) error {
	return refuseIf(t.State() < convert.Scrubbed && t.Record.RecoveryPoint == "" && r.recoveryPoint == "",
		"%s has no recovery point; take a backup, test it, and give its name to backfill", t.Declared)
}

func verified(t *convert.Target, _ request) error {
	return refuseIf(t.State() == convert.Enforced && t.Record.Verified.IsZero(), "%s has had no clean verify; run verify", t.Declared)
}

func reverted(t *convert.Target, _ request) error {
	return refuseIf(t.Reversible() && (!t.Record.Reverting || t.Furthest() != convert.Expanded), "%s has not been reverted; run revert first", t.Declared)
}

func releaseNamed(_ *convert.Target, r request) error {
	return refuseIf(r.release < 1, noRelease)
}

func releaseSeals(t *convert.Target, r request) error {
	if t.State() != convert.Expanded {
		return nil
	}
	if t.Record.Reader == 0 {
		return base.Errorf(base.ErrInvalid, "no release has been recorded as reading either column of %s; run expand", t.Declared)
	}
	return refuseIf(r.release <= t.Record.Reader, "release %d still writes plaintext; name the later one that writes envelopes", t.Record.Reader)
}

func releaseAllowed(t *convert.Target, r request) error {
	return refuseIf(t.State() == convert.Scrubbed && r.release < t.Record.Release,
		"release %d may no longer run; name the one that reads no plaintext column", r.release)
}

func releaseDeployed(t *convert.Target, r request) error {
	return refuseIf(t.Converting() && !slices.Contains(r.deployed, r.release),
		"release %d has never opened the instance (these have: %v); deploy it first, with Config.Release set", r.release, r.deployed)
}
