package keyring

import (
	"testing"
	"time"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/internal/base"
)

// remote returns a ring with the default settings, whose KEK is across a network.
func (w *world) remote() *Ring {
	var err error
	w.cfg.Custodians = []custody.KeyWrapper{renamed{w.a, "vault:transit/acme"}}
	w.table.state, w.integrityKey, err = Genesis(w.ctx, w.cfg)
	ok(w, err)
	return w.open()
}

var errRevoked = base.Errorf(base.ErrDenied, "revoked")

func TestARevokedKEKLocksABusyRingByDefault(t *testing.T) {
	simulate(t, Config{}, func(w *world) {
		r := w.remote()
		sealed := w.seal(r)
		w.a.fail(base.Errorf(base.ErrUnavailable, "down"))
		for range 20 {
			time.Sleep(time.Minute)
			w.opens(r, sealed)
		}
		w.a.fail(errRevoked)
		time.Sleep(DefaultRecheck + time.Second)
		fails(w, r.Locked(), base.ErrDenied)
		w.a.fail(nil)
		time.Sleep(DefaultRecheck)
		w.opens(r, sealed)
	})
}

func TestAnIdleRingAsksNobodyUntilItsNextUse(t *testing.T) {
	simulate(t, Config{}, func(w *world) {
		r := w.remote()
		sealed := w.seal(r)
		time.Sleep(2 * DefaultRecheck)
		calls := w.a.calls.Load() + w.table.calls.Load()
		w.a.fail(errRevoked)
		time.Sleep(24 * time.Hour)
		if since := w.a.calls.Load() + w.table.calls.Load() - calls; since != 0 {
			w.Errorf("it made %d calls in an idle day", since)
		}
		fails(w, errOf(r.Open(w.ctx, "p", "r", sealed)), base.ErrDenied)
	})
}

func TestAHungCustodianDelaysOnlyTheFirstUseBriefly(t *testing.T) {
	simulate(t, Config{}, func(w *world) {
		r := w.remote()
		sealed := w.seal(r)
		time.Sleep(time.Hour + time.Second)
		w.a.on(func(string) error { time.Sleep(time.Minute); return nil })
		began := time.Now()
		w.opens(r, sealed, sealed, sealed)
		if waited := time.Since(began); waited != recheckWait {
			w.Errorf("three calls waited %v of simulated time", waited)
		}
	})
}
