package storetest

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/limit"
	"github.com/sealdex/sealdex/internal/store"
)

// table is envelopes by ID.
type table = map[string]string

func put(id, envelope string) store.Write { return store.Write{ID: id, Envelope: []byte(envelope)} }
func remove(id string) store.Write        { return store.Write{ID: id} }

func (f *fixture) write(ix store.Index, writes ...store.Write) {
	f.Helper()
	f.ok(f.store.Write(f.ctx, ix, writes))
}

func (f *fixture) collect(into table, rows []store.Row) table {
	f.Helper()
	for _, row := range rows {
		if _, twice := into[row.ID]; twice || row.Host != nil {
			f.Fatalf("row %q came twice, or as a host's", row.ID)
		}
		into[row.ID] = string(row.Envelope)
	}
	return into
}

func (f *fixture) get(ix store.Index, ids ...string) table {
	f.Helper()
	rows, err := f.store.Get(f.ctx, ix, ids)
	f.ok(err)
	return f.collect(table{}, rows)
}

func (f *fixture) scan(ix store.Index, page int) table {
	f.Helper()
	for all, after := (table{}), ""; ; {
		rows, err := f.store.Scan(f.ctx, ix, after, page)
		f.ok(err)
		if len(rows) > page {
			f.Fatalf("a page of %d has %d rows", page, len(rows))
		}
		if f.collect(all, rows); len(rows) == 0 {
			return all
		}
		after = rows[len(rows)-1].ID
	}
}

func (f *fixture) list() []store.Index {
	f.Helper()
	indexes, err := f.store.List(f.ctx)
	f.ok(err)
	return indexes
}

func testWrite(f *fixture) {
	f.write(chats)
	equal(f, "rows of no index", f.get(chats, "a"), nil)
	equal(f, "indexes", f.list(), nil)

	f.write(chats, put("a", "1"), put("b", "1"), put("a", "2"), put("c", "1"), remove("c"), remove("d"), put("d", "1"))
	f.write(chats, remove("b"), remove("never"), put("e", "\x00\xff"))
	f.durably(func() {
		want := table{"a": "2", "d": "1", "e": "\x00\xff"}
		equal(f, "rows", f.get(chats, "e", "a", "b", "c", "d", "never", "a"), want)
		equal(f, "scan", f.scan(chats, 10), want)
		equal(f, "rows of no IDs", f.get(chats), nil)
	})
}

func testIsolation(f *fixture) {
	long := strings.Repeat("z", limit.Name)
	indexes := []store.Index{ // in order
		{Namespace: "a", Corpus: "b"}, {Namespace: "a", Corpus: "bc"}, {Namespace: "ab", Corpus: "c"},
		{Namespace: "x'; --", Corpus: "%_"}, {Namespace: long, Corpus: long},
	}
	for i, ix := range slices.Backward(indexes) {
		f.write(ix, put("id", fmt.Sprint(i)))
	}
	equal(f, "indexes", f.list(), indexes)
	for i, ix := range indexes {
		want := table{"id": fmt.Sprint(i)}
		equal(f, "rows", f.get(ix, "id"), want)
		equal(f, "scan", f.scan(ix, 10), want)
		equal(f, "log", loggedIDs(f.changes(ix, store.Cursor{})), []string{"id"})
	}
}

func testOwnership(f *fixture) {
	given, segment := []byte("bytes"), uuid.New()
	f.write(chats, store.Write{ID: "a", Envelope: given})
	f.ok(f.store.SwapNote(f.ctx, "n", nil, given))
	f.ok(f.store.Commit(f.ctx, chats, store.Commit{
		Base: f.changes(chats, store.Cursor{}).Cursor.Head, ManifestID: uuid.New(), Manifest: given,
		Add: []store.Segment{{ID: segment, Envelope: given}},
	}))
	clear(given)
	check := func() {
		for range 2 {
			ids := []string{"z", "a"}
			got, err := f.store.Get(f.ctx, chats, ids)
			f.ok(err)
			equal(f, "the caller's IDs", ids, []string{"z", "a"})
			scanned, err := f.store.Scan(f.ctx, chats, "", 1)
			f.ok(err)
			changes := f.changes(chats, store.Cursor{})
			for _, b := range [][]byte{
				got[0].Envelope, scanned[0].Envelope, changes.Rows[0].Envelope, changes.Manifest, f.segment(chats, segment), f.note("n"),
			} {
				equal(f, "value", string(b), "bytes")
				clear(b)
			}
			state, err := f.store.KeyState(f.ctx)
			f.ok(err)
			clear(state.Keys[0].Wrapped)
			f.sameKeys(f.initial)
		}
	}
	f.durably(check)
}

func testSwap(f *fixture) {
	f.write(chats, put("a", "1"), put("b", "1"), put("c", "1"), put("d", "1"))
	cursor := f.changes(chats, store.Cursor{}).Cursor
	one, two := []byte("1"), []byte("2")
	applied, err := f.store.Swap(f.ctx, chats, []store.Swap{
		{ID: "a", Old: one, New: two}, {ID: "b", Old: one},
		{ID: "c", Old: two, New: two}, {ID: "d", Old: two}, {ID: "missing", Old: one, New: two},
	})
	f.ok(err)
	equal(f, "swaps applied", applied, 2)
	logged := loggedIDs(f.changes(chats, cursor))
	if !slices.Contains(logged, "b") {
		f.Fatalf("the deletion is not among the logged %q", logged)
	}
	equal(f, "entries", len(f.changes(chats, store.Cursor{}).Entries), 5)
	f.durably(func() { equal(f, "rows", f.scan(chats, 10), table{"a": "2", "c": "1", "d": "1"}) })

	applied, err = f.store.Swap(f.ctx, notes, []store.Swap{{ID: "a", Old: two}})
	f.ok(err)
	equal(f, "swaps applied in another index", applied, 0)
	equal(f, "indexes", f.list(), []store.Index{chats})
}

func testScan(f *fixture) {
	ids := []string{" ", "a", "A", "a ", "a\x01", "é", "e\u0301", "𝄞", `"'\{,}`, "NULL", "10", "9", strings.Repeat("x", limit.ID)}
	for i := range 300 {
		ids = append(ids, fmt.Sprint("id-", i))
	}
	want := table{}
	var writes []store.Write
	for i, id := range ids {
		want[id], writes = fmt.Sprint(i), append(writes, put(id, fmt.Sprint(i)))
	}
	f.write(chats, writes...)
	f.durably(func() {
		equal(f, "rows", f.get(chats, ids...), want)
		for _, page := range []int{7, len(ids), 5000} {
			equal(f, "scan", f.scan(chats, page), want)
		}
	})

	// A scan goes on from an ID that has been deleted since.
	first, err := f.store.Scan(f.ctx, chats, "", 1)
	f.ok(err)
	f.write(chats, remove(first[0].ID))
	delete(want, first[0].ID)
	rest, err := f.store.Scan(f.ctx, chats, first[0].ID, 5000)
	f.ok(err)
	equal(f, "the rest", f.collect(table{}, rest), want)
}

func testLargeValues(f *fixture) {
	large := make([]byte, 9<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(large)
	want := table{"large": string(large), "medium": string(large[:100<<10]), "small": "1"}
	for id, envelope := range want {
		f.write(chats, put(id, envelope))
	}
	segment := store.Segment{ID: uuid.New(), Envelope: large[1 : 5<<20]}
	f.commit(chats, store.Commit{Add: []store.Segment{segment}})
	f.reopen()
	if !maps.Equal(f.scan(chats, 10), want) || !bytes.Equal(f.segment(chats, segment.ID), segment.Envelope) {
		f.Fatal("a large value has changed")
	}
	switch changes := f.changes(chats, store.Cursor{}); {
	case len(changes.Entries) != len(want):
		f.Fatalf("the log has %d entries, want %d", len(changes.Entries), len(want))
	case changes.Overflow && len(changes.Rows) > 0, !changes.Overflow && !maps.Equal(f.collect(table{}, changes.Rows), want):
		f.Fatal("Changes must return every row, or none and Overflow")
	}
}

func testDrop(f *fixture) {
	segment := store.Segment{ID: uuid.New(), Envelope: []byte("s")}
	f.write(chats, put("a", "1"))
	f.write(notes, put("a", "2"))
	f.commit(chats, store.Commit{Add: []store.Segment{segment}, Due: epoch})
	before := f.changes(chats, store.Cursor{}).Cursor

	f.ok(f.store.Drop(f.ctx, chats))
	f.ok(f.store.Drop(f.ctx, chats))
	f.fails(f.store.Commit(f.ctx, chats, store.Commit{Base: before.Head, ManifestID: uuid.New(), Manifest: []byte("m")}), store.ErrConflict)
	f.durably(func() {
		changes := f.changes(chats, before)
		if !changes.Reset || changes.Cursor.Head.Manifest != uuid.Nil || changes.Manifest != nil || len(changes.Entries) > 0 {
			f.Fatalf("after a drop the changes are %+v", changes)
		}
		_, err := f.store.Segment(f.ctx, chats, segment.ID)
		f.fails(err, base.ErrNotFound)
		equal(f, "rows", f.scan(chats, 10), nil)
		equal(f, "rows of another index", f.scan(notes, 10), table{"a": "2"})
		equal(f, "indexes", f.list(), []store.Index{notes})
		equal(f, "backlogs", len(f.backlogs()), 1)
	})
	f.write(chats, put("b", "1"))
	equal(f, "rows of the new index", f.scan(chats, 10), table{"b": "1"})
}
