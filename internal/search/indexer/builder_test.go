package indexer

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/segment"
)

func TestOneBuilderMakesTheMergeOfMany(t *testing.T) {
	x, err := New(schema.Corpus{})
	if err != nil {
		t.Fatal(err)
	}
	const records, words, perPart = 700, 100, 50
	var parts []segment.Part
	whole := x.NewBuilder()
	for first := 0; first < records; first += perPart {
		part := x.NewBuilder()
		for i := first; i < first+perPart; i++ {
			rec := search.Record{ID: fmt.Sprint(i % 500), Text: strings.Repeat(strings.Repeat("z", 1+i%13)+" ", words)}
			whole.Add(rec)
			part.Add(rec)
		}
		seg, err := part.Build()
		if err != nil {
			t.Fatal(err)
		}
		parts = append(parts, segment.Part{Segment: seg})
	}
	got, err := whole.Build()
	if err != nil {
		t.Fatal(err)
	}
	if want, err := segment.Merge(parts); err != nil || got.Len() != 500 || !bytes.Equal(got.Bytes(), want.Bytes()) {
		t.Errorf("the segment of %d documents is not the merge of its parts: %v", got.Len(), err)
	}
}

// Segments store the fingerprint: to change these values, raise documentVersion.
func TestVersionIsPinned(t *testing.T) {
	rec := search.Record{ID: "m", Text: "grub", Time: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), Tags: search.Tags{"a": {"1", "2"}, "b": {"3"}}}
	if got := Version(&rec); got != 2454528788 {
		t.Errorf("text: %d", got)
	}
	rec.Vector, rec.Model = slices.Repeat([]float32{1, -2}, 200), "small"
	if got := Version(&rec); got != 1826407322 {
		t.Errorf("with a vector: %d", got)
	}
}
