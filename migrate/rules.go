package migrate

import (
	"context"
	"fmt"
	"slices"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg"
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

// request is what the caller has given a stage, and what the preconditions need to know besides.
type request struct {
	release       int64
	recoveryPoint string
	// offline says that no release is running, so that none need have been deployed.
	offline bool

	// The rest is found out. deployed lists the releases that have opened the instance, and
	// unescrowed the environment KEKs of which no other copy is known.
	deployed   []int64
	unescrowed []string
}

var rules = map[Stage]rule{
	Expand:       {[]precondition{releaseNamed}, (*convert.Target).AdviseExpand, (*convert.Converter).Expand},
	Backfill:     {[]precondition{reached(convert.Expanded), recoverable}, nil, (*convert.Converter).Backfill},
	Verify:       {[]precondition{reached(convert.Expanded)}, nil, (*convert.Converter).Verify},
	Enforce:      {[]precondition{reached(convert.Expanded), releaseSeals, releaseNamed, releaseDeployed}, (*convert.Target).AdviseEnforce, (*convert.Converter).Enforce},
	Scrub:        {[]precondition{reached(convert.Enforced), verified, recoverable, escrowed}, (*convert.Target).AdviseScrub, (*convert.Converter).Scrub},
	Drop:         {[]precondition{reached(convert.Scrubbed), releaseAllowed, releaseNamed, releaseDeployed, escrowed}, (*convert.Target).AdviseDrop, (*convert.Converter).Drop},
	Rewrite:      {[]precondition{reached(convert.Scrubbed)}, nil, nil}, // it is planned for all the tables together
	Revert:       {nil, (*convert.Target).AdviseRevert, (*convert.Converter).Revert},
	FinishRevert: {[]precondition{reverted}, nil, (*convert.Converter).Finish},
}

// begin describes the tables, if they all meet the stage's preconditions.
func (m *Migrator) begin(ctx context.Context, stage Stage, r request) ([]*convert.Target, error) {
	if err := m.checkEncoding(ctx, stage); err != nil {
		return nil, err
	}
	return m.checked(ctx, rules[stage].needs, &r)
}

// checkEncoding leaves the way back open in a database that should never have been converted.
func (m *Migrator) checkEncoding(ctx context.Context, stage Stage) error {
	if slices.Contains(backward, stage) {
		return nil
	}
	return pg.CheckEncoding(ctx, m.store.Pool())
}

func (m *Migrator) checked(ctx context.Context, needs []precondition, r *request) ([]*convert.Target, error) {
	tables, err := m.load(ctx)
	if err != nil {
		return nil, err
	}
	keys, err := m.eng.Keys().List(ctx)
	if err != nil {
		return nil, err
	}
	r.deployed = keys.Releases
	if !m.options.KEKKeptElsewhere {
		r.unescrowed = keys.Unescrowed
	}
	for _, need := range needs {
		for _, t := range tables {
			if err := need(t, *r); err != nil {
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
		"%s has no recovery point; take a backup, test it, and give its name as the recovery point", t.Declared)
}

func escrowed(t *convert.Target, r request) error {
	return refuseIf(t.State() < convert.Sealed && len(r.unescrowed) > 0,
		"the KEK is about to be the only way to read %s, and no escrow copy of it is recorded; run sealdex escrow create, "+
			"or say that a copy is kept elsewhere (--kek-kept-elsewhere, or Options.KEKKeptElsewhere)", t.Declared)
}

func verified(t *convert.Target, _ request) error {
	return refuseIf(t.State() == convert.Enforced && t.Record.Verified.IsZero(), "%s has had no clean verify; run verify", t.Declared)
}

func reverted(t *convert.Target, _ request) error {
	return refuseIf(t.Reversible() && (!t.Record.Reverting || t.Furthest() != convert.Expanded), "%s has not been reverted; run revert first", t.Declared)
}

func releaseNamed(_ *convert.Target, r request) error {
	return refuseIf(r.release < 1 && !r.offline, noRelease)
}

func releaseSeals(t *convert.Target, r request) error {
	if t.State() != convert.Expanded || r.offline {
		return nil
	}
	if t.Record.Reader == 0 {
		return base.Errorf(base.ErrInvalid, "no release has been recorded as reading either column of %s; run expand", t.Declared)
	}
	return refuseIf(r.release <= t.Record.Reader, "release %d still writes plaintext; name the later one that writes envelopes", t.Record.Reader)
}

func releaseFollows(t *convert.Target, r request) error {
	return refuseIf(t.State() < convert.Sealed && t.Record.Reader > 0 && r.release <= t.Record.Reader,
		"the conversion of %s began with release %d, which must not come back; name the later release that will", t.Declared, t.Record.Reader)
}

func releaseAllowed(t *convert.Target, r request) error {
	return refuseIf(t.State() == convert.Scrubbed && r.release < t.Record.Release,
		"release %d may no longer run; name the one that reads no plaintext column", r.release)
}

func releaseDeployed(t *convert.Target, r request) error {
	others := "no release has"
	if len(r.deployed) > 0 {
		others = fmt.Sprint("these have: ", r.deployed)
	}
	return refuseIf(t.Converting() && !r.offline && !slices.Contains(r.deployed, r.release),
		"release %d has never opened the instance (%s); deploy it first, with Config.Release set", r.release, others)
}
