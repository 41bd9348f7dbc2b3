package migrate

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sealdex/sealdex/internal/base/limit"
	"github.com/sealdex/sealdex/internal/pg/convert"
)

// Expand adds the envelope and token columns, relaxes NOT NULL, and makes a write to one column
// clear the other. release is the host's first that reads either column: from now on no older one
// may open the instance. Those that are running go on working.
func (m *Migrator) Expand(ctx context.Context, release int64) error {
	return m.expand(ctx, request{release: release})
}

func (m *Migrator) expand(ctx context.Context, asked request) error {
	release := asked.release
	tables, err := m.begin(ctx, Expand, asked)
	if err != nil {
		return err
	}
	if _, err = m.run(ctx, Expand, tables); err != nil {
		return err
	}
	return m.noteRelease(ctx, tables, func(t *convert.Target, r *convert.Record) {
		r.Reverting = false
		switch {
		case t.State() != convert.Expanded:
		case t.Furthest() == convert.Expanded:
			r.Reader, r.Release = release, release // so a mistyped number can be put right
		default:
			r.Reader, r.Release = release, max(r.Release, release)
		}
	})
}

// Backfill seals every plaintext value that has no envelope, and opens it again before the batch
// commits. It goes on from where an earlier call stopped. While plaintext is still being written,
// the report has some Remaining; that is no error, and bad rows are one. It also makes again each
// token that is not that of the envelope beside it.
//
// recoveryPoint names a backup from which the database can be restored, and is recorded. It may be
// empty once one has been.
func (m *Migrator) Backfill(ctx context.Context, recoveryPoint string) (Report, error) {
	tables, err := m.begin(ctx, Backfill, request{recoveryPoint: recoveryPoint})
	if err != nil {
		return Report{}, err
	}
	if recoveryPoint != "" {
		if err := limit.CheckName("recovery point", recoveryPoint); err != nil {
			return Report{}, err
		}
		err := m.note(ctx, tables, func(_ *convert.Target, r *convert.Record) {
			if r.RecoveryPoint != recoveryPoint {
				r.RecoveryPoint, r.RecoveryRecorded = recoveryPoint, convert.Now()
			}
		})
		if err != nil {
			return Report{}, err
		}
	}
	var left int64
	for _, t := range tables {
		rows, err := m.converter.FindWrongTokens(ctx, t)
		if err != nil {
			return Report{}, err
		}
		left += rows
	}
	report, err := m.run(ctx, Backfill, tables)
	report.Remaining += left
	return report, err
}

// Enforce checks every row again, and then makes the tables refuse plaintext. A bad row blocks its
// table. release is the host's first that writes envelopes: it must have opened the instance, and
// from now on no older one may.
func (m *Migrator) Enforce(ctx context.Context, release int64) (Report, error) {
	return m.runFor(ctx, Enforce, request{release: release}, convert.Enforced)
}

// Scrub sets the plaintext to NULL, comparing each value with its envelope a last time. It drops
// the indexes on plaintext columns and the columns declared under drop. It needs a clean Verify, and
// an escrow copy of an environment KEK. The old bytes stay in the database's files until Rewrite.
func (m *Migrator) Scrub(ctx context.Context) (Report, error) {
	tables, err := m.begin(ctx, Scrub, request{})
	if err != nil {
		return Report{}, err
	}
	for _, t := range tables {
		if err := m.requireIndexed(ctx, t); err != nil {
			return Report{}, err
		}
	}
	return m.run(ctx, Scrub, tables)
}

// Drop removes the plaintext columns. release is the host's first that names none of them: it must
// have opened the instance, and from now on no older one may.
func (m *Migrator) Drop(ctx context.Context, release int64) error {
	_, err := m.runFor(ctx, Drop, request{release: release}, convert.Sealed)
	return err
}

// Rewrite copies the scrubbed tables, their indexes and TOAST, and the planner's statistics into
// new files, which hold no plaintext. Each table or partition can be neither read nor written while
// it is copied. It needs the role that owns the database.
func (m *Migrator) Rewrite(ctx context.Context) error {
	tables, err := m.begin(ctx, Rewrite, request{})
	if err == nil {
		_, err = m.run(ctx, Rewrite, tables)
	}
	return err
}

// Revert turns envelopes back into plaintext, from any stage, and restores the columns and indexes
// that conversion removed. Either column may then hold a value, as after Expand, and release N may
// run again. Once a call leaves no row Remaining, so may any release. A blinded value comes back
// only if it was also sealed, or never scrubbed. Every value opened is audited.
//
// The running release must read either column. After Drop it does not, so the first call only
// restores the columns and counts the envelopes as Remaining. Roll the host back, and call it again.
func (m *Migrator) Revert(ctx context.Context) (Report, error) {
	tables, err := m.begin(ctx, Revert, request{})
	if err != nil {
		return Report{}, err
	}
	paused := slices.DeleteFunc(slices.Clone(tables), func(t *convert.Target) bool { return !t.LacksPlaintext() })
	report, err := m.run(ctx, Revert, tables)
	for i := 0; err == nil && i < len(paused); i++ {
		var rows int64
		rows, err = m.converter.CountSealed(ctx, paused[i])
		report.Remaining += rows
	}
	complete := err == nil && report.Remaining == 0 && len(paused) == 0
	return report, errors.Join(err, m.noteReached(ctx, func(t *convert.Target, r *convert.Record) {
		if r.Reverting && t.Furthest() == convert.Expanded {
			r.Release = r.Reader
			if complete {
				r.Release = 0
			}
		}
	}))
}

// FinishRevert drops the envelope and token columns of reverted tables, stops tracking them, and
// restores NOT NULL. Call it once no running release names those columns, and then take the tables
// out of the declaration.
func (m *Migrator) FinishRevert(ctx context.Context) error {
	tables, err := m.begin(ctx, FinishRevert, request{})
	if err != nil {
		return err
	}
	if _, err = m.run(ctx, FinishRevert, tables); err != nil {
		return err
	}
	return m.noteRelease(ctx, tables, func(_ *convert.Target, r *convert.Record) { *r = convert.Record{} })
}

// run plans a stage and carries it out, having first noted what it will need to be undone.
func (m *Migrator) run(ctx context.Context, stage Stage, tables []*convert.Target) (Report, error) {
	before := map[*convert.Target]convert.Record{}
	for _, t := range tables {
		r := t.Record
		r.Originals = t.Originals()
		if stage == Revert && t.Reversible() {
			r.Reverting, r.Milestones = true, convert.Milestones{}
		}
		if stage == Scrub && t.State() == convert.Enforced {
			r.Rewritten, r.StatisticsRewritten = time.Time{}, time.Time{}
		}
		if r.Reverting || t.Converting() {
			before[t] = r
		}
	}
	w, err := m.agreedWork(ctx, stage, tables)
	if err != nil {
		return Report{}, err
	}
	if slices.Contains([]Stage{Expand, Enforce, Scrub, Drop, Revert}, stage) {
		for t, was := range before {
			if err := m.converter.Note(ctx, t, func(r *convert.Record) {
				r.Originals, r.Reverting, r.Milestones = was.Originals, was.Reverting, was.Milestones
			}); err != nil {
				return Report{}, err
			}
		}
	}
	return m.carryOut(ctx, w)
}

// note changes the record of each table that has, or has had, plaintext.
func (m *Migrator) note(ctx context.Context, tables []*convert.Target, change func(*convert.Target, *convert.Record)) error {
	for _, t := range tables {
		if t.Converting() {
			if err := m.converter.Note(ctx, t, func(r *convert.Record) { change(t, r) }); err != nil {
				return err
			}
		}
	}
	return nil
}
