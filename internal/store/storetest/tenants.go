package storetest

import (
	"errors"
	"fmt"
	"reflect"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/internal/store"
)

// Tenants holds an empty store of tenants' rows to its contract.
func Tenants(t *testing.T, s store.Tenants) {
	ctx := t.Context()
	ok := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	want := map[string]store.Tenant{}
	swap := func(revision int64, next store.Tenant) {
		t.Helper()
		for _, stale := range []int64{revision - 1, revision + 1} {
			if err := s.SwapTenant(ctx, stale, next); !errors.Is(err, store.ErrConflict) {
				t.Fatalf("swapping %q from revision %d, not %d: %v", next.Name, stale, revision, err)
			}
		}
		ok(s.SwapTenant(ctx, revision, next))
		got, err := s.Tenant(ctx, next.Name)
		if ok(err); !reflect.DeepEqual(got, next) {
			t.Fatalf("got %+v; want %+v", got, next)
		}
		want[next.Name] = next
	}
	swap(0, store.Tenant{Revision: 1, Sealed: []byte("header")})
	delete(want, "")
	for _, name := range []string{"acme", "Acme", "acme2", "../acme", "a'b", "漢"} {
		missing, err := s.Tenant(ctx, name)
		if ok(err); missing.Name != name || missing.Revision != 0 {
			t.Fatalf("a missing row is %+v", missing)
		}
		swap(0, store.Tenant{Name: name, Revision: 1, Roots: []uuid.UUID{uuid.New(), uuid.New()}, Sealed: []byte{0, 1, 2}, Rewraps: 2})
	}
	swap(1, store.Tenant{Name: "acme", Revision: 7, Tombstone: &store.Tombstone{At: epoch, KEK: "theirs", MAC: []byte{3}}})

	got := map[string]store.Tenant{}
	for after, pages := "", 0; pages <= len(want); pages++ {
		page, err := s.ScanTenants(ctx, after, 2)
		ok(err)
		for _, row := range page[:min(2, len(page))] {
			got[row.Name], after = row, row.Name
		}
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("a scan gives %+v; want %+v", got, want)
	}
	raceToAdd(t, s)
}

// raceToAdd has several writers add each of several tenants at once. One wins each, and all read its row.
func raceToAdd(t *testing.T, s store.Tenants) {
	const tenants, writers = 8, 4
	var winners [tenants]atomic.Int32
	var racing sync.WaitGroup
	for i := range tenants * writers {
		racing.Go(func() {
			mine := store.Tenant{Name: fmt.Sprint("new", i%tenants), Revision: 1, Roots: []uuid.UUID{uuid.New()}, Sealed: []byte{byte(i)}}
			swapping := s.SwapTenant(t.Context(), 0, mine)
			if swapping == nil {
				winners[i%tenants].Add(1)
			}
			got, err := s.Tenant(t.Context(), mine.Name)
			if err != nil || got.Name != mine.Name || got.Revision != 1 || errors.Is(swapping, store.ErrConflict) == reflect.DeepEqual(got, mine) {
				t.Errorf("adding %+v gives %v, and then %+v, %v", mine, swapping, got, err)
			}
		})
	}
	racing.Wait()
	for i := range winners {
		if n := winners[i].Load(); n != 1 {
			t.Errorf("tenant %d was added %d times", i, n)
		}
	}
}
