package soak

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Some tenants stay for the whole run, so that their indexes age. The others come and are erased.
const staying, passing = 2, 2

type tenant struct {
	number int64
	name   string
	// leaving is set before its erasure is asked for, and erasedAt when that is acknowledged.
	leaving  atomic.Bool
	erasedAt atomic.Pointer[time.Time]
}

// tenants are those that the writers use. Any goroutine may call their methods.
type tenants struct {
	mu sync.Mutex
	// leaving are still sent requests, which must come to fail.
	live, leaving []*tenant
	made          int64
}

func newTenants() *tenants {
	all := &tenants{}
	for range staying + passing {
		all.add()
	}
	return all
}

func (all *tenants) add() {
	all.made++
	all.live = append(all.live, &tenant{number: all.made, name: fmt.Sprint("tenant", all.made)})
}

func (all *tenants) list() (live, leaving []*tenant) {
	all.mu.Lock()
	defer all.mu.Unlock()
	return slices.Clone(all.live), slices.Clone(all.leaving)
}

// giveNotice returns the oldest passing tenant, and puts a new one in its place.
func (all *tenants) giveNotice() *tenant {
	all.mu.Lock()
	defer all.mu.Unlock()
	oldest := all.live[staying]
	oldest.leaving.Store(true)
	all.live, all.leaving = slices.Delete(all.live, staying, staying+1), append(all.leaving, oldest)
	all.add()
	return oldest
}

func (all *tenants) forgetLeaving() {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.leaving = nil
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }
