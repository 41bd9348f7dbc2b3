// Package parallel shares one computation among the processors.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Parts returns how many parts to cut work of some size into, so that none is less than least.
func Parts(size, least int) int {
	if size < 2*least {
		return 1
	}
	return min(size/least, runtime.GOMAXPROCS(0))
}

// A Panic is a recovered one, and where it happened.
type Panic struct {
	Value any
	// Callers are those of its goroutine, as [runtime.Callers] gives them.
	Callers []uintptr
}

// Caught adds its place to what recover has just returned, unless that is a Panic already.
func Caught(value any) Panic {
	if p, ok := value.(Panic); ok {
		return p
	}
	callers := make([]uintptr, 12)
	return Panic{value, callers[:runtime.Callers(3, callers)]}
}

// Run works on every part at once. A panic comes out of Run, where its caller can recover it: as
// a [Panic], if there are several parts.
func Run(parts int, work func(part int)) {
	if parts == 1 {
		work(0)
		return
	}
	var all sync.WaitGroup
	var failed atomic.Pointer[Panic]
	for part := range parts {
		all.Go(func() {
			defer func() {
				if value := recover(); value != nil {
					failed.Store(new(Caught(value)))
				}
			}()
			work(part)
		})
	}
	all.Wait()
	if p := failed.Load(); p != nil {
		panic(*p)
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
