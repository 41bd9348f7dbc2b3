package migrate

import (
	"context"
	"slices"
	"time"

	"github.com/sealdex/sealdex/internal/pg/convert"
)

// Status is where a conversion stands.
type Status struct {
	Tables []TableStatus `json:"tables"`
	// Releases are those of the host that have opened the instance. OldestRelease is the oldest that
	// still may, or zero for any.
	Releases      []int64 `json:"releases"`
	OldestRelease int64   `json:"oldest_release"`

	// Erased is when the last plaintext left the database's files. It is zero while any table has
	// Residue, and if none was ever converted.
	Erased time.Time `json:"erased,omitzero"`
	// BackupsExpire is when the last backup from before then is gone: no historical plaintext
	// remains after it, apart from what is BeyondReach. It is zero without Config.BackupRetention.
	BackupsExpire time.Time `json:"backups_expire,omitzero"`
	BeyondReach   []string  `json:"beyond_reach,omitempty"`
}

// TableStatus is where one table stands.
type TableStatus struct {
	Table string `json:"table"`
	// State is "plain", "expanded", "enforced", "scrubbed", "sealed" or "reverting".
	State string `json:"state"`
	// Next is the stage to run next. It is empty when there is none.
	Next     Stage           `json:"next,omitempty"`
	Purposes []PurposeStatus `json:"purposes"`

	RecoveryPoint string `json:"recovery_point,omitempty"`
	// Verified is the time of the last Verify, if that was clean.
	Verified time.Time `json:"verified,omitzero"`
	// Residue says where in the database this table's plaintext may still be.
	Residue []string `json:"residue,omitempty"`
}

// PurposeStatus counts the rows that hold one purpose's values.
type PurposeStatus struct {
	Purpose string `json:"purpose"`
	Column  string `json:"column"`
	// Plaintext rows have a value in the old column, and Sealed rows an envelope or token. Pending
	// rows have the first without the second, or an envelope that is left without its token.
	Plaintext int64 `json:"plaintext"`
	Sealed    int64 `json:"sealed"`
	Pending   int64 `json:"pending"`
}

var beyondReach = []string{
	"dumps, exports, snapshots and clones that are kept outside the backup schedule, the recovery point among them",
	"shipped WAL and server logs, logical replicas, and whatever change data capture has fed",
	"the server's own WAL until it is reused, and disk blocks that the file system has freed but not overwritten",
	"copies that the host has sent to model providers, logs and other services",
}

// Status counts every table's rows, and says what plaintext remains.
func (m *Migrator) Status(ctx context.Context) (Status, error) {
	tables, err := m.load(ctx)
	if err != nil {
		return Status{}, err
	}
	state, err := m.instance.Keys().State(ctx)
	if err != nil {
		return Status{}, err
	}
	status := Status{Releases: state.Descriptor.History.Releases, OldestRelease: state.Descriptor.OldestRelease}
	for _, t := range tables {
		counts, err := m.converter.Count(ctx, t)
		if err != nil {
			return Status{}, err
		}
		status.Tables = append(status.Tables, statusOf(t, counts))
		if t.Record.StatisticsRewritten.After(status.Erased) {
			status.Erased = t.Record.StatisticsRewritten
		}
	}
	if slices.ContainsFunc(tables, (*convert.Target).Converting) {
		status.BeyondReach = slices.Clone(beyondReach)
	}
	switch {
	case slices.ContainsFunc(status.Tables, func(t TableStatus) bool { return len(t.Residue) > 0 }):
		status.Erased = time.Time{}
	case !status.Erased.IsZero() && m.instance.Retention() > 0:
		status.BackupsExpire = status.Erased.Add(m.instance.Retention())
	}
	return status, nil
}

func statusOf(t *convert.Target, counts []convert.Count) TableStatus {
	s := TableStatus{Table: t.Declared, State: t.State().String(), RecoveryPoint: t.Record.RecoveryPoint, Verified: t.Record.Verified}
	var pending, envelopes bool
	for _, c := range counts {
		s.Purposes, pending = append(s.Purposes, PurposeStatus(c)), pending || c.Pending > 0
		envelopes = envelopes || c.Sealed > 0 && slices.Contains(t.Record.Sealed, c.Purpose)
	}
	if pending && t.State() == convert.Sealed {
		s.Next = Backfill
	}
	if !t.Converting() && t.State() == convert.Sealed {
		return s
	}
	if t.State() < convert.Scrubbed {
		s.Residue = append(s.Residue, "live rows and their indexes")
	}
	if t.Record.Rewritten.IsZero() {
		s.Residue = append(s.Residue, "dead rows and free space in the table, index and TOAST files")
	}
	if t.Record.StatisticsRewritten.IsZero() {
		s.Residue = append(s.Residue, "samples in the planner's statistics")
	}
	switch state := t.State(); {
	case t.Record.Reverting && (envelopes || t.Furthest() > convert.Expanded):
		s.State, s.Next = "reverting", Revert
	case t.Record.Reverting:
		s.State, s.Next = "reverting", FinishRevert
	case state == convert.Plain:
		s.Next = Expand
	case state < convert.Scrubbed && (pending || s.RecoveryPoint == ""):
		s.Next = Backfill
	case state < convert.Scrubbed && s.Verified.IsZero():
		s.Next = Verify
	case state == convert.Expanded:
		s.Next = Enforce
	case state == convert.Enforced:
		s.Next = Scrub
	case state == convert.Scrubbed:
		s.Next = Drop
	case len(s.Residue) > 0 && !pending:
		s.Next = Rewrite
	}
	return s
}
