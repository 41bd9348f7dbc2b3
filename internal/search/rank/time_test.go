package rank

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sealdex/sealdex/engine/search"
)

// A large segment answers from an excerpt, from a walk along its timeline or from the times of all
// the matches, by how many those are and how deep the page is.
func TestALargeSegmentIsPagedInOrderOfTimeHoweverCommonTheWords(t *testing.T) {
	d := dice{rand.New(rand.NewPCG(9, 9))}
	oneIn := map[string]int{"kernel": 2, "kernels": 9, "grub": 5, "disk": 25, "invoice": 400, "log_rotate": 6}
	words := []string{"kernel", "kernels", "grub", "disk", "invoice", "log_rotate"}
	records := make([]search.Record, 2*leastExcerpted)
	for i := range records {
		text := slices.Repeat([]string{"hello"}, pick(d, 1, 2, 3, 5, 150/(1+d.IntN(200))))
		for _, word := range words {
			if d.oneIn(oneIn[word]) {
				text = append(text, word)
			}
		}
		records[i] = search.Record{
			ID: idOf(i), Text: strings.Join(text, " "), Tags: search.Tags{"room": {pick(d, "a", "a", "b")}},
			Time: epoch.Add(time.Duration(d.IntN(len(records)/5)) * time.Minute),
		}
	}
	ix := newIndex(t, plain, records[30:]...)
	ix.put(t, records[:30]...)
	ix.delete(recordIDs(records[len(records)-500:])...)
	records = records[:len(records)-500]

	for _, order := range []search.Order{search.Newest, search.Oldest} {
		slices.SortFunc(records, func(a, b search.Record) int {
			if order == search.Oldest {
				return cmp.Or(a.Time.Compare(b.Time), strings.Compare(a.ID, b.ID))
			}
			return cmp.Or(b.Time.Compare(a.Time), strings.Compare(a.ID, b.ID))
		})
		for _, text := range []string{"kernel", "grub absent", "disk invoice", "invoice", "rotate", "logrotate", "log_rotate", "gru*"} {
			for _, room := range []string{"", "b"} {
				var want, got []string
				for _, rec := range records {
					has := func(word string) bool {
						return strings.Contains(strings.ReplaceAll(rec.Text, "_", ""), strings.NewReplacer("_", "", "*", "").Replace(word))
					}
					if slices.ContainsFunc(strings.Fields(text), has) && (room == "" || rec.Tags.Get("room") == room) {
						want = append(want, rec.ID)
					}
				}
				q := search.Query{Text: text, Sort: order}
				if room != "" {
					q.Filter = search.Tag("room", room)
				}
				const deepest = 120
				for page := 0; (page == 0 || q.After != "") && len(got) < deepest; page++ {
					q.Limit = 1 + d.IntN(9)
					res := ix.search(t, q)
					got, q.After = append(got, hitIDs(res.Hits)...), res.Next
				}
				equal(t, fmt.Sprint(text, " in room ", room, ", order ", order), got[:min(len(got), deepest)], want[:min(len(want), deepest)])
			}
		}
	}
}

func TestAFewMatchesAreSortedWithoutPuttingTheSegmentInOrder(t *testing.T) {
	texts := slices.Repeat([]string{"kernel"}, leastExcerpted)
	texts[7], texts[70] = "invoice", "invoices"
	ix := newIndex(t, plain, messages(texts...)...)
	for _, text := range []string{"invoice", "invoi*"} {
		before := ix.Ranker.Size()
		equalIDs(t, text, hitIDs(ix.search(t, search.Query{Text: text, Sort: search.Newest}).Hits), "m070 m007")
		equal(t, text+": the bytes derived from the segment", ix.Ranker.Size(), before)
	}
}
