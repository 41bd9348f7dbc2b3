package rank

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base"
)

func TestACursorServesOnlyItsOwnIndexAndQuery(t *testing.T) {
	ix := newIndex(t, chat, messages("invoice", "invoice", "invoice")...)
	q := search.Query{Text: "invoice", Limit: 1}
	q.After = ix.rank(t, q).Next
	raw, err := base64.RawURLEncoding.DecodeString(q.After)
	must(t, err)
	if bytes.Contains(raw, []byte("m00")) {
		t.Fatalf("the cursor shows an ID: %q", raw)
	}
	refused := func(what string, change func(*search.Query, *Source)) {
		t.Helper()
		q, source := q, ix.Source
		change(&q, &source)
		if _, err := Rank(t.Context(), q, &source); !errors.Is(err, base.ErrInvalid) {
			t.Errorf("%s: got %v", what, err)
		}
	}
	for bit := range 8 * len(raw) {
		edited := slices.Clone(raw)
		edited[bit/8] ^= 1 << (bit % 8)
		refused(fmt.Sprint("bit ", bit), func(q *search.Query, _ *Source) { q.After = base64.RawURLEncoding.EncodeToString(edited) })
	}
	for _, bad := range []string{"page 2", "\n", "AQ", q.After[:28], q.After + strings.Repeat("A", 2000), "AQAAAAA"} {
		refused(bad, func(q *search.Query, _ *Source) { q.After = bad })
	}
	refused("text", func(q *search.Query, _ *Source) { q.Text = "invoices" })
	refused("order", func(q *search.Query, _ *Source) { q.Sort = search.Oldest })
	refused("all words", func(q *search.Query, _ *Source) { q.AllWords = true })
	refused("vector", func(q *search.Query, _ *Source) { q.Vector = []float32{1} })
	refused("namespace", func(_ *search.Query, s *Source) { s.Namespace = "other" })
	refused("corpus", func(_ *search.Query, s *Source) { s.Corpus = "other" })
	refused("instance", func(_ *search.Query, s *Source) { s.Ranker, s.Blind = newIndex(t, chat).Ranker, keyedBy("another key") })

	q.Filter, q.Limit = search.Since(epoch.Add(-time.Hour)), 5
	equal(t, "hits under a moving filter", len(ix.rank(t, q).Hits), 2)
}

func TestACursorThatSkipsIsBoundToItsFilter(t *testing.T) {
	ix := newIndex(t, plain, messages(slices.Repeat([]string{"invoice"}, 10)...)...)
	q := search.Query{
		Text: "invoice", MaxCandidates: 5, Filter: search.Tag("thread", "one", "two"),
		Check: rejecting(func(id string) bool { return id != "m008" && id != "m001" }),
	}
	res := ix.search(t, q)
	equalIDs(t, "hits", hitIDs(res.Hits), "m008")
	q.After, q.Filter = res.Next, search.Tag("thread", "two", "one")
	equalIDs(t, "the rest", hitIDs(ix.search(t, q).Hits), "m001")
	q.Filter = search.And(q.Filter, search.Until(epoch.Add(7*time.Minute)))
	if _, err := Rank(t.Context(), q, &ix.Source); !errors.Is(err, base.ErrInvalid) {
		t.Fatalf("got %v", err)
	}
}
