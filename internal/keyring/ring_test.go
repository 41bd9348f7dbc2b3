package keyring

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store"
)

func TestOpenRefusesBeforeItActivatesOrWrites(t *testing.T) {
	descriptor := func(change func(*store.Descriptor)) func(*world) {
		return func(w *world) { w.table.edit(func(s *store.KeyState) { change(&s.Descriptor) }) }
	}
	for name, c := range map[string]struct {
		spoil func(*world)
		want  error
	}{
		"another instance": {func(w *world) { w.cfg.Instance = "other" }, base.ErrRecoveryRequired},
		"a renamed instance": {func(w *world) {
			w.cfg.Instance, w.table.state.Descriptor.Instance = "other", "other"
		}, base.ErrRecoveryRequired},
		"another KEK":   {func(w *world) { w.cfg.Custodians = w.cfg.Custodians[1:] }, base.ErrRecoveryRequired},
		"a missing KEK": {func(w *world) { w.a.fail(custody.ErrWrongKey) }, base.ErrRecoveryRequired},
		"a key made again under its name": {func(w *world) {
			w.cfg.Custodians = []custody.KeyWrapper{renamed{w.b, w.a.id()}}
		}, base.ErrRecoveryRequired},
		"a data key as the check value": {func(w *world) {
			w.table.state.Descriptor.Check = w.table.state.Keys[0].Wrapped
		}, base.ErrRecoveryRequired},
		"no blind key": {func(w *world) {
			w.table.state.Keys = slices.DeleteFunc(w.table.state.Keys, func(row store.Key) bool { return row.Class == BlindClass })
		}, base.ErrRecoveryRequired},
		"destroyed":             {descriptor(func(d *store.Descriptor) { d.Destroyed = true }), base.ErrRecoveryRequired},
		"a newer format":        {descriptor(func(d *store.Descriptor) { d.Format++ }), base.ErrNewerFormat},
		"too old a release":     {descriptor(func(d *store.Descriptor) { d.OldestRelease = 8 }), base.ErrNewerFormat},
		"an outage":             {func(w *world) { w.a.fail(custody.ErrUnavailable) }, base.ErrUnavailable},
		"an error with no kind": {func(w *world) { w.a.fail(errors.New("odd")) }, base.ErrUnavailable},
		"a refusal":             {func(w *world) { w.a.fail(custody.ErrDenied) }, base.ErrDenied},
		"too many seals":        {func(w *world) { w.cfg.MaxSeals = 1<<32 + 1 }, base.ErrInvalid},
		"no custodian":          {func(w *world) { w.cfg.Custodians = nil }, base.ErrInvalid},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, Config{Release: 7}, func(w *world) {
				c.spoil(w)
				_, err := Open(w.ctx, w.table, w.cfg, func(context.Context, []byte) error { return errors.New("activated") })
				if fails(w, err, c.want); w.table.writes.Load() > 0 || w.actions != nil {
					w.Error("it wrote")
				}
			})
		})
	}
}

func TestOnlyAnOutageIsRetriedAndNotForLong(t *testing.T) {
	for failure, want := range map[error]int64{custody.ErrUnavailable: 4, custody.ErrDenied: 1, custody.ErrWrongKey: 1} {
		simulate(t, Config{}, func(w *world) {
			w.a.fail(failure)
			before, began := w.a.calls.Load(), time.Now()
			if _, err := w.try(w.a); err == nil || w.a.calls.Load()-before != want || time.Since(began) > 2*time.Second {
				w.Errorf("%v: %d calls in %s, then %v", failure, w.a.calls.Load()-before, time.Since(began), err)
			}
		})
	}
	simulate(t, Config{}, func(w *world) {
		recovers := time.Now().Add(120 * time.Millisecond)
		w.a.on(func(string) error {
			if time.Now().Before(recovers) {
				return custody.ErrUnavailable
			}
			return nil
		})
		w.open()
	})
}

func TestACustodianThatIsOnlyListedDelaysNothing(t *testing.T) {
	simulate(t, Config{}, func(w *world) {
		w.b.fail(custody.ErrUnavailable)
		began := time.Now()
		if w.seal(w.open(w.b, w.a)); time.Since(began) > 0 {
			w.Errorf("waited %s", time.Since(began))
		}
	})
}

func TestOfTwoCustodiansWithOneIDTheWorkingOneIsUsed(t *testing.T) {
	simulate(t, Config{}, func(w *world) {
		impostor := renamed{w.b, w.a.id()}
		w.a.on(func(string) error { time.Sleep(time.Millisecond); return nil })
		r := w.open(impostor, w.a)
		ok(w, r.Rotate(w.ctx))
		fails(w, errOf(r.Rewrap(w.ctx, impostor, false)), base.ErrInvalid)
		w.opens(w.open(w.a), w.seal(r))
	})
}

func TestKeysOfOtherReplicasAreFoundAndUnknownOnesAreCorrupt(t *testing.T) {
	simulate(t, Config{}, func(w *world) {
		reader, writer := w.open(), w.open()
		ok(w, writer.Rotate(w.ctx))
		sealed := w.seal(writer)
		w.opens(reader, sealed, must(writer.Seal(w.ctx, "new class", "p", "r", []byte("value"))))

		copy(sealed[1:], reader.blindID[:])
		fails(w, errOf(reader.Open(w.ctx, "p", "r", sealed)), base.ErrCorrupt)
		sealed[5]++
		fails(w, errOf(reader.Open(w.ctx, "p", "r", sealed)), base.ErrCorrupt)
		w.table.down.Store(true)
		fails(w, errOf(reader.Open(w.ctx, "p", "r", sealed)), base.ErrUnavailable)
		fails(w, errOf(writer.Seal(w.ctx, BlindClass, "p", "r", nil)), base.ErrInvalid)
	})
}

func TestADamagedKeyCostsOnlyItsOwnEnvelopes(t *testing.T) {
	simulate(t, Config{}, func(w *world) {
		first := w.open()
		lost := w.seal(first)
		ok(w, first.Rotate(w.ctx))
		kept := w.seal(first)
		w.settled()
		sound := w.table.snapshot()
		w.table.edit(func(s *store.KeyState) { findID(s, keyOf(lost)).Wrapped = findID(s, keyOf(kept)).Wrapped })

		r := w.open()
		w.opens(r, kept)
		calls := w.a.calls.Load()
		if fails(w, errOf(r.Open(w.ctx, "p", "r", lost)), base.ErrCorrupt); w.a.calls.Load() != calls {
			w.Error("the custodian was asked again")
		}
		if _, failed, err := r.Check(w.ctx); len(failed) != 1 || err != nil {
			w.Errorf("Check found %v, %v", failed, err)
		}
		fails(w, errOf(r.Rewrap(w.ctx, w.b, false)), base.ErrCorrupt)
		w.table.restore(sound)
		w.opens(r, lost)
	})
}

func TestTheReleaseGate(t *testing.T) {
	simulate(t, Config{}, func(w *world) {
		tool := w.open()
		for _, w.cfg.Release = range []int64{7, 5, 7} {
			w.open()
		}
		if ran := w.table.snapshot().Descriptor.History.Releases; !slices.Equal(ran, []int64{5, 7}) || w.table.writes.Load() != 2 {
			w.Errorf("%v have run, after %d writes", ran, w.table.writes.Load())
		}
		ok(w, tool.SetOldestRelease(w.ctx, 7))
		for _, w.cfg.Release = range []int64{0, 7, 8} {
			w.open()
		}
		w.cfg.Release = 6
		fails(w, errOf(w.try()), base.ErrNewerFormat)
		ok(w, tool.SetOldestRelease(w.ctx, 0))
		w.open()
	})
}

// The vector was made with another implementation of HKDF and HMAC.
func TestTheTokenFormatIsFixed(t *testing.T) {
	root := must(hex.DecodeString("000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f"))
	token := must((&tokenKeys{instance: "acme", root: root}).token("messages.digest", []byte("hello")))
	if got := hex.EncodeToString(token); got != "01a52959d1a3da280585add326f1468ca0d929858c42730455b9f06b664809b5da" {
		t.Errorf("got %s", got)
	}
}

func TestTokensOutliveRotationAndRewrap(t *testing.T) {
	simulate(t, Config{}, func(w *world) {
		r := w.open()
		token := must(r.Blind(w.ctx, "p", []byte("v")))
		ok(w, r.Rotate(w.ctx))
		must(r.Rewrap(w.ctx, w.b, false))
		fails(w, r.Rotate(w.ctx, BlindClass), base.ErrInvalid)
		fails(w, r.Retire(w.ctx, r.blindID), base.ErrInvalid)
		if r = w.open(w.b); !bytes.Equal(token, must(r.Blind(w.ctx, "p", []byte("v")))) {
			w.Error("the token has changed")
		}
		if bytes.Equal(token, must(r.Blind(w.ctx, "q", []byte("v")))) || bytes.Equal(token, must(newWorld(w, Config{}).open().Blind(w.ctx, "p", []byte("v")))) {
			w.Error("another purpose or instance has the same token")
		}
	})
}

func TestSealingAndOpeningAllocateOnce(t *testing.T) {
	w := newWorld(t, Config{})
	r, value := w.open(), make([]byte, 1024)
	var sealed []byte
	seals := testing.AllocsPerRun(200, func() { sealed, _ = r.Seal(w.ctx, content, "p", "r", value) })
	opens := testing.AllocsPerRun(200, func() { value, _ = r.Open(w.ctx, "p", "r", sealed) })
	if seals != 1 || opens != 1 || len(value) != 1024 {
		t.Errorf("%v allocations to seal and %v to open", seals, opens)
	}
}

func Benchmark1KiB(b *testing.B) {
	const purpose, recordKey = "messages.body", "6f1c2a9e-4b7d-4c58-9a30-d2e5f8b1c647"
	w := newWorld(b, Config{})
	r, value := w.open(), make([]byte, 1024)
	gcm := must(cipher.NewGCM(must(aes.NewCipher(randomKey()))))
	bareSeal := func() []byte {
		nonce := make([]byte, 12, 12+len(value)+16)
		rand.Read(nonce)
		return gcm.Seal(nonce, nonce, value, nil)
	}
	bare, sealed := bareSeal(), must(r.Seal(w.ctx, content, purpose, recordKey, value))
	for _, c := range []struct {
		name string
		op   func() []byte
	}{
		{"seal/bare", bareSeal},
		{"seal/ring", func() []byte { return must(r.Seal(w.ctx, content, purpose, recordKey, value)) }},
		{"open/bare", func() []byte { return must(gcm.Open(nil, bare[:12], bare[12:], nil)) }},
		{"open/ring", func() []byte { return must(r.Open(w.ctx, purpose, recordKey, sealed)) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				c.op()
			}
		})
	}
}
