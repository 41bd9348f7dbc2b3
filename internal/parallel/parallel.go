// Package parallel shares one computation among the processors.
package parallel

import (
	"runtime"
	"sync"
)

// Parts returns how many parts to cut work of some size into, so that none is less than least.
func Parts(size, least int) int {
	if size < 2*least {
		return 1
	}
	return min(size/least, runtime.GOMAXPROCS(0))
}

// Run works on every part at once. A panic comes out of Run, where its caller can recover it.
func Run(parts int, work func(part int)) {
	if parts == 1 {
		work(0)
		return
	}
	var all sync.WaitGroup
	panics := make([]any, parts)
	for part := range parts {
		all.Go(func() {
			defer func() { panics[part] = recover() }()
			work(part)
		})
	}
	all.Wait()
	for _, value := range panics {
		if value != nil {
			panic(value)
		}
	}
}

// Bounds cuts n things into parts of about equal weight. Part i runs from bounds[i] to bounds[i+1].
func Bounds(n, parts int, weight func(i int) int) (bounds []int) {
	if parts == 1 {
		return []int{0, n}
	}
	total, passed := 0, 0
	for i := range n {
		total += weight(i)
	}
	for i := range n {
		for len(bounds) < parts && passed >= total/parts*len(bounds) {
			bounds = append(bounds, i)
		}
		passed += weight(i)
	}
	for len(bounds) <= parts {
		bounds = append(bounds, n)
	}
	return bounds
}
