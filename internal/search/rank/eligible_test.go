package rank

import (
	"fmt"
	"testing"
	"time"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/search/filter"
)

func TestAReusedFilterIsPreparedOnce(t *testing.T) {
	ix := newIndex(t, plain, messages("a", "b", "c")...)
	reused := search.IDs("m000", "m001")
	count := func(f search.Filter) int {
		n, err := ix.Count(f)
		must(t, err)
		return n
	}
	equal(t, "at first", count(reused), 2)

	// A filter that was prepared again would now admit nothing.
	clear(filter.Filter(reused).Root().Values)
	for i := range 3 * keptFilters {
		count(search.Tag("thread", fmt.Sprint(i)))
		equal(t, "inside new filters", count(search.And(search.And(search.Since(epoch), reused), search.Filter{})), 2)
	}
	ix.delete("m000")
	equal(t, "after a delete", count(reused), 1)

	size := ix.Ranker.Size()
	if size == 0 || size > keptFilters*2*8 {
		t.Fatalf("the filters of a segment of three take %d bytes", size)
	}
}

func TestTimeFiltersAtTheEndsOfTime(t *testing.T) {
	records := messages("undated", "dated")
	records[0].Time = time.Time{}
	ix, far := newIndex(t, plain, records...), epoch.AddDate(5000, 0, 0)
	for _, c := range []struct {
		filter search.Filter
		want   string
	}{
		{search.Since(time.Time{}), "m001 m000"}, {search.Until(time.Time{}), ""},
		{search.Since(far), ""}, {search.Until(far), "m001 m000"},
		{search.Since(records[1].Time), "m001"}, {search.Until(records[1].Time), "m000"},
	} {
		equalIDs(t, "hits", hitIDs(ix.search(t, search.Query{Filter: c.filter}).Hits), c.want)
	}
}
