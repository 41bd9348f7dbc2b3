package replica

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

// A history is what has been asked of each record. One worker writes a record, one version after
// another, and gives it up when a write's outcome is unknown.
type history struct {
	mu      sync.Mutex
	deleted [][]bool // by ID and version; version 0 is before the first write
	acked   []int64  // by ID
}

func (h *history) newRecord() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.deleted, h.acked = append(h.deleted, []bool{true}), append(h.acked, 0)
	return len(h.acked) - 1
}

func (h *history) attempt(id int, deleted bool) int64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.deleted[id] = append(h.deleted[id], deleted)
	return int64(len(h.deleted[id]) - 1)
}

func (h *history) acknowledge(id int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.acked[id]++
}

func (h *history) acknowledged() []int64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.acked)
}

// explain checks that a ranking has each record as it was acknowledged before, or as asked since.
func (h *history) explain(before []int64, hits []search.Ranked) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	found := map[string]int64{}
	for _, hit := range hits {
		if _, twice := found[hit.ID]; twice {
			return fmt.Errorf("record %s is found twice", hit.ID)
		}
		found[hit.ID] = hit.Time.Unix()
	}
	for id, oldest := range before {
		switch version, live := found[strconv.Itoa(id)]; {
		case live && version < oldest:
			return fmt.Errorf("record %d is back at version %d, after %d was acknowledged", id, version, oldest)
		case !live && !slices.Contains(h.deleted[id][oldest:], true):
			return fmt.Errorf("record %d is lost, at version %d", id, oldest)
		}
	}
	return nil
}

// A driver keeps one worker running and busy.
type driver struct {
	*service
	history  *history
	corpus   string
	cacheDir string
	random   *rand.Rand
	worker   atomic.Pointer[process]
	answered atomic.Int64
}

// ask reports whether the request succeeded. A kill or a restart is no error.
func (d *driver) ask(req request) (hits []search.Ranked, ok bool, err error) {
	p := d.worker.Load()
	if p == nil {
		if p, err = startWorker(d.url, d.secret, d.cacheDir); err != nil {
			return nil, false, err
		}
		d.worker.Store(p)
	}
	req.Corpus = d.corpus
	switch rep, err := p.ask(req); {
	case err != nil:
		if d.worker.Store(nil); p.reap() {
			return nil, false, errors.New("a worker has ended by itself")
		}
		return nil, false, nil
	case rep.Passing:
		time.Sleep(20 * time.Millisecond)
		return nil, false, nil
	case rep.Failure != "":
		return nil, false, fmt.Errorf("%s: %s", req.Action, rep.Failure)
	default:
		d.answered.Add(1)
		return rep.Hits, true, nil
	}
}

func (d *driver) run(ctx context.Context) error {
	actions := slices.Concat(slices.Repeat([]string{"put", "put", "put", "delete", "rank", "rank"}, 4), []string{"search", "flush", "flush", "compact"})
	mine := make([]int, 12)
	for i := range mine {
		mine[i] = d.history.newRecord()
	}
	for ctx.Err() == nil {
		req, slot := request{Action: actions[d.random.IntN(len(actions))]}, d.random.IntN(len(mine))
		if d.random.IntN(100) == 0 {
			req.Action = "reindex"
		}
		writing := req.Action == "put" || req.Action == "delete"
		if writing {
			req.ID, req.Version = mine[slot], d.history.attempt(mine[slot], req.Action == "delete")
		}
		before := d.history.acknowledged()
		hits, ok, err := d.ask(req)
		switch {
		case writing && ok:
			d.history.acknowledge(req.ID)
		case writing:
			mine[slot] = d.history.newRecord()
		case req.Action == "rank" && ok:
			err = d.history.explain(before, hits)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// witness keeps the key ID and nonce of every envelope that is ever committed.
const witness = `
	CREATE TABLE witnessed (header bytea);
	CREATE FUNCTION witness() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
		INSERT INTO public.witnessed VALUES (decode(substr(to_jsonb(NEW) ->> TG_ARGV[0], 5, 56), 'hex')); RETURN NULL;
	END $$;
	CREATE TRIGGER witness AFTER INSERT OR UPDATE ON messages FOR EACH ROW EXECUTE FUNCTION witness('body_sealed');
	CREATE TRIGGER witness AFTER INSERT OR UPDATE ON sealdex.records FOR EACH ROW EXECUTE FUNCTION witness('envelope');
	CREATE TRIGGER witness AFTER INSERT OR UPDATE ON sealdex.index_segments FOR EACH ROW EXECUTE FUNCTION witness('envelope');
	CREATE TRIGGER witness AFTER INSERT OR UPDATE ON sealdex.index_manifests FOR EACH ROW EXECUTE FUNCTION witness('envelope')`

func TestThreeProcessesAgreeThroughKillsAndRestarts(t *testing.T) {
	server := pgtest.Start(t)
	for _, corpus := range []string{own, tracked} {
		t.Run(corpus, func(t *testing.T) {
			s := newServiceAt(t, server.Database(t))
			s.exec(witness)
			drivers := s.underFire(server, corpus)
			s.db.Reset()
			s.wantAgreement(drivers)
			s.wantBudgetKept()
			s.replica().wantVerified()
		})
	}
}

// underFire runs three workers, and kills one or the server whenever they have done some more work.
func (s *service) underFire(server *pgtest.Server, corpus string) (drivers []*driver) {
	blows, seed := 5, uint64(1)
	if os.Getenv("SEALDEX_SOAK") != "" {
		blows, seed = 150, rand.Uint64()
		s.Log("seed", seed)
	}
	ctx, stop := context.WithCancel(s.Context())
	defer stop()
	group, ctx := errgroup.WithContext(ctx)
	shared := &history{}
	for i := range uint64(3) {
		d := &driver{service: s, history: shared, corpus: corpus, cacheDir: s.TempDir(), random: rand.New(rand.NewPCG(seed, i))}
		drivers = append(drivers, d)
		s.Cleanup(func() {
			if p := d.worker.Load(); p != nil {
				p.reap()
			}
		})
		group.Go(func() error { return d.run(ctx) })
	}

	random := rand.New(rand.NewPCG(seed, 3))
	for blow := 0; blow <= blows && ctx.Err() == nil; blow++ {
		for _, d := range drivers {
			goal := d.answered.Load() + 5 + random.Int64N(10)
			s.eventually("a worker got on", func() bool { return d.answered.Load() >= goal || ctx.Err() != nil })
		}
		switch p := drivers[random.IntN(len(drivers))].worker.Load(); {
		case blow == blows:
		case blow%5 == 1:
			server.Kill()
			fallthrough
		case blow%10 == 8:
			server.Restart(s)
		case p != nil:
			p.kill()
		}
	}
	stop()
	s.check(group.Wait())
	s.Log("requests answered:", drivers[0].answered.Load(), drivers[1].answered.Load(), drivers[2].answered.Load())
	return drivers
}

func (s *service) wantAgreement(drivers []*driver) {
	corpus, history := drivers[0].corpus, drivers[0].history
	var answers [][]search.Ranked
	for _, d := range drivers {
		s.eventually("a worker answered", func() bool {
			hits, ok, err := d.ask(request{Action: "rank"})
			if s.check(err); ok {
				answers = append(answers, hits)
			}
			return ok
		})
		s.check(history.explain(history.acknowledged(), answers[len(answers)-1]))
	}
	stored := 0
	for _, err := range s.replica().Index(agent, corpus).All(s.Context()) {
		s.check(err)
		stored++
	}
	if len(answers[0]) != stored || stored == 0 || !reflect.DeepEqual(answers[0], answers[1]) || !reflect.DeepEqual(answers[0], answers[2]) {
		s.Fatalf("of %d records, the workers find:\n%v\n%v\n%v", stored, answers[0], answers[1], answers[2])
	}
}

func (s *service) wantBudgetKept() {
	rows := enginetest.Must(s.db.Query(s.Context(), `
		SELECT count(*), coalesce(max(seal_count), 0) FROM witnessed
		LEFT JOIN sealdex.content_keys ON uuid_send(id) = substr(header, 1, 16) GROUP BY substr(header, 1, 16)`))(s)
	defer rows.Close()
	keys := 0
	for ; rows.Next(); keys++ {
		var sealed, counted int
		if s.check(rows.Scan(&sealed, &counted)); sealed > counted || counted > sealBudget {
			s.Errorf("a key has sealed %d values and counted %d, and may seal %d", sealed, counted, sealBudget)
		}
	}
	if s.check(rows.Err()); keys < 4 {
		s.Errorf("only %d keys were used, so the budget was not put to the test", keys)
	}
}
