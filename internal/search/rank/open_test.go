package rank

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/search/indexer"
)

func TestARecordThatChangedAfterRankingIsNotReturned(t *testing.T) {
	changes := map[string]func(*index, search.Record){
		"deleted":      func(ix *index, rec search.Record) { delete(ix.stored, rec.ID) },
		"edited":       func(ix *index, rec search.Record) { rec.Text += "!"; ix.stored[rec.ID] = rec },
		"made private": func(ix *index, rec search.Record) { rec.Tags = search.Tags{"thread": {"two"}}; ix.stored[rec.ID] = rec },
		"moved":        func(ix *index, rec search.Record) { rec.Time = rec.Time.Add(1); ix.stored[rec.ID] = rec },
	}
	queries := map[string]search.Query{
		"hit": {Text: "next", Limit: 1}, "phrase": {Text: `"next friday"`}, "neighbour": {Text: "lunch", Context: 1},
		"vector": {Vector: []float32{1, 0}, Limit: 1},
	}
	for how, change := range changes {
		for role, q := range queries {
			records := messages("next friday", "next friday", "lunch")
			records[0].Vector, records[1].Vector = []float32{1, 1}, []float32{1, 0}
			ix := newIndex(t, plain, records...)
			change(ix, records[1])

			_, err := Search(t.Context(), &ix.Source, nil, q)
			stale, ok := errors.AsType[*StaleError](err)
			if !ok || stale.Source != &ix.Source || !slices.Equal(stale.IDs, []string{"m001"}) {
				t.Fatalf("%s %s: got %v", how, role, err)
			}
			ix.DropStale = true
			hits := ix.search(t, q).Hits
			if len(hits) != 1 || hits[0].ID == "m001" || hits[0].Before != nil {
				t.Fatalf("%s %s, dropped: got %+v", how, role, hits)
			}
		}
	}
}

func TestACollidingVersionDoesNotOpenTheFilter(t *testing.T) {
	// Find two audiences that give the record the same fingerprint.
	rec, seen := search.Record{ID: "m", Text: "grub", Time: epoch, Tags: search.Tags{}}, map[uint32]string{}
	var public, private string
	for n := 0; private == ""; n++ {
		public = idOf(2*n + 1)
		rec.Tags["audience"] = []string{public}
		version := indexer.Version(&rec)
		private, seen[version] = seen[version], public
	}
	ix := newIndex(t, plain, rec)
	rec.Tags["audience"] = []string{private}
	_, err := Search(t.Context(), &ix.Source, nil, search.Query{Text: "grub", Filter: search.Tag("audience", public)})
	if _, ok := errors.AsType[*StaleError](err); !ok {
		t.Fatalf("got %v", err)
	}
}

func TestACorruptHitIsReportedAndItsPlaceFilled(t *testing.T) {
	ix := newIndex(t, plain, messages("grub", "grub", "grub", "grub")...)
	ix.damaged["m003"] = true
	res := ix.search(t, search.Query{Text: "grub", Limit: 2})
	equalIDs(t, "hits", hitIDs(res.Hits), "m002 m001")
	equalIDs(t, "corrupt", res.Corrupt, "m003")
	equalIDs(t, "corrupt but rejected", ix.search(t, search.Query{Text: "grub", Check: denying("m003")}).Corrupt, "")
	equalIDs(t, "a corrupt neighbour", ix.search(t, search.Query{Limit: 1, After: ix.rank(t, search.Query{Limit: 1}).Next, Context: 1}).Corrupt, "m003")
}

func TestUnreadableRecordsAreNamedOnlyWithinTheFilter(t *testing.T) {
	ix := newIndex(t, plain, messages("grub")...)
	ix.View = NewView(ix.View.parts, []Unreadable{
		{ID: "sealed"},
		{ID: "ours", Known: true, Time: epoch.UnixNano(), Tags: search.Tags{"thread": {"one"}}},
		{ID: "theirs", Known: true, Time: epoch.UnixNano(), Tags: search.Tags{"thread": {"two"}}},
	})
	ours := search.Tag("thread", "one")
	for _, c := range []struct {
		q    search.Query
		want string
	}{
		{search.Query{}, "ours sealed theirs"},
		{search.Query{Filter: search.And(search.Filter{})}, "ours sealed theirs"},
		{search.Query{Filter: ours}, "ours"},
		{search.Query{Filter: search.Not(ours)}, "theirs"},
		{search.Query{Filter: search.Since(epoch.Add(time.Hour))}, ""},
		{search.Query{Filter: search.Or(ours, search.IDs("sealed"))}, "ours sealed"},
		{search.Query{Filter: search.And(ours, search.IDs("sealed"))}, ""},
		{search.Query{Check: denying("theirs", "sealed")}, "ours"},
	} {
		equalIDs(t, "Search", ix.search(t, c.q).Corrupt, c.want)
		equalIDs(t, "Rank", ix.rank(t, c.q).Corrupt, c.want)
	}
}
