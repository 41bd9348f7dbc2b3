package rank

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	"github.com/sealdex/sealdex/engine/search"
)

// Each thread lies in one of the indexes, so together they must answer as one index of it all.
func TestSeveralIndexesRankAsOne(t *testing.T) {
	forSeeds(t, 12, func(t *testing.T, d dice) {
		corpus := d.corpus()
		corpus.Author = "" // a word is a name in each index by itself
		whole := newIndex(t, corpus)
		d.churn(t, whole, 4)
		var sources []*Source
		for _, name := range []string{"a", "b", "c"} {
			ix := newIndex(t, corpus, whole.where(func(rec search.Record) bool { return slices.Min(append([]string{"c"}, rec.Tags["thread"]...)) == name })...)
			ix.Namespace, sources = name, append(sources, &ix.Source)
		}
		for range 10 {
			q := d.queryOf(corpus)
			q.Filter, q.Pool, q.Total = d.rule(1).filter, cmp.Or(q.Pool, 200), true
			if corpus.Thread == "" {
				q.Context = 0
			}
			if q.Typos {
				q.Snippet = 0 // each page of each index highlights its own corrections
			}
			for page := 0; page < 3; page++ {
				after := q.After
				got, err := Search(t.Context(), q, sources...)
				must(t, err)
				q.After, q.Limit = "", cmp.Or(q.Limit, 20)
				all := q
				all.Limit *= page + 1
				want := whole.search(t, all)
				equal(t, describe(q)+after, fmt.Sprint(got.Hits, got.Counts), fmt.Sprint(want.Hits[min(len(want.Hits), page*q.Limit):], want.Counts))
				q.After = got.Next
				if q.After == "" {
					break
				}
			}
		}
	})
}

func TestTheSameRecordInTwoIndexesIsPagedOnceFromEach(t *testing.T) {
	var sources []*Source
	for _, name := range []string{"a", "b", "c"} {
		ix := newIndex(t, plain, messages("grub", "grub")...)
		ix.Namespace, ix.Named, sources = name, true, append(sources, &ix.Source)
	}
	sources[1].Check = denying("m000")
	for _, q := range []search.Query{{}, {Text: "grub"}} {
		var got []string
		for q.Limit = 1; got == nil || q.After != ""; {
			res, err := Search(t.Context(), q, sources...)
			must(t, err)
			got, q.After = append(got, res.Hits[0].Namespace+res.Hits[0].ID), res.Next
		}
		equalIDs(t, describe(q), got, "am001 bm001 cm001 am000 cm000")
	}
}
