package embedded

import (
	"errors"
	"fmt"
	"maps"
	"testing"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/internal/base/vfs"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/store/storetest"
)

func TestVacuumErasesWhatWasDeleted(t *testing.T) {
	s := furnished(t)
	dropped := store.Index{Namespace: "dropped namespace", Corpus: "chats"}
	ok(t, s.Write(ctx, dropped, []store.Write{{ID: "dropped ID", Envelope: envelopeOf("dropped", 0)}}))
	s = reopen(t, s)
	putMany(t, s, 200, 201, 0)
	ok(t, s.Write(ctx, chats, []store.Write{{ID: "id-0001"}, {ID: "id-0200"}}))
	putMany(t, s, 2, 3, 7)
	ok(t, s.Drop(ctx, dropped))
	changes, err := s.Changes(ctx, chats, store.Cursor{})
	ok(t, err)
	ok(t, s.Commit(ctx, chats, store.Commit{Base: changes.Cursor.Head, ManifestID: uuid.New(), Manifest: []byte("m")}))

	want, before := records(t, s), capture(t, s.dir)
	ok(t, s.Vacuum(ctx))
	after := capture(t, s.dir)
	for _, gone := range [][]byte{
		envelopeOf("id-0001", 0), envelopeOf("id-0200", 0), envelopeOf("id-0002", 0), envelopeOf("dropped", 0),
		envelopeOf("manifest", 2), segment.Envelope[:64], []byte("dropped ID"), []byte(dropped.Namespace),
	} {
		if !before.holds(gone) || after.holds(gone) {
			t.Errorf("%q is in the files: before %v, after %v", gone, before.holds(gone), after.holds(gone))
		}
	}
	if len(after[dataName]) >= len(before[dataName]) || !maps.Equal(records(t, reopen(t, s)), want) {
		t.Fatal("the file has not shrunk, or the records have changed")
	}
}

func manyKeys(t *testing.T, s *Store) (wrapped [][]byte) {
	ok(t, s.UpdateKeys(ctx, func(state *store.KeyState) error {
		for i := range 400 { // several chunks
			state.Keys = append(state.Keys, store.Key{ID: uuid.New(), Wrapped: envelopeOf("key", i)})
		}
		for wrap := range wraps(*state) {
			wrapped = append(wrapped, []byte(wrap))
		}
		return nil
	}))
	return wrapped
}

func destroy(state *store.KeyState) error {
	state.Keys, state.Descriptor.Check = nil, nil
	return nil
}

func held(files image, wrapped [][]byte) (n int) {
	for _, wrap := range wrapped {
		if files.holds(wrap) {
			n++
		}
	}
	return n
}

func TestOldWrapsLeaveAtOnce(t *testing.T) {
	for name, change := range map[string]func(*store.KeyState) error{
		"destroy": destroy,
		"rewrap": func(state *store.KeyState) error {
			state.Descriptor.Check = []byte("new")
			for i := range state.Keys {
				state.Keys[i].Wrapped = fmt.Append(nil, "new ", i)
			}
			return nil
		},
	} {
		s := furnished(t)
		wrapped := manyKeys(t, s)
		putMany(t, s, 0, 50, 5)
		want := records(t, s)
		if n := held(capture(t, s.dir), wrapped); n < len(wrapped)-3 {
			t.Fatalf("only %d of %d wraps can be found to begin with", n, len(wrapped))
		}
		ok(t, s.UpdateKeys(ctx, change))
		if n := held(capture(t, s.dir), wrapped); n > 0 {
			t.Errorf("%s left %d old wraps", name, n)
		}
		s = reopen(t, s)
		if ok(t, s.Check(ctx)); !maps.Equal(records(t, s), want) {
			t.Errorf("%s changed the records", name)
		}
	}
}

func TestAnInterruptedErasureIsFinished(t *testing.T) {
	for _, destroyed := range []bool{false, true} {
		s, check := furnished(t), storetest.KeyState().Descriptor.Check
		stop := vfs.Intercept(s.dir, func(c vfs.Call) error {
			if c.Op == vfs.Write && c.Path == s.path(dataName) {
				return errors.New("killed")
			}
			return nil
		})
		err := s.UpdateKeys(ctx, func(state *store.KeyState) error {
			state.Descriptor.Check, state.Descriptor.Destroyed = nil, destroyed
			return nil
		})
		stop()
		files := capture(t, s.dir)
		if err == nil || !files.holds(check) {
			t.Fatal("the erasure was not interrupted")
		}
		s, err = Open(ctx, files.writeTo(t, t.TempDir()))
		ok(t, err)
		if !destroyed {
			image{vacuumName: check}.writeTo(t, s.dir)
			ok(t, s.Activate(ctx, storetest.IntegrityKey()))
		}
		if ok(t, s.Close()); capture(t, s.dir).holds(check) {
			t.Fatal("the old wrap is still there")
		}
	}
}
