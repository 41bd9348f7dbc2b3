package storetest

import (
	"time"

	"github.com/sealdex/sealdex/internal/store"
)

func testAuditUpkeep(f *fixture) {
	at := func(hour int) time.Time { return epoch.Add(time.Duration(hour) * time.Hour) }
	for _, hour := range []int{0, 1, 5, 2, 6} {
		f.ok(f.store.AppendEvent(f.ctx, store.Event{Trail: store.ReadTrail, Time: at(hour), Action: "get", IDs: []string{"a"}, Query: "digest"}))
	}
	f.ok(f.store.AppendEvent(f.ctx, store.Event{Trail: store.KeyTrail, Time: epoch, Action: "mint"}))
	all := f.events(store.ReadTrail, time.Time{}, 0, 10)

	for _, want := range []int{2, 1, 0} {
		pruned, err := f.store.PruneEvents(f.ctx, store.ReadTrail, at(5), 2)
		f.ok(err)
		equal(f, "events pruned", pruned, want)
	}
	for i := range all {
		all[i].IDs, all[i].Query, all[i].Tenant, all[i].Sealed = nil, "", "acme", []byte{byte(i)}
	}
	f.ok(f.store.ResealEvents(f.ctx, all))
	f.reopen()
	equal(f, "events", f.events(store.ReadTrail, time.Time{}, 0, 10), []store.Event{all[2], all[4]})
	equal(f, "key events", len(f.events(store.KeyTrail, time.Time{}, 0, 10)), 1)
}
