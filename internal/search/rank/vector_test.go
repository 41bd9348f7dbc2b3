package rank

import (
	"errors"
	"fmt"
	"testing"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/search/indexer"
)

func embedded(records []search.Record, vectors ...[]float32) []search.Record {
	for i, v := range vectors {
		records[i].Vector = v
	}
	return records
}

var east = search.Query{Vector: []float32{1, 0}}

func TestAVectorOfAnotherLengthIsCorrupt(t *testing.T) {
	records := embedded(messages("a", "b", "c"), []float32{1, 1}, []float32{1, 0, 0}, []float32{1, 0})
	ix := newIndex(t, plain, records...)
	res := ix.search(t, east)
	equalIDs(t, "hits", hitIDs(res.Hits), "m002 m000")
	equalIDs(t, "corrupt", res.Corrupt, "m001")
	equalIDs(t, "outside the filter", ix.search(t, search.Query{Vector: east.Vector, Filter: search.IDs("m000")}).Corrupt, "")
	equalIDs(t, "rejected", ix.search(t, search.Query{Vector: east.Vector, Check: denying("m001")}).Corrupt, "")

	declared := newIndex(t, schema.Corpus{Dimensions: map[string]int{"": 2}})
	for _, ix := range []*index{ix, declared} {
		for _, v := range [][]float32{{1, 0, 0}, {1}} {
			if _, err := Rank(t.Context(), search.Query{Vector: v}, &ix.Source); !errors.Is(err, base.ErrInvalid) {
				t.Errorf("a query of %d dimensions: %v", len(v), err)
			}
		}
	}
}

func TestAnUnreadableEmbeddingIsReported(t *testing.T) {
	records := embedded(messages("a", "b", "c"), []float32{1, 1}, []float32{1, 0})
	text, vectors := newIndex(t, plain, messages("a", "b", "c")...), newIndex(t, plain, records[:2]...)
	vectors.View = NewView(vectors.View.parts, []Unreadable{{ID: "m002"}, {ID: "orphan"}})
	res := searchBoth(t, text, vectors, east)
	equalIDs(t, "hits", hitIDs(res.Hits), "m001 m000")
	equalIDs(t, "corrupt", res.Corrupt, "m002")
	equalIDs(t, "outside the filter", searchBoth(t, text, vectors, search.Query{Vector: east.Vector, Filter: search.IDs("m000")}).Corrupt, "")
}

func TestHybridWeighsWordsAgainstMeaning(t *testing.T) {
	ix := newIndex(t, plain, embedded(messages("grub boot menu", "grub and a good many other words", "bootloader first draft", "lunch"),
		nil, []float32{1, 2}, []float32{1, 0}, []float32{0, 1})...)
	for _, c := range []struct {
		text          string
		weight, least float64
		want          string
	}{
		{"grub error panic", 0, 0, "m002 m001 m000 m003"}, // a weak match does not outrank a cosine of 1
		{"grub boot menu", 0.2, 0, "m000 m002 m001 m003"},
		{"grub boot menu", 0.9, 0, "m002 m001 m000 m003"},
		{"grub boot menu", 0.9, 0.5, "m002 m000 m001"},
		{"grub -draft", 0.9, 0, "m001 m000 m003"},
		{`grub -"first draft"`, 0.9, 0, "m001 m000 m003"},
		{`grub -"draft first"`, 0.9, 0, "m002 m001 m000 m003"},
		{`-"first draft"`, 0, 0, "m001 m003"},
		{"", 0, 0.5, "m002"},
	} {
		q := search.Query{Text: c.text, Vector: east.Vector, VectorWeight: c.weight, MinSimilarity: c.least}
		equalIDs(t, fmt.Sprint(c), hitIDs(ix.search(t, q).Hits), c.want)
	}
}

func TestAFilterCannotSeeTheEnginesTags(t *testing.T) {
	ix := newIndex(t, plain, embedded(messages("a"), []float32{1, 0})...)
	equalIDs(t, "hits", hitIDs(ix.search(t, search.Query{Filter: search.Tag(indexer.VectorTag(""), "2")}).Hits), "")
}
