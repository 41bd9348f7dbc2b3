package convert

import (
	"context"
	"crypto/hmac"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/keyring"
	"github.com/sealdex/sealdex/internal/store"
)

// The ledger is one note:
//
//	blind token of the JSON, under ledgerPurpose | JSON of Ledger
//
// It is authenticated because it vouches for a clean verify, and holds SQL that revert will run.
const (
	// LedgerNote exists once a table has been converted, or has begun to be.
	LedgerNote    = "migrate/ledger"
	ledgerPurpose = "sealdex.migrate"
	ledgerVersion = 1
)

// Ledger holds what the catalogue cannot tell of a conversion.
type Ledger struct {
	Version int      `json:"version"`
	Tables  []Record `json:"tables"`

	stored []byte // the note as it was read
}

// Record is one table's entry. A table that has never had plaintext has none, and its Table is "".
type Record struct {
	Table string `json:"table"`
	// Sealed lists the purposes of its envelopes, by which it is known after a rename. Purposes
	// adds those of its tokens.
	Sealed   []string `json:"sealed,omitempty"`
	Purposes []string `json:"purposes,omitempty"`

	// Reader is the first release that reads either column, and Release the oldest that may run.
	Reader    int64 `json:"reader,omitempty"`
	Release   int64 `json:"release,omitempty"`
	Reverting bool  `json:"reverting,omitempty"`

	Milestones
	Originals Originals `json:"originals,omitzero"`
}

// Milestones are what has been done for the table's present purposes.
type Milestones struct {
	RecoveryPoint       string    `json:"recovery_point,omitempty"`
	RecoveryRecorded    time.Time `json:"recovery_recorded,omitzero"`
	Verified            time.Time `json:"verified,omitzero"` // zero unless the last verify was clean
	Rewritten           time.Time `json:"rewritten,omitzero"`
	StatisticsRewritten time.Time `json:"statistics_rewritten,omitzero"`
}

// Now is the time as a milestone keeps it.
func Now() time.Time { return time.Now().UTC().Truncate(time.Second) }

func (t *Target) sealedPurposes() (purposes []string) {
	for _, c := range t.Treated {
		if c.Seal != nil {
			purposes = append(purposes, c.Seal.Purpose)
		}
	}
	return purposes
}

func (l *Ledger) index(t *Target) int {
	if i := slices.IndexFunc(l.Tables, func(r Record) bool { return overlaps(r.Sealed, t.sealedPurposes()) }); i >= 0 {
		return i
	}
	return slices.IndexFunc(l.Tables, func(r Record) bool { return r.Table == t.String() })
}

// Find returns a table's record. Its milestones lapse when a further column is to be converted.
func (l *Ledger) Find(t *Target) Record {
	i := l.index(t)
	if i < 0 {
		return Record{}
	}
	r := l.Tables[i]
	for _, c := range t.within(Plain, Scrubbed) {
		if !slices.Contains(r.Purposes, c.purpose()) {
			r.Milestones = Milestones{}
		}
	}
	return r
}

// Oldest returns the oldest release that every table allows.
func (l *Ledger) Oldest() (release int64) {
	for _, r := range l.Tables {
		release = max(release, r.Release)
	}
	return release
}

// ReadLedger returns the ledger, which is empty before any conversion.
func (v *Converter) ReadLedger(ctx context.Context) (*Ledger, error) {
	ledger := &Ledger{Version: ledgerVersion}
	stored, err := v.Store.Note(ctx, LedgerNote)
	if err != nil || stored == nil {
		return ledger, err
	}
	split := min(keyring.TokenSize, len(stored))
	token, err := v.Ring.Blind(ctx, ledgerPurpose, stored[split:])
	if err != nil {
		return nil, err
	}
	authentic := hmac.Equal(token, stored[:split])
	if authentic {
		err = json.Unmarshal(stored[split:], ledger)
	}
	switch {
	case ledger.Version > ledgerVersion:
		return nil, base.Errorf(base.ErrNewerFormat, "the conversion ledger has version %d and this release reads %d; upgrade Sealdex", ledger.Version, ledgerVersion)
	case !authentic || err != nil:
		return nil, base.Errorf(base.ErrCorrupt, "the conversion ledger has been altered; restore the note %q from a backup", LedgerNote)
	}
	ledger.stored = stored
	return ledger, nil
}

// Note changes a table's record in the stored ledger, and in t.
func (v *Converter) Note(ctx context.Context, t *Target, change func(*Record)) error {
	for {
		ledger, err := v.ReadLedger(ctx)
		if err != nil {
			return err
		}
		r := ledger.Find(t)
		r.Table, r.Sealed, r.Purposes = t.String(), t.sealedPurposes(), t.Purposes()
		change(&r)
		if i := ledger.index(t); i >= 0 {
			ledger.Tables = slices.Delete(ledger.Tables, i, i+1)
		}
		if r.Table != "" {
			ledger.Tables = append(ledger.Tables, r)
		}
		text, err := json.Marshal(ledger)
		if err != nil {
			return err
		}
		token, err := v.Ring.Blind(ctx, ledgerPurpose, text)
		if err != nil {
			return err
		}
		if err := v.Store.SwapNote(ctx, LedgerNote, ledger.stored, append(token, text...)); !errors.Is(err, store.ErrConflict) {
			t.Record = r
			return err
		}
	}
}
