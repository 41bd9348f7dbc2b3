package segment_test

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/postings"
	"github.com/sealdex/sealdex/segment"
)

// A document is a segment.Document whose terms are spelt out.
type document struct {
	ID      string
	Time    int64
	Version uint32
	Sketch  uint64
	Terms   []string
	Length  int
	Tags    map[string][]string
}

var (
	ids = rapid.OneOf(
		rapid.StringMatching(`[ab\x00é]{0,3}`),
		rapid.StringMatching(`x{14,17}[ab]?`),
		rapid.StringMatching(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`),
		rapid.StringMatching(`0{7}[0aAg](-0{4}){3}[-_]0{11}[01]`), // UUIDs, and what nearly is one
	)
	words     = rapid.StringMatching(`(com|common|commonstart)?[ab\x00]{0,3}`)
	times     = rapid.SampledFrom([]int64{math.MinInt64, -1, 0, 1, 2, 3, math.MaxInt64})
	documents = rapid.Custom(func(t *rapid.T) document {
		return document{
			ID:      ids.Draw(t, "id"),
			Time:    times.Draw(t, "time"),
			Version: rapid.Uint32().Draw(t, "version"),
			Sketch:  rapid.Uint64().Draw(t, "sketch"),
			Terms:   rapid.SliceOfN(words, 0, 6).Draw(t, "terms"),
			Length:  rapid.IntRange(0, 4).Draw(t, "length"),
			Tags:    rapid.MapOfN(words, rapid.SliceOfN(words, 0, 3), 0, 2).Draw(t, "tags"),
		}
	})
)

func build(t rapid.TB, docs ...document) *segment.Segment {
	b := segment.NewBuilder("test/1")
	var terms []uint32
	for _, d := range docs {
		terms = terms[:0]
		for _, term := range d.Terms {
			terms = append(terms, b.Number(term))
		}
		b.Add(segment.Document{ID: d.ID, Time: d.Time, Version: d.Version, Sketch: d.Sketch, Terms: terms, Length: d.Length, Tags: d.Tags})
	}
	s, err := b.Build()
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// inOrder returns the last document of each ID, as a segment numbers them.
func inOrder(docs []document) []document {
	last := map[string]document{}
	for _, d := range docs {
		last[d.ID] = d
	}
	return slices.SortedFunc(maps.Values(last), func(a, b document) int {
		return cmp.Or(cmp.Compare(a.Length, b.Length), cmp.Compare(b.Time, a.Time), strings.Compare(a.ID, b.ID))
	})
}

func checkLists(t *rapid.T, want map[string][]uint32, all func(func(string, postings.List) bool), one func(string) postings.List) {
	var keys []string
	for key, list := range all {
		keys = append(keys, key)
		for _, list := range []postings.List{list, one(key)} {
			if got := slices.Collect(list.All()); !slices.Equal(got, slices.Compact(slices.Clone(want[key]))) || list.Count() != len(got) {
				t.Fatalf("%q is in %v, want %v", key, got, want[key])
			}
		}
		want[key] = nil
	}
	if !slices.Equal(keys, slices.Sorted(maps.Keys(want))) {
		t.Fatalf("got the keys %q, want those of %v", keys, want)
	}
}

func TestASegmentReturnsWhatWasAdded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		added := rapid.SliceOfN(documents, 0, 30).Draw(t, "documents")
		s, err := segment.Open(bytes.Clone(build(t, added...).Bytes()))
		docs := inOrder(added)
		if err != nil || s.Len() != len(docs) || s.Analyser() != "test/1" {
			t.Fatalf("Open: %v", err)
		}
		prefix, tag, absent := words.Draw(t, "prefix"), words.Draw(t, "tag"), ids.Draw(t, "absent")
		first, last := times.Draw(t, "first"), times.Draw(t, "last")
		terms, values, between := map[string][]uint32{}, map[string][]uint32{}, s.Between(first, last)
		for i, d := range docs {
			doc := uint32(i)
			if found, ok := s.Find(d.ID); !ok || found != doc || s.ID(doc) != d.ID || s.Time(doc) != d.Time || s.Version(doc) != d.Version || s.Sketch(doc) != d.Sketch {
				t.Fatalf("document %d is not %+v", doc, d)
			}
			if s.CompareIDs(doc, s, doc/2) != strings.Compare(d.ID, docs[doc/2].ID) {
				t.Fatalf("%q and %q compare wrongly", d.ID, docs[doc/2].ID)
			}
			if between.Contains(doc) != (first <= d.Time && d.Time <= last) {
				t.Fatalf("Between is wrong about time %d", d.Time)
			}
			for _, term := range d.Terms {
				if strings.HasPrefix(term, prefix) {
					terms[term] = append(terms[term], doc)
				}
			}
			for _, value := range d.Tags[tag] {
				values[value] = append(values[value], doc)
			}
		}
		if _, ok := s.Find(absent); ok != slices.ContainsFunc(docs, func(d document) bool { return d.ID == absent }) {
			t.Fatalf("Find(%q) = %v", absent, ok)
		}
		wanted := []string{absent}
		for _, d := range slices.Repeat(docs[:len(docs)/2], 9) { // several blocks
			wanted = append(wanted, d.ID)
		}
		found := s.FindAll(wanted)
		for doc, d := range docs {
			if found.Contains(uint32(doc)) != slices.Contains(wanted, d.ID) {
				t.Fatalf("FindAll is wrong about %q", d.ID)
			}
		}
		if (s.Term(prefix).Count() > 0) != (terms[prefix] != nil) {
			t.Fatalf("Term(%q) is wrong", prefix)
		}
		checkLists(t, terms, s.Terms(prefix), s.Term)
		checkLists(t, values, s.TagValues(tag), func(value string) postings.List { return s.Tag(tag, value) })
	})
}

func TestMergeEqualsBuildingFromTheLiveDocuments(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var parts []segment.Part
		var live []document
		for _, docs := range rapid.SliceOfN(rapid.SliceOfN(documents, 0, 12), 1, 4).Draw(t, "parts") {
			part := segment.Part{Segment: build(t, docs...)}
			for doc, d := range inOrder(docs) {
				if rapid.IntRange(0, 3).Draw(t, "fate") < 3 {
					live = append(live, d)
					continue
				}
				if part.Deleted == nil {
					part.Deleted = postings.NewSet(part.Segment.Len())
				}
				part.Deleted.Add(uint32(doc))
			}
			parts = append(parts, part)
		}
		merged, err := segment.Merge(parts)
		if err != nil {
			t.Fatal(err)
		}
		if !bytes.Equal(merged.Bytes(), build(t, inOrder(live)...).Bytes()) {
			t.Fatal("the merged segment differs")
		}
	})
}

// A large segment is sorted in buckets, on several processors.
func TestALargeSegmentIsInOrder(t *testing.T) {
	random, docs := rand.New(rand.NewPCG(1, 1)), make([]document, 20_000)
	for i := range docs {
		docs[i] = document{ID: strconv.Itoa(random.IntN(2 * len(docs))), Time: random.Int64N(3), Version: uint32(i), Length: random.IntN(1100)}
	}
	s, want := build(t, docs...), inOrder(docs)
	if s.Len() != len(want) {
		t.Fatalf("%d documents, want %d", s.Len(), len(want))
	}
	for doc, d := range want {
		if s.Version(uint32(doc)) != d.Version {
			t.Fatalf("document %d is not %+v", doc, d)
		}
	}
}

func TestBadInputIsRefused(t *testing.T) {
	other, _ := segment.NewBuilder("other/1").Build()
	for _, parts := range [][]segment.Part{{{Segment: build(t)}, {Segment: other}}, {{}}} {
		if _, err := segment.Merge(parts); !errors.Is(err, base.ErrInvalid) {
			t.Errorf("Merge: %v", err)
		}
	}
	b := segment.NewBuilder("")
	b.Add(segment.Document{Length: -1})
	if _, err := b.Build(); !errors.Is(err, base.ErrInvalid) {
		t.Errorf("a negative length: %v", err)
	}
	if s := build(t, sample...); s.ID(99) != "" || s.Time(99) != 0 || s.Version(math.MaxUint32) != 0 || s.Sketch(3) != 0 {
		t.Error("a document that does not exist has values")
	}
}

var sample = []document{
	{ID: "a", Time: 3, Version: 1, Sketch: 0xa1, Terms: []string{"pay", "invoic", "pay"}, Length: 3, Tags: map[string][]string{"room": {"sales"}}},
	{ID: "6ba7b810-9dad-11d1-80b4-00c04fd430c8", Time: -2, Version: 2, Sketch: 0xa2, Terms: []string{"invoic"}, Length: 1},
	{ID: "an ID that does not fit in a row", Time: 3, Version: 3, Sketch: 0xa3, Terms: []string{"friday", "pay"}, Length: 3, Tags: map[string][]string{"room": {"ops", "sales"}}},
}

func TestTruncatedAndNewerSegmentsAreRefused(t *testing.T) {
	good := build(t, sample...).Bytes()
	for size := range good {
		if _, err := segment.Open(good[:size]); !errors.Is(err, base.ErrCorrupt) {
			t.Fatalf("%d of %d bytes: %v", size, len(good), err)
		}
	}
	newer := bytes.Clone(good)
	newer[4]++
	if _, err := segment.Open(newer); !errors.Is(err, base.ErrNewerFormat) {
		t.Errorf("a newer version: %v", err)
	}
}
