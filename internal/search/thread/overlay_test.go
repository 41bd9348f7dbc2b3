package thread

import (
	"cmp"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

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

func TestAnOverlayFindsTheSameNeighboursHoweverManySegmentsAreLate(t *testing.T) {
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
		want, latest := map[int]map[string]string{Earlier: {}, Later: {}}, map[string]string{}
		for _, d := range all {
			if rooms := d.Tags["room"]; len(rooms) > 0 {
				want[Earlier][d.ID], want[Later][latest[rooms[0]]], latest[rooms[0]] = latest[rooms[0]], d.ID, d.ID
			}
		}

		early := rapid.IntRange(0, len(parts)).Draw(t, "early")
		id := func(d Doc) string { return parts[d.Part].Segment.ID(d.Doc) }
		o := newOverlay(newNumbering(parts, threads), newOrder(newNumbering(parts[:early], threads[:early])))
		for number := range uint32(len(all)) {
			d := o.doc(number)
			for direction, neighbours := range want {
				var got string
				if place := o.Step(o.Place(d), direction, make(Eligible, len(parts))); place != 0 {
					got = id(o.At(place))
				}
				if got != neighbours[id(d)] {
					t.Fatalf("a step of %d from %s reaches %q, want %q", direction, id(d), got, neighbours[id(d)])
				}
			}
		}
	})
}

func TestAThreadOrderOutlastsWritesButNotItsSegments(t *testing.T) {
	r := new(Cache)
	docs := make([]segment.Document, 4*lateShare)
	for i := range docs {
		docs[i].ID = strconv.Itoa(i)
	}
	large := partOf(t, docs...)
	before, after := []segment.Part{large}, []segment.Part{large, partOf(t, segment.Document{ID: "new"})}
	r.Retain(before)
	first := r.Overlay(before).early
	r.Retain(after)
	if r.Overlay(after).early != first {
		t.Error("one write laid the threads out again")
	}
	r.Retain(nil)
	r.Overlay(after)
	if r.Size() != 0 {
		t.Errorf("%d bytes are kept for segments that are gone", r.Size())
	}
}
