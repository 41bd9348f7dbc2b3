package filter_test

import (
	"testing"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/search/filter"
)

func TestOnlyAListThatARecordHadToBeInIsNotCheckedAgain(t *testing.T) {
	rec := &search.Record{ID: "a", Tags: search.Tags{"audience": {"private"}}}
	public, listed, unlisted := search.Tag("audience", "public"), search.IDs("a"), search.IDs("b")
	// Each filter admitted the record while it was public.
	for i, f := range []search.Filter{
		{}, listed, public,
		search.And(listed, search.And(listed, public)),
		search.And(listed, search.Not(unlisted)),
		search.Or(unlisted, public),
		search.Or(listed, public),
		search.Not(search.And(listed, search.Not(public))),
	} {
		f := filter.Filter(f)
		if got, want := f.StillAdmits(rec.ID, rec.Time, rec.Tags), f.Admits(rec.ID, rec.Time, rec.Tags); got != want {
			t.Errorf("filter %d: %t; want %t", i, got, want)
		}
	}
}
