package main

import (
	"errors"
	"fmt"
	"math/rand"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/examples/routing"
)

func init() {
	register(85, "replicas", "one replica against two on one database, routed by namespace and not", replicaRows)
}

const (
	routedNamespaces, searchesOfEach = 48, 25
	replicaRounds                    = 3
)

// A scaleOut is a database of many namespaces, and searches of them in random order.
type scaleOut struct {
	*bench
	settings   replicaSettings
	searches   []routedSearch // with their right answers
	indexBytes int64          // of all namespaces, in memory
}

// A fleet is some replicas, and the searches that each is sent.
type fleet struct {
	replicas []*replicaProcess
	shares   [][]routedSearch
}

func replicaRows(b *bench) (err error) {
	s, err := b.newScaleOut()
	if err != nil {
		return err
	}
	// With two thirds, one replica cannot hold every index, and each of two can hold its share.
	ample, tight := 4*s.indexBytes, s.indexBytes*2/3
	var fleets []*fleet
	var contestants []func() (time.Duration, error)
	for _, plan := range []struct {
		replicas int
		budget   int64
		routed   bool
	}{{1, ample, true}, {2, ample, true}, {1, tight, true}, {2, tight, true}, {2, tight, false}} {
		f := s.newFleet(plan.replicas, plan.routed)
		defer func() { err = errors.Join(err, f.stop()) }()
		if err := s.start(f, plan.budget); err != nil {
			return err
		}
		fleets, contestants = append(fleets, f), append(contestants, func() (time.Duration, error) { return s.timeSearches(f) })
	}
	took, err := medians(replicaRounds, contestants...)
	if err != nil {
		return err
	}
	const work = "Time per search under load, two routed replicas, "
	b.add(
		row{work: work + "indexes fit in one", against: "one replica", ours: duration(took[1]), theirs: duration(took[0])},
		row{work: work + "indexes 1.5× one's budget", against: "one replica", ours: duration(took[3]), theirs: duration(took[2])},
		row{work: work + "indexes 1.5× one's budget", against: "two, not routed", ours: duration(took[3]), theirs: duration(took[4])},
	)
	b.note("Each replica is a process held to one processor, with no disk cache, and makes %d searches at once, each opening up to %d hits. "+
		"Time per search is the time for all %d, divided by their number. The %d namespaces take %s in memory, and the busier routed replica gets %d%% of the searches. "+
		"Postgres shares the machine's %d processors with the replicas, which bounds what a second can add.",
		searchesAtOnce, fewOpened, len(s.searches), routedNamespaces, memory(s.indexBytes),
		100*max(len(fleets[1].shares[0]), len(fleets[1].shares[1]))/len(s.searches), runtime.NumCPU())
	if runtime.GOOS != "linux" {
		return nil
	}
	return s.processorRow(fleets[0])
}

func (b *bench) newScaleOut() (*scaleOut, error) {
	database, err := b.newDatabase()
	if err != nil {
		return nil, err
	}
	in, err := b.newInstance(engine.Config{PostgresURL: database})
	if err != nil {
		return nil, err
	}
	s := &scaleOut{bench: b, settings: replicaSettings{Database: database, Secret: in.secret}}
	var loading errgroup.Group
	loading.SetLimit(2)
	for n := range routedNamespaces {
		namespace, records := fmt.Sprint("agent-", n), syntheticChat(b.size/routedNamespaces, corpusSeed+int64(n))
		loading.Go(func() error { return fill(b.ctx, in.Index(namespace, "messages"), records) })
		queries := drawQueries(records, func(string) bool { return false })
		for _, text := range queries[:min(searchesOfEach, len(queries))] {
			s.searches = append(s.searches, routedSearch{Namespace: namespace, Text: text})
		}
	}
	if err := loading.Wait(); err != nil {
		return nil, err
	}
	rand.New(rand.NewSource(corpusSeed)).Shuffle(len(s.searches), func(i, j int) { s.searches[i], s.searches[j] = s.searches[j], s.searches[i] })
	if err := in.reopen(); err != nil {
		return nil, err
	}
	if err := in.answer(s.searches); err != nil {
		return nil, err
	}
	s.indexBytes = in.Stats().MemoryBytes
	return s, in.reopen()
}

// newFleet shares out the searches by their namespaces, or else in turn.
func (s *scaleOut) newFleet(replicas int, routed bool) *fleet {
	f, names := &fleet{shares: make([][]routedSearch, replicas)}, []string{"app-0", "app-1"}[:replicas]
	for i, search := range s.searches {
		to := i % replicas
		if routed {
			to = slices.Index(names, routing.Replica(search.Namespace, names))
		}
		f.shares[to] = append(f.shares[to], search)
	}
	return f
}

// start runs a fleet's replicas, and has them load their indexes.
func (s *scaleOut) start(f *fleet, budget int64) error {
	settings := s.settings
	settings.Budget = budget
	for range f.shares {
		p, err := settings.start(s.ctx)
		if err != nil {
			return err
		}
		f.replicas = append(f.replicas, p)
	}
	_, err := s.timeSearches(f)
	return err
}

func (f *fleet) stop() (err error) {
	for _, p := range f.replicas {
		err = errors.Join(err, p.stop())
	}
	return err
}

// timeSearches makes every search once, checks the answers, and returns the time for each.
func (s *scaleOut) timeSearches(f *fleet) (time.Duration, error) {
	var group errgroup.Group
	start := time.Now()
	for i, p := range f.replicas {
		group.Go(func() error {
			asked := slices.Clone(f.shares[i])
			for j := range asked {
				asked[j].IDs = nil
			}
			answered, err := p.ask(asked)
			if err == nil && !slices.EqualFunc(answered, f.shares[i], func(a, b routedSearch) bool { return len(a.IDs) > 0 && slices.Equal(a.IDs, b.IDs) }) {
				err = errors.New("a replica finds nothing, or other hits than the engine that wrote them")
			}
			return err
		})
	}
	err := group.Wait()
	return time.Since(start) / time.Duration(len(s.searches)), err
}

// processorRow shows what bounds a larger fleet: how much of a search's work falls on Postgres.
func (s *scaleOut) processorRow(f *fleet) error {
	conn, err := pgx.Connect(s.ctx, s.settings.Database)
	if err != nil {
		return err
	}
	defer conn.Close(s.ctx)
	if _, err := s.timeSearches(f); err != nil { // so that its connections are open
		return err
	}
	rows, err := conn.Query(s.ctx, `SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend'`)
	if err != nil {
		return err
	}
	backends, err := pgx.CollectRows(rows, pgx.RowTo[int])
	if err != nil {
		return err
	}
	pids := append(backends, f.replicas[0].cmd.Process.Pid)
	before := processorTimes(pids)
	for range replicaRounds {
		if _, err := s.timeSearches(f); err != nil {
			return err
		}
	}
	var database, replica time.Duration
	for pid, after := range processorTimes(pids) {
		if slices.Contains(backends, pid) {
			database += after - before[pid]
		} else {
			replica += after - before[pid]
		}
	}
	if database == 0 || replica == 0 {
		s.note("The processor times of a search are left out, since /proc does not give them.")
		return nil
	}
	searches := time.Duration(replicaRounds * len(s.searches))
	s.add(row{work: "Processor time of such a search, in the replica", against: "that in Postgres", ours: duration(replica / searches), theirs: duration(database / searches)})
	return nil
}

// processorTimes returns how long Linux has run each process. It leaves out one that has ended, as an idle connection's may.
func processorTimes(pids []int) map[int]time.Duration {
	times := map[int]time.Duration{}
	for _, pid := range pids {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid)) // the pattern is sound
		for _, thread := range threads {
			var ran time.Duration
			text, err := os.ReadFile(thread)
			if err == nil {
				_, err = fmt.Sscan(string(text), &ran)
			}
			if err == nil {
				times[pid] += ran
			}
		}
	}
	return times
}
