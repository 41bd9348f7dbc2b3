package storetest

import (
	"bytes"
	"slices"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/internal/store"
)

func (f *fixture) hasSegments(ix store.Index, want ...uuid.UUID) {
	f.Helper()
	got, err := f.store.Segments(f.ctx, ix)
	f.ok(err)
	slices.SortFunc(got, func(a, b uuid.UUID) int { return bytes.Compare(a[:], b[:]) })
	equal(f, "segments", got, want)
}

func testStage(f *fixture) {
	stage := func(head store.Head, n byte, envelope []byte) error {
		return f.store.Stage(f.ctx, chats, head, store.Segment{ID: uuid.UUID{n}, Envelope: envelope})
	}
	head := func() store.Head { return f.changes(chats, store.Cursor{}).Cursor.Head }
	f.fails(stage(head(), 1, []byte("1")), store.ErrConflict)
	equal(f, "indexes", f.list(), nil)

	f.commit(chats, store.Commit{})
	before := head()
	for n := range byte(3) {
		f.ok(stage(before, n+1, []byte{n + 1}))
	}
	f.ok(stage(before, 3, nil))
	equal(f, "the head", head(), before)
	f.hasSegments(chats, uuid.UUID{1}, uuid.UUID{2})
	f.hasSegments(notes)

	f.commit(chats, store.Commit{Keep: []uuid.UUID{{2}}})
	f.fails(stage(before, 4, []byte("4")), store.ErrConflict)
	f.fails(stage(before, 2, nil), store.ErrConflict)
	f.durably(func() {
		f.hasSegments(chats, uuid.UUID{2})
		equal(f, "the segment", f.segment(chats, uuid.UUID{2}), []byte{2})
	})
}

func testUnchanged(f *fixture) {
	since := map[store.Index]store.Cursor{}
	for _, ix := range []store.Index{chats, notes} {
		f.ok(f.store.Write(f.ctx, ix, []store.Write{put("a", "1")}))
		since[ix] = f.changes(ix, store.Cursor{}).Cursor
	}
	expect := func(when string, want ...bool) {
		f.Helper()
		unchanged, err := f.store.Unchanged(f.ctx, since)
		f.ok(err)
		equal(f, when, []bool{unchanged[chats], unchanged[notes]}, want)
	}
	expect("at first", true, true)
	f.ok(f.store.Write(f.ctx, chats, []store.Write{put("b", "1")}))
	expect("after a write", false, true)
	f.commit(notes, store.Commit{})
	expect("after a commit", false, false)
}
