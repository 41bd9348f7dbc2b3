package postgres_test

import (
	"errors"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

func TestALateCommitIsReadAndNotConsumed(t *testing.T) {
	h := newHost(t, messagesDDL, messages())
	a := h.follow("a")
	late := h.begin(`INSERT INTO messages (id, agent) VALUES (1, 'a')`)
	undone := h.begin(`INSERT INTO messages (id, agent) VALUES (2, 'a')`)
	h.exec(`INSERT INTO messages (id, agent) VALUES (3, 'a')`)
	a.want(ids("3"), ids("3"))
	a.want(nil, nil)

	read, err := h.Changes(t.Context(), a.index, store.Cursor{})
	h.must(err)
	h.must(late.Commit(t.Context()))
	h.must(undone.Rollback(t.Context()))
	a.want(ids("1"), ids("1"))
	a.want(nil, nil)

	h.must(h.Commit(t.Context(), a.index, store.Commit{
		Base: read.Cursor.Head, ManifestID: [16]byte{1}, Manifest: []byte("m"), Consumed: []int64{read.Entries[0].Seq},
	}))
	if left := a.next().Entries; len(left) != 1 || left[0].ID != "1" {
		t.Fatalf("the log holds %v; want only the late commit", left)
	}
}

func TestTheLogAndItsRowsAreReadInOneSnapshot(t *testing.T) {
	h := newHost(t, messagesDDL, messages())
	a := h.follow("a")
	h.exec(`INSERT INTO messages (id, agent) VALUES (1, 'a')`)
	between := h.begin(`LOCK TABLE messages; DELETE FROM messages`)
	committed := make(chan error)
	go func() {
		// The reader has the log by the time that it waits for the table.
		var err error
		for waiting := false; !waiting && err == nil; time.Sleep(time.Millisecond) {
			err = between.QueryRow(t.Context(), `SELECT EXISTS (SELECT FROM pg_locks WHERE relation = 'messages'::regclass AND NOT granted)`).Scan(&waiting)
		}
		committed <- errors.Join(err, between.Commit(t.Context()))
	}()
	changes := a.next()
	h.must(<-committed)
	wantIDs(t, "live when the log was read", idsOf(changes.Rows), ids("1"))
	a.want(ids("1"), nil)
}

func TestWriteTxFollowsTheHostsTransaction(t *testing.T) {
	h := newHost(t, "", schema.Schema{})
	a := h.follow("a")
	kept, undone := h.begin("SELECT"), h.begin("SET LOCAL lock_timeout = '5s'")
	h.must(h.WriteTx(t.Context(), kept, a.index, []store.Write{{ID: "kept", Envelope: []byte("x")}}))
	h.must(h.WriteTx(t.Context(), undone, a.index, []store.Write{{ID: "undone", Envelope: []byte("x")}}))
	a.want(nil, nil)
	h.must(undone.Rollback(t.Context()))
	h.must(kept.Commit(t.Context()))
	a.want(ids("kept"), ids("kept"))
	wantKind(t, h.WriteTx(t.Context(), kept, a.index, []store.Write{{ID: "kept"}}), base.ErrInvalid)
}

func TestTheFreshnessCheckSkipsWhatAnOldSnapshotKeeps(t *testing.T) {
	h := newHost(t, messagesDDL, messages())
	h.exec(`VACUUM ANALYZE sealdex.changes`)
	checker := h.begin("SELECT")
	pagesToCheck := func(a *follower) (pages int) {
		const fetched = `SELECT pg_stat_get_xact_blocks_fetched('sealdex.changes'::regclass) + pg_stat_get_xact_blocks_fetched('sealdex.changes_pkey'::regclass) - $1`
		h.must(checker.QueryRow(t.Context(), fetched, 0).Scan(&pages))
		h.must(h.CheckWith(t.Context(), checker, a.index, a.cursor))
		h.must(checker.QueryRow(t.Context(), fetched, pages).Scan(&pages))
		return pages
	}
	pagesToCheck(h.follow("a")) // the server plans the check while the log is empty

	h.begin(`SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT pg_current_xact_id()`)
	h.exec(`INSERT INTO sealdex.changes (namespace, corpus, id) SELECT 'a', 'c', n FROM generate_series(1, 5000) n`)
	h.exec(`DELETE FROM sealdex.changes`)
	if pages := pagesToCheck(h.follow("a")); pages == 0 || pages > 8 {
		t.Fatalf("the check read %d of the log's %d pages", pages, h.count(`SELECT (pg_relation_size('sealdex.changes') / 8192)::int`))
	}
}

func (f *follower) wantNewEpoch(entries int) {
	f.Helper()
	before := f.cursor.Head.Epoch
	if changes := f.next(); !changes.Reset || changes.Cursor.Head.Epoch == before || len(changes.Entries) != entries {
		f.Fatalf("got %+v; want an epoch other than %q, and %d entries", changes, before, entries)
	}
	f.want(nil, nil)
}

func TestTheEpochChangesWhenTransactionIDsMayHaveLostTheirMeaning(t *testing.T) {
	server := pgtest.Start(t)
	url := server.Database(t)
	h := newHostAt(t, url, messagesDDL, messages())
	h.exec(`INSERT INTO messages (id, agent) VALUES (1, 'a')`)
	a := h.follow("a")

	t.Log("a restart")
	server.Restart(t)
	h.pool.Reset()
	a.wantNewEpoch(1)

	t.Log("a backend's crash, which the postmaster outlives")
	backend, err := os.FindProcess(h.count(`SELECT pg_backend_pid()`))
	h.must(err)
	h.must(backend.Signal(syscall.SIGKILL))
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		var booted bool
		if err := h.pool.QueryRow(t.Context(), `SELECT EXISTS (SELECT FROM sealdex.boot)`).Scan(&booted); err == nil && !booted {
			break
		} else if time.Now().After(deadline) {
			t.Fatal("the server did not recover:", err)
		}
	}
	a.wantNewEpoch(1)

	t.Log("a restore in place")
	dump := pgtest.Dump(t, url, "--clean")
	h.exec(`INSERT INTO messages (id, agent) VALUES (2, 'a')`)
	a.want(ids("2"), ids("2"))
	pgtest.Restore(t, url, dump)
	a.wantNewEpoch(1)

	t.Log("a restore that has yet to finish")
	unfinished := pgtest.Dump(t, url, "--section=pre-data", "--section=data")
	rest := pgtest.Dump(t, url, "--section=post-data")
	h.exec(`DROP SCHEMA sealdex CASCADE; DROP TABLE messages`)
	pgtest.Restore(t, url, unfinished)
	_, err = h.Changes(t.Context(), a.index, a.cursor)
	wantKind(t, err, base.ErrUnavailable)
	pgtest.Restore(t, url, rest)
	a.wantNewEpoch(1)
}

func TestLogRowsFromAClusterWithLaterTransactionIDs(t *testing.T) {
	h := newHost(t, messagesDDL, messages())
	h.exec(`INSERT INTO messages (id, agent) VALUES (1, 'a'); UPDATE sealdex.changes SET xid = '99999999999'`)
	a := &follower{host: h, index: in("a")}
	a.wantNewEpoch(1)
	h.exec(`INSERT INTO messages (id, agent) VALUES (2, 'a')`)
	a.want(ids("2"), ids("2"))
}
