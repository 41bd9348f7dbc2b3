package soak

import (
	"time"
)

// The first replica is never killed, since a restart would hide a leak.
func (s *soak) elder() *replica { return s.replicas[0] }

func (s *soak) mortal() *replica { return pick(s.random, s.replicas[1:]) }

func (s *soak) killAReplica() { s.restart(s.mortal()) }

// operate sees a job through. Now and then it first kills a replica that has just begun the same.
func (s *soak) operate(req Request) {
	s.Helper()
	if s.random.IntN(5) == 0 {
		victim, abandoned := s.mortal(), make(chan Reply, 1)
		go func() { abandoned <- victim.ask(s.ctx, req) }()
		time.Sleep(time.Duration(s.random.IntN(10_000)) * time.Microsecond)
		s.restart(victim)
		switch rep := <-abandoned; rep.Outcome {
		case killed:
			s.tally.add("jobs cut short by a kill")
		case failed:
			s.check(unexpected(req, rep))
		}
	}
	s.insist(pick(s.random, s.replicas[:]), req)
	s.tally.add(req.Action)
}

func (s *soak) rotateKeys() { s.operate(Request{Action: "rotate keys"}) }

func (s *soak) changeKEK() { s.operate(Request{Action: "change KEK", Version: s.random.Int64()}) }

func (s *soak) reencrypt() { s.operate(Request{Action: "reencrypt"}) }

func (s *soak) rotateATenant() {
	live, _ := s.tenants.list()
	s.operate(Request{Action: "rotate tenant", Tenant: pick(s.random, live).name})
}

func (s *soak) tidyAnIndex() {
	live, _ := s.tenants.list()
	s.operate(Request{Action: pick(s.random, []string{"flush", "compact", "reindex"}), Tenant: pick(s.random, live).name, Corpus: pick(s.random, corpora)})
}

func (s *soak) eraseATenant() { s.erase(s.tenants.giveNotice()) }

func (s *soak) erase(t *tenant) {
	s.operate(Request{Action: "erase", Tenant: t.name})
	t.erasedAt.Store(new(time.Now()))
}
