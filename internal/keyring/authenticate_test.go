package keyring

import (
	"errors"
	"testing"
	"time"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store"
)

func TestAForgedStateRetiresEveryKey(t *testing.T) {
	for name, forge := range map[string]func(s *store.KeyState, leaked *store.Key){
		"revived": func(s *store.KeyState, leaked *store.Key) {
			find(s, content, store.KeyActive).Status, leaked.Status = store.KeyRetired, store.KeyActive
		},
		"made the successor": func(_ *store.KeyState, leaked *store.Key) { leaked.Status = store.KeyPending },
		"recounted":          func(s *store.KeyState, _ *store.Key) { find(s, content, store.KeyActive).SealCount = 0 },
		"made younger": func(s *store.KeyState, _ *store.Key) {
			find(s, content, store.KeyActive).RetireAfter = now().Add(time.Hour)
		},
		"with no MAC": func(s *store.KeyState, leaked *store.Key) {
			leaked.Status, s.Descriptor.History.KeysMAC = store.KeyActive, nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, Config{}, func(w *world) {
				r := w.open()
				old := w.seal(r)
				ok(w, r.Rotate(w.ctx))
				newer := w.seal(r)
				r.Close()
				w.table.edit(func(s *store.KeyState) { forge(s, findID(s, keyOf(old))) })

				r = w.open()
				if key := keyOf(w.seal(r)); key == keyOf(old) || key == keyOf(newer) {
					w.Error("a key of the forged state seals")
				}
				w.opens(r, old, newer)
				w.recorded("tamper")
				_, failed, err := w.open().Check(w.ctx)
				ok(w, err)
				fails(w, errors.Join(failed...), base.ErrCorrupt)
				ok(w, r.Rotate(w.ctx))
				_, failed, err = r.Check(w.ctx)
				ok(w, errors.Join(append(failed, err)...))
			})
		})
	}
}

func TestPassingAStateOffAsFormat1RevivesNothing(t *testing.T) {
	simulate(t, Config{}, func(w *world) {
		r := w.open()
		old := w.seal(r)
		r.Close()
		w.table.edit(func(s *store.KeyState) { s.Descriptor.Format, s.Descriptor.History.KeysMAC = 1, nil })
		r = w.open()
		if keyOf(w.seal(r)) == keyOf(old) || w.table.snapshot().Descriptor.Format != store.Format {
			w.Error("a key of format 1 seals")
		}
		w.opens(r, old)
		w.settled()
	})
}
