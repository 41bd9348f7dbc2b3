package rank

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/search/filter"
)

// Whole results are compared, to the bit: hits, scores, snippets, neighbours and the cursor.
func TestRecordsOutsideTheFilterHaveNoEffect(t *testing.T) {
	forSeeds(t, 25, func(t *testing.T, d dice) {
		corpus := d.corpus()
		ix, reused := newIndex(t, corpus), d.rule(2)
		for round := range 4 {
			d.churn(t, ix, 1+d.IntN(3))
			within := reused
			if round%2 == 1 {
				within = d.rule(2)
			}
			eligible := ix.where(within.admits)
			alone := newIndex(t, corpus, eligible...)

			ids, err := ix.IDs(within.filter)
			must(t, err)
			equal(t, "eligible IDs", fmt.Sprint(ids), fmt.Sprint(recordIDs(eligible)))
			for _, rec := range ix.stored {
				equal(t, "Admits", filter.Filter(within.filter).Admits(rec.ID, rec.Time, rec.Tags), within.admits(rec))
			}
			for range 8 {
				q := d.queryOf(corpus)
				if d.oneIn(3) {
					q.Check, q.MaxCandidates = rejecting(d.rejected()), pick(d, 0, 0, 9)
				}
				want := alone.search(t, q)
				q.Filter, ix.fetched = within.filter, nil
				got := ix.search(t, q)
				if want.Capped && want.Next != "" && got.Next != "" {
					got.Next = want.Next // it is bound to the filter
				}
				equal(t, describe(q), got, want)
				for _, id := range ix.fetched {
					if !within.admits(ix.stored[id]) {
						t.Fatalf("%s: opened %s, which is outside the filter", describe(q), id)
					}
				}
			}
		}
	})
}

// The answer under a Check, page after page and with its cursors, must be that of an index which
// never held what the Check rejects or the grant leaves out.
func TestRecordsThatCheckRejectsHaveNoEffect(t *testing.T) {
	forSeeds(t, 25, func(t *testing.T, d dice) {
		corpus := d.corpus()
		ix := newIndex(t, corpus)
		d.churn(t, ix, 5)
		grant, within, rejected := d.rule(1), d.rule(1), d.rejected()
		if d.oneIn(2) { // so that samples and pools fill
			grant, within = everything, everything
		}
		alone := newIndex(t, corpus, ix.where(func(rec search.Record) bool { return grant.admits(rec) && within.admits(rec) && !rejected(rec.ID) })...)
		ix.Filter = grant.filter
		for range 12 {
			clean := d.queryOf(corpus)
			clean.Check = denying()
			q := clean
			q.Filter, q.Check = within.filter, rejecting(rejected)
			for page := 0; page == 0 || page < 3 && q.After != ""; page++ {
				want := alone.search(t, clean)
				equal(t, describe(q), ix.search(t, q), want)
				clean.After, q.After = want.Next, want.Next
			}
			q.Text = pick(d, "b", "grub dr", `"boot e`)
			clean.Text = q.Text
			want, err := Complete(t.Context(), clean, &alone.Source)
			must(t, err)
			got, err := Complete(t.Context(), q, &ix.Source)
			must(t, err)
			equal(t, "completions of "+q.Text, got, want)
		}
	})
}

var everything = rule{admits: func(search.Record) bool { return true }}

func TestOnlyAllStatisticsTellOfARejectedRecord(t *testing.T) {
	score := func(hidden string, all bool) float64 {
		ix := newIndex(t, plain, messages("merger", hidden)...)
		return ix.rank(t, search.Query{Text: "merger", Check: denying("m001"), AllStatistics: all}).Hits[0].Score
	}
	equal(t, "by default", score("merger", false), score("lunch", false))
	if score("merger", true) >= score("lunch", true) {
		t.Error("AllStatistics does not count the rejected record")
	}
}

func TestAGrantBindsTheSecondIndexToo(t *testing.T) {
	forSeeds(t, 10, func(t *testing.T, d dice) {
		text, vectors, grant := newIndex(t, plain), newIndex(t, plain), d.rule(1)
		d.churn(t, text, 3)
		d.churn(t, vectors, 3)
		granted := newIndex(t, plain, vectors.where(grant.admits)...)
		vectors.Filter = grant.filter
		for range 5 {
			q := d.query()
			q.Vector = d.vector()
			equal(t, describe(q), searchBoth(t, text, vectors, q), searchBoth(t, text, granted, q))
		}
	})
}

func TestEmbeddingsInASecondIndexRankAsInTheFirst(t *testing.T) {
	forSeeds(t, 15, func(t *testing.T, d dice) {
		corpus := d.corpus()
		both, text, vectors := newIndex(t, corpus), newIndex(t, corpus), newIndex(t, plain)
		d.churn(t, both, 5)
		d.churn(t, vectors, 2)
		for batch := range slices.Chunk(both.where(func(search.Record) bool { return true }), 1+d.IntN(60)) {
			var embeddings []search.Record
			for i, rec := range batch {
				embeddings = append(embeddings, search.Record{ID: rec.ID, Time: d.time(), Vector: rec.Vector, Model: rec.Model})
				batch[i].Vector, batch[i].Model = nil, ""
			}
			text.put(t, batch...)
			vectors.put(t, embeddings...)
		}
		for range 10 {
			if gone := d.id(); d.oneIn(2) {
				both.delete(gone)
				text.delete(gone)
				text.merge(t, d.IntN(len(text.View.parts)))
			}
			q := d.query()
			q.Vector, q.Filter, q.Context = d.vector(), d.rule(1).filter, 0
			want := both.search(t, q)
			for i := range want.Hits {
				want.Hits[i].Vector, want.Hits[i].Model = nil, ""
			}
			equal(t, describe(q), searchBoth(t, text, vectors, q), want)
		}
		equal(t, "records fetched from the second index", len(vectors.fetched), 0)
	})
}

func TestOnlyWhatPassedCheckIsOpened(t *testing.T) {
	forSeeds(t, 10, func(t *testing.T, d dice) {
		ix := newIndex(t, d.corpus())
		d.churn(t, ix, 5)
		for range 20 {
			q, within, rejected, allowed := d.query(), d.rule(1), d.rejected(), map[string]bool{}
			q.Filter, ix.fetched = within.filter, nil
			q.Check = func(_ context.Context, ids []string) ([]string, error) {
				for _, id := range ids {
					if _, twice := allowed[id]; twice || !within.admits(ix.stored[id]) {
						t.Fatalf("%s: Check was asked about %s, twice or outside the filter", describe(q), id)
					}
					allowed[id] = !rejected(id)
				}
				return slices.DeleteFunc(ids, rejected), nil
			}
			ix.search(t, q)
			for _, id := range ix.fetched {
				if !allowed[id] {
					t.Fatalf("%s: opened %s, which Check did not allow", describe(q), id)
				}
			}
		}
	})
}

func TestFiveHundredBetterMatchesDoNotHideTheEligibleOne(t *testing.T) {
	records := messages(append(slices.Repeat([]string{"grub grub"}, 500), "a long note that says grub only once")...)
	records[500].Tags = search.Tags{"thread": {"one"}, "audience": {"me"}}
	for i := range records {
		records[i].Vector = []float32{1, float32(i)}
	}
	for _, ix := range []*index{newIndex(t, plain, records...), newIndex(t, chat, records...)} {
		for _, q := range []search.Query{{Text: "grub"}, {Vector: []float32{1, 0}}, {Text: "grub", Vector: []float32{1, 0}}} {
			q.Limit = 1
			if top := ix.rank(t, q).Hits[0].ID; top == "m500" {
				t.Fatalf("%s: the eligible record is not outranked", describe(q))
			}
			filtered, checked := q, q
			filtered.Filter = search.Tag("audience", "me")
			checked.Check = rejecting(func(id string) bool { return id != "m500" })
			equalIDs(t, "filtered", hitIDs(ix.search(t, filtered).Hits), "m500")
			equalIDs(t, "checked", hitIDs(ix.search(t, checked).Hits), "m500")
		}
	}
}
