package soak

import (
	"context"
	"encoding/json"
	"fmt"
	"net/rpc"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/testenv"
)

// A replica is a place that one process after another fills. They share its cache.
type replica struct {
	name, cacheDir string
	process        atomic.Pointer[process]
}

type process struct {
	cmd    *exec.Cmd
	client *rpc.Client
	killed atomic.Bool
	// replaced is closed once the process is dead, nothing that it sent to Postgres can still commit,
	// and another is in its place.
	replaced chan struct{}
}

func (s *soak) newReplica(number int) *replica {
	r := &replica{name: fmt.Sprint("replica", number), cacheDir: s.TempDir()}
	s.start(r)
	return r
}

func (s *soak) start(r *replica) {
	s.Helper()
	its := s.settings
	its.URL, its.CacheDir = its.URL+"&application_name="+r.name, r.cacheDir
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), hostVariable+"="+string(enginetest.Must(json.Marshal(its))(s)), "GORACE=halt_on_error=1")
	cmd.Stderr = os.Stderr
	testenv.Tether(cmd, syscall.SIGKILL)
	streams := pipes{enginetest.Must(cmd.StdoutPipe())(s), enginetest.Must(cmd.StdinPipe())(s)}
	s.check(cmd.Start())
	p := &process{cmd: cmd, client: rpc.NewClient(streams), replaced: make(chan struct{})}
	if r.process.Swap(p) == nil {
		s.Cleanup(func() { r.process.Load().kill() })
	}
	s.insist(r, Request{Action: "measure"}) // it answers once its engine is open
}

func (p *process) kill() {
	p.killed.Store(true)
	_ = p.cmd.Process.Kill()
	_ = p.cmd.Wait() // which reports the kill
}

// restart sends the replica SIGKILL, and starts another process.
func (s *soak) restart(r *replica) {
	s.Helper()
	p := r.process.Load()
	p.kill()
	s.primary.Await(s, `SELECT NOT EXISTS (SELECT FROM pg_stat_activity WHERE application_name = $1)`, r.name)
	s.start(r)
	close(p.replaced)
	s.tally.add("kills")
}

// ask may be called on any goroutine. When it returns, the request has had all the effect that it ever will.
func (r *replica) ask(ctx context.Context, req Request) Reply {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("%s did not answer", r.name))
	defer cancel()
	p, rep := r.process.Load(), &Reply{}
	select {
	case <-ctx.Done():
		return Reply{Outcome: failed, Error: context.Cause(ctx).Error()}
	case answer := <-p.client.Go("Host.Do", req, rep, nil).Done:
		if answer.Error == nil {
			return *rep
		}
		if !p.killed.Load() {
			return Reply{Outcome: failed, Error: fmt.Sprintf("%s ended by itself: %v", r.name, answer.Error)}
		}
	}
	select {
	case <-ctx.Done():
		return Reply{Outcome: failed, Error: context.Cause(ctx).Error()}
	case <-p.replaced:
		return Reply{Outcome: killed}
	}
}

// insist repeats a request for as long as an operator should, and ends the test unless it succeeds.
func (s *soak) insist(r *replica, req Request) Reply {
	s.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		rep := r.ask(s.ctx, req)
		if rep.Outcome == done {
			return rep
		}
		// A tenant has no keys until its first write, and a failover may undo that.
		again := rep.Outcome == unavailable || rep.Outcome == notFound && req.Tenant != ""
		if !again || time.Now().After(deadline) {
			s.check(fmt.Errorf("%s: %w", r.name, unexpected(req, rep)))
		}
	}
}
