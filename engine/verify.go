package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/index"
	"github.com/sealdex/sealdex/internal/instance/audit"
	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/batch"
	"github.com/sealdex/sealdex/internal/pg/convert"
	"github.com/sealdex/sealdex/internal/pg/guard"
	"github.com/sealdex/sealdex/internal/records"
	"github.com/sealdex/sealdex/internal/store"
)

// VerifyOptions bound the work of [Engine.Verify].
type VerifyOptions struct {
	// Sample, when set, is how many rows of each declared column, and how many audit events, to open. Indexes are always
	// checked whole.
	Sample int
}

// Report is what [Engine.Verify] found.
type Report struct {
	// Purposes counts the envelopes of each purpose, the engine's own included.
	Purposes map[string]PurposeReport `json:"purposes"`
	// Drift lists the records on which an index and its table disagree. Reindex mends it.
	Drift []Location `json:"drift,omitempty"`
	// Skipped lists the indexes of erased and locked tenants, which could not be checked.
	Skipped []IndexName `json:"skipped,omitempty"`
	// Problems are the rest, such as a disabled trigger or a damaged page.
	Problems []string `json:"problems,omitempty"`
}

// PurposeReport counts the envelopes of one purpose.
type PurposeReport struct {
	Opened  int        `json:"opened"`
	Corrupt []Location `json:"corrupt,omitempty"`
	// KeyMissing counts those of Corrupt whose data key the store lacks. They may well be sound.
	KeyMissing int `json:"key_missing,omitempty"`
	// OtherTenant counts those of Corrupt that are under the key of a tenant other than their row's.
	OtherTenant int `json:"other_tenant,omitempty"`
	// OtherRow counts those of Corrupt that were sealed for another record key or column, as when a
	// row's key is changed where there is no guard.
	OtherRow int `json:"other_row,omitempty"`
	// OtherInstance counts the envelopes of another instance that shares the table. They are no fault.
	OtherInstance int `json:"other_instance,omitempty"`
	// Erased and Locked count the envelopes of tenants that have been erased, and whose own KEK
	// refuses or cannot be reached. They are no fault either.
	Erased int `json:"erased,omitempty"`
	Locked int `json:"locked,omitempty"`
}

// Location is a record or segment of an index, a row of a table, or with neither an audit event.
type Location struct {
	Index IndexName `json:"index,omitzero"`
	Table string    `json:"table,omitempty"`
	ID    string    `json:"id"`
}

// Verify opens every record, segment, declared column and audit event as it is stored, and checks each index
// against its records. It shows no content, and is safe beside writers. If it finds anything, it
// returns the report with [ErrCorrupt].
func (e *Engine) Verify(ctx context.Context, o VerifyOptions) (Report, error) {
	r := Report{Purposes: map[string]PurposeReport{}}
	if o.Sample < 0 {
		return r, base.Errorf(base.ErrInvalid, "the sample is negative; give a number of rows, or zero for all")
	}
	if err := e.ready(); err != nil {
		return r, err
	}
	if err := r.note("the store", e.verifyStore(ctx, &r)); err != nil {
		return r, err
	}
	names, err := e.instance.Store.List(ctx)
	if err := r.note("the list of indexes", err); err != nil {
		return r, err
	}
	for _, name := range names {
		where := fmt.Sprintf("namespace %q, corpus %q", name.Namespace, name.Corpus)
		if err := r.note(where, e.verifyIndex(ctx, name, &r)); err != nil {
			return r, err
		}
	}
	if err := e.verifyColumns(ctx, o.Sample, &r); err != nil {
		return r, err
	}
	if err := e.verifyTokens(ctx, o.Sample, &r); err != nil {
		return r, err
	}
	if err := r.note("the audit trail", e.verifyEvents(ctx, o.Sample, &r)); err != nil {
		return r, err
	}
	return r, r.verdict()
}

func (e *Engine) verifyStore(ctx context.Context, r *Report) (err error) {
	if err := e.instance.Store.Check(ctx); err != nil {
		return err
	}
	r.Problems, err = e.instance.Store.CheckTracking(ctx)
	return err
}

func (e *Engine) verifyIndex(ctx context.Context, name store.Index, r *Report) error {
	found, err := e.instance.Indexes.Verify(ctx, name)
	if errors.Is(err, store.ErrUntracked) {
		return nil // the problems say why
	}
	if base.OfOneTenant(err) {
		r.Skipped = append(r.Skipped, IndexName(name))
		return nil
	}
	if errors.Is(err, base.ErrRecoveryRequired) {
		r.noteLost(err)
		return nil
	}
	locate := func(ids []string) (at []Location) {
		for _, id := range ids {
			at = append(at, Location{Index: IndexName(name), ID: id})
		}
		return at
	}
	r.add(index.ManifestPurpose, found.Manifests.Opened, locate(found.Manifests.Corrupt)...)
	r.add(index.SegmentPurpose, found.Segments.Opened, locate(found.Segments.Corrupt)...)
	r.Drift = append(r.Drift, locate(found.Drift)...)
	if !found.Tracked {
		r.add(records.Purpose, found.Records.Opened, locate(found.Records.Corrupt)...)
		return err
	}
	// A tracked row's envelopes are counted under its columns, which may only be sampled.
	for _, id := range found.Records.Corrupt {
		r.Problems = append(r.Problems, fmt.Sprintf(
			"record %q of namespace %q, corpus %q cannot be indexed; see why its envelopes do not open, or make it fit the limits", id, name.Namespace, name.Corpus))
	}
	return err
}

func (e *Engine) verifyColumns(ctx context.Context, sample int, r *Report) error {
	for _, column := range e.instance.Store.Columns() {
		counts := r.Purposes[column.Purpose]
		err := e.instance.Store.ScanColumn(ctx, column, sample, func(value store.SealedValue) error {
			err := e.verifyValue(ctx, column, value, &counts)
			if errors.Is(err, base.ErrRecoveryRequired) {
				r.noteLost(err)
				return nil
			}
			return err
		})
		r.Purposes[column.Purpose] = counts
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) verifyValue(ctx context.Context, column store.Column, value store.SealedValue, counts *PurposeReport) error {
	if value.OtherInstance {
		counts.OtherInstance++
		return nil
	}
	_, err := e.instance.Ring.For(value.Tenant).OpenInPlace(ctx, column.Purpose, value.RecordKey, value.Envelope)
	switch {
	case err == nil:
		counts.Opened++
	case errors.Is(err, base.ErrErased):
		counts.Erased++
	case base.OfOneTenant(err):
		counts.Locked++
	case errors.Is(err, base.ErrCorrupt):
		counts.Corrupt = append(counts.Corrupt, Location{Table: column.Table, ID: RecordKey{text: value.RecordKey}.String()})
		switch {
		case value.KeyMissing:
			counts.KeyMissing++
		case value.OtherTenant:
			counts.OtherTenant++
		case guard.Misbound(value.Envelope, value.Tenant, column.Purpose, value.RecordKey):
			counts.OtherRow++
		}
	default:
		return err
	}
	return nil
}

// verifyTokens compares each token with the envelope beside it.
func (e *Engine) verifyTokens(ctx context.Context, sample int, r *Report) error {
	database, ok := e.instance.Database()
	if !ok {
		return nil
	}
	declared := e.instance.Declared()
	var names []string
	for _, column := range e.instance.Store.Columns() {
		if _, blinded := declared.Tables[column.Table].Blind[column.Name]; blinded {
			names = append(names, column.Table)
		}
	}
	tables, err := convert.Load(ctx, database.Pool(), pg.Schema(database.Config().Schema), declared, slices.Compact(names))
	if err != nil {
		return err
	}
	converter := convert.Converter{Ring: e.instance.Keys(), Store: database, Runner: batch.Runner{Pool: database.Pool()}}
	for _, t := range tables {
		problems, err := converter.TokenProblems(ctx, t, sample)
		if err != nil {
			return err
		}
		r.Problems = append(r.Problems, problems...)
	}
	return nil
}

// verifyEvents opens the sealed part of each event of the read trail. Key events have none.
func (e *Engine) verifyEvents(ctx context.Context, sample int, r *Report) error {
	var counts PurposeReport
	examined := 0
	for event, err := range e.Events(ctx, ReadTrail, time.Time{}) {
		switch {
		case event.Unreadable == "erased":
			counts.Erased++
		case event.Unreadable == "locked":
			counts.Locked++
		case event.Unreadable != "":
			counts.Corrupt = append(counts.Corrupt, Location{ID: strconv.FormatInt(event.Seq, 10)})
		case errors.Is(err, base.ErrRecoveryRequired):
			r.noteLost(err)
		case err != nil:
			return err
		default:
			counts.Opened++
		}
		examined++
		r.Purposes[audit.PayloadPurpose] = counts
		if examined == sample {
			break
		}
	}
	return nil
}

func (r *Report) add(purpose string, opened int, corrupt ...Location) {
	p := r.Purposes[purpose]
	p.Opened, p.Corrupt = p.Opened+opened, append(p.Corrupt, corrupt...)
	r.Purposes[purpose] = p
}

// note makes damage a finding, so that the rest is still checked. It returns any other error.
func (r *Report) note(where string, err error) error {
	if errors.Is(err, base.ErrCorrupt) {
		r.Problems = append(r.Problems, where+": "+err.Error())
		return nil
	}
	return err
}

// noteLost reports, once, a tenant whose root the key store lacks, so that the others are still checked.
func (r *Report) noteLost(err error) {
	if !slices.Contains(r.Problems, err.Error()) {
		r.Problems = append(r.Problems, err.Error())
	}
}

// verdict names each sort of finding that there is, with its own remedy.
func (r *Report) verdict() error {
	var values, keyless, misplaced, misbound, derived int
	for purpose, p := range r.Purposes {
		if purpose == index.ManifestPurpose || purpose == index.SegmentPurpose {
			derived += len(p.Corrupt)
		} else if purpose != audit.PayloadPurpose {
			values += len(p.Corrupt) - p.KeyMissing - p.OtherTenant - p.OtherRow
			keyless, misplaced, misbound = keyless+p.KeyMissing, misplaced+p.OtherTenant, misbound+p.OtherRow
		}
	}
	var findings []string
	add := func(n int, format string) {
		if n > 0 {
			findings = append(findings, fmt.Sprintf(format, n))
		}
	}
	add(values, "envelopes that do not open: %d (restore them from a backup, write them again or delete them)")
	add(keyless, "envelopes under keys that this store lacks: %d (keep them: they are another instance's, or need the keys of a later backup)")
	add(misplaced, "envelopes of a tenant other than their row's: %d (keep them: open each as that tenant's, and seal it for the row's)")
	add(misbound, "envelopes sealed for another row or column: %d (keep them: put the row's key back to what it was, or move each back to its place)")
	add(derived, "damaged parts of indexes: %d (the next use of an index rebuilds it, as does reindex)")
	add(len(r.Purposes[audit.PayloadPurpose].Corrupt), "audit events that were changed after being recorded: %d (compare the trail with a backup, and then prune it)")
	damaged := findings != nil
	add(len(r.Drift), "records that an index has wrong: %d (run reindex)")
	add(len(r.Problems), "problems: %d (the report says what to do about each)")
	switch {
	case findings == nil:
		return nil
	case damaged:
		return base.Errorf(base.ErrCorrupt, "%s", strings.Join(findings, "; "))
	}
	return findingsError(strings.Join(findings, "; "))
}

// findingsError is [ErrCorrupt], as every verdict is, but does not say so of content that all opened.
type findingsError string

func (e findingsError) Error() string { return string(e) }
func (findingsError) Unwrap() error   { return base.ErrCorrupt }
