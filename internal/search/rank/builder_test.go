package rank

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/segment"
)

func TestOneBuilderMakesTheMergeOfMany(t *testing.T) {
	ranker, err := New(schema.Corpus{})
	if err != nil {
		t.Fatal(err)
	}
	const records, words, perPart = 700, 100, 50
	var parts []segment.Part
	whole := ranker.NewBuilder()
	for first := 0; first < records; first += perPart {
		part := ranker.NewBuilder()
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
