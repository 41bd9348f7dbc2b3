package soak

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

func TestMain(m *testing.M) {
	if settings := os.Getenv(hostVariable); settings != "" {
		if err := serve(settings); err != nil {
			fmt.Fprintln(os.Stderr, "a replica failed:", err)
			os.Exit(1)
		}
		return
	}
	os.Exit(m.Run())
}

func TestSoak(t *testing.T) {
	length, seed := time.Duration(0), uint64(1)
	if os.Getenv("SEALDEX_SOAK") != "" {
		length = 20 * time.Minute
	}
	if text := os.Getenv("SEALDEX_SOAK_TIME"); text != "" {
		length = enginetest.Must(time.ParseDuration(text))(t)
	}
	if length > 0 {
		seed = rand.Uint64()
	}
	if text := os.Getenv("SEALDEX_SEED"); text != "" {
		seed = enginetest.Must(strconv.ParseUint(text, 10, 64))(t)
	}
	t.Log("seed", seed)

	// A failover rewinds the tenants' keys with the content, unless they are kept apart.
	t.Run("keys beside", func(t *testing.T) {
		t.Parallel()
		newSoak(t, length, seed, "").run()
	})
	if length == 0 {
		return
	}
	t.Run("keys apart", func(t *testing.T) {
		t.Parallel()
		newSoak(t, length, seed, filepath.Join(t.TempDir(), "keys")).run()
	})
}

const (
	replicas, writers = 3, 3
	// patience is how long anything may take. Only a hang should reach it, however loaded the machine.
	patience = 2 * time.Minute
)

// A soak is one service and all that is known of it. Its methods run on the test's goroutine, which
// plays the operator, unless they say otherwise.
type soak struct {
	*testing.T
	ctx    context.Context // ends when a writer finds a fault, which is its cause
	random *rand.Rand
	length time.Duration
	// spell is how many answers each writer gets between two of the operator's deeds.
	spell    int64
	settings settings

	primary, standby *pgtest.Server
	replicas         [replicas]*replica
	writers          [writers]*writer
	tenants          *tenants

	// Each step of a writer holds the gate for reading, so the operator can stop them all between steps.
	gate sync.RWMutex
	// upsets counts both the start of each failover and the end of its effects, so it is odd between them.
	upsets atomic.Int64
	tally  tally
	levels levels
}

func newSoak(t *testing.T, length time.Duration, seed uint64, keyDir string) *soak {
	ctx, stop := context.WithCancelCause(t.Context())
	s := &soak{T: t, ctx: ctx, random: rand.New(rand.NewPCG(seed, writers)), length: length, tenants: newTenants(), levels: levels{}}
	// Runs of three minutes and of twenty then have about as many rounds.
	s.spell = min(max(int64(length/(40*time.Second)), 2), 30)

	s.primary = pgtest.Primary(t)
	pgtest.Exec(t, s.primary.URL("postgres"), messagesDDL)
	s.standby = s.primary.Standby(t)
	s.settings = settings{
		URL:     fmt.Sprintf("postgres://postgres@%s,%s/postgres?sslmode=disable", s.primary.Address(), s.standby.Address()),
		Secrets: []string{env.Generate(), env.Generate()},
		KeyDir:  keyDir,
		Lease:   time.Duration(s.spell) * 100 * time.Millisecond,
	}
	created := enginetest.Must(engine.Create(ctx, enginetest.Must(s.settings.config())(t)))(t)
	s.check(created.Close())
	for i := range s.replicas {
		s.replicas[i] = s.newReplica(i)
	}

	for i := range s.writers {
		s.writers[i] = newWriter(s, i, seed)
	}
	var running sync.WaitGroup
	for _, w := range s.writers {
		running.Go(func() { stop(w.run()) })
	}
	t.Cleanup(func() {
		stop(nil)
		running.Wait()
	})
	return s
}

func (s *soak) run() {
	failovers := []func(){s.failOverToALaggingStandby, s.failOverToAStreamingStandby, s.failOverToASynchronousStandby}
	began := time.Now()
	for round := 0; round < len(failovers) || time.Since(began) < s.length; round++ {
		deeds := []func(){
			s.rotateKeys, s.rotateATenant, s.changeKEK, s.reencrypt, s.eraseATenant, s.tidyAnIndex, s.killAReplica,
			failovers[round%len(failovers)],
		}
		s.random.Shuffle(len(deeds), func(i, j int) { deeds[i], deeds[j] = deeds[j], deeds[i] })
		for _, deed := range deeds {
			s.letWritersWork()
			deed()
		}
		s.letWritersWork()
		s.checkUp()
		s.Logf("round %d ended at %v: %s", round+1, time.Since(began).Round(time.Second), s.levels.latest())
	}
	s.paused(func() {
		s.primary.Kill()
		s.wantNoPlaintext(filepath.Dir(s.primary.DataDir()))
		for _, r := range s.replicas {
			s.wantNoPlaintext(r.cacheDir)
		}
		s.Log(&s.tally)
		s.check(s.tally.judge(s.length))
		s.judgeLevels()
	})
}

// letWritersWork waits for a spell of answers, and so fails if the service does not recover.
func (s *soak) letWritersWork() {
	s.Helper()
	var goals [writers]int64
	for i, w := range s.writers {
		goals[i] = w.answered.Load() + s.spell
	}
	for i, w := range s.writers {
		s.eventually(func() error {
			if w.answered.Load() < goals[i] {
				return fmt.Errorf("writer %d gets no answers", i)
			}
			return nil
		})
	}
}

// paused runs work while no writer has a request under way.
func (s *soak) paused(work func()) {
	s.gate.Lock()
	defer s.gate.Unlock()
	work()
}

// eventually tries until an attempt succeeds.
func (s *soak) eventually(attempt func() error) {
	s.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		err := attempt()
		if err == nil || s.ctx.Err() != nil || time.Now().After(deadline) {
			s.check(err)
			return
		}
	}
}

// check ends the test at an error, or if a writer has found a fault.
func (s *soak) check(err error) {
	s.Helper()
	enginetest.Check(s, context.Cause(s.ctx))
	enginetest.Check(s, err)
}
