package embedded

import (
	"bytes"
	"fmt"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/vfs"
	"github.com/sealdex/sealdex/internal/store"
)

func failOn(s *Store, op vfs.Op, err error) (stop func()) {
	return vfs.Intercept(s.dir, func(c vfs.Call) error {
		if c.Op == op {
			return err
		}
		return nil
	})
}

func TestAFailedSyncStopsWritesAndNotReads(t *testing.T) {
	for _, op := range []vfs.Op{vfs.Sync, vfs.Committed} {
		s := create(t)
		putMany(t, s, 0, 5, 0)
		want := records(t, s)
		stop := failOn(s, op, syscall.EIO)
		err := s.Write(ctx, chats, []store.Write{{ID: "uncertain", Envelope: []byte("1")}})
		if op == vfs.Committed {
			want, err = records(t, s), s.checkpointNow()
		}
		stop()
		for _, err := range []error{err, s.Stopped(), s.Drop(ctx, chats), s.UpdateKeys(ctx, destroy), s.Vacuum(ctx)} {
			if fails(t, err, base.ErrUnavailable); !strings.Contains(err.Error(), "writes have stopped") {
				t.Fatalf("%v does not say that writes have stopped", err)
			}
		}
		if !maps.Equal(records(t, s), want) {
			t.Fatal("readers see a write that was not acknowledged, or miss one that was")
		}
		_ = s.Close()
		s = open(t, s.dir)
		putMany(t, s, 5, 6, 0)
		ok(t, s.Check(ctx))
	}
}

func TestAFailedDropDoesNotHideTheIndex(t *testing.T) {
	s := create(t)
	none, err := s.Changes(ctx, chats, store.Cursor{})
	ok(t, err)
	putMany(t, s, 0, 5, 0)
	ok(t, s.checkpointNow())
	defer failOn(s, vfs.Write, syscall.ENOSPC)()
	fails(t, s.Drop(ctx, chats), syscall.ENOSPC)
	changes, err := s.Changes(ctx, chats, none.Cursor)
	if err != nil || len(changes.Entries) != 5 {
		t.Fatalf("got %d entries, %v", len(changes.Entries), err)
	}
}

func TestAnIndexMadeAgainResetsItsCursors(t *testing.T) {
	s := create(t)
	putMany(t, s, 0, 5, 0)
	before, err := s.Changes(ctx, chats, store.Cursor{})
	ok(t, err)
	ok(t, s.Drop(ctx, chats))
	putMany(t, s, 7, 8, 0)
	if after, err := s.Changes(ctx, chats, before.Cursor); err != nil || !after.Reset {
		t.Fatalf("got %+v, %v", after, err)
	}
}

func TestTheLogStaysBounded(t *testing.T) {
	s := create(t)
	envelope := make([]byte, largeTxn-100)
	for i := range checkpointBytes/largeTxn + 2 {
		ok(t, s.Write(ctx, chats, []store.Write{{ID: fmt.Sprint(i), Envelope: envelope}}))
	}
	if size := len(capture(t, s.dir)[logName]); size > checkpointBytes {
		t.Fatalf("the log has %d bytes", size)
	}
}

func TestReadersSeeWholeWritesAcrossCheckpoints(t *testing.T) {
	s := create(t)
	putMany(t, s, 0, 200, 0)
	var acknowledged atomic.Int64
	var wg sync.WaitGroup
	const last = 30
	for range 2 {
		wg.Go(func() {
			for least := 0; least < last && !t.Failed(); {
				least = int(acknowledged.Load())
				rows, err := s.Scan(ctx, chats, "", 1000)
				if err != nil || len(rows) != 200 {
					t.Errorf("got %d rows, %v", len(rows), err)
					return
				}
				seen := least
				for seen <= last && !bytes.Equal(rows[0].Envelope, envelopeOf(rows[0].ID, seen)) {
					seen++
				}
				if row := rows[199]; !bytes.Equal(row.Envelope, envelopeOf(row.ID, seen)) {
					t.Errorf("after version %d a scan gave %q and %q", least, rows[0].Envelope, row.Envelope)
				}
			}
		})
	}
	defer wg.Wait()
	for version := 1; version <= last; version++ {
		putMany(t, s, 0, 200, version)
		acknowledged.Store(int64(version))
		switch version % 5 {
		case 0:
			ok(t, s.Vacuum(ctx))
		case 1:
			ok(t, s.UpdateKeys(ctx, func(state *store.KeyState) error { state.Keys[0].Wrapped[0]++; return nil }))
		case 2, 3:
			ok(t, s.checkpointNow())
		}
	}
}
