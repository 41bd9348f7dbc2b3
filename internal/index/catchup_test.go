package index_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/index"
	"github.com/sealdex/sealdex/internal/records"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/test/enginetest"
)

func TestARowWhoseKeyWasMissingIsFoundOnceItOpens(t *testing.T) {
	for _, n := range []int{2, 100} {
		first := newManager(t)
		var missing atomic.Bool
		missing.Store(true)
		withoutKey := func(cfg *index.Config) {
			watchSealer(cfg, func(_, purpose string) error {
				if purpose == records.Purpose && missing.Load() {
					return base.Errorf(base.ErrCorrupt, "the store has no such key")
				}
				return nil
			})
		}
		running := replica(t, first, withoutKey)
		put(t, first, notes, "r", n)
		check(t, running.Flush(t.Context(), notes))
		if got := count(t, running, notes); got != 0 {
			t.Fatalf("%d rows opened without their key", got)
		}

		missing.Store(false)
		for _, m := range []*index.Manager{running, replica(t, first, withoutKey)} {
			eventually(t, "every row is found", func() bool { return count(t, m, notes) == n })
		}
		check(t, running.Flush(t.Context(), notes))
		if status := must(first.Status(t.Context(), notes))(t); status.Records != n || status.Segments != 1 || status.Corrupt != nil {
			t.Fatalf("the stored index is %+v", status)
		}
	}
}

func TestAReadOnlyReplicaSeesADrop(t *testing.T) {
	enginetest.OnBothStores(t, func(t *testing.T, cfg engine.Config) {
		ctx, primary := t.Context(), managerOf(t, cfg)
		standby := replica(t, primary, func(cfg *index.Config) { cfg.Store = readOnly{cfg.Store} })
		// The last of these are put after the drop: none, one that was there before, and all.
		for _, again := range []int{0, 1, 3} {
			for _, flushed := range []bool{false, true} {
				name := store.Index{Namespace: fmt.Sprint(again, flushed), Corpus: "notes"}
				put(t, primary, name, "r", 3)
				before := count(t, standby, name)
				if flushed {
					check(t, primary.Flush(ctx, name))
				}
				check(t, primary.Drop(ctx, name))
				put(t, primary, name, "r", again)
				ranked := must(standby.Rank(ctx, &index.Request{Targets: targets(name, ""), Query: search.Query{Text: "apple"}}))(t)
				if after := count(t, standby, name); before != 3 || after != again || len(ranked.Hits) != again {
					t.Errorf("%v: %d records, and then %d with %d hits", name, before, after, len(ranked.Hits))
				}
			}
		}
	})
}

func TestACatchUpKeepsItsCallersDeadlineAndGoesOn(t *testing.T) {
	// The rows come with the log for the first, and must be fetched for the second.
	for _, n := range []int{1000, 5000} {
		first := newManager(t)
		put(t, first, notes, "old", 1)
		var slow atomic.Bool
		var opened atomic.Int64
		stuck, proceed := make(chan struct{}), make(chan struct{})
		m := replica(t, first, func(cfg *index.Config) {
			cfg.FlushRecords = math.MaxInt
			watchSealer(cfg, func(_, purpose string) error {
				if purpose == records.Purpose && slow.Load() && opened.Add(1) == 1 {
					close(stuck)
					<-proceed
				}
				return nil
			})
		})
		count(t, m, notes)
		put(t, m, notes, "new", n)
		slow.Store(true)

		ctx, cancel := context.WithCancel(t.Context())
		go func() { <-stuck; cancel() }()
		_, err := m.Count(ctx, notes, search.Filter{})
		close(proceed)
		if got := count(t, m, notes); !errors.Is(err, context.Canceled) || got != n+1 || opened.Load() != int64(n) {
			t.Fatalf("got %v, and then %d records after opening %d", err, got, opened.Load())
		}
	}
}

// silencing relays to a database. After silence is called, the connections that are open pass nothing on.
func silencing(t *testing.T, database string) (relayed string, silence func()) {
	target, listener := must(url.Parse(database))(t), must(net.Listen("tcp", "127.0.0.1:0"))(t)
	t.Cleanup(func() { listener.Close() })
	var era atomic.Int64
	relay := func(to, from net.Conn, born int64) {
		defer to.Close()
		context.AfterFunc(t.Context(), func() { from.Close() })
		buffer := make([]byte, 32<<10)
		for {
			n, err := from.Read(buffer)
			if err == nil && era.Load() == born {
				_, err = to.Write(buffer[:n])
			}
			if err != nil {
				return
			}
		}
	}
	go func(address string) {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			if server, err := net.Dial("tcp", address); err == nil {
				go relay(server, client, era.Load())
				go relay(client, server, era.Load())
			}
		}
	}(target.Host)
	target.Host = listener.Addr().String()
	return target.String(), func() { era.Add(1) }
}

func TestASilentConnectionDoesNotBlockALoad(t *testing.T) {
	cfg := enginetest.Postgres(t)
	var silence func()
	cfg.PostgresURL, silence = silencing(t, cfg.PostgresURL)
	first := managerOf(t, cfg)
	put(t, first, notes, "r", 3)
	check(t, first.Flush(t.Context(), notes))

	var once sync.Once
	m := replica(t, first, func(cfg *index.Config) {
		cfg.HedgeAfter = 20 * time.Millisecond
		// The manifest has been read, and the segment is next.
		watchSealer(cfg, func(_, purpose string) error {
			if purpose == index.ManifestPurpose {
				once.Do(silence)
			}
			return nil
		})
	})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute) // only turns a hang into a failure
	defer cancel()
	if n := must(m.Count(ctx, notes, search.Filter{}))(t); n != 3 {
		t.Fatalf("got %d records", n)
	}
}

func TestLagCountsChangesThatThisProcessHasNotSeen(t *testing.T) {
	enginetest.OnBothStores(t, func(t *testing.T, cfg engine.Config) {
		other := managerOf(t, cfg)
		m := replica(t, other, func(*index.Config) {})
		put(t, other, notes, "r", 54)
		eventually(t, "a lag of 54", func() bool { return m.Lag() == 54 })
		check(t, other.Flush(t.Context(), notes))
		eventually(t, "no lag", func() bool { return m.Lag() == 0 })
		if loaded := m.Stats().Loaded; loaded != 0 {
			t.Fatalf("counting loaded %d indexes", loaded)
		}
	})
}

func TestSeveralIndexesAreProvedFreshTogether(t *testing.T) {
	enginetest.OnBothStores(t, func(t *testing.T, cfg engine.Config) {
		ctx, first, vectors := t.Context(), managerOf(t, cfg), store.Index{Namespace: "a", Corpus: "vectors"}
		var readings atomic.Int64
		m := replica(t, first, func(cfg *index.Config) {
			cfg.Store = watched{cfg.Store.(store.Store), func(method string) error {
				if method == "Changes" {
					readings.Add(1)
				}
				return nil
			}}
		})
		hits := func() int {
			req := index.Request{Targets: targets(notes, vectors.Corpus), Query: search.Query{Vector: []float32{1}}}
			return len(must(m.Rank(ctx, &req))(t).Hits)
		}
		put(t, first, notes, "r", 2)
		for n := range 2 {
			check(t, writer(first).Put(ctx, vectors, []search.Record{{ID: fmt.Sprint("r", n), Vector: []float32{1}}}, records.Writer{}))
			changed, before := hits(), readings.Load()
			if unchanged := hits(); changed != n+1 || unchanged != n+1 || readings.Load() != before {
				t.Fatalf("%d hits, and then %d after %d readings of a log", changed, unchanged, readings.Load()-before)
			}
		}
	})
}
