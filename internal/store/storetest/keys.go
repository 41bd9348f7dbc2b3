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

func testReserve(f *fixture) {
	active := f.initial.Keys[0]
	count, err := f.store.Reserve(f.ctx, store.Reservation{Key: active.ID, Seals: 60, Limit: 100, Now: epoch})
	f.ok(err)
	equal(f, "count", count, 60)

	last := store.Reservation{Key: active.ID, Seals: 40, Floor: 60, Limit: 100, Now: active.RetireAfter.Add(-time.Microsecond)}
	for why, spoil := range map[string]func(*store.Reservation){
		"missing": func(r *store.Reservation) { r.Key = uuid.New() },
		"pending": func(r *store.Reservation) { r.Key, r.Floor = f.initial.Keys[1].ID, 0 },
		"too old": func(r *store.Reservation) { r.Now = active.RetireAfter },
		"rewound": func(r *store.Reservation) { r.Floor++ },
		"full":    func(r *store.Reservation) { r.Seals++ },
	} {
		r := last
		spoil(&r)
		if _, err := f.store.Reserve(f.ctx, r); !errors.Is(err, store.ErrConflict) {
			f.Errorf("a key that is %s gave %v, want a conflict", why, err)
		}
	}
	count, err = f.store.Reserve(f.ctx, last)
	f.ok(err)
	equal(f, "count", count, 100)
	f.initial.Keys[0].SealCount = 100
	f.durably(func() { f.sameKeys(f.initial) })
}

func testConcurrentReserve(f *fixture) {
	const workers, blocks = 4, 12
	var wg sync.WaitGroup
	var granted [workers][]int64
	for w := range workers {
		wg.Go(func() {
			for {
				count, err := f.store.Reserve(f.ctx, store.Reservation{Key: f.initial.Keys[0].ID, Seals: 1, Limit: blocks, Now: epoch})
				if err == nil {
					granted[w] = append(granted[w], count)
					err = f.store.UpdateKeys(f.ctx, func(state *store.KeyState) error { state.Descriptor.OldestRelease++; return nil })
				}
				if err != nil {
					if !errors.Is(err, store.ErrConflict) {
						f.Error(err)
					}
					return
				}
			}
		})
	}
	wg.Wait()
	equal(f, "counts", slices.Sorted(slices.Values(slices.Concat(granted[:]...))), []int64{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12})
	f.initial.Keys[0].SealCount, f.initial.Descriptor.OldestRelease = blocks, blocks
	f.sameKeys(f.initial)
}
