// Package storetest holds every implementation of store.Store to the same contract.
package storetest

import (
	"bytes"
	"context"
	"errors"
	"reflect"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store"
)

// Factory makes a new instance, and returns a way to open it. The suite activates and closes what
// it opens, and has one store open at a time.
type Factory func(t *testing.T, initial store.KeyState, integrityKey []byte) (open func() store.Store)

// Run runs the whole suite, each test on an instance of its own.
func Run(t *testing.T, factory Factory) {
	for _, test := range []struct {
		name string
		run  func(*fixture)
	}{
		{"OnlyKeyStateWorksBeforeActivate", testActivate},
		{"CallsHonourContextAndClose", testRefusals},
		{"KeyUpdatesAreAtomic", testUpdateKeys},
		{"KeyUpdatesNeverOverlap", testConcurrentUpdates},
		{"WritesApplyInOrder", testWrite},
		{"IndexesAreApart", testIsolation},
		{"SlicesAreNotShared", testOwnership},
		{"SwapComparesFirst", testSwap},
		{"ScanVisitsEachRowOnce", testScan},
		{"LargeValues", testLargeValues},
		{"DropRemovesEverything", testDrop},
		{"ChangesFollowTheLog", testChanges},
		{"CommitConsumesExactlyItsEntries", testCommit},
		{"OneCommitWins", testCommitRace},
		{"NoWriteIsMissedUnderFlushes", testFollower},
		{"StagedSegmentsLastUntilACommit", testStage},
		{"UnchangedAgreesWithChanges", testUnchanged},
		{"Backlogs", testBacklogs},
		{"Notes", testNotes},
		{"AuditTrails", testAudit},
		{"AuditUpkeep", testAuditUpkeep},
	} {
		t.Run(test.name, func(t *testing.T) {
			f := &fixture{T: t, ctx: t.Context(), initial: KeyState()}
			f.open = factory(t, KeyState(), IntegrityKey())
			f.reopen()
			t.Cleanup(func() { f.ok(f.store.Close()) })
			test.run(f)
		})
	}
}

// epoch is a time that stores can keep exactly.
var epoch = time.Date(2030, 1, 2, 3, 4, 5, 678901000, time.UTC)

// IntegrityKey is the one that the suite activates stores with.
func IntegrityKey() []byte { return bytes.Repeat([]byte{7}, 32) }

// KeyState is the one that the suite's instances begin with: an active key and a pending one.
func KeyState() store.KeyState {
	key := func(n byte, status store.KeyStatus) store.Key {
		return store.Key{
			ID: uuid.UUID{n}, Class: "conversation", Wrapped: bytes.Repeat([]byte{0xA0 + n}, 60), KEK: "first",
			CreatedAt: epoch.Add(time.Duration(n) * time.Second), RetireAfter: epoch.Add(time.Hour), Status: status,
		}
	}
	return store.KeyState{
		Descriptor: store.Descriptor{Instance: "acme", Format: store.Format, KEK: "first", Check: bytes.Repeat([]byte{0xA0}, 60)},
		Keys:       []store.Key{key(1, store.KeyActive), key(2, store.KeyPending)},
	}
}

var (
	chats = store.Index{Namespace: "agent", Corpus: "chats"}
	notes = store.Index{Namespace: "agent", Corpus: "notes"}
)

type fixture struct {
	*testing.T
	ctx     context.Context
	initial store.KeyState
	open    func() store.Store
	store   store.Store
}

func (f *fixture) reopen() {
	f.Helper()
	if f.store != nil {
		f.ok(f.store.Close())
	}
	f.store = f.open()
	f.ok(f.store.Activate(f.ctx, IntegrityKey()))
}

// durably runs check now, and again after a restart.
func (f *fixture) durably(check func()) {
	check()
	f.reopen()
	check()
}

func (f *fixture) ok(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) fails(err, want error) {
	f.Helper()
	if !errors.Is(err, want) {
		f.Fatalf("got error %v, want %v", err, want)
	}
}

// equal takes an empty slice or map for a nil one.
func equal[T any](f *fixture, what string, got, want T) {
	f.Helper()
	a, b := reflect.ValueOf(got), reflect.ValueOf(want)
	if (a.Kind() == reflect.Slice || a.Kind() == reflect.Map) && a.Len() == 0 && b.Len() == 0 {
		return
	}
	if !reflect.DeepEqual(got, want) {
		f.Fatalf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

// calls makes one of each call but KeyState, Activate and Close.
func calls(ctx context.Context, s store.Store) map[string]error {
	errs := map[string]error{
		"UpdateKeys":  s.UpdateKeys(ctx, func(state *store.KeyState) error { state.Keys = nil; return nil }),
		"Write":       s.Write(ctx, chats, []store.Write{put("a", "1")}),
		"Drop":        s.Drop(ctx, notes),
		"Commit":      s.Commit(ctx, chats, store.Commit{ManifestID: uuid.New(), Manifest: []byte("m")}),
		"SwapNote":    s.SwapNote(ctx, "n", nil, []byte("1")),
		"AppendEvent": s.AppendEvent(ctx, store.Event{Trail: store.ReadTrail, Time: epoch, Action: "get"}),
	}
	_, errs["Swap"] = s.Swap(ctx, chats, []store.Swap{{ID: "a", Old: []byte("1")}})
	_, errs["Get"] = s.Get(ctx, chats, []string{"a"})
	_, errs["Scan"] = s.Scan(ctx, chats, "", 1)
	_, errs["List"] = s.List(ctx)
	_, errs["Changes"] = s.Changes(ctx, chats, store.Cursor{})
	_, errs["Segment"] = s.Segment(ctx, chats, uuid.New())
	_, errs["Segments"] = s.Segments(ctx, chats)
	_, errs["Unchanged"] = s.Unchanged(ctx, map[store.Index]store.Cursor{chats: {}})
	_, errs["Backlogs"] = s.Backlogs(ctx)
	_, errs["Note"] = s.Note(ctx, "n")
	_, errs["Events"] = s.Events(ctx, store.ReadTrail, time.Time{}, 0, 1)
	return errs
}

func (f *fixture) allRefused() {
	f.Helper()
	for call, err := range calls(f.ctx, f.store) {
		if base.KindOf(err) == nil || errors.Is(err, base.ErrNotFound) {
			f.Errorf("%s returned %v, want a refusal with a kind", call, err)
		}
	}
}

func (f *fixture) untouched() {
	f.Helper()
	f.sameKeys(f.initial)
	equal(f, "indexes", f.list(), nil)
	equal(f, "note", f.note("n"), nil)
	equal(f, "events", f.events(store.ReadTrail, time.Time{}, 0, 9), nil)
}

func testActivate(f *fixture) {
	f.ok(f.store.Close())
	f.store = f.open()
	f.sameKeys(f.initial)
	f.allRefused()
	f.ok(f.store.Activate(f.ctx, IntegrityKey()))
	f.untouched()
}

func testRefusals(f *fixture) {
	cancelled, cancel := context.WithCancel(f.ctx)
	cancel()
	for call, err := range calls(cancelled, f.store) {
		if !errors.Is(err, context.Canceled) {
			f.Errorf("%s returned %v under a cancelled context", call, err)
		}
	}
	f.untouched()

	f.ok(f.store.Close())
	f.allRefused()
	if _, err := f.store.KeyState(f.ctx); err == nil {
		f.Error("KeyState works after Close")
	}
	f.reopen()
	f.untouched()
}
