package rank

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/search/indexer"
)

func TestARecordThatChangedAfterRankingIsJudgedAsItIs(t *testing.T) {
	queries := map[string]search.Query{
		"hit": {Text: "next", Limit: 1}, "phrase": {Text: `"next friday"`}, "neighbour": {Text: "lunch", Context: 1},
		"vector": {Vector: []float32{1, 0}, MinSimilarity: 0.5, Limit: 1}, "hybrid": {Text: `-"not now"`, Vector: []float32{1, 0}},
	}
	for how, c := range map[string]struct {
		change func(*search.Record)
		kept   string
	}{
		"deleted":      {nil, ""},
		"made private": {func(rec *search.Record) { rec.Tags = search.Tags{"thread": {"two"}} }, ""},
		"extended":     {func(rec *search.Record) { rec.Text += " at ten" }, "hit phrase neighbour vector hybrid"},
		"reordered":    {func(rec *search.Record) { rec.Text = "friday next, not now" }, "hit neighbour vector"},
		"rewritten":    {func(rec *search.Record) { rec.Text, rec.Vector = "never", []float32{0, 1} }, "neighbour hybrid"},
	} {
		for role, q := range queries {
			records := messages("next friday", "next friday", "lunch")
			records[0].Vector, records[1].Vector = []float32{1, 1}, []float32{1, 0}
			ix := newIndex(t, plain, records...)
			delete(ix.stored, "m001")
			if c.change != nil {
				c.change(&records[1])
				ix.stored["m001"] = records[1]
			}

			q.Filter = search.Tag("thread", "one")
			_, err := Search(t.Context(), q, &ix.Source)
			stale, ok := errors.AsType[*StaleError](err)
			if !ok || stale.Source != &ix.Source || !slices.Equal(stale.IDs, []string{"m001"}) {
				t.Fatalf("%s %s: got %v", how, role, err)
			}
			ix.LastAttempt = true
			first := ix.search(t, q).Hits[0]
			shown := slices.DeleteFunc(append(first.Before, first.Record), func(rec search.Record) bool { return rec.ID != "m001" })
			if strings.Contains(c.kept, role) {
				equal(t, how+" "+role, shown, records[1:2])
			} else {
				equal(t, how+" "+role, len(shown), 0)
			}
		}
	}
}

func TestAnEditedRecordMustPassCheckAgain(t *testing.T) {
	records := messages("grub")
	ix := newIndex(t, plain, records...)
	ix.LastAttempt = true
	check := func(_ context.Context, ids []string) ([]string, error) {
		if ix.stored["m000"].Text != "grub" {
			return nil, nil
		}
		records[0].Text = "grub, and now a secret"
		ix.stored["m000"] = records[0]
		return ids, nil
	}
	equalIDs(t, "hits", hitIDs(ix.search(t, search.Query{Text: "grub", Check: check}).Hits), "")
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
	_, err := Search(t.Context(), search.Query{Text: "grub", Filter: search.Tag("audience", public)}, &ix.Source)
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
