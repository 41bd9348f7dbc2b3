package keyring

import (
	"context"
	"reflect"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store"
)

func TestARewrapThatFailsAtAnyCallChangesNothing(t *testing.T) {
	simulate(t, Config{}, func(w *world) {
		r := w.open()
		sealed := w.seal(r)
		w.settled()
		before := w.table.snapshot()
		for fatal := int64(1); ; fatal++ {
			var calls atomic.Int64
			hook := func(string) error {
				if calls.Add(1) >= fatal {
					return custody.ErrDenied
				}
				return nil
			}
			w.a.on(hook)
			w.b.on(hook)
			if _, err := r.Rewrap(w.ctx, w.b, false); err == nil {
				if least := int64(3 * len(before.Keys)); fatal < least {
					w.Fatalf("it took %d calls, and proving each wrap takes %d", fatal, least)
				}
				break
			}
			if !reflect.DeepEqual(w.table.snapshot(), before) {
				w.Fatalf("a failure at call %d changed the keys", fatal)
			}
		}
		w.b.fail(nil)
		w.opens(w.open(w.b), sealed)
		w.recorded("rewrap")
	})
}

// liar unwraps everything to zeros.
type liar struct{ custody.KeyWrapper }

func (l liar) Unwrap(ctx context.Context, wrapped []byte, b custody.Binding) ([]byte, error) {
	key, err := l.KeyWrapper.Unwrap(ctx, wrapped, b)
	if b.Class == content {
		clear(key)
	}
	return key, err
}

func TestARewrapThatShouldNotCommit(t *testing.T) {
	simulate(t, Config{}, func(w *world) {
		bad := liar{newCustodian()}
		r, before := w.open(w.a, w.b, bad), w.table.snapshot()
		fails(w, errOf(r.Rewrap(w.ctx, bad, false)), base.ErrInvalid)
		fails(w, errOf(r.Rewrap(w.ctx, newCustodian(), false)), base.ErrInvalid)
		fails(w, errOf(r.Rewrap(w.ctx, nil, false)), base.ErrInvalid)
		if done := must(r.Rewrap(w.ctx, w.b, true)); done != (Rewrapped{From: w.a.id(), To: w.b.id(), Keys: len(before.Keys)}) {
			w.Errorf("the dry run gave %+v", done)
		}
		if !reflect.DeepEqual(w.table.snapshot(), before) {
			w.Error("the keys were changed")
		}
	})
}

// during runs interruption once, inside the custodian's next wrap.
func during(c *custodian, interruption func()) {
	var begun atomic.Bool
	c.on(func(op string) error {
		if op == "wrap" && !begun.Swap(true) {
			interruption()
		}
		return nil
	})
}

func TestAKeyMintedDuringARewrapIsRewrappedToo(t *testing.T) {
	simulate(t, Config{}, func(w *world) {
		mover, other := w.open(), w.open(w.a)
		var sealed []byte
		during(w.b, func() {
			ok(w, other.Rotate(w.ctx))
			sealed = w.seal(other)
		})
		must(mover.Rewrap(w.ctx, w.b, false))
		w.settled()
		w.opens(w.open(w.b), sealed)
	})
}

func TestAKeyMintedAcrossARewrapIsNotStored(t *testing.T) {
	simulate(t, Config{}, func(w *world) {
		mover, outdated := w.open(), w.open(w.a)
		during(w.a, func() { must(mover.Rewrap(w.ctx, w.b, false)) })
		fails(w, outdated.Rotate(w.ctx), base.ErrRecoveryRequired)
		w.settled()
	})
}

func TestNoKeyIsMintedUnderAKEKThatWasMadeAgain(t *testing.T) {
	simulate(t, Config{}, func(w *world) {
		r, before := w.open(), w.table.snapshot()
		w.a.KeyWrapper = renamed{w.b, w.a.id()}
		if fails(w, r.Rotate(w.ctx), base.ErrRecoveryRequired); !reflect.DeepEqual(w.table.snapshot(), before) {
			w.Error("the keys were changed")
		}
	})
}

func TestAKeyPlantedUnderAFormerKEKNeverSeals(t *testing.T) {
	simulate(t, Config{}, func(w *world) {
		r := w.open()
		former := must(r.custodians.find(w.ctx, w.a.id()))
		must(r.Rewrap(w.ctx, w.b, false))
		planted := must(former.mint(w.ctx, []string{content, content}))
		w.table.edit(func(s *store.KeyState) {
			retireClass(s, content)
			w.cfg.MaxAge = time.Hour
			w.cfg.addKey(s, planted[0].row)
			w.cfg.addKey(s, planted[1].row)
		})
		for range 3 {
			if id := keyOf(w.seal(r)); id == planted[0].row.ID || id == planted[1].row.ID {
				w.Fatal("it sealed")
			}
			w.settled()
			time.Sleep(DefaultMaxAge)
		}

		successor := must(former.mint(w.ctx, []string{content}))[0].row
		w.table.edit(func(s *store.KeyState) {
			find(s, content, store.KeyPending).Status = store.KeyRetired
			s.Keys = append(s.Keys, successor)
		})
		r.requestMaintenance()
		if w.settled(); keyOf(w.seal(r)) == successor.ID {
			w.Error("a planted successor sealed")
		}
	})
}

func TestRewrapsRaceWithWriters(t *testing.T) {
	simulate(t, Config{MaxSeals: 20}, func(w *world) {
		var wg sync.WaitGroup
		sealed := make([][][]byte, 3)
		for i := range sealed {
			r := w.open()
			wg.Go(func() {
				for n := range 100 {
					envelope, err := w.trySeal(r)
					if n%25 == 0 && err == nil {
						_, err = r.Rewrap(w.ctx, w.cfg.Custodians[(i+n)%2], false)
					}
					if sealed[i] = append(sealed[i], envelope); err != nil {
						w.Error(err)
					}
				}
			})
		}
		wg.Wait()
		last := w.open()
		must(last.Rewrap(w.ctx, w.b, false))
		ok(w, last.Rotate(w.ctx))
		w.settled()
		for _, envelopes := range sealed {
			w.opens(w.open(w.b), envelopes...)
		}
		if former := w.table.snapshot().Descriptor.History.FormerKEKs; len(former) != 1 || former[0].KEK != w.a.id() {
			w.Errorf("the former KEKs are %v", former)
		}
	})
}
