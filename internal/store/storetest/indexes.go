package storetest

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store"
)

func (f *fixture) changes(ix store.Index, since store.Cursor) store.Changes {
	f.Helper()
	changes, err := f.store.Changes(f.ctx, ix, since)
	f.ok(err)
	return changes
}

// commit fills in the base and the manifest.
func (f *fixture) commit(ix store.Index, c store.Commit) (manifest uuid.UUID) {
	f.Helper()
	c.Base, c.ManifestID = f.changes(ix, store.Cursor{}).Cursor.Head, uuid.New()
	c.Manifest = c.ManifestID[:]
	f.ok(f.store.Commit(f.ctx, ix, c))
	return c.ManifestID
}

func (f *fixture) segment(ix store.Index, id uuid.UUID) []byte {
	f.Helper()
	envelope, err := f.store.Segment(f.ctx, ix, id)
	f.ok(err)
	return envelope
}

func (f *fixture) backlogs() map[store.Index]store.Backlog {
	f.Helper()
	list, err := f.store.Backlogs(f.ctx)
	f.ok(err)
	backlogs := map[store.Index]store.Backlog{}
	for _, b := range list {
		backlogs[b.Index] = b
	}
	return backlogs
}

func loggedIDs(changes store.Changes) (ids []string) {
	for _, entry := range changes.Entries {
		ids = append(ids, entry.ID)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func seqs(changes store.Changes) (list []int64) {
	for _, entry := range changes.Entries {
		list = append(list, entry.Seq)
	}
	return list
}

// unseen drops the entries that an earlier reading had, since a store may report one twice.
func unseen(changes, earlier store.Changes) store.Changes {
	changes.Entries = slices.DeleteFunc(changes.Entries, func(e store.Entry) bool { return slices.Contains(earlier.Entries, e) })
	return changes
}

func testChanges(f *fixture) {
	empty := f.changes(chats, store.Cursor{})
	if !empty.Reset || empty.Cursor.Head.Epoch == "" || empty.Cursor.Head.Manifest != uuid.Nil || len(empty.Entries) > 0 {
		f.Fatalf("the first changes of no index are %+v", empty)
	}
	if again := f.changes(chats, empty.Cursor); again.Reset || len(again.Entries) > 0 {
		f.Fatalf("with nothing new the changes are %+v", again)
	}
	equal(f, "indexes", f.list(), nil)

	f.write(chats, put("a", "1"), put("b", "1"), put("c", "1"))
	first := f.changes(chats, empty.Cursor)
	equal(f, "logged", loggedIDs(first), []string{"a", "b", "c"})
	equal(f, "rows", f.collect(table{}, first.Rows), table{"a": "1", "b": "1", "c": "1"})

	f.write(notes, put("other", "1"))
	if quiet := unseen(f.changes(chats, first.Cursor), first); quiet.Reset || len(quiet.Entries) > 0 {
		f.Fatalf("a write to another index gave %+v", quiet)
	}

	f.write(chats, put("a", "2"))
	f.write(chats, put("a", "3"), remove("b"))
	second := unseen(f.changes(chats, first.Cursor), first)
	equal(f, "reset", second.Reset, false)
	equal(f, "logged", loggedIDs(second), []string{"a", "b"})
	rows := f.collect(table{}, second.Rows)
	delete(rows, "c")
	equal(f, "rows", rows, table{"a": "3"})

	// A cursor from before a restart still loses nothing.
	f.reopen()
	f.write(chats, put("d", "1"))
	if logged := loggedIDs(f.changes(chats, second.Cursor)); !slices.Contains(logged, "d") {
		f.Fatalf("after a restart the logged IDs are %q", logged)
	}
	equal(f, "the whole log", loggedIDs(f.changes(chats, store.Cursor{})), []string{"a", "b", "c", "d"})
}

func testCommit(f *fixture) {
	f.write(chats, put("a", "1"))
	f.write(chats, put("b", "1"))
	f.write(chats, put("c", "1"))
	read := f.changes(chats, store.Cursor{})
	f.write(chats, put("a", "2"))
	var consumed []int64
	for _, entry := range read.Entries {
		if entry.ID != "b" {
			consumed = append(consumed, entry.Seq)
		}
	}
	var segments [3]store.Segment
	for i := range segments {
		segments[i] = store.Segment{ID: uuid.New(), Envelope: []byte{byte(i)}}
	}
	manifest := f.commit(chats, store.Commit{Add: segments[:2], Consumed: consumed})

	stale := store.Commit{Base: read.Cursor.Head, ManifestID: uuid.New(), Manifest: []byte("m"), Add: segments[2:], Consumed: seqs(read)}
	f.fails(f.store.Commit(f.ctx, chats, stale), store.ErrConflict)
	f.durably(func() {
		changes := f.changes(chats, read.Cursor)
		equal(f, "reset", changes.Reset, true)
		equal(f, "head", changes.Cursor.Head.Manifest, manifest)
		equal(f, "manifest", changes.Manifest, manifest[:])
		equal(f, "entries left", len(changes.Entries), 2)
		equal(f, "rows", f.collect(table{}, changes.Rows), table{"a": "2", "b": "1"})
		equal(f, "segment", f.segment(chats, segments[0].ID), segments[0].Envelope)
		_, err := f.store.Segment(f.ctx, chats, segments[2].ID)
		f.fails(err, base.ErrNotFound)
		_, err = f.store.Segment(f.ctx, notes, segments[0].ID)
		f.fails(err, base.ErrNotFound)
	})

	f.commit(chats, store.Commit{Add: segments[2:], Keep: []uuid.UUID{segments[1].ID}})
	_, err := f.store.Segment(f.ctx, chats, segments[0].ID)
	f.fails(err, base.ErrNotFound)
	for _, kept := range segments[1:] {
		equal(f, "segment", f.segment(chats, kept.ID), kept.Envelope)
	}
	equal(f, "records", f.scan(chats, 10), table{"a": "2", "b": "1", "c": "1"})
}

func testCommitRace(f *fixture) {
	f.write(chats, put("a", "1"))
	for range 3 { // from no manifest, and then from one
		base := f.changes(chats, store.Cursor{}).Cursor.Head
		var wg sync.WaitGroup
		won := make(chan uuid.UUID, 4)
		for range cap(won) {
			wg.Go(func() {
				id := uuid.New()
				if err := f.store.Commit(f.ctx, chats, store.Commit{Base: base, ManifestID: id, Manifest: id[:]}); err == nil {
					won <- id
				} else if !errors.Is(err, store.ErrConflict) {
					f.Error(err)
				}
			})
		}
		wg.Wait()
		equal(f, "winners", len(won), 1)
		equal(f, "head", f.changes(chats, store.Cursor{}).Cursor.Head.Manifest, <-won)
	}
}

// testFollower keeps a copy from the log alone, and flushes, while others write.
func testFollower(f *fixture) {
	const writers, rounds = 4, 40
	acknowledged := make(chan string, writers*rounds)
	var wg sync.WaitGroup
	defer wg.Wait()
	for w := range writers {
		wg.Go(func() {
			for round := range rounds {
				id := fmt.Sprint(w, "-", round)
				if err := f.store.Write(f.ctx, chats, []store.Write{put(id, id)}); err != nil {
					f.Error(err)
				}
				acknowledged <- id
			}
		})
	}
	copied := table{}
	var cursor store.Cursor
	var read []int64
	for i := range writers * rounds {
		id := <-acknowledged
		changes := f.changes(chats, cursor)
		cursor, read = changes.Cursor, append(read, seqs(changes)...)
		for _, row := range changes.Rows {
			copied[row.ID] = string(row.Envelope)
		}
		equal(f, "an acknowledged write", copied[id], id)
		if i%7 == 0 {
			f.commit(chats, store.Commit{Consumed: slices.Compact(slices.Sorted(slices.Values(read)))})
			read = nil
		}
	}
	equal(f, "the copy", copied, f.scan(chats, 1000))
}

func testBacklogs(f *fixture) {
	equal(f, "backlogs", f.backlogs(), nil)
	f.write(chats, put("a", "1"), put("b", "1"))
	oldest := f.backlogs()[chats].Oldest
	if time.Since(oldest).Abs() > time.Hour {
		f.Fatalf("an entry that was just written dates from %v", oldest)
	}
	f.write(chats, remove("a"))
	f.write(notes, put("a", "1"))
	f.commit(notes, store.Commit{Consumed: seqs(f.changes(notes, store.Cursor{})), Due: epoch})
	f.durably(func() {
		backlogs := f.backlogs()
		if b := backlogs[chats]; b.Entries != 3 || !b.Oldest.Equal(oldest) || !b.Due.IsZero() || b.Outdated {
			f.Fatalf("the backlog of three entries is %+v", b)
		}
		if b := backlogs[notes]; b.Entries != 0 || !b.Due.Equal(epoch) || b.Outdated {
			f.Fatalf("the backlog of a compaction is %+v", b)
		}
	})
	f.commit(notes, store.Commit{})
	f.commit(chats, store.Commit{Consumed: seqs(f.changes(chats, store.Cursor{}))})
	equal(f, "backlogs", f.backlogs(), nil)
	equal(f, "indexes", f.list(), []store.Index{chats, notes})
}
