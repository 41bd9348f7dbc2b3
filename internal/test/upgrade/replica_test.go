package upgrade

import (
	"testing"
	"time"

	"github.com/sealdex/sealdex/internal/test/pgtest"
)

// oldCalls are those of testdata/host that write to the database, or answer from an index. The
// most destructive are last, so that one which gets through hides few others.
var oldCalls = []string{
	"Search", "Search a table", "Search as reader", "Get as reader", "Count", "Verify", "Open", "Upgrade",
	"Put", "PutTx", "Put of a new model", "Delete", "DeleteTx", "Flush", "Compact", "Reindex", "Reindex a table",
	"migrate.Expand", "migrate.Expand again", "migrate.Backfill", "migrate.Verify", "migrate.Enforce", "migrate.Scrub",
	"migrate.Drop", "migrate.Rewrite", "migrate.Revert", "migrate.FinishRevert", "migrate.Reencrypt",
	"Keys.RecordEscrow", "Keys.Reencrypt", "Keys.Retire", "Keys.Rotate", "Keys.Rewrap", "Purge", "Drop", "Keys.Destroy",
}

func TestAnOldReplicaFailsAndChangesNothing(t *testing.T) {
	prepare(t)
	server := pgtest.Start(t, "max_connections=400")
	original := postgresSite(t, server)
	want := contentOf(t, original, postgresCounts)

	// A call that would have failed anyway proves nothing.
	t.Run("each call works before the upgrade", func(t *testing.T) {
		for _, call := range oldCalls {
			t.Run(call, func(t *testing.T) {
				old := original.clone(t, server, "control").start(t, earlier)
				old.do(t, "serve")
				old.do(t, call)
			})
		}
	})

	for _, phase := range []struct {
		name    string
		started bool
	}{{"before the new release starts", false}, {"after it has written", true}} {
		t.Run(phase.name, func(t *testing.T) {
			s := original.clone(t, server, "upgraded")
			// Each call has a replica of its own, which no earlier failure has warned.
			replicas := map[string]*host{}
			for _, call := range oldCalls {
				replicas[call] = s.start(t, earlier)
				replicas[call].do(t, "serve")
			}
			s.sealdex(t, current, "upgrade")
			if phase.started {
				s.once(t, current, "serve")
			}

			before := s.dump(t)
			for _, call := range oldCalls {
				answer := replicas[call].try(t, call)
				replicas[call].try(t, "close")
				replicas[call].kill()
				t.Logf("%s: %s", call, answer.Error)
				if answer.Error == "" {
					t.Errorf("%s succeeded", call)
				}
				after := s.dump(t)
				if d := difference(before, after); d != "" {
					t.Errorf("%s changed the database: %s", call, d)
				}
				before = after
			}
			s.finishUpgrade(t, want)
		})
	}

	t.Run("its upkeep", func(t *testing.T) {
		s := original.clone(t, server, "upkeep")
		old := s.start(t, earlier, "-sweep", "20ms")
		old.do(t, "serve")
		s.sealdex(t, current, "upgrade")
		// This leaves changes in the log, which the old replica's sweep finds overdue.
		s.once(t, current, "serve")
		before := s.dump(t)
		// A hundred sweeps' time. Nothing says when one has run, since the replica fails either way.
		for range 100 {
			time.Sleep(20 * time.Millisecond)
			old.try(t, "Count")
		}
		if old.try(t, "health").Error == "" {
			t.Error("it says that it is healthy")
		}
		old.try(t, "close")
		if d := difference(before, s.dump(t)); d != "" {
			t.Errorf("it changed the database: %s", d)
		}
		s.finishUpgrade(t, want)
	})

	// Sealing a field needs no database while seals are in reserve, so the row may well be stored.
	t.Run("a row that it seals is refused or is sound", func(t *testing.T) {
		s := original.clone(t, server, "sealing")
		old := s.start(t, earlier)
		old.do(t, "insert a row")
		withRow := old.do(t, "describe")
		old.do(t, "delete a row")
		s.sealdex(t, current, "upgrade")
		s.once(t, current, "serve")
		if old.try(t, "insert a row").Error == "" {
			s.finishUpgrade(t, withRow)
		} else {
			s.finishUpgrade(t, want)
		}
	})
}
