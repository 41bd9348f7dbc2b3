package storetest

import (
	"time"

	"github.com/sealdex/sealdex/internal/store"
)

func (f *fixture) note(name string) []byte {
	f.Helper()
	note, err := f.store.Note(f.ctx, name)
	f.ok(err)
	return note
}

func testNotes(f *fixture) {
	one, two := []byte("1"), []byte("\x002")
	f.fails(f.store.SwapNote(f.ctx, "n", one, two), store.ErrConflict)
	f.ok(f.store.SwapNote(f.ctx, "n", nil, one))
	f.fails(f.store.SwapNote(f.ctx, "n", nil, two), store.ErrConflict)
	f.fails(f.store.SwapNote(f.ctx, "n", two, nil), store.ErrConflict)
	f.ok(f.store.SwapNote(f.ctx, "n", one, two))
	f.ok(f.store.SwapNote(f.ctx, "n/gone", nil, one))
	f.ok(f.store.SwapNote(f.ctx, "n/gone", one, nil))
	f.ok(f.store.SwapNote(f.ctx, "n/empty", nil, []byte{}))
	f.fails(f.store.SwapNote(f.ctx, "n/empty", nil, one), store.ErrConflict)
	f.durably(func() {
		equal(f, "note", f.note("n"), two)
		if f.note("n/gone") != nil || f.note("n/empty") == nil {
			f.Fatal("a missing note must be nil, and an empty one must not")
		}
	})
}

func (f *fixture) events(trail store.Trail, since time.Time, after int64, limit int) []store.Event {
	f.Helper()
	events, err := f.store.Events(f.ctx, trail, since, after, limit)
	f.ok(err)
	for i := range events {
		events[i].Time = events[i].Time.UTC()
		if len(events[i].IDs) == 0 {
			events[i].IDs = nil
		}
	}
	return events
}

func testAudit(f *fixture) {
	reads := []store.Event{
		{
			Trail: store.ReadTrail, Time: epoch, Action: "search", Actor: "zoë", Token: "t", Route: "/r", Namespace: "n", Corpus: "c",
			Purpose: "p", IDs: []string{"b", `a,"{}`, "NULL"}, Query: "digest", KEK: "k",
		},
		{Trail: store.ReadTrail, Time: epoch.Add(2 * time.Microsecond), Action: "get"},
		{Trail: store.ReadTrail, Time: epoch.Add(time.Microsecond), Action: "late"},
		{Trail: store.ReadTrail, Time: epoch.Add(3 * time.Microsecond), Action: "export"},
	}
	for _, event := range reads {
		f.ok(f.store.AppendEvent(f.ctx, event))
		f.ok(f.store.AppendEvent(f.ctx, store.Event{Trail: store.KeyTrail, Time: epoch, Action: "rotate"}))
		f.reopen()
	}
	all := f.events(store.ReadTrail, time.Time{}, 0, 10)
	equal(f, "events", len(all), len(reads))
	for i := range reads {
		reads[i].Seq = all[i].Seq
		if reads[i].Seq <= 0 || i > 0 && reads[i].Seq <= reads[i-1].Seq {
			f.Fatalf("event %d has the sequence number %d", i, reads[i].Seq)
		}
	}
	equal(f, "events", all, reads)
	equal(f, "a page", f.events(store.ReadTrail, time.Time{}, reads[0].Seq, 2), reads[1:3])
	equal(f, "the end", f.events(store.ReadTrail, time.Time{}, reads[3].Seq, 2), nil)
	equal(f, "recent events", f.events(store.ReadTrail, reads[1].Time, 0, 2), []store.Event{reads[1], reads[3]})
	equal(f, "key events", len(f.events(store.KeyTrail, epoch, 0, 10)), len(reads))
}
