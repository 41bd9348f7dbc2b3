package migrate

import (
	"cmp"
	"context"
	"errors"

	"github.com/sealdex/sealdex/engine"
)

// ReencryptOptions bound [ReencryptAll]. The zero value runs to the end at full speed.
type ReencryptOptions struct {
	// Limit, when set, ends the call after the batch that brings the column values resealed and the
	// records examined to that many. The next call goes on from there.
	Limit int
	// RowsPerSecond, when set, throttles it.
	RowsPerSecond int
	// Actor and Route say in the audit who did it, and through which entry point.
	Actor, Route string

	// OnStep is called before each table, OnColumns after each batch of its rows, and OnRecords after
	// each batch of records.
	OnStep    func(Step)
	OnColumns func(Progress)
	OnRecords func(engine.Reencryption)
}

// Reencryption counts the work of one call of [ReencryptAll]. Its Done covers the columns too.
type Reencryption struct {
	engine.Reencryption
	Columns Report `json:"columns,omitzero"`
}

// ReencryptAll moves everything off retired data keys, on either store: the declared columns as
// [Migrator.Reencrypt] does, and then records and segments as [engine.Keys.Reencrypt] does. It goes
// on past a value that does not open, and returns its counts with the error.
func ReencryptAll(ctx context.Context, eng *engine.Engine, o ReencryptOptions) (done Reencryption, err error) {
	// The columns go first. Finished ones cost nothing of a limit, whereas finished records are
	// examined again, and would leave none of it for the columns.
	var badRows error
	done.Columns, badRows = reencryptColumns(ctx, eng, o)
	if errors.Is(badRows, errLimitReached) {
		return done, nil
	}
	if badRows != nil && done.Columns.Bad+done.Columns.Locked == 0 {
		return done, badRows
	}
	if o.Limit > 0 {
		o.Limit = max(1, o.Limit-total(done.Columns.Values))
	}
	manager := eng.As(engine.Reader{Actor: cmp.Or(o.Actor, "migrate"), Route: o.Route, Management: true, Grants: []engine.Grant{{AllNamespaces: true}}})
	done.Reencryption, err = manager.Keys().Reencrypt(ctx, engine.ReencryptOptions{Limit: o.Limit, RowsPerSecond: o.RowsPerSecond, Progress: o.OnRecords})
	done.Done = done.Done && done.Columns.Remaining+done.Columns.Locked == 0
	return done, errors.Join(badRows, err)
}

var errLimitReached = errors.New("the limit was reached")

// reencryptColumns stops after the batch that reaches the limit, whose place is stored by then.
func reencryptColumns(ctx context.Context, eng *engine.Engine, o ReencryptOptions) (Report, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	byTable := map[string]int64{}
	options := Options{RowsPerSecond: o.RowsPerSecond, OnStep: o.OnStep, Progress: func(p Progress) {
		if o.OnColumns != nil {
			o.OnColumns(p)
		}
		byTable[p.Table] = int64(total(p.Values))
		if o.Limit > 0 && total(byTable) >= o.Limit {
			stop(errLimitReached)
		}
	}}
	if o.Limit != 0 {
		options.Workers, options.BatchRows = 1, min(o.Limit, 1000)
	}
	m, err := New(eng, options)
	if errors.Is(err, errNeedsPostgres) || err == nil && len(m.options.Tables) == 0 {
		return Report{}, nil
	}
	if err != nil {
		return Report{}, err
	}
	report, err := m.Reencrypt(ctx)
	return report, cmp.Or(context.Cause(ctx), err)
}

func total(counts map[string]int64) (sum int) {
	for _, n := range counts {
		sum += int(n)
	}
	return sum
}

// Reencrypt seals again every envelope in a declared column that is under a retired key or an old
// root, or is of version 1. In a table with tenants it also moves envelopes and tokens from the
// instance's keys to each row's tenant's. It is safe beside writers, goes on from where an earlier
// call stopped, and needs no conversion. It leaves the engine's own records and segments to [ReencryptAll].
func (m *Migrator) Reencrypt(ctx context.Context) (Report, error) {
	tables, err := m.describe(ctx)
	if err != nil {
		return Report{}, err
	}
	var w work
	for _, t := range tables {
		w.Blockers = append(w.Blockers, under(Reencrypt, t.AdviseReencrypt().Blockers)...)
		steps, err := m.converter.Reencrypt(ctx, t)
		if err := cmp.Or(err, m.add(&w, Reencrypt, steps)); err != nil {
			return Report{}, err
		}
	}
	if err := w.agree(nil); err != nil {
		return Report{}, err
	}
	return m.carryOut(ctx, w)
}
