package storetest

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/internal/store"
)

func (f *fixture) sameKeys(want store.KeyState) {
	f.Helper()
	got, err := f.store.KeyState(f.ctx)
	f.ok(err)
	for i := range got.Keys {
		key := &got.Keys[i]
		key.CreatedAt, key.RetireAfter = key.CreatedAt.UTC(), key.RetireAfter.UTC()
	}
	equal(f, "keys", got.Keys, want.Keys)
	equal(f, "check value", got.Descriptor.Check, want.Descriptor.Check)
	got.Descriptor.Check, want.Descriptor.Check = nil, nil
	equal(f, "descriptor", got.Descriptor, want.Descriptor)
}

func testUpdateKeys(f *fixture) {
	early := store.Key{
		ID: uuid.UUID{9}, Class: "index", Wrapped: []byte{0, 1, 2}, KEK: "second",
		CreatedAt: epoch, RetireAfter: epoch.Add(time.Minute), SealCount: 1 << 32, Status: store.KeyRetired,
	}
	rewrap := func(state *store.KeyState) {
		state.Descriptor.KEK, state.Descriptor.Check, state.Descriptor.OldestRelease = "second", []byte("check"), 12
		state.Descriptor.History = store.History{
			Releases:   []int64{11, 12},
			FormerKEKs: []store.FormerKEK{{KEK: "first", Replaced: epoch}},
			Escrows:    []store.Escrow{{KEK: "second", Holders: []string{"a", "b"}, Created: epoch}},
		}
		state.Keys[0].Wrapped[0]++
		state.Keys[0].KEK, state.Keys[0].Status = "second", store.KeyRetired
		state.Keys[1].Status, state.Keys[1].RetireAfter = store.KeyActive, epoch.Add(48*time.Hour)
		state.Keys = append(state.Keys, early)
	}
	refusal := errors.New("changed my mind")
	f.fails(f.store.UpdateKeys(f.ctx, func(state *store.KeyState) error { rewrap(state); return refusal }), refusal)
	f.sameKeys(f.initial)

	f.ok(f.store.UpdateKeys(f.ctx, func(state *store.KeyState) error { rewrap(state); return nil }))
	want := KeyState()
	rewrap(&want)
	want.Keys = []store.Key{early, want.Keys[0], want.Keys[1]}
	f.durably(func() { f.sameKeys(want) })

	destroy := func(state *store.KeyState) error {
		state.Keys, state.Descriptor.Check, state.Descriptor.Destroyed = nil, []byte{}, true
		return nil
	}
	f.ok(f.store.UpdateKeys(f.ctx, destroy))
	f.ok(destroy(&want))
	f.ok(f.store.Close())
	f.store = f.open()
	f.sameKeys(want)
}

// Leases rest on this: no two updates start from the same count.
func testConcurrentUpdates(f *fixture) {
	var wg sync.WaitGroup
	var granted [12]int64
	for i := range granted {
		wg.Go(func() {
			if err := f.store.UpdateKeys(f.ctx, func(state *store.KeyState) error {
				state.Keys[0].SealCount++
				state.Descriptor.OldestRelease++
				granted[i] = state.Keys[0].SealCount
				return nil
			}); err != nil {
				f.Error(err)
			}
		})
	}
	wg.Wait()
	equal(f, "counts", slices.Sorted(slices.Values(granted[:])), []int64{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12})
	f.initial.Keys[0].SealCount, f.initial.Descriptor.OldestRelease = 12, 12
	f.durably(func() { f.sameKeys(f.initial) })
}
