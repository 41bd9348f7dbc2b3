package rank

import (
	"cmp"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/segment"
)

func partOf(t rapid.TB, docs ...segment.Document) segment.Part {
	b := segment.NewBuilder("test")
	for _, d := range docs {
		b.Add(d)
	}
	seg, err := b.Build()
	if err != nil {
		t.Fatal(err)
	}
	return segment.Part{Segment: seg}
}

func TestAWeaveFindsTheSameNeighboursHoweverManySegmentsAreLate(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var parts []segment.Part
		var threads []*segmentThreads
		var all []segment.Document
		for range rapid.IntRange(0, 5).Draw(t, "parts") {
			first := len(all)
			for range rapid.IntRange(0, 8).Draw(t, "documents") {
				rooms := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c"}), 0, 2).Draw(t, "rooms")
				slices.Sort(rooms)
				all = append(all, segment.Document{
					ID: strconv.Itoa(len(all)), Time: rapid.Int64Range(0, 9).Draw(t, "time"), Tags: map[string][]string{"room": rooms},
				})
			}
			parts = append(parts, partOf(t, all[first:]...))
			threads = append(threads, sortThreads(parts[len(parts)-1].Segment, "room"))
		}
		slices.SortFunc(all, func(a, b segment.Document) int { return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.ID, b.ID)) })
		want, latest := map[int]map[string]string{earlier: {}, later: {}}, map[string]string{}
		for _, d := range all {
			if rooms := d.Tags["room"]; len(rooms) > 0 {
				want[earlier][d.ID], want[later][latest[rooms[0]]], latest[rooms[0]] = latest[rooms[0]], d.ID, d.ID
			}
		}

		early, view := rapid.IntRange(0, len(parts)).Draw(t, "early"), NewView(parts, nil)
		w := newWeave(newNumbering(parts, threads), newWarp(newNumbering(parts[:early], threads[:early])))
		for number := range uint32(len(all)) {
			d := w.ref(number)
			for direction, neighbours := range want {
				var got string
				if place := w.step(w.place(d), direction, make(eligibility, len(parts))); place != 0 {
					got = view.id(w.at(place))
				}
				if got != neighbours[view.id(d)] {
					t.Fatalf("a step of %d from %s reaches %q, want %q", direction, view.id(d), got, neighbours[view.id(d)])
				}
			}
		}
	})
}

func TestAWarpOutlastsWritesButNotItsSegments(t *testing.T) {
	r, err := New(schema.Corpus{})
	if err != nil {
		t.Fatal(err)
	}
	docs := make([]segment.Document, 4*lateShare)
	for i := range docs {
		docs[i].ID = strconv.Itoa(i)
	}
	large := partOf(t, docs...)
	before, after := NewView([]segment.Part{large}, nil), NewView([]segment.Part{large, partOf(t, segment.Document{ID: "new"})}, nil)
	r.Retain(before)
	first := r.weaveOf(before).warp
	if r.Retain(after); r.weaveOf(after).warp != first {
		t.Error("one write laid the threads out again")
	}
	r.Retain(NewView(nil, nil))
	if r.weaveOf(after); r.Size() != 0 {
		t.Errorf("%d bytes are kept for segments that are gone", r.Size())
	}
}
