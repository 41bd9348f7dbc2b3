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
	Fields  []field
	Tags    map[string][]string
}

type field struct {
	Name           string
	Weight         int
	Words, Derived []token
}

type token = postings.Form

func (d *document) length() (length int) {
	for _, f := range d.Fields {
		length += max(f.Weight, 1) * len(f.Words)
	}
	return length
}

// plain returns one field of words that are written as their terms.
func plain(terms ...string) []field {
	words := make([]token, len(terms))
	for i, term := range terms {
		words[i] = token{Term: term, Written: term}
	}
	return []field{{Words: words}}
}

var (
	ids = rapid.OneOf(
		rapid.StringMatching(`[ab\x00é]{0,3}`),
		rapid.StringMatching(`x{14,17}[ab]?`),
		rapid.StringMatching(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`),
		rapid.StringMatching(`0{7}[0aAg](-0{4}){3}[-_]0{11}[01]`), // UUIDs, and what nearly is one
	)
	words  = rapid.StringMatching(`(com|common|commonstart|1|0123456789abcd)?[ab\x00]{0,3}`)
	times  = rapid.SampledFrom([]int64{math.MinInt64, -1, 0, 1, 2, 3, math.MaxInt64})
	tokens = rapid.Custom(func(t *rapid.T) token {
		term := words.Draw(t, "term")
		return token{Term: term, Written: rapid.SampledFrom([]string{term, term + "s", ""}).Draw(t, "form")}
	})
	fields = rapid.Custom(func(t *rapid.T) field {
		return field{
			Name:    rapid.SampledFrom([]string{"", "title"}).Draw(t, "name"),
			Weight:  rapid.SampledFrom([]int{0, 1, 2, postings.MaxWeight}).Draw(t, "weight"),
			Words:   rapid.SliceOfN(tokens, 0, 4).Draw(t, "words"),
			Derived: rapid.SliceOfN(tokens, 0, 2).Draw(t, "derived"),
		}
	})
	documents = rapid.Custom(func(t *rapid.T) document {
		return document{
			ID:      ids.Draw(t, "id"),
			Time:    times.Draw(t, "time"),
			Version: rapid.Uint32().Draw(t, "version"),
			Fields:  rapid.SliceOfN(fields, 0, 3).Draw(t, "fields"),
			Tags:    rapid.MapOfN(words, rapid.SliceOfN(words, 0, 3), 0, 2).Draw(t, "tags"),
		}
	})
)

func build(t rapid.TB, docs ...document) *segment.Segment {
	b := segment.NewBuilder("test/1")
	numbers := func(tokens []token) []uint32 {
		all := make([]uint32, len(tokens))
		for i, t := range tokens {
			all[i] = b.Number(t.Term, t.Written)
		}
		return all
	}
	for _, d := range docs {
		doc := segment.Document{ID: d.ID, Time: d.Time, Version: d.Version, Tags: d.Tags}
		for _, f := range d.Fields {
			doc.Fields = append(doc.Fields, postings.Field{Name: f.Name, Weight: f.Weight, Words: numbers(f.Words), Derived: numbers(f.Derived)})
		}
		b.Add(doc)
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
		return cmp.Or(cmp.Compare(a.length(), b.length()), cmp.Compare(b.Time, a.Time), strings.Compare(a.ID, b.ID))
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
			if found, ok := s.Find(d.ID); !ok || found != doc || s.ID(doc) != d.ID || s.Time(doc) != d.Time || s.Version(doc) != d.Version || s.Length(doc) != d.length() {
				t.Fatalf("document %d is not %+v", doc, d)
			}
			if s.CompareIDs(doc, s, doc/2) != strings.Compare(d.ID, docs[doc/2].ID) {
				t.Fatalf("%q and %q compare wrongly", d.ID, docs[doc/2].ID)
			}
			if between.Contains(doc) != (first <= d.Time && d.Time <= last) {
				t.Fatalf("Between is wrong about time %d", d.Time)
			}
			for _, f := range d.Fields {
				for _, word := range slices.Concat(f.Words, f.Derived) {
					if strings.HasPrefix(word.Term, prefix) {
						terms[word.Term] = append(terms[word.Term], doc)
					}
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
		docs[i] = document{ID: strconv.Itoa(random.IntN(2 * len(docs))), Time: random.Int64N(3), Version: uint32(i), Fields: []field{{Weight: 1 + random.IntN(postings.MaxWeight), Words: make([]token, random.IntN(12))}}}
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
	b.Add(segment.Document{Fields: []postings.Field{{Weight: -1, Words: []uint32{b.Number("a", "a")}}}})
	if _, err := b.Build(); !errors.Is(err, base.ErrInvalid) {
		t.Errorf("a negative weight: %v", err)
	}
	if s := build(t, sample...); s.ID(99) != "" || s.Time(99) != 0 || s.Version(math.MaxUint32) != 0 || s.Length(3) != 0 {
		t.Error("a document that does not exist has values")
	}
}

var sample = []document{
	{ID: "a", Time: 3, Version: 1, Fields: []field{{Words: []token{{Term: "pay", Written: "paid"}, {Term: "due", Written: "due"}}}}, Tags: map[string][]string{"room": {"sales"}}},
	{ID: "6ba7b810-9dad-11d1-80b4-00c04fd430c8", Time: -2, Version: 2, Fields: []field{
		{Name: "title", Weight: 64, Words: plain("pay", "pay")[0].Words},
		{Words: plain("due")[0].Words, Derived: []token{{Term: "x"}}},
	}},
	{ID: "an ID that does not fit in a row", Time: 3, Version: 3, Fields: plain("due", "pay"), Tags: map[string][]string{"room": {"ops", "sales"}}},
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
