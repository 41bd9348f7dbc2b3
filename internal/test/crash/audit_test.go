package crash

import (
	"errors"
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
)

// A reader's deletion waits for its audit event, which must not bar the way out of a full disk.
func TestAReaderCanDeleteOnAFullDisk(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	e, err := engine.Create(ctx, config(dir))
	ok(t, err)
	h := &host{e, dir}
	defer func() { _ = h.Close() }()
	put := func(i int) error {
		return h.chats().Put(ctx, search.Record{ID: fmt.Sprint(i), Data: make([]byte, 20000)})
	}
	ok(t, errors.Join(put(0), put(1)))
	fillSimulated(t, dir)
	for i := 2; err == nil; i++ {
		err = put(i)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("on a full disk: %v", err)
	}

	ok(t, h.restart())
	fillSimulated(t, dir)
	names, err := h.Indexes(ctx)
	ok(t, err)
	ix := h.As(engine.Reader{Actor: "ada", Grants: []engine.Grant{{AllNamespaces: true}}}).Index(names[0].Namespace, names[0].Corpus)
	ok(t, ix.Delete(ctx, "0"))
	_, err = ix.Purge(ctx, time.Now())
	ok(t, errors.Join(err, ix.Drop(ctx)))
	var actions []string
	for event, err := range h.Events(ctx, engine.ReadTrail, time.Time{}) {
		ok(t, err)
		actions = append(actions, event.Action)
	}
	if !slices.Equal(slices.Compact(actions), []string{"delete", "purge", "drop"}) {
		t.Errorf("the trail has %q", actions)
	}
}
