package rank

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/limit"
)

func TestQueryForms(t *testing.T) {
	ix := newIndex(t, plain, messages(
		"the invoice is due next friday", "friday is next", "draft invoice", "invoicing software", "lunch")...)
	for _, c := range []struct {
		q    search.Query
		want string
	}{
		{search.Query{Text: "draft lunch"}, "m002 m004"},
		{search.Query{Text: "invoice friday", AllWords: true}, "m000"},
		{search.Query{Text: `"next friday"`}, "m000"},
		{search.Query{Text: `friday -"next friday"`}, "m001"},
		{search.Query{Text: "invoice -draft"}, "m000 m003"},
		{search.Query{Text: "-invoice"}, "m001 m004"},
		{search.Query{Text: "draft invoice or lunch", AllWords: true}, "m002 m004"},
		{search.Query{Text: "soft*"}, "m003"},
		{search.Query{Text: "lunch -draft", Literal: true}, "m002 m004"},
		{search.Query{Text: "?!"}, ""},
		{search.Query{Text: " "}, "m000 m001 m002 m003 m004"},
	} {
		equalIDs(t, describe(c.q), slices.Sorted(slices.Values(hitIDs(ix.search(t, c.q).Hits))), c.want)
	}
	equal(t, "best for one of each", ix.rank(t, search.Query{Text: "draft lunch"}).Hits[0].ID, "m004")
	equal(t, "best for a repeated word", ix.rank(t, search.Query{Text: "draft lunch draft"}).Hits[0].ID, "m002")
}

func TestSnippetsShowTheMatches(t *testing.T) {
	text := strings.Repeat("padding ", 30) + "two invoices are late " + strings.Repeat("padding ", 30)
	h := newIndex(t, plain, messages(text)...).search(t, search.Query{Text: "invoice", Snippet: 40}).Hits[0]
	equal(t, "matches", h.Matches, []search.Span{{Start: 244, End: 252}})
	if snippet := text[h.Snippet.Start:h.Snippet.End]; !strings.Contains(snippet, "invoices") || len(snippet) > 60 {
		t.Fatalf("snippet %q", snippet)
	}
}

func TestOnlyHitsAreOpened(t *testing.T) {
	ix := newIndex(t, plain, messages("next friday then", "friday then next", "next week", "next friday then again", "friday then or next friday")...)
	equal(t, "hits", len(ix.rank(t, search.Query{Text: `"next friday then"`}).Hits), 2)
	equalIDs(t, "opened to rank", ix.fetched, "")
	ix.search(t, search.Query{Text: `"next friday then"`})
	equalIDs(t, "opened to search", ix.fetched, "m000 m003")
}

func TestAPhraseIsFoundAmongAnyNumberOfRecordsWithItsWords(t *testing.T) {
	ix := newIndex(t, plain, messages(append([]string{"a longer note about next friday"}, slices.Repeat([]string{"friday next"}, 500)...)...)...)
	res := ix.search(t, search.Query{Text: `"next friday"`, MaxCandidates: 10})
	equalIDs(t, "hits", hitIDs(res.Hits), "m000")
	equal(t, "Capped", res.Capped, false)
}

func TestCheckIsBatchedAndCapped(t *testing.T) {
	ix := newIndex(t, plain, messages(slices.Repeat([]string{"grub"}, 900)...)...)
	var calls, asked int
	q := search.Query{Text: "grub", AllStatistics: true, Check: func(_ context.Context, ids []string) ([]string, error) {
		calls, asked = calls+1, asked+len(ids)
		return nil, nil
	}}
	res := ix.search(t, q)
	if res.Capped || res.Next != "" || asked != 900 || calls > 7 {
		t.Fatalf("%d calls about %d IDs gave %+v", calls, asked, res)
	}
	q.MaxCandidates, asked = 100, 0
	if res = ix.search(t, q); !res.Capped || res.Next == "" || asked != 100 {
		t.Fatalf("%d IDs gave %+v", asked, res)
	}
	q.Rescore, asked = search.Recency(epoch, time.Hour), 0
	if res = ix.search(t, q); !res.Capped || asked != 100 {
		t.Fatalf("a pool of %d IDs gave %+v", asked, res)
	}

	q.Rescore, q.AllStatistics, asked = nil, false, 0
	if res = ix.search(t, q); !res.Capped || asked > 200 {
		t.Fatalf("a sample and a page of %d IDs gave %+v", asked, res)
	}

	calls = 0
	ix.search(t, search.Query{Text: "grub", Check: func(_ context.Context, ids []string) ([]string, error) {
		calls++
		return ids, nil
	}})
	equal(t, "calls when all pass: the sample and the page", calls, 2)
}

func TestCheckCanOnlyRemove(t *testing.T) {
	ix := newIndex(t, plain, messages("grub", "grub", "grub", "lunch")...)
	res := ix.search(t, search.Query{Text: "grub", Check: func(_ context.Context, ids []string) ([]string, error) {
		clear(ids)
		return []string{"m000", "m003", "m002", "m002", "absent"}, nil
	}})
	equalIDs(t, "hits", hitIDs(res.Hits), "m002 m000")
}

func TestFailuresFailTheSearch(t *testing.T) {
	broken := errors.New("broken")
	for _, ix := range []*index{newIndex(t, plain, messages("grub")...), newIndex(t, chat, messages("grub")...)} {
		res, err := Search(t.Context(), search.Query{
			Text: "grub", Check: func(_ context.Context, ids []string) ([]string, error) { return ids, broken },
		}, &ix.Source)
		if !errors.Is(err, broken) || res.Hits != nil || ix.fetched != nil {
			t.Fatalf("Check failed, and the search gave %+v, %v", res, err)
		}
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		if _, err := Rank(cancelled, search.Query{Text: "grub"}, &ix.Source); !errors.Is(err, context.Canceled) {
			t.Fatalf("cancelled: %v", err)
		}
		ix.Fetch = func(context.Context, []string) (Fetched, error) { return Fetched{}, broken }
		if _, err := Search(t.Context(), search.Query{Text: "grub"}, &ix.Source); !errors.Is(err, broken) {
			t.Fatalf("Fetch failed: %v", err)
		}
	}
}

func TestRescoreReordersThePool(t *testing.T) {
	records := messages("grub grub", "grub and more", "grub and a good many more words")
	records[1].Time, records[2].Time = epoch.AddDate(1, 0, 0), epoch.AddDate(1, 0, 0)
	ix := newIndex(t, plain, records...)
	equalIDs(t, "by words", hitIDs(ix.search(t, search.Query{Text: "grub"}).Hits), "m000 m001 m002")
	q := search.Query{Text: "grub", Pool: 2, Rescore: search.Recency(records[1].Time, 24*time.Hour)}
	equalIDs(t, "with recency", hitIDs(ix.search(t, q).Hits), "m001 m000")

	q.Rescore = func(search.Ranked) float64 { return math.NaN() }
	if _, err := Rank(t.Context(), q, &ix.Source); !errors.Is(err, base.ErrInvalid) {
		t.Fatalf("NaN: %v", err)
	}
}

func TestAnAnswerGainsFromItsQuestion(t *testing.T) {
	ix := newIndex(t, chat, messages("hello", "which printer driver", "try hplip", "thanks")...)
	res := ix.search(t, search.Query{Text: "printer", Context: 2})
	equalIDs(t, "hits", hitIDs(res.Hits), "m001 m000 m002 m003")
	equalIDs(t, "before the answer", recordIDs(res.Hits[2].Before), "m000 m001")
	equalIDs(t, "after the answer", recordIDs(res.Hits[2].After), "m003")

	equalIDs(t, "the question rejected", hitIDs(ix.search(t, search.Query{Text: "printer", Check: denying("m001")}).Hits), "")
	for text, want := range map[string]string{
		`"printer driver"`: "m001", `"printer"`: "m001", "printer -lunch": "m001", "printer me@example.com": "m001 m000 m002 m003",
	} {
		equalIDs(t, text, hitIDs(ix.search(t, search.Query{Text: text}).Hits), want)
	}
}

func TestExcludedMatchesDoNotCrowdOutAThread(t *testing.T) {
	weak := slices.Repeat([]string{"grub and a good many other words", "lunch"}, 10)
	ix := newIndex(t, chat, messages(append(slices.Repeat([]string{"grub grub draft"}, 10), weak...)...)...)
	equalIDs(t, "hits", hitIDs(ix.search(t, search.Query{Text: "grub -draft", Limit: 2}).Hits), "m026 m024")
}

func TestSteppingOverRejectedNeighboursIsCapped(t *testing.T) {
	ix := newIndex(t, chat, messages(append(make([]string, 100), "grub")...)...)
	q := search.Query{
		Text: "grub", Context: 1, Check: rejecting(func(id string) bool { return id != "m000" && id != "m100" }),
	}
	equalIDs(t, "before", recordIDs(ix.search(t, q).Hits[0].Before), "m000")
	q.MaxCandidates = 50
	if res := ix.search(t, q); !res.Capped || res.Hits[0].Before != nil {
		t.Fatalf("got %+v", res)
	}
}

func TestWithheldCountsWhatTheFilterHid(t *testing.T) {
	records := messages("next friday", "friday next", "next friday", "lunch", "next friday", "friday")
	ix := newIndex(t, chat, records...)
	ix.delete("m005")
	ix.Filter = search.Not(search.IDs("m004"))
	for text, want := range map[string]int{"friday": 2, `"next friday"`: 1, "": 3, "-friday": 1, "absent": 0, "?!": 0} {
		got, err := Withheld(t.Context(), search.Query{Text: text, Filter: search.IDs("m000")}, &ix.Source)
		must(t, err)
		equal(t, text, got, want)
	}
	got, err := Withheld(t.Context(), search.Query{Text: "friday"}, &ix.Source)
	must(t, err)
	equal(t, "with no filter", got, 0)
}

func TestQueriesPastALimitAreRefused(t *testing.T) {
	deep, wide := search.Tag("a", "b"), search.Tag("a", "b")
	for range limit.FilterDepth {
		deep = search.Not(deep)
	}
	must(t, Validate(search.Query{Filter: deep, Limit: limit.Hits, Context: 1, Text: strings.Repeat("x", limit.Query)}))
	for range 60 {
		wide = search.And(wide, wide)
	}
	for name, q := range map[string]search.Query{
		"limit": {Limit: limit.Hits + 1}, "negative limit": {Limit: -1}, "pool": {Pool: limit.Hits + 1},
		"context": {Context: limit.Context + 1}, "neighbours": {Limit: limit.Neighbours/limit.Context + 1, Context: limit.Context},
		"similarity": {MinSimilarity: 1.5}, "weight": {VectorWeight: math.NaN()}, "order": {Sort: 9}, "period": {Period: 9},
		"facet": {Facets: []string{"\x00vector:"}}, "range": {Filter: search.Not(search.Range("a", math.NaN(), 1))},
		"rescored listing": {Sort: search.Newest, Rescore: search.Recency(epoch, 1)},
		"cap":              {MaxCandidates: -1}, "snippet": {Snippet: -1},
		"text":  {Text: strings.Repeat("x", limit.Query+1)},
		"depth": {Filter: search.Not(deep)}, "a filter that doubles at each level": {Filter: wide},
		"zero vector": {Vector: []float32{0, 0}}, "NaN": {Vector: []float32{1, float32(math.NaN())}},
	} {
		if err := Validate(q); !errors.Is(err, base.ErrInvalid) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestTheLargestSettingsWork(t *testing.T) {
	ix := newIndex(t, chat, messages("grub", "grub error")...)
	q := search.Query{
		Text: "grub", Limit: limit.Hits, MaxCandidates: math.MaxInt, Snippet: math.MaxInt, Context: 1, Check: denying(),
	}
	equal(t, "hits", len(ix.search(t, q).Hits), 2)
	q.Limit, q.Context, q.Total, q.OnePerThread = 0, limit.Context, true, true
	equal(t, "one for the thread", len(ix.search(t, q).Hits), 1)
}

func TestSearchesShareARanker(t *testing.T) {
	forSeeds(t, 2, func(t *testing.T, d dice) {
		ix := newIndex(t, chat)
		var queries []search.Query
		var sources []Source
		var want []search.Results
		d.churn(t, ix, 4)
		for range 24 {
			// Each view differs in layout, and not in records.
			ix.put(t, ix.where(func(rec search.Record) bool { return rec.ID < "2" })...)
			q := d.query()
			q.Filter = d.rule(1).filter
			queries, sources, want = append(queries, q), append(sources, ix.Source), append(want, ix.search(t, q))
		}
		ranker, err := New(chat)
		must(t, err)
		got, errs := make([]search.Results, len(queries)), make([]error, len(queries))
		var group sync.WaitGroup
		for i := range queries {
			group.Go(func() {
				sources[i].Ranker = ranker
				ranker.Retain(sources[i].View)
				got[i], errs[i] = Search(t.Context(), queries[i], &sources[i])
				ranker.Size()
			})
		}
		group.Wait()
		must(t, errors.Join(errs...))
		equal(t, "results", got, want)
	})
}
