package convert

import (
	"context"
	"crypto/hmac"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/sealdex/sealdex/internal/keyring"
	"github.com/sealdex/sealdex/internal/kind"
	"github.com/sealdex/sealdex/internal/store"
)

// The ledger is one note:
//
//	blind token of the JSON, under ledgerPurpose | JSON of Ledger
//
// It is authenticated because it vouches for a clean verify, and holds SQL that revert will run.
const (
	ledgerNote    = "migrate/ledger"
	ledgerPurpose = "sealdex.migrate"
	ledgerVersion = 1
)

// Ledger holds what the catalogue cannot tell of a conversion.
type Ledger struct {
	Version int      `json:"version"`
	Tables  []Record `json:"tables"`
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

// Originals are the definitions of what conversion removes.
type Originals struct {
	Columns  []SavedColumn  `json:"columns,omitempty"`
	Indexes  []SavedIndex   `json:"indexes,omitempty"`
	Triggers []SavedTrigger `json:"triggers,omitempty"`
}

// SavedColumn is the part of a catalogue.Column that is needed to add it again.
type SavedColumn struct {
	Name      string `json:"name"`
	Type      string `json:"type"`
	Base      string `json:"base"`
	Array     bool   `json:"array,omitempty"`
	Collation string `json:"collation,omitempty"`
	NotNull   bool   `json:"not_null,omitempty"`
	Default   string `json:"default,omitempty"`
	Volatile  bool   `json:"volatile,omitempty"`
	Generated bool   `json:"generated,omitempty"`
}

// SavedIndex is an index on the table, or on one Partition of it.
type SavedIndex struct {
	Name            string `json:"name"`
	PartitionSchema string `json:"partition_schema,omitempty"`
	Partition       string `json:"partition,omitempty"`
	Unique          bool   `json:"unique,omitempty"`
	Using           string `json:"using"` // its definition, from that word on
	Constraint      string `json:"constraint,omitempty"`
}

// SavedTrigger is a trigger that filled a tsvector.
type SavedTrigger struct {
	Name       string `json:"name"`
	Definition string `json:"definition"`
}

func (o Originals) column(name string) *SavedColumn {
	if i := slices.IndexFunc(o.Columns, func(c SavedColumn) bool { return c.Name == name }); i >= 0 {
		return &o.Columns[i]
	}
	return nil
}

// Originals brings those of the table's record up to date, but for the NOT NULL and the defaults
// that the stages themselves have removed.
func (t *Table) Originals() Originals {
	doomed, o := t.Doomed(), t.Record.Originals
	o.Columns = slices.Clone(o.Columns)
	for _, c := range t.Columns {
		if !slices.Contains(doomed, c.Name) {
			continue
		}
		saved := SavedColumn{
			Name: c.Name, Type: c.Type, Base: c.Base, Array: c.Array, Collation: c.Collation, Generated: c.Generated,
			NotNull: c.NotNull || t.constraint(presentCheck, c.Name) != nil, Default: c.Default, Volatile: c.Volatile,
		}
		earlier := o.column(c.Name)
		if earlier == nil {
			o.Columns = append(o.Columns, saved)
			continue
		}
		if saved.NotNull = saved.NotNull || earlier.NotNull; t.constraint(sealedCheck, c.Name) != nil {
			saved.Default, saved.Volatile = earlier.Default, earlier.Volatile
		}
		*earlier = saved
	}
	// Until scrub has removed them, the indexes and triggers to restore are those that are there.
	if len(t.Treated) > 0 && t.Furthest() <= Expanded && !t.Record.Reverting {
		o.Indexes, o.Triggers = nil, nil
	}
	for _, ix := range t.Indexes {
		if ix.Valid && overlaps(ix.Uses, doomed) && !slices.ContainsFunc(o.Indexes, func(s SavedIndex) bool { return s.Name == ix.Name }) {
			_, using, _ := strings.Cut(ix.Definition, " USING "+ix.Method+" (")
			saved := SavedIndex{Name: ix.Name, Unique: ix.Unique, Using: "USING " + ix.Method + " (" + using, Constraint: ix.Constraint}
			if ix.On != t.Relation {
				saved.PartitionSchema, saved.Partition = ix.On.Schema, ix.On.Name
			}
			o.Indexes = append(o.Indexes, saved)
		}
	}
	for _, g := range t.Triggers {
		if t.fillsCopy(g) && !slices.ContainsFunc(o.Triggers, func(s SavedTrigger) bool { return s.Name == g.Name }) {
			o.Triggers = append(o.Triggers, SavedTrigger{g.Name, g.Definition})
		}
	}
	return o
}

func (t *Table) sealedPurposes() (purposes []string) {
	for _, c := range t.Treated {
		if c.Seal != nil {
			purposes = append(purposes, c.Seal.Purpose)
		}
	}
	return purposes
}

func (l *Ledger) index(t *Table) int {
	if i := slices.IndexFunc(l.Tables, func(r Record) bool { return overlaps(r.Sealed, t.sealedPurposes()) }); i >= 0 {
		return i
	}
	return slices.IndexFunc(l.Tables, func(r Record) bool { return r.Table == t.String() })
}

// Find returns a table's record. Its milestones lapse when a further column is to be converted.
func (l *Ledger) Find(t *Table) Record {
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
	ledger, _, err := v.readLedger(ctx)
	return ledger, err
}

func (v *Converter) readLedger(ctx context.Context) (*Ledger, []byte, error) {
	ledger := &Ledger{Version: ledgerVersion}
	stored, err := v.Store.Note(ctx, ledgerNote)
	if err != nil || stored == nil {
		return ledger, nil, err
	}
	split := min(keyring.TokenSize, len(stored))
	token, err := v.Ring.Blind(ctx, ledgerPurpose, stored[split:])
	if err != nil {
		return nil, nil, err
	}
	authentic := hmac.Equal(token, stored[:split])
	if authentic {
		err = json.Unmarshal(stored[split:], ledger)
	}
	switch {
	case ledger.Version > ledgerVersion:
		return nil, nil, kind.Errorf(kind.NewerFormat, "the conversion ledger has version %d and this release reads %d; upgrade Sealdex", ledger.Version, ledgerVersion)
	case !authentic || err != nil:
		return nil, nil, kind.Errorf(kind.Corrupt, "the conversion ledger has been altered; restore the note %q from a backup", ledgerNote)
	}
	return ledger, stored, nil
}

// Note changes a table's record in the stored ledger, and in t.
func (v *Converter) Note(ctx context.Context, t *Table, change func(*Record)) error {
	for {
		ledger, stored, err := v.readLedger(ctx)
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
		if err := v.Store.SwapNote(ctx, ledgerNote, stored, append(token, text...)); !errors.Is(err, store.ErrConflict) {
			t.Record = r
			return err
		}
	}
}
