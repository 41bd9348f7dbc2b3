package main

import (
	"context"
	"runtime"
	"runtime/pprof"
	"slices"
	"time"
)

// timings are sorted.
type timings []time.Duration

func (t timings) percentile(p int) time.Duration { return t[(len(t)*p+99)/100-1] }
func (t timings) p50() time.Duration             { return t.percentile(50) }
func (t timings) p95() time.Duration             { return t.percentile(95) }

// A trial is one engine's work on some inputs.
type trial[Out any] struct {
	label   string
	work    func(input int) (Out, error)
	answers []Out             // of the last pass, for the caller to check
	took    [][]time.Duration // of each input, in each pass
	spent   time.Duration
}

func newTrial[In, Out any](label string, inputs []In, work func(In) (Out, error)) *trial[Out] {
	return &trial[Out]{
		label: label, work: func(i int) (Out, error) { return work(inputs[i]) },
		answers: make([]Out, len(inputs)), took: make([][]time.Duration, len(inputs)),
	}
}

const (
	trialRounds = 5
	// enoughTime is how long a slow engine is timed before it sits out the remaining rounds.
	enoughTime = 3 * time.Second
)

// pass does the work on every input. Round 0 only warms up.
func (t *trial[Out]) pass(round int) (err error) {
	if t.spent > enoughTime {
		return nil
	}
	runtime.GC() // so that no engine pays for another's garbage
	pprof.Do(context.Background(), pprof.Labels("timed", t.label), func(context.Context) {
		for i := 0; i < len(t.answers) && err == nil; i++ {
			start := time.Now()
			t.answers[i], err = t.work(i)
			if took := time.Since(start); round > 0 {
				t.took[i], t.spent = append(t.took[i], took), t.spent+took
			}
		}
	})
	return err
}

// timings returns the median time of each input.
func (t *trial[Out]) timings() timings {
	middle := make(timings, len(t.took))
	for i, took := range t.took {
		middle[i] = timings(slices.Sorted(slices.Values(took))).p50()
	}
	slices.Sort(middle)
	return middle
}

// A contestant is a trial, whatever its answers are.
type contestant interface{ pass(round int) error }

// alternate runs trials in turn, round after round, so that a slow spell of the machine falls on all alike.
func alternate(trials ...contestant) error {
	for round := range 1 + trialRounds {
		for _, t := range trials {
			if err := t.pass(round); err != nil {
				return err
			}
		}
	}
	return nil
}

// alone runs a trial that has no other to alternate with.
func (t *trial[Out]) alone() (timings, []Out, error) {
	if err := alternate(t); err != nil {
		return nil, nil, err
	}
	return t.timings(), t.answers, nil
}

func timeEach[In, Out any](label string, inputs []In, work func(In) (Out, error)) (timings, []Out, error) {
	return newTrial(label, inputs, work).alone()
}

// timeOnce times one long piece of work.
func timeOnce(label string, work func() error) (took time.Duration, err error) {
	runtime.GC()
	pprof.Do(context.Background(), pprof.Labels("timed", label), func(context.Context) {
		start := time.Now()
		err = work()
		took = time.Since(start)
	})
	return took, err
}

// medians runs the contestants in turn, round after round, so that a slow spell of the machine
// falls on all alike. Each times itself.
func medians(rounds int, contestants ...func() (time.Duration, error)) ([]time.Duration, error) {
	all := make([]timings, len(contestants))
	for range rounds {
		for i, run := range contestants {
			took, err := run()
			if err != nil {
				return nil, err
			}
			all[i] = append(all[i], took)
		}
	}
	middle := make([]time.Duration, len(all))
	for i, took := range all {
		slices.Sort(took)
		middle[i] = took.p50()
	}
	return middle, nil
}

// liveHeap returns the bytes of heap that are reachable.
func liveHeap() int64 {
	runtime.GC()
	runtime.GC() // the second empties the pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}
