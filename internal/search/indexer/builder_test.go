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

func TestFieldsHaveTheirWeightsAndFormats(t *testing.T) {
	x, err := New(schema.Corpus{Fields: map[string]schema.Field{"title": {Weight: 3}, "page": {Format: "html"}}})
	if err != nil {
		t.Fatal(err)
	}
	b := x.NewBuilder()
	b.Add(search.Record{ID: "m", Text: "<em>", Fields: []search.Field{{Name: "title", Text: "late fee"}, {Name: "page", Text: "<strong>paid</strong>"}}})
	s, err := b.Build()
	if err != nil {
		t.Fatal(err)
	}
	var forms []string
	for form := range s.Scope(nil).Beginning("") {
		forms = append(forms, form.Written)
	}
	if s.Length(0) != 1+3*2+1 || !slices.Equal(forms, []string{"em", "fee", "late", "paid"}) {
		t.Errorf("the length is %d, and the forms are %q", s.Length(0), forms)
	}
}

func TestTheVariantChangesOnlyWithWhatChangesASegment(t *testing.T) {
	variant := func(corpus schema.Corpus) string {
		x, err := New(corpus)
		if err != nil {
			t.Fatal(err)
		}
		return x.Variant()
	}
	title := func(f schema.Field) schema.Corpus { return schema.Corpus{Fields: map[string]schema.Field{"title": f}} }
	seen := map[string]bool{variant(schema.Corpus{}): true}
	for _, same := range []schema.Corpus{title(schema.Field{}), title(schema.Field{Weight: 1, Format: "text"}), {Thread: "room"}} {
		if !seen[variant(same)] {
			t.Errorf("%+v causes a rebuild", same)
		}
	}
	for _, other := range []schema.Corpus{title(schema.Field{Weight: 2}), title(schema.Field{Weight: 3}), title(schema.Field{Format: "html"}), {Format: "html"}, {Language: "none"}} {
		if seen[variant(other)] {
			t.Errorf("%+v causes no rebuild", other)
		}
		seen[variant(other)] = true
	}
}

func TestMovingTextBetweenFieldsChangesTheVersion(t *testing.T) {
	seen := map[uint32]bool{}
	for _, fields := range [][]search.Field{nil, {{Name: "a", Text: "xy"}}, {{Name: "b", Text: "xy"}}, {{Name: "ax", Text: "y"}}, {{Name: "a", Text: "x"}, {Name: "b", Text: "y"}}} {
		version := Version(&search.Record{Text: "xy", Fields: fields})
		if seen[version] {
			t.Errorf("%v has the version of another record", fields)
		}
		seen[version] = true
	}
}
