package crash

import (
	"errors"
	"math/rand/v2"
	"sync/atomic"
	"testing"

	"github.com/sealdex/sealdex/engine"
)

type crash struct {
	files        image
	acknowledged int
}

// crashes plays a history, and cuts the power at a sample of its calls.
func crashes(t *testing.T, steps history, seed uint64, size int, lying bool) []crash {
	h := create(t, t.TempDir())
	var acknowledged atomic.Int64
	var sample []crash
	seen, random := 0, rand.New(rand.NewPCG(seed, 2))
	stop := watch(h.dir, seed, lying, func(cut func() image) {
		if seen++; len(sample) < size {
			sample = append(sample, crash{acknowledged: int(acknowledged.Load()), files: cut()})
		} else if i := random.IntN(seen); i < size {
			sample[i] = crash{acknowledged: int(acknowledged.Load()), files: cut()}
		}
	})
	defer stop()
	for _, s := range steps[1:] {
		ok(t, s.run(h))
		acknowledged.Add(1)
	}
	ok(t, h.Close())
	return sample
}

func TestPowerCuts(t *testing.T) {
	t.Parallel()
	dir, during, inRecovery := t.TempDir(), map[string]int{}, 0
	for seed := range uint64(share(1, 20)) {
		steps := newHistory(seed, share(1, 3)*len(rounds))
		for i, c := range crashes(t, steps, seed, share(12, 50), false) {
			during[steps.next(c.acknowledged)]++
			// The power fails again during recovery or the write after it.
			var again image
			calls := 0
			stop := watch(c.files.writeTo(t, dir), seed, false, func(cut func() image) {
				if calls++; calls == 1+i%12 {
					again = cut()
				}
			})
			_, err := steps.recovers(dir, c.acknowledged)
			if stop(); err == nil && again != nil && i%share(3, 1) == 0 {
				inRecovery++
				_, err = steps.recovers(again.writeTo(t, dir), c.acknowledged)
			}
			if err != nil {
				t.Fatalf("seed %d, %s: %v", seed, steps.describe(c.acknowledged), err)
			}
		}
	}
	t.Logf("power cuts by step: %v; and %d more during recovery", during, inRecovery)
}

// This shows that the test above can fail.
func TestADiskThatIgnoresSyncsIsFoundOut(t *testing.T) {
	t.Parallel()
	steps, dir := newHistory(1, 6), t.TempDir()
	for _, c := range crashes(t, steps, 1, 20, true) {
		_, err := steps.recovers(c.files.writeTo(t, dir), c.acknowledged)
		if errors.Is(err, errLost) || errors.Is(err, engine.ErrCorrupt) {
			return
		}
	}
	t.Fatal("no loss was noticed")
}
