package index

import (
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/internal/search/rank"
	"github.com/sealdex/sealdex/segment"
)

// Counted returns how many indexes have writes counted towards an early flush.
func (m *Manager) Counted() int {
	m.maintenance.mu.Lock()
	defer m.maintenance.mu.Unlock()
	return len(m.maintenance.written)
}

func storedSegment(t *testing.T, ids ...string) liveSegment {
	b := segment.NewBuilder("test")
	for _, id := range ids {
		b.Add(segment.Document{ID: id})
	}
	seg, err := b.Build()
	if err != nil {
		t.Fatal(err)
	}
	return liveSegment{Part: segment.Part{Segment: seg}, id: uuid.New()}
}

func liveIDs(segments []liveSegment) (ids []string) {
	for _, seg := range segments {
		for doc := range uint32(seg.Segment.Len()) {
			if !seg.Deleted.Contains(doc) {
				ids = append(ids, seg.Segment.ID(doc))
			}
		}
	}
	slices.Sort(ids)
	return ids
}

func TestAMergeNeverChangesWhatIsLive(t *testing.T) {
	abc, de := storedSegment(t, "a", "b", "c"), storedSegment(t, "d", "e")
	less := func(ids ...string) liveSegment { return abc.without(ids, time.Now()) }
	m := merge{sources: []liveSegment{less("a"), de}}
	var err error
	if m.result, err = new(Index).merged(t.Context(), m.sources, false); err != nil {
		t.Fatal(err)
	}
	for meanwhile, stored := range map[string][]liveSegment{
		"nothing":                 m.sources,
		"a delete":                {less("a", "b"), de},
		"a replacement":           {less("a", "b"), de, storedSegment(t, "b")},
		"a source emptied":        {less("a")},
		"a source merged":         {less("a"), storedSegment(t, "d", "e", "f")},
		"both merged":             {storedSegment(t, "b", "c", "d", "e")},
		"a drop":                  {},
		"a restore":               {abc, de},
		"a restore, and a delete": {less("b"), de},
	} {
		if got, want := liveIDs(m.rebased(stored)), liveIDs(stored); !slices.Equal(got, want) {
			t.Errorf("after %s, %v are live; want %v", meanwhile, got, want)
		}
	}
}

func TestUnreadableRowsAreCopiedOnlyWhenTheyChange(t *testing.T) {
	st := &state{unreadable: []rank.Unreadable{{ID: "b"}, {ID: "d"}}}
	next := st.replacing([]string{"a", "c"}, &batch{})
	if &next.unreadable[0] != &st.unreadable[0] {
		t.Fatal("a write to other rows copied them")
	}
	next = st.replacing([]string{"a", "b", "d"}, &batch{unreadable: []rank.Unreadable{{ID: "d"}, {ID: "a"}}})
	if !slices.Equal(next.unreadableIDs(), []string{"a", "d"}) || !slices.Equal(st.unreadableIDs(), []string{"b", "d"}) {
		t.Fatalf("%v became %v", st.unreadable, next.unreadable)
	}
}
