package soak

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

// A tally counts what has happened. Any goroutine may call its methods.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
	total  int
}

const unexplained = "unavailable with no failover"

func (t *tally) add(what string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	t.counts[what]++
	t.total++
}

// judge fails a run that was often unavailable for no reason, or a long one that left something out.
// A starved machine may time out now and then, which a host would simply try again.
func (t *tally) judge(length time.Duration) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts[unexplained] > 1+t.total/1000 {
		return fmt.Errorf("%d of %d requests were %s", t.counts[unexplained], t.total, unexplained)
	}
	expected := slices.Concat(readNames, mistakeNames, []string{"store", "refused after an erasure", "requests cut short by a kill"})
	for _, what := range expected {
		if t.counts[what] == 0 && length >= time.Minute {
			return fmt.Errorf("this never happened: %s", what)
		}
	}
	return nil
}

func (t *tally) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var parts []string
	for _, what := range slices.Sorted(maps.Keys(t.counts)) {
		parts = append(parts, fmt.Sprintf("%s: %d", what, t.counts[what]))
	}
	return strings.Join(parts, "; ")
}
