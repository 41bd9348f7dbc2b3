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

// timeEach makes one warm-up pass over the inputs and then times each once. It returns the
// answers of the timed pass, for the caller to check.
func timeEach[In, Out any](label string, inputs []In, work func(In) (Out, error)) (took timings, answers []Out, err error) {
	took, answers = make(timings, len(inputs)), make([]Out, len(inputs))
	runtime.GC() // so that no engine pays for another's garbage
	pass := func(context.Context) {
		for i := 0; i < len(inputs) && err == nil; i++ {
			start := time.Now()
			answers[i], err = work(inputs[i])
			took[i] = time.Since(start)
		}
	}
	pass(context.Background())
	pprof.Do(context.Background(), pprof.Labels("timed", label), pass)
	slices.Sort(took)
	return took, answers, err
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
