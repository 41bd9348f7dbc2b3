package rank

import (
	"encoding/base64"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base"
)

func TestPagesJoinToTheWholeAnswer(t *testing.T) {
	forSeeds(t, 25, func(t *testing.T, d dice) {
		corpus := d.corpus()
		ix := newIndex(t, corpus)
		d.churn(t, ix, 4)
		// Pages alternate between two layouts of the same records, as they might between replicas.
		replicas := []*index{ix, newIndex(t, corpus, ix.where(func(search.Record) bool { return true })...)}
		for range 8 {
			q := d.query()
			q.Filter, q.Limit, q.Context, q.Snippet = d.rule(1).filter, idSpace, 0, 0
			if d.oneIn(2) {
				q.Check = rejecting(d.rejected())
			}
			whole := ix.search(t, q)
			equal(t, "Next of the only page", whole.Next, "")
			if pooled := q.Rescore != nil || q.Vector != nil && q.Text != ""; !pooled {
				q.MaxCandidates = pick(d, 0, 2, 11)
			}

			joined := []search.Hit{}
			for page := 0; page == 0 || q.After != ""; page++ {
				if page > 2*idSpace {
					t.Fatalf("%s: paging makes no progress", describe(q))
				}
				q.Limit = 1 + d.IntN(20)
				res, ranking := replicas[page%2].search(t, q), ix.rank(t, q)
				equal(t, describe(q)+": Rank's cursor", ranking.Next, res.Next)
				for i, h := range res.Hits {
					equal(t, "Rank's hit", ranking.Hits[i], search.Ranked{ID: h.ID, Score: h.Score, Time: h.Time})
				}
				equal(t, describe(q)+": Capped", res.Capped, len(res.Hits) < q.Limit && res.Next != "")
				if q.MaxCandidates == 0 && page > 0 && len(res.Hits) == 0 {
					t.Fatalf("%s: a cursor led to an empty page", describe(q))
				}
				joined, q.After = append(joined, res.Hits...), res.Next
			}
			equal(t, describe(q), hitIDs(joined), hitIDs(whole.Hits))
			equal(t, describe(q), joined, whole.Hits)
		}
	})
}

func TestAListingIsNotShiftedByNewRecords(t *testing.T) {
	records := messages("a", "b", "c", "d", "e", "f")
	ix := newIndex(t, plain, records[:5]...)
	first := ix.search(t, search.Query{Limit: 2})
	equalIDs(t, "first page", hitIDs(first.Hits), "m004 m003")
	ix.put(t, records[5])
	ix.delete("m003")
	equalIDs(t, "second page", hitIDs(ix.search(t, search.Query{Limit: 2, After: first.Next}).Hits), "m002 m001")
}

func TestACursorNamesOnlyWhatWasShown(t *testing.T) {
	ix := newIndex(t, plain, messages(slices.Repeat([]string{"invoice"}, 10)...)...)
	res := ix.search(t, search.Query{Text: "invoice", MaxCandidates: 5, Check: rejecting(func(id string) bool { return id != "m008" })})
	equalIDs(t, "hits", hitIDs(res.Hits), "m008")
	raw, err := base64.RawURLEncoding.DecodeString(res.Next)
	must(t, err)
	if text := string(raw); strings.Contains(text, "invoic") || strings.Count(text, "m00") != 1 || !strings.HasSuffix(text, "m008") {
		t.Fatalf("the cursor holds %q", text)
	}
}

func TestABadCursorIsRefused(t *testing.T) {
	good := cursor{shown: &position{score: 1, id: "m000"}}.encode()
	must(t, Validate(search.Query{After: good}))
	for _, bad := range []string{"page 2", "\n", "AQ", good[:20], "B" + good[1:], good + strings.Repeat("A", 2000), "Af____8"} {
		if err := Validate(search.Query{After: bad}); !errors.Is(err, base.ErrInvalid) {
			t.Errorf("%.30q: got %v", bad, err)
		}
	}
}
