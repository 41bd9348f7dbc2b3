package replica

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/errgroup"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

func TestALateCommitIsNeverSkipped(t *testing.T) {
	s := newService(t)
	a, b := s.replica(), s.replica()
	a.write(1, "early apple")
	acrossAFlush, acrossAReading := s.begin(), s.begin()
	a.writeIn(acrossAFlush, 2, "late apple")
	a.deleteIn(acrossAFlush, 1)
	a.writeIn(acrossAReading, 3, "late apple")
	a.write(4, "prompt apple")
	b.want("apple", 1, 4)

	s.check(acrossAReading.Commit(t.Context()))
	b.want("apple", 1, 3, 4)
	a.flush()
	b.want("apple", 1, 3, 4)

	s.check(acrossAFlush.Commit(t.Context()))
	b.want("apple", 2, 3, 4)
	b.flush()
	a.want("apple", 2, 3, 4)
	s.replica().want("apple", 2, 3, 4)
}

func TestARollbackLeavesNoTraceAndTakesNoKeyWithIt(t *testing.T) {
	s := newService(t)
	a := s.replica(func(cfg *engine.Config) { cfg.Keys.MaxSeals = 16 })
	a.write(1, "kept apple")
	a.flush()
	keys := s.count(`SELECT count(*) FROM sealdex.content_keys`)

	tx := s.begin()
	a.deleteIn(tx, 1)
	for id := 2; id < 30; id++ {
		a.writeIn(tx, id, "undone apple")
	}
	a.want("apple", 1)
	s.check(tx.Rollback(t.Context()))
	a.want("apple", 1)
	if n := s.count(`SELECT count(*) FROM sealdex.changes`); n != 0 {
		t.Fatalf("the log has %d rows", n)
	}

	// The keys that were minted meanwhile, and their counts, stand.
	if s.count(`SELECT count(*) FROM sealdex.content_keys`) <= keys || s.count(`SELECT sum(seal_count) FROM sealdex.content_keys`) < 58 {
		t.Fatal("the rollback has undone a rotation or a reservation")
	}
	a.write(30, "later apple")
	s.replica().want("apple", 1, 30)
}

func TestAnOpenTransactionHoldsNobodyUp(t *testing.T) {
	url := pgtest.Database(t)
	// Any wait for a lock is now a failure.
	pgtest.Exec(t, url, `DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET lock_timeout = ''2s''', current_database()); END $$`)
	s := newServiceAt(t, url)
	a, b := s.replica(), s.replica()
	a.write(1, "first apple")
	open := s.begin()
	a.writeIn(open, 1, "edited pear")
	a.writeIn(open, 2, "new pear")

	b.write(3, "second apple")
	b.flush()
	b.delete(3)
	b.write(4, "third apple")
	a.onBoth((*engine.Index).Compact)
	b.onBoth((*engine.Index).Reindex)
	s.check(a.Keys().Rotate(t.Context()))
	a.want("apple", 1, 4)
	a.wantVerified()

	s.check(open.Commit(t.Context()))
	b.want("apple", 4)
	b.want("pear", 1, 2)
}

// withPool gives the service a pool of its own making, and returns the setting that lends it.
func (s *service) withPool(url string, adjust func(*pgxpool.Config)) func(*engine.Config) {
	cfg := enginetest.Must(pgxpool.ParseConfig(url))(s)
	adjust(cfg)
	pool := enginetest.Must(pgxpool.NewWithConfig(s.Context(), cfg))(s)
	s.Cleanup(pool.Close)
	s.db = pool
	return func(cfg *engine.Config) { cfg.Postgres, cfg.PostgresURL = pool, "" }
}

func TestNothingWaitsForTheHostsOnlyConnection(t *testing.T) {
	s := newService(t)
	lend := s.withPool(s.url, func(cfg *pgxpool.Config) { cfg.MaxConns = 1 })
	tx := s.begin()
	a := s.replica(lend, func(cfg *engine.Config) { cfg.Keys.MaxSeals = 16 })
	for id := range 20 { // through reservations and rotations
		a.writeIn(tx, id, "pear")
	}
	reader := a.As(engine.Reader{Actor: "ann", Grants: []engine.Grant{{AllNamespaces: true}}}).Index(agent, own)
	s.check(reader.Put(t.Context(), search.Record{ID: "99", Text: "apple"}))
	if ids := enginetest.IDs(t, reader, search.Query{Text: "apple pear"}); len(ids) != 1 {
		t.Fatalf("found %v", ids)
	}
	a.onBoth((*engine.Index).Compact)
	s.check(a.Keys().Rotate(t.Context()))
	s.check(a.Health(t.Context()))
	a.wantVerified()
	s.check(tx.Commit(t.Context()))
	a.wantIn(tracked, "pear", 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19)
}

func TestTransactionPoolingInEveryExecMode(t *testing.T) {
	s := newService(t)
	direct, pooled := s.db, pgtest.Bouncer(t, s.url)
	for id, mode := range []pgx.QueryExecMode{
		pgx.QueryExecModeCacheStatement, pgx.QueryExecModeCacheDescribe, pgx.QueryExecModeDescribeExec,
		pgx.QueryExecModeExec, pgx.QueryExecModeSimpleProtocol,
	} {
		t.Log(mode)
		lend := s.withPool(pooled, func(cfg *pgxpool.Config) { cfg.ConnConfig.DefaultQueryExecMode = mode })
		a, b := s.replica(lend), s.replica(lend)
		// Two at once make the pooler open several server connections, among which it then rotates.
		first, second := s.begin(), s.begin()
		s.check(a.Index(agent, own).PutTx(t.Context(), first, search.Record{ID: "0", Text: "replaced"}))
		s.check(b.Index(agent, own).DeleteTx(t.Context(), second, "99"))
		s.check(first.Commit(t.Context()))
		s.check(second.Commit(t.Context()))
		if mode == pgx.QueryExecModeCacheStatement {
			s.db = direct // the host's own statements cannot use this mode
		}
		for range 3 {
			a.write(id, "apple")
			b.want("apple", id)
			b.flush()
			a.delete(id)
			b.want("apple")
			a.onBoth((*engine.Index).Compact)
		}
		b.wantVerified()
		s.check(a.Close())
		s.check(b.Close())
	}
}

func TestAHitThatChangesAfterRankingIsNotReturned(t *testing.T) {
	s := newService(t)
	a := s.replica()
	for _, change := range []string{
		`UPDATE messages SET audience = 'private' WHERE id = 1`,
		`UPDATE messages SET agent = 'another' WHERE id = 1`,
		`DELETE FROM messages WHERE id = 1`,
	} {
		s.exec(`DELETE FROM messages`)
		a.write(1, "apple")
		a.write(2, "apple")
		ids := enginetest.IDs(t, a.Index(agent, tracked), search.Query{
			Text: "apple", Filter: search.Tag("audience", "all"),
			Check: func(ctx context.Context, ids []string) ([]string, error) {
				_, err := s.db.Exec(ctx, change)
				return ids, err
			},
		})
		if len(ids) != 1 || ids[0] != "2" {
			t.Fatalf("found %v after %s", ids, change)
		}
	}
}

// Writers race with each other's refreshes, and with flushes and compactions by another replica.
func TestASearchSeesEveryWriteThatCommittedBeforeIt(t *testing.T) {
	s := newService(t)
	a, b := s.replica(), s.replica()
	var writers, tending errgroup.Group
	var done atomic.Bool
	tending.Go(func() (err error) {
		for ix := b.Index(agent, tracked); err == nil && !done.Load(); {
			err = errors.Join(ix.Flush(t.Context()), ix.Compact(t.Context()))
			time.Sleep(20 * time.Millisecond)
		}
		return err
	})
	for id := range 6 {
		writers.Go(func() error {
			for version := range 30 {
				rec := search.Record{ID: fmt.Sprint(id), Text: fmt.Sprintf("w%dv%d", id, version), Time: time.Now()}
				if err := writeMessage(t.Context(), b.Engine, s.db, rec); err != nil {
					return err
				}
				if found, err := a.Index(agent, tracked).Rank(t.Context(), search.Query{Text: rec.Text}); err != nil || len(found.Hits) != 1 {
					return errors.Join(err, fmt.Errorf("%s has %d hits", rec.Text, len(found.Hits)))
				}
			}
			return nil
		})
	}
	err := writers.Wait()
	done.Store(true)
	s.check(errors.Join(err, tending.Wait()))
}

func TestTruncateEmptiesEveryReplica(t *testing.T) {
	s := newService(t)
	a, b := s.replica(), s.replica()
	a.write(1, "flushed apple")
	a.flush()
	a.write(2, "logged apple")
	b.want("apple", 1, 2)
	s.exec(`TRUNCATE messages`)
	a.write(3, "later apple")
	b.wantIn(tracked, "apple", 3)
	a.wantIn(tracked, "apple", 3)
}

func TestADeployThatAddsATagKeepsBothReleasesSearching(t *testing.T) {
	s := newService(t)
	old := s.replica()
	old.write(1, "apple")
	old.flush()
	addTag := func(cfg *engine.Config) {
		cfg.Schema.Tables["messages"].Index.TagExpressions = map[string]string{"odd": "id % 2 = 1"}
	}
	cfg := s.config()
	addTag(&cfg)
	s.check(engine.Upgrade(t.Context(), cfg))
	next := s.replica(addTag)
	for id, want := 2, []int{1}; id <= 3; id++ {
		want = append(want, id)
		old.write(id, "apple")
		old.want("apple", want...)
		next.want("apple", want...)
		next.flush()
		old.want("apple", want...)
	}
	if n := enginetest.Must(next.Index(agent, tracked).Count(t.Context(), search.Tag("odd", "true")))(t); n != 2 {
		t.Fatalf("%d records have the new tag; want 2", n)
	}
}

func TestTheLogOfAnIndexThatNobodySearchesIsEmptied(t *testing.T) {
	s := newService(t)
	s.replica(func(cfg *engine.Config) {
		cfg.Indexes = engine.IndexOptions{SweepEvery: 2 * time.Millisecond, FlushRecords: 100}
	})
	for range 2 {
		s.exec(`INSERT INTO messages (id, agent) SELECT n + (SELECT count(*) FROM messages), 'unread' FROM generate_series(1, 150) n`)
		s.eventually("the log was flushed", func() bool { return s.count(`SELECT count(*) FROM sealdex.changes`) == 0 })
	}
}

// counting returns a setting under which every message to the server is counted.
func (s *service) counting(writes *atomic.Int64) func(*engine.Config) {
	defer func(db *pgxpool.Pool) { s.db = db }(s.db)
	return s.withPool(s.url, func(cfg *pgxpool.Config) {
		cfg.ShouldPing = func(context.Context, pgxpool.ShouldPingParams) bool { return false }
		cfg.ConnConfig.DialFunc = pgtest.CountWrites(writes)
	})
}

func TestASearchIsTwoRoundTripsAndAnIdleEngineMakesNone(t *testing.T) {
	const sweep = 20 * time.Millisecond
	s := newService(t)
	var writes atomic.Int64
	a := s.replica(s.counting(&writes), func(cfg *engine.Config) { cfg.Indexes.SweepEvery = sweep })
	a.write(1, "apple")
	a.want("apple", 1)
	s.eventually("a search took two round trips", func() bool {
		before := writes.Load()
		enginetest.IDs(t, a.Index(agent, tracked), search.Query{Text: "apple"})
		return writes.Load() == before+2
	})
	s.eventually("twenty sweeps passed in silence", func() bool {
		before := writes.Load()
		time.Sleep(20 * sweep)
		return writes.Load() == before
	})
}
