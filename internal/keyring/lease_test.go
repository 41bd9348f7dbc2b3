package keyring

import (
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store"
)

func TestRacingReplicasNeverExceedTheBudget(t *testing.T) {
	for budget, each := range map[int64]int{1: 10, 7: 40, 100: 300} {
		simulate(t, Config{MaxSeals: budget}, func(w *world) {
			var mu sync.Mutex
			var wg sync.WaitGroup
			sealed := map[uuid.UUID][][]byte{}
			for range 3 {
				r := w.open()
				for range 2 {
					wg.Go(func() {
						for range each {
							envelope, err := w.trySeal(r)
							if err != nil {
								w.Error(err)
								return
							}
							mu.Lock()
							sealed[keyOf(envelope)] = append(sealed[keyOf(envelope)], envelope)
							mu.Unlock()
						}
					})
				}
			}
			wg.Wait()
			w.settled()
			r := w.open()
			for id, envelopes := range sealed {
				if counted := w.row(id).SealCount; int64(len(envelopes)) > counted || counted != budget && w.row(id).Status == store.KeyRetired {
					w.Errorf("%d seals were counted as %d, with a budget of %d", len(envelopes), counted, budget)
				}
				w.opens(r, envelopes...)
			}
		})
	}
}

func TestRacingRotationsEndWithOneActiveKey(t *testing.T) {
	simulate(t, Config{}, func(w *world) {
		exposed := []store.Key{w.with(store.KeyActive)[0], w.with(store.KeyPending)[0]}
		var wg sync.WaitGroup
		for range 6 {
			r := w.open()
			wg.Go(func() {
				if err := r.Rotate(w.ctx, content); err != nil {
					w.Error(err)
				}
			})
		}
		wg.Wait()
		w.settled()
		for _, row := range exposed {
			if w.row(row.ID).Status != store.KeyRetired {
				w.Errorf("the %s key survived", row.Status)
			}
		}
		w.recorded("mint", "retire", "activate")
		fails(w, w.open().Rotate(w.ctx, "mistyped"), base.ErrNotFound)
	})
}

func TestAnOutageOnDayNinetyStopsNoWrites(t *testing.T) {
	simulate(t, Config{}, func(w *world) {
		writer, reader := w.open(), w.open()
		for range 3 {
			time.Sleep(time.Until(w.with(store.KeyActive)[0].RetireAfter) - time.Second)
			old := w.seal(writer)
			w.settled()
			w.opens(reader, old)
			synctest.Wait()

			w.a.fail(custody.ErrUnavailable)
			time.Sleep(time.Second)
			young := w.seal(writer)
			if w.opens(reader, old, young); keyOf(young) == keyOf(old) {
				w.Fatal("a key sealed past its age")
			}
			time.Sleep(10 * time.Second)
			w.a.fail(nil)
			time.Sleep(2 * maintenanceRetry)
			w.settled()
		}
	})
}

func TestWithNoKeyLeftWaitersShareOneOutage(t *testing.T) {
	simulate(t, Config{MaxSeals: 1}, func(w *world) {
		r := w.open()
		w.a.fail(custody.ErrUnavailable)
		w.seal(r)
		w.seal(r)
		began := time.Now()
		var wg sync.WaitGroup
		for range 50 {
			wg.Go(func() {
				if _, err := w.trySeal(r); !errors.Is(err, base.ErrUnavailable) {
					w.Errorf("got %v", err)
				}
			})
		}
		if wg.Wait(); time.Since(began) > 2*time.Second {
			w.Errorf("the last waited %s", time.Since(began))
		}
		w.a.fail(nil)
		w.seal(r)
	})
}

func TestAQuietServiceSpendsLittleAndAnIdleOneNothing(t *testing.T) {
	simulate(t, Config{}, func(w *world) {
		r := w.open()
		var sealed []byte
		for range 1000 {
			sealed = w.seal(r)
			time.Sleep(time.Minute)
		}
		if counted := w.row(keyOf(sealed)).SealCount; counted < 1000 || counted > 1000+firstLease {
			w.Errorf("1,000 seals were counted as %d", counted)
		}
		if left := r.SealsLeft(); left[content] != DefaultMaxSeals-1000 || left[IndexClass] != DefaultMaxSeals || len(left) != 2 {
			w.Errorf("seals left: %v", left)
		}
		calls := w.table.calls.Load() + w.a.calls.Load()
		if time.Sleep(2 * DefaultMaxAge); w.table.calls.Load()+w.a.calls.Load() != calls {
			w.Error("an idle ring made calls")
		}
	})
}

func TestARetiredKeySealsNoMoreAndStillOpens(t *testing.T) {
	simulate(t, Config{}, func(w *world) {
		here, there := w.open(), w.open()
		old := w.seal(here)
		w.seal(there)
		w.a.fail(custody.ErrUnavailable)
		ok(w, here.Retire(w.ctx, keyOf(old)))
		next := w.seal(here)
		time.Sleep(LeaseLifetime)
		if keyOf(next) == keyOf(old) || keyOf(w.seal(there)) != keyOf(next) {
			w.Error("the retired key sealed")
		}
		w.opens(there, old, next)
		if retired := must(here.Retired(w.ctx)); !retired.Sealed(old) || retired.Sealed(next) || retired.Sealed(nil) {
			w.Errorf("retired: %v", retired)
		}
		fails(w, here.Retire(w.ctx, uuid.New()), base.ErrNotFound)
	})
}

func TestAShorterAgeAppliesToTheActiveKey(t *testing.T) {
	simulate(t, Config{}, func(w *world) {
		w.cfg.MaxAge = time.Hour
		r := w.open()
		old := w.seal(r)
		if time.Sleep(time.Hour); keyOf(w.seal(r)) == keyOf(old) {
			w.Error("the key sealed past its age")
		}
	})
}

func TestANewlyDeclaredClassIsReadyBeforeItsFirstSeal(t *testing.T) {
	simulate(t, Config{}, func(w *world) {
		w.cfg.Classes = []string{"memory"}
		r := w.open()
		w.a.fail(custody.ErrUnavailable)
		w.opens(r, must(r.Seal(w.ctx, "memory", "p", "r", []byte("value"))))
	})
}
