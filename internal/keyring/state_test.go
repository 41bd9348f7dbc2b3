package keyring

import (
	"errors"
	"reflect"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store"
)

func TestARestoreUnderALiveProcessLosesNoKey(t *testing.T) {
	for name, sinceBackup := range map[string]func(*world, *Ring){
		"more seals":   func(*world, *Ring) {},
		"a rotation":   func(w *world, r *Ring) { ok(w, r.Rotate(w.ctx)) },
		"a succession": func(*world, *Ring) { time.Sleep(DefaultMaxAge) },
		"a rewrap and a rotation": func(w *world, r *Ring) {
			ok(w, errors.Join(errOf(r.Rewrap(w.ctx, w.b, false)), r.Rotate(w.ctx)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, Config{}, func(w *world) {
				r := w.open()
				before := w.seal(r)
				backup := w.table.snapshot()
				sinceBackup(w, r)
				for range 2 * firstLease {
					w.seal(r)
				}
				w.settled()

				w.table.restore(backup)
				unaware := w.seal(r)
				time.Sleep(LeaseLifetime)
				after := w.seal(r)
				w.settled()
				if row := w.row(keyOf(unaware)); row.Status != store.KeyRetired || row.SealCount <= 2*firstLease || w.row(keyOf(before)).Status != store.KeyRetired {
					w.Errorf("a rewound key is %s, with %d seals", row.Status, row.SealCount)
				}
				w.opens(w.open(w.a), before, unaware, after)
				w.recorded("repair")
			})
		})
	}
}

func TestARewindSmallerThanTheNextBlockIsNoticed(t *testing.T) {
	simulate(t, Config{}, func(w *world) {
		r := w.open()
		first := w.seal(r)
		backup := w.table.snapshot()
		for range 3*firstLease - 1 { // exactly two leases
			w.seal(r)
		}
		w.settled()
		if w.table.restore(backup); keyOf(w.seal(r)) == keyOf(first) {
			w.Error("the rewound key sealed")
		}
	})
}

func TestKeysAreNotPutBackIntoAnotherInstanceOfTheSameName(t *testing.T) {
	simulate(t, Config{}, func(w *world) {
		r := w.open()
		w.seal(r)
		synctest.Wait()
		again, _, err := Genesis(w.ctx, w.cfg)
		ok(w, err)
		w.table.restore(again)
		time.Sleep(LeaseLifetime)
		fails(w, errOf(w.trySeal(r)), base.ErrRecoveryRequired)
		if synctest.Wait(); !reflect.DeepEqual(w.table.snapshot(), again) {
			w.Error("the new instance was changed")
		}
	})
}

func TestDestructionIsForGood(t *testing.T) {
	var locks atomic.Int32
	simulate(t, Config{OnLock: func() { locks.Add(1) }}, func(w *world) {
		here, there := w.open(), w.open()
		sealed := w.seal(there)
		synctest.Wait()
		backup := w.table.snapshot()
		must(here.Destroy(w.ctx))
		fails(w, errOf(here.Open(w.ctx, "p", "r", sealed)), base.ErrRecoveryRequired)
		time.Sleep(LeaseLifetime)
		fails(w, errOf(w.trySeal(there)), base.ErrRecoveryRequired)
		fails(w, errOf(there.Open(w.ctx, "p", "r", sealed)), base.ErrRecoveryRequired)
		fails(w, errOf(w.try()), base.ErrRecoveryRequired)
		synctest.Wait()
		if state := w.table.snapshot(); len(state.Keys)+len(state.Descriptor.Check) > 0 || locks.Load() != 2 {
			w.Errorf("%d keys remain, and %d rings locked", len(state.Keys), locks.Load())
		}
		w.table.restore(backup)
		fails(w, errOf(w.trySeal(there)), base.ErrRecoveryRequired)
		w.recorded("destroy", "lock")
	})
}

func TestRevocationLocksAndAnOutageDoesNot(t *testing.T) {
	const interval = time.Minute
	var locks atomic.Int32
	simulate(t, Config{Recheck: interval, OnLock: func() { locks.Add(1) }}, func(w *world) {
		r := w.open()
		sealed := w.seal(r)
		after := func(answer error) {
			w.a.fail(answer)
			time.Sleep(2*interval + 10*time.Second)
		}
		after(custody.ErrUnavailable)
		w.opens(r, sealed, w.seal(r))

		for i, refusal := range []error{custody.ErrDenied, custody.ErrWrongKey} {
			w.table.down.Store(i == 1) // which must not hide it
			after(refusal)
			after(custody.ErrUnavailable)
			fails(w, errOf(w.trySeal(r)), base.ErrDenied)
			fails(w, errOf(r.Open(w.ctx, "p", "r", sealed)), base.ErrDenied)
			fails(w, errOf(r.Blind(w.ctx, "p", nil)), base.ErrDenied)
			if m := r.current.Load(); len(m.keys)+len(m.leases) > 0 || int(locks.Load()) != i+1 {
				w.Fatalf("%d keys are held after %d locks", len(m.keys), locks.Load())
			}
			w.table.down.Store(false)
			after(nil)
			after(custody.ErrUnavailable) // every key is back in memory by now
			w.opens(r, sealed, w.seal(r))
			must(r.Blind(w.ctx, "p", nil))
		}
		w.recorded("lock", "unlock")
		r.Close()
		fails(w, r.Locked(), base.ErrInvalid)
	})
}

func TestTheRecheckFollowsARewrap(t *testing.T) {
	simulate(t, Config{Recheck: time.Minute}, func(w *world) {
		idle, outdated := w.open(), w.open(w.a)
		must(w.open().Rewrap(w.ctx, w.b, false))
		time.Sleep(90 * time.Second)
		fails(w, outdated.Locked(), base.ErrDenied)
		w.a.fail(custody.ErrDenied)
		time.Sleep(time.Minute)
		ok(w, idle.Locked())
		w.b.fail(custody.ErrDenied)
		time.Sleep(time.Minute)
		fails(w, idle.Locked(), base.ErrDenied)
	})
}
