package rank

import (
	"slices"
	"testing"
	"time"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
)

func titled(id, title, text string) search.Record {
	return search.Record{ID: id, Time: epoch, Text: text, Fields: []search.Field{{Name: "title", Text: title}}}
}

func TestFieldsAreWeightedAndKeptApart(t *testing.T) {
	ix := newIndex(t, articles, titled("a", "lunch menu", "grub notes"), titled("b", "grub notes", "lunch menu"))
	for text, want := range map[string]string{
		"grub": "b a", "title:grub": "b", `title:"lunch menu"`: "a", "grub -title:grub": "a", `"notes lunch"`: "", `"menu grub"`: "",
	} {
		equalIDs(t, text, hitIDs(ix.search(t, search.Query{Text: text}).Hits), want)
	}
	h := ix.search(t, search.Query{Text: "title:notes menu", Snippet: 40}).Hits[0]
	equal(t, "in the text", h.Matches, []search.Span{{Start: 6, End: 10}})
	equal(t, "in the title", h.Highlights["title"], search.Highlight{Matches: []search.Span{{Start: 5, End: 10}}, Snippet: search.Span{End: 10}})
}

func TestATextThatJoinsItsFieldsHasTheirMatches(t *testing.T) {
	row := search.Record{ID: "a", Text: "grub\nmenu of grub, grub", Fields: []search.Field{{Name: "title", Text: "grub"}, {Name: "note"}, {Name: "body", Text: "menu of grub, grub"}}}
	ix := newIndex(t, articles, row)
	h := ix.search(t, search.Query{Text: "grub", Snippet: 40}).Hits[0]
	equal(t, "matches", h.Matches, []search.Span{{Start: 0, End: 4}, {Start: 13, End: 17}, {Start: 19, End: 23}})
	equal(t, "snippet", h.Text[h.Snippet.Start:h.Snippet.End], "menu of grub, grub")
	equalIDs(t, "across two columns", hitIDs(ix.search(t, search.Query{Text: `"grub menu"`}).Hits), "")
}

func TestInAShortQuerySpellingAndClosenessOutweighLength(t *testing.T) {
	for text, docs := range map[string][]string{
		"marketing":       {"we went over the marketing plan again after lunch", "the market opens"},
		"résumé":          {"she sent her résumé to the office this morning", "resume now"},
		"hot dog":         {"we had a hot dog at the game on Sunday night", "the old dog is much too hot"},
		"new york office": {"ask at the New York office before you travel there", "York has a brand new post office"},
		"disk backup":     {"it took most of the night, but the backup is done and the old disk can go", "backup backup"},
	} {
		equal(t, text, newIndex(t, plain, messages(docs...)...).rank(t, search.Query{Text: text}).Hits[0].ID, "m000")
	}
}

func TestAQueryThatNamesAnAuthorFavoursWhatTheyWrote(t *testing.T) {
	records := messages("I booked the hotel", "I booked the hotel", "Thanks, Anna", "I booked the hotel")
	for i, name := range []string{"Anna Weiss", "ben@example.com", "ben@example.com", "user-42"} {
		records[i].Tags["author"] = []string{name}
	}
	ix := newIndex(t, schema.Corpus{Author: "author"}, records...)
	for text, want := range map[string]string{
		"Anna's hotel": "m000", "weiss hotel": "m000", "which hotel did Ben book": "m001", "anna": "m002", "user 42 hotel": "m003",
	} {
		for _, literal := range []bool{false, true} {
			equal(t, text, ix.rank(t, search.Query{Text: text, Literal: literal}).Hits[0].ID, want)
		}
	}
	for _, text := range []string{"example hotel", "user hotel"} {
		hits := ix.rank(t, search.Query{Text: text}).Hits
		equal(t, text+": the lowest score", hits[2].Score, hits[0].Score)
	}
}

func TestCorrectionsRankBelowExactMatchesAndAreReported(t *testing.T) {
	ix := newIndex(t, plain, messages(
		"after a very long wait at the depot by the river we did at last receive the parcel", "receeve receeve", "order 12345", "call getUserName")...)
	res := ix.search(t, search.Query{Text: "receive", Typos: true, Snippet: 20})
	equalIDs(t, "hits", hitIDs(res.Hits), "m000 m001")
	equal(t, "corrections", res.Corrections, []search.Correction{{Typed: "receive", Found: "receeve"}})
	equal(t, "highlights", len(res.Hits[1].Matches), 2)
	equal(t, "from a rejected record", ix.search(t, search.Query{Text: "receive", Typos: true, Check: denying("m001")}).Corrections, nil)
	equalIDs(t, "with all words", hitIDs(ix.search(t, search.Query{Text: "parcle depto", Typos: true, AllWords: true}).Hits), "m000")
	for _, text := range []string{"12346", "gotUserNome", `"parcle"`} {
		equalIDs(t, text, hitIDs(ix.search(t, search.Query{Text: text, Typos: true, AllWords: true}).Hits), "")
	}
	equalIDs(t, "unasked", hitIDs(ix.search(t, search.Query{Text: "parcle"}).Hits), "")
}

func TestASampleEstimatesTheFrequenciesOfAllowedRecords(t *testing.T) {
	texts := slices.Repeat([]string{"grub", "grub", "grub", "grub boot"}, 1000)
	texts[0], texts[2] = "rare", "rare"
	ix := newIndex(t, plain, messages(texts...)...)
	q := search.Query{Text: "grub boot rare", Check: denying("m000")}
	r := newRun(t.Context(), &q, []*Source{&ix.Source})
	defer r.end()
	must(t, r.prepare())
	got, err := r.targets[0].statistics()
	must(t, err)
	for i, want := range []int{3998, 1000, 1} {
		if df := got.Frequencies[i]; df < (want+1)/2 || df > 2*want {
			t.Errorf("term %d: %d of %d", i, df, want)
		}
	}
	if asked := len(r.targets[0].verdicts); asked > 4*largestSample {
		t.Errorf("Check heard of %d records", asked)
	}
}

func TestALongListingIsInOrderBothWays(t *testing.T) {
	records := messages(slices.Repeat([]string{"a", "a b", "a b c"}, fewDocuments/2)...)
	ix, want := newIndex(t, plain, records...), recordIDs(records)
	for _, order := range []search.Order{search.Oldest, search.Newest} {
		q := search.Query{Sort: order, Limit: 7}
		for page := range 3 {
			res := ix.search(t, q)
			equal(t, describe(q), hitIDs(res.Hits), want[7*page:][:7])
			q.After = res.Next
		}
		slices.Reverse(want)
	}
}

func TestPeriodsBeginByTheLocalCalendar(t *testing.T) {
	havana, err := time.LoadLocation("America/Havana")
	must(t, err)
	kolkata, err := time.LoadLocation("Asia/Kolkata")
	must(t, err)
	noon := time.Date(2024, time.March, 10, 12, 10, 0, 0, havana) // a Sunday, which began at one o'clock
	for period, want := range map[search.Period]string{
		search.Hour: "2024-03-10T12:00:00-04:00", search.Day: "2024-03-10T01:00:00-04:00", search.Week: "2024-03-04T00:00:00-05:00",
		search.Month: "2024-03-01T00:00:00-05:00", search.Year: "2024-01-01T00:00:00-05:00",
	} {
		equal(t, "start", startOf(period, noon).In(havana).Format(time.RFC3339), want)
	}
	equal(t, "half an hour from UTC", startOf(search.Hour, noon.In(kolkata)).In(kolkata).Format(time.TimeOnly), "21:00:00")
}

func TestACorrectionFindsTheOtherInflectionsOfItsWord(t *testing.T) {
	ix := newIndex(t, plain, messages("the invoices arrived", "two restaurants", "an error", "an invoiceless sale", "still installing")...)
	for text, want := range map[string]string{"invoise": "m000", "invocie": "m000", "restaraunt": "m001", "erors": "m002", "insatlled": "m004"} {
		equalIDs(t, text, hitIDs(ix.search(t, search.Query{Text: text, Typos: true}).Hits), want)
	}
}
