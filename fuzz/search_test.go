package fuzz_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/test/enginetest"
)

// FuzzSearch takes whatever a person types through the whole pipeline. No text is an error. The answer
// must not depend on how the records fall into segments, and the best hits must be the first of all.
func FuzzSearch(f *testing.F) {
	ctx, cfg := f.Context(), enginetest.Embedded(f)
	notes := schema.Corpus{Author: "t", AllowTags: []string{"t"}, Fields: map[string]schema.Field{"f": {Weight: 3}}}
	chat := notes
	chat.Thread = "thread"
	cfg.Schema.Corpora = map[string]schema.Corpus{"notes": notes, "chat": chat}
	eng := enginetest.Create(f, cfg)
	texts := append(slices.Clone(analysisSeeds), "pay the invoice next Friday", "the invoices were paid", "a b c", "Hendricks drafts the invoice")
	for corpus := range cfg.Schema.Corpora {
		whole, pieces := eng.Index("whole", corpus), eng.Index("pieces", corpus)
		for i := range 3 * len(texts) {
			rec := search.Record{
				ID: fmt.Sprint(i), Text: fmt.Sprintf("%+q", texts[i/3]), Time: time.Unix(int64(i/2), 0),
				Fields: []search.Field{{Name: "f", Text: texts[len(texts)-1-i%4]}},
				Tags:   search.Tags{"t": {[]string{"x", "ana"}[i%2]}, "thread": {fmt.Sprint(i % 5)}},
			}
			if i%3 > 0 && texts[i/3][:3] != "bad" {
				rec.Text = texts[i/3] + " " + texts[len(texts)-1-i%3]
			}
			enginetest.Check(f, errors.Join(whole.Put(ctx, rec), pieces.Put(ctx, rec)))
			if i%20 == 10 {
				enginetest.Check(f, pieces.Flush(ctx))
			}
		}
		enginetest.Check(f, whole.Compact(ctx))
	}
	for i, text := range append(texts, "invoise frday", `"the inv`, "f:pay t:ana -draft") {
		f.Add(text, uint8(0))
		f.Add(text, uint8(5*i+1))
	}

	f.Fuzz(func(t *testing.T, typed string, choices uint8) {
		corpus := []string{"notes", "chat"}[choices&1]
		q := search.Query{Text: typed, Typos: choices&2 != 0, AllWords: choices&4 != 0, Literal: choices&8 != 0, Total: true, Snippet: 30, Limit: 100}
		whole := eng.Index("whole", corpus)
		all, total := hitsOf(t, whole, q)
		if inPieces, itsTotal := hitsOf(t, eng.Index("pieces", corpus), q); !slices.Equal(inPieces, all) || itsTotal != total {
			t.Fatalf("one segment gives %v of %d, and several %v of %d", all, total, inPieces, itsTotal)
		}
		// A thread's neighbours may be hits without being matches.
		if total > len(all) || corpus == "notes" && total != len(all) {
			t.Fatalf("the total is %d, of the hits %v", total, all)
		}
		q.Limit = 2
		if best, _ := hitsOf(t, whole, q); !slices.Equal(best, all[:min(2, len(all))]) {
			t.Fatalf("the best are %v, of %v", best, all)
		}
		enginetest.Must(whole.Complete(ctx, search.Query{Text: typed}))(t)
	})
}

func hitsOf(t *testing.T, ix *engine.Index, q search.Query) (hits []search.Ranked, total int) {
	results, err := ix.Search(t.Context(), q)
	if errors.Is(err, engine.ErrInvalid) && len(q.Text) > 64<<10 {
		t.Skip("it is past the limit")
	}
	enginetest.Check(t, err)
	for _, hit := range results.Hits {
		if math.IsNaN(hit.Score) || math.IsInf(hit.Score, 0) || hit.Score < 0 {
			t.Fatalf("%s scores %v", hit.ID, hit.Score)
		}
		hits = append(hits, search.Ranked{ID: hit.ID, Score: hit.Score})
	}
	return hits, results.Total
}
