package soak

import (
	"path/filepath"
	"time"
)

// failOverToAStreamingStandby may lose whatever was still on its way.
func (s *soak) failOverToAStreamingStandby() {
	safe := s.catchUp()
	s.letWritersWork()
	s.failOver(func() loss { return loss{safe: safe, cut: time.Now()} })
}

// failOverToALaggingStandby loses writes, flushes, new keys, a new tenant and an erasure, all of which
// the replicas have seen.
func (s *soak) failOverToALaggingStandby() {
	safe := s.catchUp()
	s.standby.Detach(s)
	cut := time.Now()
	s.rotateKeys()
	s.rotateATenant()
	s.eraseATenant()
	s.letWritersWork()
	pick(s.random, []func(){s.reencrypt, s.changeKEK, s.tidyAnIndex})()
	s.letWritersWork()
	s.failOver(func() loss { return loss{safe, cut} })
}

// failOverToASynchronousStandby may lose nothing that was acknowledged. The standby is cut off first,
// so that a commit which did not wait for it would be lost.
func (s *soak) failOverToASynchronousStandby() {
	s.primary.Synchronise(s)
	s.catchUp()
	s.letWritersWork()
	s.standby.Detach(s)
	time.Sleep(5 * pace)
	s.failOver(func() loss { return loss{safe: time.Now(), cut: time.Now()} })
}

// catchUp returns a time before which every commit has reached the standby.
func (s *soak) catchUp() time.Time {
	safe := time.Now()
	s.standby.CatchUp(s, s.primary)
	return safe
}

// failOver crashes the primary under the writers, promotes the standby, and makes a new standby.
// lost is called when the last request to the old primary has ended.
func (s *soak) failOver(lost func() loss) {
	s.upsets.Add(1)
	s.primary.Kill()
	var undone []*tenant
	// Writers wait for the promotion, so the model knows which server each request reached. The
	// replicas' background work goes on.
	s.paused(func() {
		l := lost()
		for _, w := range s.writers {
			for _, h := range w.model {
				h.rewind(l)
			}
		}
		undone = s.undoErasures(l)
		s.standby.Promote(s)
		s.primary, s.standby = s.standby, s.primary
	})
	// A new process knows only what the store has, where the others remember the keys that were lost.
	if s.random.IntN(2) == 0 {
		s.killAReplica()
	}
	for _, t := range undone {
		s.erase(t)
	}
	s.wantNoPlaintext(filepath.Dir(s.standby.DataDir()))
	s.standby.Follow(s, s.primary)
	s.tally.add("failovers")
}

// undoErasures returns the tenants that must be erased again, as after a restore, since their
// tombstones may have been lost. A key store that is kept apart loses none.
func (s *soak) undoErasures(l loss) (undone []*tenant) {
	_, leaving := s.tenants.list()
	for _, t := range leaving {
		if s.settings.KeyDir == "" && t.erasedAt.Load().After(l.safe) {
			t.erasedAt.Store(nil)
			undone = append(undone, t)
		}
	}
	return undone
}
