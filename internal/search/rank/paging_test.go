package rank

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sealdex/sealdex/engine/search"
)

func TestPagesJoinToTheWholeAnswer(t *testing.T) {
	forSeeds(t, 25, func(t *testing.T, d dice) {
		corpus := d.corpus()
		ix := newIndex(t, corpus)
		d.churn(t, ix, 4)
		// Pages alternate between two layouts of the same records, as they might between replicas.
		replicas := []*index{ix, newIndex(t, corpus, ix.where(func(search.Record) bool { return true })...)}
		for range 8 {
			q := d.queryOf(corpus)
			q.Filter, q.Limit, q.Context, q.Snippet = d.rule(1).filter, idSpace, 0, 0
			if d.oneIn(2) {
				q.Check = rejecting(d.rejected())
			}
			if pooled := q.Rescore != nil || q.Vector != nil && q.Text != ""; !pooled && !q.OnePerThread {
				q.MaxCandidates = pick(d, 0, 2, 11)
			}
			// A cap changes what is sampled, and so the scores: the whole answer is read under it too.
			whole := ix.search(t, q)
			for res := whole; res.Next != ""; {
				equal(t, "Capped, with a Next after all that fits", res.Capped, true)
				rest := q
				rest.After = res.Next
				res = ix.search(t, rest)
				whole.Hits = append(whole.Hits, res.Hits...)
			}
			uncapped := q
			uncapped.MaxCandidates, uncapped.NoStatistics = 0, true
			for _, id := range hitIDs(ix.search(t, uncapped).Hits) {
				if q.MaxCandidates > 0 && !slices.Contains(hitIDs(whole.Hits), id) {
					t.Fatalf("%s: the cap lost %s", describe(q), id)
				}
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
				if short := len(res.Hits) < q.Limit && res.Next != ""; short && !res.Capped || res.Capped && q.MaxCandidates == 0 {
					t.Fatalf("%s: Capped is %t", describe(q), res.Capped)
				}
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

// Any write changes how rare each word is, and so every score.
func TestPagesAreNotShiftedByUnrelatedWrites(t *testing.T) {
	forSeeds(t, 25, func(t *testing.T, d dice) {
		corpus := d.corpus()
		ix := newIndex(t, corpus)
		d.churn(t, ix, 3)
		for round := range 8 {
			q := d.queryOf(corpus)
			q.Filter, q.Limit, q.MaxCandidates = search.Filter{}, idSpace, 0
			if d.oneIn(2) {
				q.Check = rejecting(d.rejected())
			}
			isNew := func(id string) bool { return strings.HasPrefix(id, "new") }
			whole := slices.DeleteFunc(hitIDs(ix.search(t, q).Hits), isNew)
			joined := whole[:0:0]
			for page := 0; page == 0 || q.After != ""; page++ {
				if page > 2*idSpace {
					t.Fatalf("%s: paging makes no progress", describe(q))
				}
				q.Limit = 1 + d.IntN(20)
				res := ix.search(t, q)
				joined, q.After = append(joined, hitIDs(res.Hits)...), res.Next
				if page < 3 {
					ix.put(t, search.Record{ID: fmt.Sprint("new", round, "-", page), Text: strings.Repeat("unrelated ", 1+d.IntN(50))})
				}
			}
			equal(t, describe(q), slices.DeleteFunc(joined, isNew), whole)
		}
	})
}

// Only the first page samples statistics, and so has verdicts in hand when it walks to the neighbours.
func TestEveryPageMeetsTheCapAtTheSameNeighbour(t *testing.T) {
	for hidden := range 30 {
		records := messages(slices.Concat([]string{"boot"}, slices.Repeat([]string{"boots" + strings.Repeat(" slow", 200)}, hidden), []string{"try grub"})...)
		ix := newIndex(t, chat, records...)
		q := search.Query{Text: "boot", Check: denying(recordIDs(records[1 : 1+hidden])...), MaxCandidates: 11}
		read := func(limit int) (ids []string) {
			for q.Limit, q.After = limit, ""; ; {
				res := ix.search(t, q)
				if ids, q.After = append(ids, hitIDs(res.Hits)...), res.Next; q.After == "" {
					return ids
				}
			}
		}
		equal(t, fmt.Sprint(hidden, " hidden"), read(1), read(20))
	}
}
